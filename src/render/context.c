/*
 * context.c
 *	  The names that dbt gives a template, which no macro can take.
 */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "model/json.h"
#include "query/stream_shape.h"
#include "render/adapter.h"
#include "render/context.h"
#include "render/datetimes.h"
#include "render/ephemeral.h"
#include "render/helpers.h"
#include "render/itertools.h"
#include "render/macros.h"
#include "render/patterns.h"
#include "render/queries.h"
#include "render/relation_object.h"
#include "render/relations.h"
#include "render/sets.h"
#include "render/vars.h"

#define MAX_NESTED_RENDERINGS 10

static TemplateValue *
call_config(const TemplateCall *call)
{
	RenderPass *pass = call->host_state;
	TemplateValue *layer = template_dict();
	ListCell *name;
	ListCell *value;

	if (call->positional != NIL)
	{
		layer = linitial(call->positional);
		if (list_length(call->positional) > 1 || call->keyword_names != NIL ||
			layer->kind != TEMPLATE_DICT)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("config() takes named arguments, or one dict"),
					errhint("Write config(unique_key='id')."));
	}
	forboth(name, call->keyword_names, value, call->keyword_values)
		dict_set(layer, lfirst(name), lfirst(value));

	if (pass->config != NULL)
		options_accumulate(pass->config, template_copy(layer));
	return template_string("");
}

/* The options in force.  While they are being collected: the arguments, and those met so far. */
static TemplateValue *
current_config(const RenderPass *pass)
{
	const Renderer *renderer = pass->renderer;
	TemplateValue *config;

	if (pass->test_config != NULL)
		return pass->test_config;
	if (pass->config != NULL || renderer->options == NULL)
	{
		config = template_dict();
		if (renderer->deployment != NULL)
		{
			dict_update(config, dict_part(renderer->deployment->node, NODE_INHERITED));
			dict_update(config, dict_part(renderer->deployment->node, NODE_OWN));
		}
		if (pass->config != NULL)
			dict_update(config, pass->config);
		config = template_copy(config);
		dict_update(config, json_to_dict(renderer->model->arguments, "config"));
		return config;
	}
	config = template_copy(renderer->options->config);
	return config;
}

static TemplateValue *
call_config_get(const BoundCall *call)
{
	TemplateValue *value = dict_get(current_config(call->pass), builtin_name(call, 0));

	if (value != NULL && value->kind != TEMPLATE_NONE)
		return value;

	/* It may yet come from the defaults.  Unlike none, an empty string can be looped over. */
	if (call->pass->config != NULL && !builtin_is_given(call, 1))
		return template_string("");
	if (call->arguments[1] != NULL)
		return call->arguments[1];
	pass_note_guess(call->pass);
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_PARAMETER),
			errmsg("the template requires option \"%s\"", builtin_name(call, 0)),
			errhint("Set it with config()."));
}

static TemplateValue *
call_config_meta_get(const BoundCall *call)
{
	TemplateValue *value =
		dict_get(dict_part(current_config(call->pass), "meta"), builtin_name(call, 0));

	return value != NULL				? value
		   : call->arguments[1] != NULL ? call->arguments[1]
										: call_config_get(call);
}

static const Builtin config_methods[] = {
	{"meta_get", {"name", "default=none"}, call_config_meta_get},
	{"meta_require", {"name"}, call_config_meta_get},
	{"get", {"name", "default=none"}, call_config_get},
	{"require", {"name"}, call_config_get},
	{NULL},
};

static TemplateValue *
config_object(RenderPass *pass)
{
	TemplateValue *config = builtin_object("config", config_methods, NULL);

	config->function = call_config;
	return config;
}

static TemplateValue *
input_object(const RenderPass *pass, Referent referent)
{
	Renderer *renderer = pass->renderer;
	bool is_filtered = pass->filters_inputs && referent.event_time != NULL &&
					   (referent.is_ephemeral || (OidIsValid(referent.relation) &&
												  referent.relation != renderer->model->target));
	const char *with_query;
	DeclaredInput *input;
	ListCell *cell;

	referent = relations_met(renderer, referent);
	referent.prints_database = pass_prints_database(pass);
	if (!is_filtered)
		return relations_object(referent, false);
	with_query = referent.is_ephemeral ? ephemeral_name(&referent, true) : NULL;
	foreach(cell, renderer->declared_inputs)
	{
		input = lfirst(cell);
		if (input->relation != referent.relation ||
			(with_query != NULL && !text_equal(input->with_query, with_query)))
			continue;

		/* The filter is placed by relation, and could not tell the two apart. */
		if (strcmp(input->event_time, referent.event_time) != 0)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("input %s has two event times, \"%s\" and \"%s\"",
						   sql_relation_name(referent.relation), input->event_time,
						   referent.event_time),
					errhint("Add .render() to one of them, or read it through a view."));
		return relations_object(referent, true);
	}
	input = palloc(sizeof(DeclaredInput));
	*input = (DeclaredInput){referent.relation, referent.event_time, with_query};
	renderer->declared_inputs = lappend(renderer->declared_inputs, input);
	return relations_object(referent, true);
}

/* Outside a deployment the package means nothing: all of a database's models are one project. */
static TemplateValue *
call_ref(const BoundCall *call)
{
	RenderPass *pass = call->pass;
	Renderer *renderer = pass->renderer;
	const char *name = builtin_name(call, call->arguments[1] != NULL ? 1 : 0);
	const char *version = builtin_is_given(call, 2)	  ? builtin_text(call, 2)
						  : builtin_is_given(call, 3) ? builtin_text(call, 3)
													  : NULL;

	if (renderer->deployment != NULL)
		name = deployment_model_name(renderer->deployment,
									 call->arguments[1] != NULL ? builtin_name(call, 0) : NULL,
									 name, version);
	else if (version != NULL)
		name = psprintf("%s_v%s", name, version);
	if (!text_list_contains(renderer->referenced_names, name))
		renderer->referenced_names = lappend(renderer->referenced_names, pstrdup(name));

	/* A loop would otherwise ask the catalog, and make an object, in every round. */
	if (dict_get(pass->inputs, name) == NULL)
		dict_set(pass->inputs, name, input_object(pass, relations_ref(pass->renderer, name)));
	return dict_get(pass->inputs, name);
}

static TemplateValue *
call_source(const BoundCall *call)
{
	return input_object(call->pass, relations_source(call->pass->renderer, builtin_name(call, 0),
													 builtin_name(call, 1)));
}

/* A bare name is looked up as by ref(). */
static Referent
streamed_referent(const BoundCall *call)
{
	const TemplateValue *argument = call->arguments[0];

	if (argument->kind == TEMPLATE_STRING && strpbrk(argument->string, ".\"") == NULL)
		return relations_ref(call->pass->renderer, builtin_name(call, 0));
	return relations_as_target(relations_of_value(argument, call->name));
}

static TemplateValue *
call_stream(const BoundCall *call)
{
	Renderer *renderer = call->pass->renderer;
	Referent referent = streamed_referent(call);

	if (call->pass->is_hook)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("only a model's SELECT can call stream()"),
				errhint("Read the changes in the model, and let the hook read its target."));
	pass_check_foreseen(call->pass, renderer->use.stream, call->name);
	if (referent.is_ephemeral)
		ephemeral_refuse(referent.name.name, "stream()");

	/* Parsing must not wait for a lock on the source. */
	if (!call->pass->executes)
		referent.relation = InvalidOid;
	if (OidIsValid(referent.relation))
		renderer->streamed_sources =
			list_append_unique_oid(renderer->streamed_sources, referent.relation);
	return template_string(
		stream_from_item(referent.relation, input_object(call->pass, referent)->string));
}

static TemplateValue *
call_is_incremental(const BoundCall *call)
{
	pass_check_foreseen(call->pass, call->pass->renderer->use.is_incremental, call->name);
	call->pass->has_asked_if_incremental = true;
	return template_bool(call->pass->is_incremental);
}

/* Whoever only parses does not know how the model will be run. */
static TemplateValue *
full_refresh_value(const RenderPass *pass)
{
	pass_note_guess(pass);
	pass->renderer->uses_full_refresh = true;
	return template_bool(pass->renderer->request.full_refresh);
}

static TemplateValue *
call_should_full_refresh(const BoundCall *call)
{
	return full_refresh_value(call->pass);
}

static TemplateValue *
call_watermark(const BoundCall *call)
{
	pass_check_foreseen(call->pass, call->pass->renderer->use.watermark, call->name);
	return template_string(call->pass->watermark);
}

static TemplateValue *
this_object(RenderPass *pass)
{
	Referent referent = relations_of_model(pass->renderer->model);

	referent.prints_database = pass_prints_database(pass);
	return relations_object(referent, false);
}

static TemplateValue *
execute_value(RenderPass *pass)
{
	return template_bool(pass_executes(pass));
}

static TemplateValue *
database_value(RenderPass *pass)
{
	return template_string(get_database_name(MyDatabaseId));
}

static TemplateValue *
schema_value(RenderPass *pass)
{
	return template_string(names_of_target(pass->renderer->model).schema);
}

static TemplateValue *
flags_object(RenderPass *pass)
{
	TemplateValue *flags = template_object("flags");

	dict_set(flags, "FULL_REFRESH", full_refresh_value(pass));
	dict_set(flags, "WHICH", template_string(pass->renderer->deployment != NULL ? "build" : "run"));
	foreach_ptr(const char, name,
				list_make5("DEBUG", "EMPTY", "FAIL_FAST", "STORE_FAILURES", "WARN_ERROR"))
		dict_set(flags, name, template_bool(false));
	return flags;
}

/* Models commonly read only a sample unless the name is "prod". */
static TemplateValue *
target_dict(RenderPass *pass)
{
	const Model *model = pass->renderer->model;
	const Deployment *deployment = pass->renderer->deployment;
	TemplateValue *name = deployment != NULL ? dict_get(deployment->project, "target")
											 : dict_get(pass->renderer->vars, "target_name");
	TemplateValue *target = template_dict();

	dict_set(target, "name", name != NULL ? template_copy(name) : template_string("prod"));
	dict_set(target, "target_name", dict_get(target, "name"));
	dict_set(target, "profile_name", template_string("incmodel"));
	dict_set(target, "host", template_string("localhost"));
	dict_set(target, "port", template_int(pg_strtoint32(GetConfigOption("port", false, false))));
	dict_set(target, "threads", template_int(1));
	dict_set(target, "type", template_string("postgres"));
	dict_set(target, "schema", template_string(model->schema));
	dict_set(target, "database", database_value(pass));
	dict_set(target, "dbname", database_value(pass));
	dict_set(target, "user", template_string(GetUserNameFromId(model->owner, false)));
	return target;
}

/* A template may compute with these, and Python's years end at 1 and 9999. */
#define ALL_TIME ((Window){-USECS_PER_DAY * 365 * 1000, USECS_PER_DAY * 365 * 7000})

static const int batch_id_lengths[] = {[GRANULARITY_HOUR] = 11,
									   [GRANULARITY_DAY] = 8,
									   [GRANULARITY_WEEK] = 8,
									   [GRANULARITY_MONTH] = 6,
									   [GRANULARITY_YEAR] = 4};

/* A local time has the same digits as it would have in UTC. */
static TemplateValue *
resolve_batch(const TemplateValue *model, const char *name, void *state)
{
	const RenderPass *pass = state;
	const Renderer *renderer = pass->renderer;
	Window window = renderer->request.batch != NULL ? *renderer->request.batch : ALL_TIME;
	TemplateValue *batch = template_object("batch");
	const char *digits;

	if (strcmp(name, "batch") != 0)
		return NULL;
	pass_check_foreseen(pass, renderer->use.batch, "model.batch");
	if (renderer->options != NULL && !renderer->is_microbatch)
		return template_none();

	digits =
		TextDatumGetCString(DirectFunctionCall2(timestamp_to_char, TimestampGetDatum(window.start),
												CStringGetTextDatum("YYYYMMDD\"T\"HH24")));
	dict_set(batch, "id",
			 template_string(pnstrdup(
				 digits,
				 renderer->options == NULL ? 0 : batch_id_lengths[renderer->options->batch_size])));
	dict_set(batch, "event_time_start", datetimes_in_utc(window.start));
	dict_set(batch, "event_time_end", datetimes_in_utc(window.end));
	return batch;
}

static TemplateValue *
model_object(RenderPass *pass)
{
	const Model *model = pass->renderer->model;
	TemplateValue *object = template_object(model->name);

	dict_set(object, "name", template_string(model->name));
	dict_set(object, "resource_type", template_string("model"));
	if (pass->renderer->deployment != NULL)
		dict_update(object, template_copy(pass->renderer->deployment->node));
	dict_set(object, "alias", template_string(names_of_target(model).name));
	dict_set(object, "schema", schema_value(pass));
	dict_set(object, "database", database_value(pass));
	dict_set(object, "config", current_config(pass));
	template_set_resolver(object, resolve_batch);
	return object;
}

static TemplateValue *
started_at_object(RenderPass *pass)
{
	return datetimes_in_utc(pass_invocation(pass).started_at);
}

static TemplateValue *
invocation_id_value(RenderPass *pass)
{
	return template_string(invocation_id(pass_invocation(pass)));
}

static const Deployment *
deployment_for(const RenderPass *pass, const char *name)
{
	if (pass->renderer->deployment == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("\"%s\" is only known in a deployment", name),
				errhint("Deploy the model with its project."));
	return pass->renderer->deployment;
}

static TemplateValue *
project_name_value(RenderPass *pass)
{
	return dict_get(deployment_for(pass, "project_name")->project, "name");
}

/* As in dbt, it is empty while the templates are only parsed. */
static TemplateValue *
graph_dict(RenderPass *pass)
{
	const Deployment *deployment = deployment_for(pass, "graph");

	return pass_executes(pass) ? deployment_graph(deployment) : template_dict();
}

/* The release whose behaviour is followed. */
static TemplateValue *
dbt_version_value(RenderPass *pass)
{
	return template_string("1.11.0");
}

static TemplateValue *
call_doc(const BoundCall *call)
{
	const char *name = call->arguments[1] != NULL
						   ? psprintf("%s.%s", builtin_name(call, 0), builtin_name(call, 1))
						   : builtin_name(call, 0);
	const char *text =
		call->pass->renderer->docs != NULL ? dict_text(call->pass->renderer->docs, name) : NULL;

	if (text == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("there is no docs block \"%s\"", name),
				errhint("Define it in a .md file, and use doc() only in a description."));
	check_stack_depth();
	return template_string(text_trim(pass_render(call->pass, text)));
}

static TemplateValue *
modules_object(RenderPass *pass)
{
	TemplateValue *modules = datetimes_modules(pass);

	dict_set(modules, "itertools", itertools_module());
	dict_set(modules, "re", patterns_module());
	return modules;
}

/* {% call set_sql_header(config) %} ... {% endcall %} */
static TemplateValue *
call_set_sql_header(const BoundCall *call)
{
	TemplateValue *layer = template_dict();
	bool returned;

	if (call->pass->config == NULL)
		return template_string("");
	dict_set(layer, "sql_header",
			 template_call_block(call->written, call->arguments[1], &returned));
	if (returned)
		return dict_get(layer, "sql_header");
	options_accumulate(call->pass->config, layer);
	return template_string("");
}

static TemplateValue *
call_should_store_failures(const BoundCall *call)
{
	const Deployment *deployment = call->pass->renderer->deployment;

	return template_bool(deployment != NULL &&
						 dict_flag(dict_part(deployment->node, "config"), "store_failures", false));
}

static TemplateValue *
call_render_text(const BoundCall *call)
{
	const char *text;

	if (++call->pass->var_depth > MAX_NESTED_RENDERINGS)
		ereport(ERROR, errcode(ERRCODE_STATEMENT_TOO_COMPLEX),
				errmsg("render() is nested more than %d levels deep", MAX_NESTED_RENDERINGS),
				errhint("Check that the text does not render itself."));
	text = pass_render(call->pass, builtin_text(call, 0));
	call->pass->var_depth--;
	return template_string(text);
}

static const struct
{
	const char *name;
	TemplateValue *(*make)(RenderPass *pass);
} values[] = {
	{"adapter", adapter_object},
	{"api", adapter_api},
	{"builtins", macros_builtins},
	{"config", config_object},
	{"context", macros_context},
	{"database", database_value},
	{"dbt_version", dbt_version_value},
	{"exceptions", helpers_exceptions},
	{"graph", graph_dict},
	{"project_name", project_name_value},
	{"execute", execute_value},
	{"flags", flags_object},
	{"invocation_id", invocation_id_value},
	{"model", model_object},
	{"modules", modules_object},
	{"run_started_at", started_at_object},
	{"schema", schema_value},
	{"target", target_dict},
	{"this", this_object},
	{"var", vars_var},
};

static const Builtin model_functions[] = {
	{"doc", {"name", "name_in_package?"}, call_doc},
	{"env_var", {"var", "default?"}, vars_env_var},
	{"is_incremental", {NULL}, call_is_incremental},
	{"ref", {"name", "name_in_package?", "version=none", "v=none"}, call_ref},
	{"render", {"string"}, call_render_text},
	{"set_sql_header", {"config", "caller"}, call_set_sql_header},
	{"should_full_refresh", {NULL}, call_should_full_refresh},
	{"should_store_failures", {NULL}, call_should_store_failures},
	{"source", {"source_name", "table_name"}, call_source},
	{"stream", {"relation"}, call_stream},
	{"watermark", {NULL}, call_watermark},
	{NULL},
};

static const Builtin *const function_tables[] = {
	model_functions, query_functions, adapter_functions, helper_functions, set_functions};

/* These deserve a better message than "undefined". */
static const char *const refused_names[] = {"fromyaml", "selected_resources", "toyaml"};

TemplateValue *
context_look_up(RenderPass *pass, const char *name)
{
	for (size_t i = 0; i < lengthof(values); i++)
		if (strcmp(name, values[i].name) == 0)
			return values[i].make(pass);
	for (size_t i = 0; i < lengthof(function_tables); i++)
		if (builtin_find(function_tables[i], name) != NULL)
			return builtin_value(builtin_find(function_tables[i], name), NULL);
	for (size_t i = 0; i < lengthof(refused_names); i++)
		if (strcmp(name, refused_names[i]) == 0)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("\"%s\" is not supported in templates", name),
					errhint("Write the SQL that it stands for."));
	return NULL;
}

List *
context_names(void)
{
	List *names = NIL;

	for (size_t i = 0; i < lengthof(values); i++)
		names = lappend(names, unconstify(char *, values[i].name));
	for (size_t i = 0; i < lengthof(function_tables); i++)
		for (const Builtin *function = function_tables[i]; function->name != NULL; function++)
			names = lappend(names, unconstify(char *, function->name));
	for (size_t i = 0; i < lengthof(refused_names); i++)
		names = lappend(names, unconstify(char *, refused_names[i]));
	return names;
}

bool
context_has(const char *name)
{
	List *names = context_names();
	bool has = text_list_contains(names, name);

	list_free(names);
	return has;
}
