/*
 * configure.c
 *	  Working out a node's options, the name of its table, and what it reads.
 *
 * As in dbt, the weakest options are those of the package's dbt_project.yml.  Then come its
 * properties, its config() calls, and last what the project sets for that package.
 */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/text.h"
#include "command/define.h"
#include "deploy/configure.h"
#include "deploy/nodes.h"
#include "deploy/yaml.h"
#include "model/json.h"
#include "model/option_values.h"
#include "query/logic.h"
#include "query/select.h"

List *
configure_folders(const Package *package, const char *inner_path)
{
	List *folders = list_make1(pstrdup(package->name));

	for (const char *slash; (slash = strchr(inner_path, '/')) != NULL; inner_path = slash + 1)
		folders = lappend(folders, pnstrdup(inner_path, slash - inner_path));
	return folders;
}

/* A mapping without a plus is a folder. */
static void
add_level(TemplateValue *config, const Package *package, const TemplateValue *level)
{
	TemplateValue *options = template_dict();

	foreach_ptr(TemplateValue, key, level->keys)
	{
		TemplateValue *value = list_nth(level->items, foreach_current_index(key));

		if (key->string[0] == '+' || (value->kind != TEMPLATE_DICT && value->kind != TEMPLATE_NONE))
			template_set(options, key, value);
	}
	options_accumulate(config, yaml_render(package, options));
}

TemplateValue *
configure_from_project(const Package *package, const char *section, const List *path)
{
	const TemplateValue *level =
		dict_part(package->project,
				  strcmp(section, "data_tests") == 0 && dict_get(package->project, section) == NULL
					  ? "tests"
					  : section);
	TemplateValue *config = template_dict();

	add_level(config, package, level);
	foreach_ptr(const char, folder, path)
	{
		level = dict_part(level, folder);
		add_level(config, package, level);
	}
	return config;
}

static TemplateValue *
texts_as_list(const List *texts)
{
	List *items = NIL;

	foreach_ptr(const char, text, texts)
		items = lappend(items, template_string(text));
	return template_list(items);
}

static TemplateValue *
only_keys(const TemplateValue *dict, const List *keys)
{
	TemplateValue *kept = template_dict();

	foreach_ptr(const char, key, keys)
		if (dict_get(dict, key) != NULL)
			dict_set(kept, key, dict_get(dict, key));
	return kept;
}

static TemplateValue *
describe(const ProjectNode *node, const List *path)
{
	TemplateValue *description = template_dict();
	TemplateValue *columns = template_dict();
	const char *text = dict_text(node->properties, "description");

	foreach_ptr(const TemplateValue, column, dict_items(node->properties, "columns"))
		dict_set(columns, dict_text(column, "name"),
				 only_keys(column, list_make5("name", "description", "data_type", "meta", "tags")));
	dict_set(description, "unique_id",
			 template_string(psprintf(
				 "%s.%s.%s%s%s", nodes_resource_type(node->role), node->package->name, node->name,
				 node->version != NULL ? ".v" : "", node->version != NULL ? node->version : "")));
	dict_set(description, "resource_type", template_string(nodes_resource_type(node->role)));
	dict_set(description, "package_name", template_string(node->package->name));
	dict_set(description, "name", template_string(node->name));
	dict_set(description, "version", template_string_or_none(node->version));
	dict_set(description, "database", template_string(get_database_name(MyDatabaseId)));
	dict_set(description, "path", template_string(node->inner_path));
	dict_set(description, "original_file_path",
			 template_string(node->place.file + strlen(node->package->folder)));
	dict_set(description, "fqn", texts_as_list(path));
	dict_set(description, "description", template_string(text != NULL ? text : ""));
	dict_set(description, "columns", columns);
	dict_set(description, "meta", dict_part(node->properties, "meta"));
	return description;
}

/* The model that the node is to become, as far as rendering needs one. */
static Renderer *
begin_parsing(const Deploy *deploy, const ProjectNode *node)
{
	Model *model = palloc(sizeof(Model));

	*model = (Model){.schema = deploy->request->schema,
					 .name = node->model_name,
					 .owner = GetUserId(),
					 .target_schema = deploy->request->schema,
					 .target_name = node->name,
					 .query = node->text,
					 .arguments = json_from_dict(node->arguments),
					 .node = json_text_of(node->description),
					 .progress = NO_PROGRESS};
	return render_begin(model, (RenderRequest){.only_parses = true});
}

/* dbt applies these only under a contract. */
static void
add_contract(const ProjectNode *node)
{
	List *columns = NIL;

	foreach_ptr(const TemplateValue, column, dict_items(node->properties, "columns"))
		columns =
			lappend(columns, only_keys(column, list_make3("name", "data_type", "constraints")));
	dict_set(node->arguments, "columns", template_list(columns));
	dict_set(node->arguments, "constraints",
			 template_list(dict_items(node->properties, "constraints")));
}

void
configure_options(Deploy *deploy, ProjectNode *node)
{
	const Package *root = linitial(deploy->packages);
	List *path = lappend(configure_folders(node->package, node->inner_path), pstrdup(node->name));
	TemplateValue *inherited =
		configure_from_project(node->package, nodes_section(node->role), path);
	TemplateValue *own = template_dict();
	const char *usual = "view";

	node->description = describe(node, path);
	node->arguments = node->package != root
						  ? configure_from_project(root, nodes_section(node->role), path)
						  : template_dict();

	/* A default of the project gives way where it does not fit, in a package's models too. */
	if (dict_get(node->arguments, "track_changes") != NULL)
		dict_set(inherited, "track_changes", dict_take(node->arguments, "track_changes"));
	if (node->role == ROLE_SEED || node->role == ROLE_SNAPSHOT)
		dict_set(node->arguments, "materialized", template_string(nodes_resource_type(node->role)));
	options_accumulate(own, only_keys(node->properties, list_make1("meta")));
	options_accumulate(own, dict_part(node->properties, "config"));
	dict_set(node->description, NODE_INHERITED, inherited);
	dict_set(node->description, NODE_OWN, own);

	node->config = template_copy(inherited);
	options_accumulate(node->config, own);
	if (dict_flag(node->arguments, "enabled",
				  dict_flag(node->config, "enabled", true) ||
					  strstr(node->text, "enabled") != NULL))
		options_accumulate(node->config, render_config_calls(begin_parsing(deploy, node)));
	options_accumulate(node->config, node->arguments);
	node->is_enabled = dict_flag(node->config, "enabled", true);

	/* A model that asks to be tracked means a table. */
	if (dict_flag(node->config, "track_changes", false) &&
		!dict_flag(inherited, "track_changes", false))
		usual = "table";
	if (dict_text(node->config, "materialized") == NULL)
		dict_set(node->config, "materialized", template_string(usual));
	if (dict_text(inherited, "materialized") == NULL && dict_text(own, "materialized") == NULL)
		dict_set(own, "materialized", template_string(usual));
	/* Where both are the project's defaults, the model stays what it is in dbt. */
	if (text_list_contains(list_make2("ephemeral", "view"),
						   dict_text(node->config, "materialized")))
		(void) dict_take(inherited, "track_changes");
	if (dict_flag(dict_part(node->config, "contract"), "enforced", false) &&
		dict_items(node->properties, "columns") != NIL)
		add_contract(node);
	if (deploy->request->adopts)
		dict_set(node->arguments, "adopt", template_bool(true));
	dict_set(node->description, "tags", template_list(dict_items(node->config, "tags")));
	dict_set(node->description, "config", json_to_dict(json_from_dict(node->config), "config"));
}

static const char *
generated_name(const ProjectNode *node, const char *macro, const char *option)
{
	Renderer *renderer = node->package->renderer;
	const char *name;

	renderer->more_names = template_dict();
	dict_set(renderer->more_names, "incmodel_custom",
			 template_string_or_none(dict_text(node->config, option)));
	dict_set(renderer->more_names, "incmodel_node", template_copy(node->description));
	name = text_trim(
		render_text(renderer, psprintf("{{ %s(incmodel_custom, incmodel_node) }}", macro)));
	renderer->more_names = NULL;
	return option_read_name(template_string(name), option);
}

void
configure_target(Deploy *deploy, ProjectNode *node)
{
	const char *fixed =
		node->role == ROLE_SNAPSHOT ? dict_text(node->config, "target_schema") : NULL;
	const char *schema =
		fixed != NULL ? fixed : generated_name(node, "generate_schema_name", "schema");
	const char *alias = generated_name(node, "generate_alias_name", "alias");

	dict_set(node->description, "schema", template_string(schema));
	dict_set(node->description, "alias", template_string(alias));
	dict_set(node->arguments, "schema", template_string(schema));
	dict_set(node->arguments, "alias", template_string(alias));
}

static void
render_hooks(void *renderer)
{
	const ModelOptions *options = render_options(renderer);

	foreach_ptr(const Hook, hook, list_concat_copy(options->pre_hooks, options->post_hooks))
		(void) render_hook(renderer, hook->sql, true);
}

/* With this in its description, a node changes when a macro or a var that it may use does. */
static void
note_macros(const Deploy *deploy, ProjectNode *node, Renderer *renderer)
{
	const TemplateValue *vars = dict_part(dict_part(deploy->project, "vars"), node->package->name);
	const char *templates;
	List *texts;

	(void) attempt_to_learn(render_hooks, renderer);
	texts = render_macro_texts(renderer);
	templates = psprintf("%s %s", node->text, text_join(texts, " "));
	foreach_ptr(TemplateValue, name, text_has_word(templates, "var") ? vars->keys : NIL)
		if (text_has_word(templates, name->string))
			texts = lappend(
				texts, psprintf("%s %s", name->string, json_text_of(template_get(vars, name))));
	if (texts != NIL)
		dict_set(node->description, "macro_checksum",
				 template_string(psprintf(UINT64_FORMAT, logic_hash_text(text_join(texts, "\n")))));
}

const char *
configure_inputs(Deploy *deploy, ProjectNode *node)
{
	Renderer *renderer = node->role != ROLE_SEED ? begin_parsing(deploy, node) : NULL;
	ErrorData *error =
		renderer != NULL ? attempt_to_learn(define_check_first_build, renderer) : NULL;
	TemplateValue *depends_on = template_dict();
	List *ids = NIL;

	if (renderer != NULL && renderer->missing_source != NULL)
		return psprintf("source %s", renderer->missing_source);
	foreach_ptr(const char, name, renderer != NULL ? renderer->referenced_names : NIL)
	{
		ProjectNode *input = nodes_lookup(deploy, name);

		if (input == NULL)
			return psprintf("model \"%s\"", name);
		node->inputs = list_append_unique_ptr(node->inputs, input);
		if (input->description != NULL)
			ids = lappend(ids, pstrdup(dict_text(input->description, "unique_id")));
	}
	if (error != NULL && !renderer->has_guessed)
		ReThrowError(error);
	foreach_ptr(const ReferencedSource, source,
				renderer != NULL ? renderer->referenced_sources : NIL)
		ids = lappend(ids, pstrdup(source->unique_id));
	dict_set(depends_on, "nodes", texts_as_list(ids));
	dict_set(node->description, "depends_on", depends_on);
	if (renderer != NULL)
		note_macros(deploy, node, renderer);
	return NULL;
}
