/*
 * project.c
 *	  Turning a project into the JSON that incmodel_deploy() takes.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bounds.h"
#include "environment.h"
#include "file.h"
#include "listing.h"
#include "output.h"
#include "project.h"

static void
append_error(Buffer *json, const char *error, size_t line)
{
	buffer_append(json, "{\"__error__\":");
	buffer_append_json(json, error);
	buffer_printf(json, ",\"" LINE_KEY "\":%zu}", line);
}

static void
append_yaml(Buffer *json, const char *text, Strings *variables)
{
	Document document = document_parse(text);

	if (document.error != NULL)
		append_error(json, document.error, document.error_line);
	else
	{
		document_append_json(json, &document, true);
		environment_scan_document(variables, &document);
	}
	document_free(&document);
}

static void
append_contents(Buffer *json, const char *path, Strings *variables)
{
	Contents contents = file_read(path);

	if (contents.error != NULL)
		append_error(json, contents.error, contents.error_line);
	else if (file_kind(path) == FILE_YAML)
		append_yaml(json, contents.text, variables);
	else
	{
		buffer_append_json(json, contents.text);

		/* A seed is data, which is never rendered and may come from anyone. */
		if (file_kind(path) != FILE_SEED)
			environment_scan(variables, contents.text);
	}
	free(contents.text);
	free(contents.error);
}

static void
append_entry(Buffer *json, const Entry *entry, Strings *variables)
{
	buffer_append_json(json, entry->path);
	buffer_append(json, ":");
	if (entry->error != NULL)
		append_error(json, entry->error, 1);
	else if (file_kind(entry->path) == FILE_OTHER)
		buffer_append(json, "null");
	else if (*utf8_valid_end(entry->path) != '\0')
		append_error(json, "the name of the file is not UTF-8", 1);
	else
		append_contents(json, entry->path, variables);

	/* Aliases and escapes make the JSON larger than the files that the listing added up. */
	if (json->length > MAX_PROJECT_MB * MEGABYTE)
		output_fatal("%s: the project is larger than the limit of %d MB", entry->path,
					 MAX_PROJECT_MB);
}

static char *
vars_to_json(const char *vars, Strings *variables)
{
	Document document = document_parse(vars);
	Buffer json = {0};

	if (document.error != NULL)
		output_fatal("--vars: %s", document.error);
	if (document.root != NULL && document.root->kind != NODE_MAPPING)
		output_fatal("--vars must be a mapping, such as '{days: 3}'");
	document_append_json(&json, &document, false);
	environment_scan_document(variables, &document);
	document_free(&document);
	return json.data;
}

Project
project_read(const char *folder, const char *vars)
{
	Strings variables = {0};
	Project project = {.vars = vars != NULL ? vars_to_json(vars, &variables) : NULL};
	Buffer json = {0};
	Listing listing;

	/* The connection's settings may name files relative to where the program started. */
	int origin = open(".", O_RDONLY);

	if (chdir(folder) != 0)
		output_fatal("could not open folder \"%s\": %s", folder, strerror(errno));
	listing = listing_make();

	/* A mistaken folder must not look like a project whose models are all gone. */
	if (listing.count == 0)
		output_fatal("folder \"%s\" has no files of a project", folder);

	buffer_append(&json, "{");
	for (size_t i = 0; i < listing.count; i++)
	{
		append_entry(&json, &listing.entries[i], &variables);
		buffer_append(&json, ",");
	}
	buffer_append(&json, "\".env\":");
	environment_append_json(&json, &variables);
	buffer_append(&json, "}");

	if (origin >= 0 && (fchdir(origin) != 0 || close(origin) != 0))
		output_fatal("could not return to the working directory: %s", strerror(errno));
	project.files = json.data;
	project.file_count = listing.count;
	listing_free(&listing);
	strings_free(&variables);
	return project;
}

void
project_free(Project *project)
{
	free(project->files);
	free(project->vars);
	*project = (Project){0};
}
