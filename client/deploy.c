/*
 * deploy.c
 *	  Sending a project, and printing what the server says of it.
 */
#include <stdlib.h>

#include "commands.h"
#include "output.h"

#define DEPLOY_QUERY                                                                               \
	"SELECT file, line, node, severity, message FROM incmodel_deploy(files => $1::json, "          \
	"schema => $2, target => $3, vars => $4::json, defer_to => $5, adopt => $6, "                  \
	"dry_run => $7, prune => $8)"

/* More changes than this would bury the warnings, so they are only counted. */
#define MAX_LISTED_CHANGES 10

enum
{
	COLUMN_FILE,
	COLUMN_LINE,
	COLUMN_NODE,
	COLUMN_SEVERITY,
	COLUMN_MESSAGE
};

static bool
has_severity(const PGresult *rows, int row, const char *severity)
{
	return text_equal(PQgetvalue(rows, row, COLUMN_SEVERITY), severity);
}

static int
count_rows(const PGresult *rows, const char *severity)
{
	int count = 0;

	for (int row = 0; row < PQntuples(rows); row++)
		count += has_severity(rows, row, severity);
	return count;
}

static void
print_row(const PGresult *rows, int row)
{
	bool has_file = !PQgetisnull(rows, row, COLUMN_FILE);
	bool is_problem = has_severity(rows, row, "error") || has_severity(rows, row, "warning");
	Buffer place = {0};

	output_append_inline(&place, PQgetvalue(rows, row, has_file ? COLUMN_FILE : COLUMN_NODE));
	if (has_file && !PQgetisnull(rows, row, COLUMN_LINE))
		buffer_printf(&place, ":%s", PQgetvalue(rows, row, COLUMN_LINE));
	output_line(is_problem ? stderr : stdout, "%s%s%s", place.data, place.length > 0 ? ": " : "",
				PQgetvalue(rows, row, COLUMN_MESSAGE));
	free(place.data);
}

bool
command_deploy(Session *session, const Project *project)
{
	const Options *options = session->options;
	const char *const values[] = {project->files,
								  options->schema,
								  options->target,
								  project->vars,
								  options->defer_to,
								  options->adopt ? "true" : "false",
								  options->check ? "true" : "false",
								  options->prune ? "true" : "false"};
	double started_at = session_seconds();
	PGresult *rows = session_run(session, DEPLOY_QUERY, lengthof(values), values);
	int errors;
	int warnings;
	int changes;

	if (rows == NULL)
		return false;
	errors = count_rows(rows, "error");
	warnings = count_rows(rows, "warning") + session->warnings;
	changes = count_rows(rows, "info");
	for (int row = 0; row < PQntuples(rows); row++)
	{
		if (options->check || changes <= MAX_LISTED_CHANGES || !has_severity(rows, row, "info"))
			print_row(rows, row);
	}
	PQclear(rows);
	output_line(
		stdout,
		"%s %zu file%s for schema \"%s\" in %.1f s: %d node%s new, changed or gone, %d error%s, %d warning%s.",
		options->check ? "Checked" : "Deployed", project->file_count,
		text_plural(project->file_count), options->schema, session_seconds() - started_at, changes,
		text_plural(changes), errors, text_plural(errors), warnings, text_plural(warnings));
	return errors == 0;
}
