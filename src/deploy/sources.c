/*
 * sources.c
 *	  A project's sources.
 */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "miscadmin.h"

#include "base/list.h"
#include "catalog/deployments.h"
#include "deploy/configure.h"
#include "deploy/findings.h"
#include "deploy/nodes.h"
#include "deploy/sources.h"
#include "deploy/yaml.h"
#include "model/freshness.h"
#include "model/json.h"

typedef struct SourceEntry
{
	Deploy *deploy;
	const ProjectFile *file;
	const TemplateValue *source;
} SourceEntry;

/* A table's own comes first, and each may stand under "config". */
static TemplateValue *
setting(const List *layers, const char *key)
{
	TemplateValue *value = template_none();

	foreach_ptr(const TemplateValue, layer, layers)
		if (dict_get(layer, key) != NULL)
			value = dict_get(layer, key);
	return value;
}

static void
add_table(Deploy *deploy, const ProjectFile *file, const TemplateValue *source,
		  const TemplateValue *table)
{
	static const char *const settings[] = {"event_time", "freshness", "loaded_at_field", "meta",
										   "tags"};
	const char *source_name = dict_text(source, "name");
	ProjectNode *node = nodes_create(ROLE_MODEL, file->package, dict_text(table, "name"),
									 file->inner_path, yaml_place(table, (Place){file->path}));
	TemplateValue *description = node->description = template_dict();
	List *path =
		lappend(lappend(configure_folders(file->package, file->inner_path), pstrdup(source_name)),
				pstrdup(node->name));
	List *layers =
		list_make5(configure_from_project(file->package, "sources", path),
				   template_copy(unconstify(TemplateValue *, source)), dict_part(source, "config"),
				   template_copy(unconstify(TemplateValue *, table)), dict_part(table, "config"));

	if (file->package != linitial(deploy->packages))
		layers =
			lappend(layers, configure_from_project(linitial(deploy->packages), "sources", path));
	node->properties = table;
	node->model_name = psprintf("%s.%s", source_name, node->name);
	node->text = psprintf("source(%s, %s)", dict_literal(dict_get(source, "name")),
						  dict_literal(dict_get(table, "name")));
	node->config = template_dict();
	dict_set(node->config, "enabled", setting(layers, "enabled"));
	node->is_enabled = dict_flag(node->config, "enabled", true);
	dict_set(description, "unique_id",
			 template_string(psprintf("source.%s.%s", file->package->name, node->model_name)));
	dict_set(description, "resource_type", template_string("source"));
	dict_set(description, "package_name", template_string(file->package->name));
	dict_set(description, "source_name", template_string(source_name));
	dict_set(description, "name", template_string(node->name));
	dict_set(description, "database", template_string(get_database_name(MyDatabaseId)));
	dict_set(description, "schema",
			 template_string(dict_text(source, "schema") != NULL ? dict_text(source, "schema")
																 : source_name));
	dict_set(description, "identifier",
			 template_string(dict_text(table, "identifier") != NULL ? dict_text(table, "identifier")
																	: node->name));
	for (size_t i = 0; i < lengthof(settings); i++)
		dict_set(description, settings[i], setting(layers, settings[i]));
	(void) freshness_read(description);
	(void) yaml_named_entries(table, "columns");
	deploy->sources = lappend(deploy->sources, node);
}

static void
read_source(void *state)
{
	const SourceEntry *entry = state;
	const TemplateValue *source = yaml_render(entry->file->package, entry->source);

	if (dict_text(source, "name") == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("a source has no name"),
				errhint("Begin each entry of sources with \"- name:\"."));
	foreach_ptr(const TemplateValue, table, yaml_named_entries(source, "tables"))
		add_table(entry->deploy, entry->file, source, table);
}

void
sources_read(Deploy *deploy, const ProjectFile *file)
{
	foreach_ptr(const TemplateValue, source, dict_items(file->content, "sources"))
		(void) findings_try(deploy, yaml_place(source, (Place){file->path}),
							dict_text(source, "name"), read_source,
							&(SourceEntry){deploy, file, source});
}

void
sources_store(Deploy *deploy)
{
	TemplateValue *seen = template_dict();
	List *entries = NIL;

	foreach_ptr(const ProjectNode, source, deploy->sources)
	{
		const char *id = dict_text(source->description, "unique_id");

		if (!source->is_enabled)
			continue;
		if (dict_get(seen, id) != NULL)
			findings_add(deploy, source->place, source->model_name, SEVERITY_ERROR,
						 psprintf("source %s is also defined in %s. Remove one of them.",
								  source->model_name, dict_text(seen, id)));
		dict_set(seen, id, template_string(source->place.file));
		entries = lappend(entries, palloc(sizeof(Deployed)));
		*(Deployed *) llast(entries) = (Deployed){source->package->name, source->model_name,
												  json_text_of(source->description)};
	}
	catalog_store_deployed(deploy->request->schema, DEPLOYED_SOURCE, entries);
}
