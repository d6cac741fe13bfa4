/*
 * misspellings.c
 *	  Warning of keys in a project's YAML that have no effect, and were likely meant to.
 *
 * "colums" for "columns" drops all of a model's tests.  It is no error, since dbt builds such a
 * project too.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "base/text.h"
#include "deploy/configure.h"
#include "deploy/files.h"
#include "deploy/findings.h"
#include "deploy/misspellings.h"
#include "deploy/nodes.h"
#include "deploy/yaml.h"
#include "model/json.h"

/* The keys that have an effect, each list ending in NULL. */
static const char *const project_keys[] = {
	"data_tests", "dispatch",		"macro-paths",	"model-paths",
	"models",	  "on-run-end",		"on-run-start", "seed-paths",
	"seeds",	  "snapshot-paths", "snapshots",	"sources",
	"test-paths", "tests",			"vars",			NULL};
static const char *const section_keys[] = {"data_tests", "models",	"seeds",
										   "snapshots",	 "sources", NULL};
static const char *const entry_keys[] = {"columns",	  "config",	   "constraints", "data_tests",
										 "data_type", "freshness", "identifier",  "loaded_at_field",
										 "schema",	  "tables",	   "tests",		  "versions",
										 NULL};

static void
check_keys(Deploy *deploy, Place place, const TemplateValue *mapping, const char *const *known)
{
	foreach_ptr(const TemplateValue, key, mapping->keys)
	{
		const char *meant = NULL;
		const char *const *each = known;

		for (; *each != NULL && !text_equal(key->string, *each); each++)
			if (text_is_near(key->string, *each))
				meant = *each;
		if (*each == NULL && meant != NULL)
			findings_add(
				deploy, yaml_place(mapping, place), dict_text(mapping, "name"), SEVERITY_WARNING,
				psprintf("passed over: key \"%s\". Perhaps you meant \"%s\".", key->string, meant));
	}
}

/* Checks each entry under that key, and then its own tables and columns. */
static void
check_entries(Deploy *deploy, Place place, const TemplateValue *mapping, const char *key)
{
	check_stack_depth();
	foreach_ptr(const TemplateValue, entry, dict_items(mapping, key))
	{
		if (entry->kind != TEMPLATE_DICT)
			continue;
		check_keys(deploy, place, entry, entry_keys);
		check_entries(deploy, place, entry, "tables");
		check_entries(deploy, place, entry, "columns");
	}
}

static bool
has_node_under(const Deploy *deploy, Role role, const char *path)
{
	foreach_ptr(const ProjectNode, node, deploy->nodes)
		if (node->role == role &&
			strncmp(psprintf("%s.%s.",
							 text_join(configure_folders(node->package, node->inner_path), "."),
							 node->name),
					path, strlen(path)) == 0)
			return true;
	return false;
}

/* A mapping without a plus is a folder.  "path" has a dot after each of those so far. */
static void
check_folders(Deploy *deploy, Place place, Role role, const TemplateValue *level, const char *path)
{
	check_stack_depth();
	foreach_ptr(const TemplateValue, key, level->keys)
	{
		const TemplateValue *below = list_nth(level->items, foreach_current_index(key));
		const char *inner = psprintf("%s%s.", path, key->string);

		if (key->string[0] == '+' || below->kind != TEMPLATE_DICT)
			continue;
		if (has_node_under(deploy, role, inner))
			check_folders(deploy, place, role, below, inner);
		else
			findings_add(
				deploy, yaml_place(below, place), NULL, SEVERITY_WARNING,
				psprintf("passed over: the options under \"%s\", since there is no %s in %s%s.",
						 key->string, nodes_resource_type(role), path, key->string));
	}
}

void
misspellings_find(Deploy *deploy)
{
	const Package *root = linitial(deploy->packages);

	check_keys(deploy, root->place, root->project, project_keys);
	for (Role role = ROLE_MODEL; role <= ROLE_SNAPSHOT && deploy->error_count == 0; role++)
		check_folders(deploy, root->place, role, dict_part(root->project, nodes_section(role)), "");
	foreach_ptr(const ProjectFile, file, deploy->files)
	{
		if (file->package != root || !files_is_yaml(file))
			continue;
		check_keys(deploy, (Place){file->path}, file->content, section_keys);
		for (const char *const *section = section_keys; *section != NULL; section++)
			check_entries(deploy, (Place){file->path}, file->content, *section);
	}
}
