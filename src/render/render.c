/*
 * render.c
 *	  A model's template, with the names that dbt gives it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/text.h"
#include "model/json.h"
#include "model/seed.h"
#include "model/snapshot.h"
#include "query/select.h"
#include "render/context.h"
#include "render/ephemeral.h"
#include "render/macros.h"
#include "render/reach.h"
#include "render/relation_object.h"
#include "render/relations.h"
#include "render/render.h"

TemplateValue *
pass_look_up(RenderPass *pass, const char *name)
{
	const Renderer *renderer = pass->renderer;
	TemplateValue *value =
		renderer->more_names != NULL ? dict_get(renderer->more_names, name) : NULL;

	if (value == NULL)
		value = macros_override(pass, name);
	if (value == NULL)
		value = context_look_up(pass, name);
	return value != NULL ? value : macros_look_up(pass, name);
}

static TemplateValue *
look_up(const char *name, void *pass)
{
	return pass_look_up(pass, name);
}

static TemplateHost
host_of(RenderPass *pass)
{
	return (TemplateHost){look_up, pass, pass->renderer->deployment != NULL};
}

static RenderPass
begin_pass(Renderer *renderer)
{
	return (RenderPass){.renderer = renderer,
						.number = ++renderer->pass_count,
						.executes = !renderer->request.only_parses,
						.watermark = "NULL",
						.statements = template_dict(),
						.inputs = template_dict()};
}

/* Its text is no template, so only an argument can say so. */
static bool
is_seed(const Model *model)
{
	const TemplateValue *materialized =
		dict_get(json_to_dict(model->arguments, "config"), "materialized");

	return materialized != NULL &&
		   text_equal(materialized->string, options_materialization_name(MATERIALIZED_SEED));
}

Renderer *
render_begin(const Model *model, RenderRequest request)
{
	Renderer *renderer = palloc0(sizeof(Renderer));
	Reach reach;

	if (request.invocation.pid == 0)
		request.invocation = (Invocation){GetCurrentStatementStartTimestamp(), MyProcPid};
	renderer->model = model;
	renderer->request = request;
	renderer->is_first_build = model->progress.built_as == NULL;
	renderer->earlier_inputs = model->progress.inputs;
	renderer->deployment = deployment_of(model);
	renderer->defaults = defaults_load(model, renderer->deployment);
	renderer->vars = defaults_vars(renderer->defaults, NULL, request.vars);
	renderer->parsed = template_parse(is_seed(model) ? "" : model->query);
	renderer->queries = template_dict();
	renderer->messages = template_dict();

	renderer->library = library_create(model->owner, renderer->deployment);
	reach = reach_template(renderer->library, renderer->parsed);
	renderer->use = reach.use;
	renderer->use.is_deployed = renderer->deployment != NULL;
	renderer->configuring_names = reach.configuring_names;
	return renderer;
}

Renderer *
render_begin_in_package(const char *schema, const char *package, RenderRequest request)
{
	Model *model = palloc(sizeof(Model));
	TemplateValue *node = template_dict();

	dict_set(node, "package_name", template_string(package));
	*model = (Model){.schema = schema,
					 .name = package,
					 .owner = GetUserId(),
					 .target_schema = schema,
					 .target_name = package,
					 .query = "",
					 .node = json_text_of(node),
					 .progress = NO_PROGRESS};
	return render_begin(model, request);
}

bool
render_macro_is_built_in(Renderer *renderer, const char *name)
{
	return library_find(renderer->library, NULL, name).macro == NULL;
}

void
render_check_names(Renderer *renderer)
{
	RenderPass pass = begin_pass(renderer);
	TemplateHost host = host_of(&pass);

	template_check_names(renderer->parsed, &host);
	reach_report_missing(renderer->library, renderer->parsed, renderer->model->name);
}

static void
collect_config(void *state)
{
	RenderPass *pass = state;
	TemplateHost host = host_of(pass);

	pass->executes = false;
	pass->config = template_dict();
	template_evaluate_mentions(pass->renderer->parsed, &host, pass->renderer->configuring_names);
}

TemplateValue *
render_config_calls(Renderer *renderer)
{
	RenderPass pass = begin_pass(renderer);

	collect_config(&pass);
	return pass.config;
}

void
render_check_config_is_fixed(Renderer *renderer)
{
	const TemplateValue *first = renderer->branching_config;
	RenderPass pass;
	ListCell *key;

	if (first == NULL)
		return;
	pass = begin_pass(renderer);
	pass.is_incremental = true;

	/* The branch may need the answer of a query, which this pass does not run. */
	if (attempt_to_learn(collect_config, &pass) != NULL)
		dict_update(pass.config, first);
	foreach(key, list_concat_copy(first->keys, pass.config->keys))
	{
		const TemplateValue *before = template_get(first, lfirst(key));
		const TemplateValue *after = template_get(pass.config, lfirst(key));

		if (before == NULL || after == NULL ||
			!text_equal(template_value_text(before), template_value_text(after)))
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("option %s depends on is_incremental()", template_value_text(lfirst(key))),
				errhint(
					"Call config() outside the branch. A hook is a template itself, and can test is_incremental() within its own text."));
	}
}

ModelOptions *
render_options(Renderer *renderer)
{
	RenderPass pass = begin_pass(renderer);
	ModelOptions *options;

	collect_config(&pass);
	renderer->branching_config = pass.has_asked_if_incremental ? pass.config : NULL;
	renderer->own_config = pass.config;
	renderer->options = options = defaults_resolve(renderer->defaults, pass.config, renderer->use);
	renderer->vars = defaults_vars(renderer->defaults, pass.config, renderer->request.vars);
	renderer->is_microbatch = options->strategy == STRATEGY_MICROBATCH;
	return options;
}

char *
render_select(Renderer *renderer, bool is_incremental, const char *watermark)
{
	const ModelOptions *options = renderer->options;
	char *sql;
	RenderPass pass = begin_pass(renderer);
	TemplateHost host = host_of(&pass);

	pass.is_incremental = is_incremental;
	pass.filters_inputs = renderer->is_microbatch;
	pass.watermark = watermark;
	if (options != NULL && options->is_seed)
		return seed_select(renderer->model->query, &options->seed);
	pass.is_incremental &= options == NULL || !options->is_snapshot;
	sql = ephemeral_inline(renderer, template_render(renderer->parsed, &host));
	return options != NULL && options->is_snapshot
			   ? snapshot_select(select_check_syntax(sql), options)
			   : sql;
}

Renderer *
render_apart_from_run(const Renderer *renderer, bool keeps_vars)
{
	Renderer *copy = palloc(sizeof(Renderer));

	*copy = *renderer;
	copy->request.invocation = (Invocation){0, 1};
	copy->declared_inputs = copy->streamed_sources = copy->referenced_models = copy->ephemerals =
		copy->inlined_definitions = copy->referenced_names = copy->referenced_sources = NIL;
	copy->queries = template_copy(renderer->queries);
	copy->query_results = list_copy(renderer->query_results);
	copy->asks_database = false;
	copy->answers = NIL;
	copy->messages = NULL;
	if (!keeps_vars && renderer->request.vars != NULL)
	{
		copy->request.vars = NULL;
		copy->vars = defaults_vars(renderer->defaults, renderer->own_config, NULL);
	}
	return copy;
}

const char *
render_definition(const Renderer *renderer)
{
	List *texts = list_make2(pstrdup(renderer->model->query),
							 pstrdup(template_value_text(
								 defaults_vars(renderer->defaults, renderer->own_config, NULL))));

	texts = list_concat(texts, render_macro_texts(renderer));
	return text_join(list_concat(texts, renderer->inlined_definitions), "\n");
}

List *
render_macro_texts(const Renderer *renderer)
{
	List *texts = NIL;

	foreach_ptr(const Macro, macro, renderer->library->reached)
		texts = lappend(texts, pstrdup(macro->stored.source));
	return texts;
}

bool
render_macros_changed_since(const Renderer *renderer, TimestampTz since)
{
	foreach_ptr(const Macro, macro, renderer->deployment == NULL ? renderer->library->reached : NIL)
		if (macro->stored.changed_at > since)
			return true;
	return false;
}

char *
render_text(Renderer *renderer, const char *source)
{
	RenderPass pass = begin_pass(renderer);

	pass.is_hook = true;
	return pass_render(&pass, source);
}

char *
pass_render(RenderPass *pass, const char *source)
{
	Template *parsed = template_parse(source);
	TemplateHost host = host_of(pass);

	(void) reach_template(pass->renderer->library, parsed);
	return template_render(parsed, &host);
}

char *
render_query(Renderer *renderer, const char *source, const char *where)
{
	RenderPass pass = begin_pass(renderer);
	const Model *model = renderer->model;
	Renderer apart = *renderer;

	/* What a test reads is no input of the model, and may be that very model inlined. */
	apart.referenced_models = apart.ephemerals = apart.inlined_definitions =
		apart.referenced_names = apart.referenced_sources = NIL;
	apart.model = &(Model){.schema = model->schema,
						   .name = model->name,
						   .owner = model->owner,
						   .target_schema = model->target_schema,
						   .target_name = model->target_name,
						   .settings = model->settings};
	pass.renderer = &apart;
	pass.is_hook = true;
	pass.test_config = template_dict();
	dict_set(pass.test_config, "where", where != NULL ? template_string(where) : template_none());
	return ephemeral_inline(&apart, pass_render(&pass, source));
}

static char *
render_hook_in(RenderPass pass, const char *source, bool is_incremental, bool is_running)
{
	char *sql;

	pass.is_hook = true;
	pass.writes = is_running ? WRITES_DONE : WRITES_SKIPPED;
	pass.is_incremental = is_incremental;
	sql = pass_render(&pass, source);
	ephemeral_refuse_in(pass.renderer, sql, "a hook");
	return sql;
}

char *
render_hook(Renderer *renderer, const char *source, bool is_incremental)
{
	return render_hook_in(begin_pass(renderer), source, is_incremental, false);
}

char *
render_running_hook(Renderer *renderer, const char *source, bool is_incremental)
{
	return render_hook_in(begin_pass(renderer), source, is_incremental, true);
}

static void
note_model(Renderer *renderer, Referent referent)
{
	if (referent.model_id != 0)
		renderer->referenced_models =
			list_append_unique_int(renderer->referenced_models, referent.model_id);
}

static void
note_refs_in(Renderer *renderer, const Template *parsed)
{
	ListCell *cell;

	foreach(cell, template_literal_calls(parsed, "ref"))
		if (lfirst(cell) != NIL)
			note_model(renderer, relations_ref(renderer, llast(lfirst(cell))));
	foreach(cell, template_literal_calls(parsed, "source"))
		if (list_length(lfirst(cell)) == 2)
			note_model(renderer, relations_as_target(relations_source(
									 renderer, linitial(lfirst(cell)), lsecond(lfirst(cell)))));
}

void
render_note_literal_refs(Renderer *renderer)
{
	/* A package may read a source only once it exists, and a seed may be what makes it. */
	foreach_ptr(const ReferencedSource, source,
				renderer->deployment != NULL ? renderer->referenced_sources : NIL)
		note_model(renderer, relations_as_target(relations_find(names_parse(source->relation))));
	note_refs_in(renderer, renderer->parsed);
	foreach_ptr(Macro, macro, renderer->library->reached)
		note_refs_in(renderer, macro->parsed);
}

const char *
render_relation_name(Renderer *renderer, const char *spelling)
{
	if (strstr(spelling, "{{") != NULL)
		return render_text(renderer, spelling);
	if (spelling[0] != '\0' && spelling[strlen(spelling) - 1] == ')')
		return render_text(renderer, psprintf("{{ %s }}", spelling));
	return strpbrk(spelling, ".\"") == NULL
			   ? relations_object(relations_met(renderer, relations_ref(renderer, spelling)), false)
					 ->string
			   : spelling;
}

bool
render_relation_is_ephemeral(Renderer *renderer, const char *spelling)
{
	return strstr(render_relation_name(renderer, spelling), EPHEMERAL_PREFIX) != NULL;
}

Oid
render_relation(Renderer *renderer, const char *spelling)
{
	const char *name = render_relation_name(renderer, spelling);

	ephemeral_refuse_in(renderer, name, "a constraint");
	return DatumGetObjectId(DirectFunctionCall1(text_regclass, CStringGetTextDatum(name)));
}

char *
render_relation_rows(Renderer *renderer, const char *spelling)
{
	return ephemeral_inline(renderer,
							psprintf("SELECT * FROM %s", render_relation_name(renderer, spelling)));
}

int32
render_relation_model(Renderer *renderer, const char *spelling)
{
	Renderer apart = *renderer;

	apart.referenced_models = apart.ephemerals = NIL;
	(void) render_relation_name(&apart, spelling);
	return apart.referenced_models != NIL ? linitial_int(apart.referenced_models) : 0;
}
