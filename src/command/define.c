/*
 * define.c
 *	  Registering and dropping a model, and setting its watermark.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/catalog.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/attempt.h"
#include "base/compat.h"
#include "base/patience.h"
#include "base/sql.h"
#include "base/text.h"
#include "build/outline.h"
#include "catalog/captures.h"
#include "catalog/deployments.h"
#include "catalog/runs.h"
#include "command/define.h"
#include "command/schedule.h"
#include "feed/consumers.h"
#include "model/json.h"
#include "model/option_rules.h"
#include "model/settings.h"
#include "plan/planner.h"
#include "plan/query_change.h"
#include "plan/resolve.h"
#include "plan/strategy.h"
#include "progress/mark.h"
#include "progress/watermark.h"
#include "run/call.h"
#include "run/query_tests.h"
#include "run/tests.h"
#include "stage/storage.h"
#include "target/table.h"
#include "target/watch.h"

typedef struct Registration
{
	const char *query;
	TemplateValue *named;
	Jsonb *config;
} Registration;

static void
hint_at_schema(void *unused)
{
	errhint("Create the schema first, or name one that exists, as in 'public.orders'.");
}

/* The schema that CREATE TABLE would choose for this name. */
static Oid
creation_schema(ModelName name)
{
	ErrorContextCallback callback = {error_context_stack, hint_at_schema};
	Oid schema;

	error_context_stack = &callback;
	schema = RangeVarGetCreationNamespace(
		makeRangeVar(unconstify(char *, name.schema), unconstify(char *, name.name), -1));
	error_context_stack = callback.previous;

	if (isAnyTempNamespace(schema))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a target cannot be temporary"), errhint("Name another schema."));
	return schema;
}

static bool
may_create_in(const char *schema_name)
{
	Oid schema = get_namespace_oid(schema_name, true);

	return (OidIsValid(schema)
				? compat_schema_aclcheck(schema, GetUserId(), ACL_CREATE)
				: compat_database_aclcheck(MyDatabaseId, GetUserId(), ACL_CREATE)) == ACLCHECK_OK;
}

void
define_check_may_create_in(const char *schema)
{
	if (!may_create_in(schema))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for schema %s", schema),
				errhint("Registering a model needs CREATE on its target's schema, or on the "
						"database if that schema is yet to be created."));
}

static Model *
new_model(ModelName name)
{
	Model *model = palloc0(sizeof(Model));

	model->target_schema = model->schema = get_namespace_name(creation_schema(name));
	model->target_name = model->name = name.name;
	if (name.schema != NULL)
		define_check_may_create_in(model->schema);
	model->owner = GetUserId();
	model->progress = NO_PROGRESS;
	return model;
}

static void
check_target_name(Model *model, ModelName before)
{
	ListCell *cell;

	if (OidIsValid(model->target) || model->is_ephemeral ||
		(model->id != 0 && names_equal(before, names_of_target(model))))
		return;
	if (IsReservedName(model->target_schema))
		ereport(ERROR, errcode(ERRCODE_RESERVED_NAME),
				errmsg("a target cannot be in schema %s", model->target_schema),
				errhint("Name another schema."));
	define_check_may_create_in(model->target_schema);

	foreach(cell, catalog_find_unbuilt_models(model->target_schema, model->target_name))
		if (((Model *) lfirst(cell))->id != model->id)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
					errmsg("%s is to be the target of model \"%s\"",
						   quote_qualified_identifier(model->target_schema, model->target_name),
						   ((Model *) lfirst(cell))->name),
					errhint("Choose another name or alias."));
}

static Model *
open_or_create(Call *call, ModelName name)
{
	Model *model;

	catalog_lock_name(name.name);
	model = names_find_to_replace(name);
	if (model != NULL)
	{
		access_check(model, ACCESS_DEFINE);
		model = call_open_model(call, model, ACCESS_DEFINE, LOCKING_WAIT, true);
	}
	if (model == NULL)
		return new_model(name);
	if (model->is_deployed)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the model is part of the deployment in schema \"%s\"", model->schema),
				errhint("Change its file, and deploy the project again. Or drop the model first."));
	if (GetUserNameFromId(model->owner, true) == NULL)
		model->owner = GetUserId();
	return model;
}

void
define_check_first_build(void *renderer)
{
	(void) select_check_syntax(render_select(renderer, false, "NULL"));
}

/* Checks what can be checked while the sources may not exist. */
static void
check_sql(const Model *model, Renderer *renderer, const ModelOptions *options)
{
	RoleSwitch caller = settings_enter(model);
	ErrorData *error;

	if (model->node == NULL)
		render_check_names(renderer);
	renderer->has_guessed = false;
	error = attempt_to_learn(define_check_first_build, renderer);
	if (error != NULL && !renderer->has_guessed)
		ReThrowError(error);

	tests_check_syntax(&options->declared);
	query_tests_check_syntax(&options->declared);
	(void) strategy_predicates(options);
	if (options->delete_when != NULL)
		(void) select_condition(options->delete_when, "delete_when");
	settings_leave(caller);
}

static void
store(Model *model, const ModelOptions *options, bool had_interval)
{
	if (model->id == 0)
	{
		catalog_delete_orphaned_runs();
		catalog_insert_model(model);
	}
	else
		catalog_update_definition(model, true);
	catalog_update_progress(model, UPDATE_BY_COMMAND);
	schedule_after_registration(model, options, had_interval);
}

static void
register_as(Call *call, ModelName name, const Registration *registration)
{
	TemplateValue *arguments = template_dict();
	const ModelOptions *options;
	Renderer *renderer;
	ModelName before;
	bool had_interval;
	Model *model;

	model = open_or_create(call, name);

	options_overlay(arguments, json_to_dict(registration->config, "config"));
	options_overlay(arguments, registration->named);
	model->arguments = json_from_dict(arguments);
	model->query = registration->query;

	had_interval = model->id != 0 && outline_options(model).refresh_interval != NULL;
	before = names_of_target(model);
	renderer = resolve_definition(model);
	options = renderer->options;
	/* A bare name must not take a place in a schema that is closed to the user. */
	if (model->id == 0 && !may_create_in(model->schema))
	{
		define_check_may_create_in(model->target_schema);
		name = (ModelName){model->target_schema, model->name};
		if (names_find(name) != NULL)
		{
			register_as(call, name, registration);
			return;
		}
		model->schema = model->target_schema;
	}
	check_target_name(model, before);
	check_sql(model, renderer, options);
	access_claim_target(model);
	rules_report_doubts(options, renderer->use, model->name);
	store(model, options, had_interval);
}

static void
register_step(Call *call, void *registration)
{
	PreventCommandIfReadOnly("a registration");
	register_as(call, names_parse(call->name), registration);
}

void
define_register(const char *name, const char *query, TemplateValue *named, Jsonb *config)
{
	Registration registration = {query, named, config};

	call_run(name, register_step, &registration);
}

/* One that stays as it is takes no lock, so that a deploy does not wait for its run. */
const ModelOptions *
define_deployed(ModelName name, Oid new_owner, const char *query, TemplateValue *arguments,
				const char *node)
{
	const Model *found = names_find_exactly(name);
	Model *model = found != NULL ? catalog_load_model(found->id) : NULL;
	Jsonb *given = json_from_dict(arguments);
	Renderer *renderer = NULL;
	bool had_interval = false;
	ModelName before;
	bool dropped;

	if (model != NULL)
	{
		access_check(model, ACCESS_DEFINE);
		model->owner = access_owner(model);
		had_interval = dict_text(json_to_dict(model->config, "config"), "refresh_interval") != NULL;
		if (text_equal(model->node, node) && text_equal(model->query, query) &&
			compareJsonbContainers(&given->root, &model->arguments->root) == 0)
			renderer = resolve_options(model);
		if (renderer != NULL && resolve_is_current(model, renderer->options))
		{
			check_sql(model, renderer, renderer->options);
			return renderer->options;
		}
		model = access_open(found, ACCESS_DEFINE, LOCKING_WAIT, &dropped);
	}
	if (model == NULL)
	{
		model = new_model(name);
		model->owner = new_owner;
	}
	model->query = query;
	model->arguments = given;
	model->node = node;
	before = names_of_target(model);
	renderer = resolve_definition(model);
	check_target_name(model, before);
	check_sql(model, renderer, renderer->options);
	access_claim_target(model);
	store(model, renderer->options, had_interval);
	return renderer->options;
}

typedef struct Removal
{
	bool drop_table;
	bool if_exists;
	bool keeps_deployment;
	int32 model_id;
} Removal;

/*
 * The model and then its target, in the strongest mode that the drop needs, and before it changes
 * the catalog.  Holding a weaker lock or a row while waiting would deadlock with a session that
 * reads the target and then wants one of them.
 */
static void
lock_for_drop(void *state)
{
	const Removal *removal = state;
	const Model *model;

	(void) catalog_lock_model(removal->model_id, AccessExclusiveLock, true);
	model = catalog_load_model(removal->model_id);
	if (model == NULL || !OidIsValid(model->target) || !(removal->drop_table || model->is_consumer))
		return;
	access_check(model, ACCESS_DEFINE);
	LockRelationOid(model->target, AccessExclusiveLock);
	(void) find_all_inheritors(model->target, AccessExclusiveLock, NULL);
}

/* Such a build waits for the snapshot of this statement, which cannot be given up. */
static void
hint_at_index_build(void *unused)
{
	if (geterrcode() == ERRCODE_T_R_DEADLOCK_DETECTED)
		errhint(
			"Nothing was changed. If an index of the target is being built concurrently, try again once that has ended.");
}

static void
wait_for_drop(Removal *removal)
{
	ErrorContextCallback callback = {error_context_stack, hint_at_index_build};

	error_context_stack = &callback;
	patience_run(lock_for_drop, removal);
	error_context_stack = callback.previous;
}

static void
drop_step(Call *call, void *state)
{
	Removal *removal = state;
	Model *model;
	Oid former_owner;

	PreventCommandIfReadOnly("a drop");
	model = call_find_model(call, ACCESS_DEFINE, removal->if_exists);
	former_owner = model != NULL ? model->owner : InvalidOid;
	if (model != NULL)
	{
		removal->model_id = model->id;
		wait_for_drop(removal);
		model = call_open_model(call, model, ACCESS_DEFINE, LOCKING_WAIT, removal->if_exists);
	}
	if (model == NULL)
	{
		ereport(NOTICE, errmsg("model %s does not exist, skipping", call_quote_name(call->name)));
		return;
	}

	consumers_leave(catalog_consumers_of_model(model->id), model->target);
	storage_drop_all(model->id);
	catalog_delete_model(model->id);
	catalog_delete_runs(model->id);
	if (model->is_deployed && !removal->keeps_deployment)
		catalog_forget_deployment(model->schema);
	if (removal->drop_table && OidIsValid(model->target))
		target_drop(model->target);
	else if (OidIsValid(model->target))
	{
		watch_end(model->target);
		catalog_insert_orphan(model->target);
	}
	schedule_keep_in_step(model->owner, false);
	if (former_owner != model->owner)
		schedule_keep_in_step(former_owner, false);
}

void
define_drop(const char *name, bool drop_table, bool if_exists)
{
	Removal removal = {drop_table, if_exists};

	call_run(name, drop_step, &removal);
}

void
define_drop_deployed(const char *name, bool drop_table)
{
	call_run(name, drop_step, &(Removal){drop_table, false, true});
}

typedef struct NewMark
{
	Oid type;
	NullableDatum value;
} NewMark;

static void
hint_at_mark(void *column)
{
	errhint("Give a value for column \"%s\", or NULL to read everything again.", (char *) column);
}

static char *
mark_for_column(const NewMark *mark, WatermarkColumn column)
{
	ErrorContextCallback callback = {error_context_stack, hint_at_mark,
									 unconstify(char *, column.name)};
	const char *text = sql_value_text(mark->type, mark->value.value);
	NullableDatum value = NO_MARK;

	/* A number such as 20240131 would pass for a date. */
	error_context_stack = &callback;
	if (!(mark_is_number(getBaseType(mark->type)) && mark_is_time(column.type)))
		value = mark_from_text(column.type, text);
	if (value.isnull || !mark_is_finite(column.type, value.value))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid watermark for type %s: \"%s\"", format_type_be(column.type), text));
	error_context_stack = callback.previous;
	return sql_value_text(column.type, value.value);
}

static WatermarkColumn
target_watermark_column(const Model *model)
{
	const ModelOptions *options =
		render_options(render_begin(model, (RenderRequest){.only_parses = true}));
	const char *name =
		options->watermark != NULL ? options->watermark : model->progress.mark_column;
	WatermarkColumn column;
	Relation target;

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the model has no watermark"),
				errhint("Register it with option watermark."));
	if (!OidIsValid(model->target) || get_rel_relkind(model->target) == RELKIND_VIEW)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the model's table is not built yet"),
				errhint("Run the model first. A first build always reads everything."));

	target = table_open(model->target, NoLock);
	column = watermark_find_column(RelationGetDescr(target), name, options);
	table_close(target, NoLock);
	return column;
}

static void
watermark_step(Call *call, void *state)
{
	const NewMark *mark = state;
	WatermarkColumn column;
	RoleSwitch caller;
	Model *model;

	PreventCommandIfReadOnly("a change of watermark");
	model = call_open_for_use(call, call_find_model(call, ACCESS_DEFINE, false), ACCESS_DEFINE,
							  LOCKING_WAIT);

	caller = settings_enter(model);
	column = target_watermark_column(model);
	watermark_reset(&model->progress, column.name,
					mark->value.isnull ? NULL : mark_for_column(mark, column));
	settings_leave(caller);

	model->progress.adopted = false;
	catalog_update_progress(model, UPDATE_BY_COMMAND);
}

void
define_watermark(const char *name, Oid type, NullableDatum value)
{
	NewMark mark = {type, value};

	call_run(name, watermark_step, &mark);
}

static void
keep_rows_step(Call *call, void *unused)
{
	static const RunRequest next_run = {0};
	const RunPlan *plan;
	RoleSwitch caller;
	Model *model;

	PreventCommandIfReadOnly("keeping a model's rows");
	model = call_open_for_use(call, call_find_model(call, ACCESS_DEFINE, false), ACCESS_DEFINE,
							  LOCKING_WAIT);
	plan = plan_enter(model, &next_run, &caller);

	/* Any other model computes all its rows in its next run. */
	if (plan->mode == RUN_INCREMENTAL && !plan->feed_routine->recomputes)
		query_change_accept(plan_select_only(plan), &model->progress);
	settings_leave(caller);
	model->progress.unfilled_columns = NIL;
	catalog_update_progress(model, UPDATE_BY_COMMAND);
}

void
define_keep_rows(const char *name)
{
	call_run(name, keep_rows_step, NULL);
}
