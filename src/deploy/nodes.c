/*
 * nodes.c
 *	  Finding a project's models, seeds, snapshots and singular tests, and their properties.
 */
#include "postgres.h"

#include "base/list.h"
#include "base/text.h"
#include "deploy/blocks.h"
#include "deploy/files.h"
#include "deploy/findings.h"
#include "deploy/nodes.h"
#include "deploy/sources.h"
#include "deploy/yaml.h"
#include "model/json.h"

static const char *const resource_types[] = {[ROLE_MODEL] = "model",
											 [ROLE_SEED] = "seed",
											 [ROLE_SNAPSHOT] = "snapshot",
											 [ROLE_TEST] = "test"};
static const char *const sections[] = {[ROLE_MODEL] = "models",
									   [ROLE_SEED] = "seeds",
									   [ROLE_SNAPSHOT] = "snapshots",
									   [ROLE_TEST] = "data_tests"};
static const char *const sections_not_run[] = {"analyses",	"exposures",	 "functions",
											   "metrics",	"saved_queries", "semantic_models",
											   "unit_tests"};

const char *
nodes_resource_type(Role role)
{
	return resource_types[role];
}

const char *
nodes_section(Role role)
{
	return sections[role];
}

ProjectNode *
nodes_lookup(const Deploy *deploy, const char *model_name)
{
	const TemplateValue *index = dict_get(deploy->by_name, model_name);

	return index != NULL ? list_nth(deploy->nodes, (int) index->integer) : NULL;
}

ProjectNode *
nodes_create(Role role, const Package *package, const char *name, const char *inner_path,
			 Place place)
{
	ProjectNode *node = palloc(sizeof(ProjectNode));

	*node = (ProjectNode){role,
						  package,
						  name,
						  name,
						  .inner_path = inner_path,
						  .place = place,
						  .properties = template_dict(),
						  .properties_place = place};
	return node;
}

static ProjectNode *
add_node(Deploy *deploy, const ProjectFile *file, const char *name, const char *text, int line)
{
	ProjectNode *node =
		nodes_create(file->role, file->package, name, file->inner_path, (Place){file->path, line});

	node->text = text;
	deploy->nodes = lappend(deploy->nodes, node);
	return node;
}

static void
add_nodes_of(Deploy *deploy, const ProjectFile *file)
{
	int count = list_length(deploy->nodes);

	if (file->role == ROLE_SNAPSHOT)
	{
		foreach_ptr(const FileBlock, block, blocks_of(deploy, file))
			if (strcmp(block->tag, "snapshot") == 0)
				(void) add_node(deploy, file, block->name, block->body, block->place.line);
	}
	else if (file->role == ROLE_SEED || text_trim(file->content->string)[0] != '\0')
		(void) add_node(deploy, file, files_stem(file), file->content->string, 1);
	if (list_length(deploy->nodes) == count)
		findings_add(deploy, (Place){file->path}, NULL, SEVERITY_NOTICE,
					 psprintf("passed over: it has no %s in it.", resource_types[file->role]));
}

/* Two models may share a name, if only one of them is enabled. */
static List *
named(const Deploy *deploy, const Package *package, Role role, const char *name)
{
	List *own = NIL;
	List *others = NIL;

	foreach_ptr(ProjectNode, node, deploy->nodes)
		if ((node->role == ROLE_TEST) != (role == ROLE_TEST) || node->version != NULL ||
			strcmp(node->name, name) != 0)
			continue;
		else if (node->package == package)
			own = lappend(own, node);
		else
			others = lappend(others, node);
	return own != NIL ? own : others;
}

/* Versions */

static bool
is_listed(const List *names, const char *name)
{
	foreach_ptr(const TemplateValue, listed, names)
		if (text_equal(template_value_text(listed), name) || text_equal(listed->string, "all") ||
			text_equal(listed->string, "*"))
			return true;
	return false;
}

static TemplateValue *
columns_of_version(const TemplateValue *model, const TemplateValue *version)
{
	const TemplateValue *choice = template_dict();
	TemplateValue *columns = template_dict();

	foreach_ptr(const TemplateValue, column, dict_items(version, "columns"))
		if (dict_text(column, "name") == NULL)
			choice = column;
	foreach_ptr(TemplateValue, column, yaml_named_entries(model, "columns"))
		if ((dict_items(choice, "include") == NIL ||
			 is_listed(dict_items(choice, "include"), dict_text(column, "name"))) &&
			!is_listed(dict_items(choice, "exclude"), dict_text(column, "name")))
			dict_set(columns, dict_text(column, "name"), column);
	foreach_ptr(TemplateValue, column, dict_items(version, "columns"))
		if (dict_text(column, "name") != NULL)
			dict_set(columns, dict_text(column, "name"), column);
	return template_list(columns->items);
}

static const char *
latest_version(const TemplateValue *model)
{
	const char *latest = NULL;

	foreach_ptr(const TemplateValue, version, dict_items(model, "versions"))
	{
		const char *number = dict_text(version, "v");

		if (number == NULL)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("a version has no \"v\""),
					errhint("Begin each entry of versions with \"- v:\"."));
		if (latest == NULL || strtod(number, NULL) >= strtod(latest, NULL))
			latest = number;
	}
	return dict_text(model, "latest_version") != NULL ? dict_text(model, "latest_version") : latest;
}

static void
describe_version(Deploy *deploy, const Package *package, const TemplateValue *model,
				 const TemplateValue *version, Place place)
{
	const char *name = dict_text(model, "name");
	bool is_latest = text_equal(latest_version(model), dict_text(version, "v"));
	const char *stem = dict_text(version, "defined_in") != NULL
						   ? dict_text(version, "defined_in")
						   : psprintf("%s_v%s", name, dict_text(version, "v"));
	List *nodes = named(deploy, package, ROLE_MODEL, stem);
	TemplateValue *properties = template_dict();
	TemplateValue *config = template_dict();

	if (nodes == NIL && is_latest)
		nodes = named(deploy, package, ROLE_MODEL, name);
	if (nodes == NIL)
		findings_add(deploy, place, name, SEVERITY_ERROR,
					 psprintf("version %s has no file %s.sql. Add it, or name it under defined_in.",
							  dict_text(version, "v"), stem));
	dict_update(properties, model);
	dict_update(properties, version);
	dict_update(config, dict_part(model, "config"));
	dict_update(config, dict_part(version, "config"));
	dict_set(properties, "config", config);
	dict_set(properties, "columns", columns_of_version(model, version));
	foreach_ptr(ProjectNode, node, nodes)
	{
		node->name = name;
		node->version = dict_text(version, "v");
		node->model_name = psprintf("%s_v%s", name, node->version);
		node->is_latest = is_latest;
		node->properties = properties;
		node->properties_place = place;
	}
}

/* Properties */

typedef struct Entry
{
	Deploy *deploy;
	const ProjectFile *file;
	const char *section;
	Role role;
	const TemplateValue *properties;
} Entry;

static void
read_entry(void *state)
{
	const Entry *entry = state;
	const ProjectFile *file = entry->file;
	const TemplateValue *properties = yaml_render(file->package, entry->properties);
	const char *name = dict_text(properties, "name");
	Place place = yaml_place(properties, (Place){file->path});
	List *nodes;

	(void) yaml_named_entries(properties, "columns");
	if (entry->role == ROLE_SNAPSHOT && dict_text(properties, "relation") != NULL)
		add_node(entry->deploy, file, name,
				 psprintf("select * from {{ %s }}", dict_text(properties, "relation")), place.line)
			->role = ROLE_SNAPSHOT;
	foreach_ptr(const TemplateValue, version, dict_items(properties, "versions"))
		describe_version(entry->deploy, file->package, properties, version,
						 yaml_place(version, place));
	if (dict_items(properties, "versions") != NIL)
		return;
	nodes = named(entry->deploy, file->package, entry->role, name);
	if (nodes == NIL)
		findings_add(entry->deploy, place, name, SEVERITY_WARNING,
					 psprintf("passed over: there is no %s \"%s\" for these properties.",
							  resource_types[entry->role], name));
	foreach_ptr(ProjectNode, node, nodes)
	{
		if (node->properties->keys != NIL)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
					errmsg("\"%s\" is also described in %s", name, node->properties_place.file),
					errhint("Make one entry of the two."));
		node->properties = properties;
		node->properties_place = place;
	}
}

static void
read_section(void *state)
{
	Entry entry = *(Entry *) state;

	foreach_ptr(const TemplateValue, properties,
				yaml_named_entries(entry.file->content, entry.section))
	{
		entry.properties = properties;
		(void) findings_try(entry.deploy, yaml_place(properties, (Place){entry.file->path}),
							dict_text(properties, "name"), read_entry, &entry);
	}
}

static void
read_properties(Deploy *deploy, const ProjectFile *file)
{
	Place place = {file->path};

	for (Role role = 0; role < lengthof(sections); role++)
		if (dict_items(file->content, sections[role]) != NIL)
			(void) findings_try(deploy, place, NULL, read_section,
								&(Entry){deploy, file, sections[role], role});
	sources_read(deploy, file);
	for (size_t i = 0; i < lengthof(sections_not_run); i++)
		foreach_ptr(const TemplateValue, entry, dict_items(file->content, sections_not_run[i]))
			findings_add(deploy, yaml_place(entry, place), dict_text(entry, "name"),
						 SEVERITY_NOTICE,
						 psprintf("passed over: \"%s\", since %s are not run.",
								  dict_text(entry, "name") != NULL ? dict_text(entry, "name") : "",
								  text_translate(sections_not_run[i], '_', ' ')));
}

void
nodes_find(Deploy *deploy)
{
	foreach_ptr(const ProjectFile, file, deploy->files)
		if (file->role <= ROLE_TEST && !files_is_yaml(file) && strcmp(file->extension, ".md") != 0)
			add_nodes_of(deploy, file);
	foreach_ptr(const ProjectFile, file, deploy->files)
		if (files_is_yaml(file))
			read_properties(deploy, file);
}
