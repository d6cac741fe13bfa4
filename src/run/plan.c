/*
 * plan.c
 *	  What the next run of a model will do: its mode, its SELECT and its bound.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/attempt.h"
#include "base/sql.h"
#include "base/text.h"
#include "model/settings.h"
#include "progress/mark.h"
#include "query/lineage.h"
#include "run/history.h"
#include "run/plan.h"
#include "run/resolve.h"

bool
plan_has_bounds(const RunRequest *request)
{
	return OidIsValid(request->event_time_start.type) || OidIsValid(request->event_time_end.type);
}

ModelAccess
plan_access(const RunRequest *request)
{
	return request->full_refresh || request->vars != NULL || plan_has_bounds(request)
			   ? ACCESS_CUSTOM_RUN
			   : ACCESS_RUN;
}

bool
plan_replaces_table(const RunPlan *plan)
{
	return OidIsValid(plan->obsolete_target) && plan->options->materialized != MATERIALIZED_VIEW &&
		   get_rel_relkind(plan->obsolete_target) != RELKIND_VIEW;
}

const char *
plan_mode_name(RunMode mode)
{
	return mode == RUN_INITIAL		 ? "initial"
		   : mode == RUN_INCREMENTAL ? "incremental"
									 : "full_refresh";
}

/* Each reader of such a view sees what the sources' policies allow that reader. */
static void
check_may_become_table(Oid view)
{
	Relation opened = table_open(view, NoLock);
	bool is_invoker = RelationHasSecurityInvoker(opened);

	table_close(opened, NoLock);
	if (is_invoker)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("view %s has security_invoker, which a table cannot have",
				   sql_relation_name(view)),
			errdetail("Its readers would get all the rows that the owner can see."),
			errhint(
				"Keep the model a view. Or drop the view, and give the table policies of its own in a post_hook."));
}

static void
choose_mode(RunPlan *plan)
{
	Model *model = plan->model;
	bool wants_view = plan->options->materialized == MATERIALIZED_VIEW;

	bool is_view = get_rel_relkind(model->target) == RELKIND_VIEW;

	if (plan->request->only_reads)
	{
		plan->mode = RUN_FULL_REFRESH;
		return;
	}
	if (OidIsValid(model->target) && (wants_view != is_view || plan->options->is_ephemeral))
	{
		if (!wants_view)
			check_may_become_table(model->target);
		plan->obsolete_target = model->target;
	}

	if (!OidIsValid(model->target) || OidIsValid(plan->obsolete_target))
		plan->mode = RUN_INITIAL;
	else if (plan->request->full_refresh || plan->options->materialized != MATERIALIZED_INCREMENTAL)
		plan->mode = RUN_FULL_REFRESH;
	else
	{
		plan->mode = RUN_INCREMENTAL;
		render_check_config_is_fixed(plan->renderer);
	}
	history_check_rebuild(plan);
}

static List *
tests_due(const RunPlan *plan)
{
	List *due = NIL;
	ListCell *cell;

	foreach(cell, plan->options->declared.tests)
	{
		const char *parent = ((DataTest *) lfirst(cell))->to;
		bool is_late =
			parent != NULL && list_member_int(plan->request->later_models,
											  render_relation_model(plan->renderer, parent));

		if (is_late == plan->request->only_reads)
			due = lappend(due, lfirst(cell));
	}
	return due;
}

static RunPlan *
find_options(Model *model, const RunRequest *request)
{
	RunPlan *plan = palloc0(sizeof(RunPlan));

	plan->model = model;
	plan->request = request;
	plan->renderer = render_begin(
		model, (RenderRequest){request->vars, request->full_refresh, request->invocation});
	plan->options = render_options(plan->renderer);
	if (request->later_models != NIL)
		plan->options->declared.tests = tests_due(plan);
	return plan;
}

static RunPlan *
choose_target(RunPlan *plan)
{
	const Model *model = plan->model;
	const RunRequest *request = plan->request;
	ModelName wanted = names_wanted(model, plan->options);

	/* A table that was renamed by hand stays where it is. */
	if (!names_equal(wanted, (ModelName){model->target_schema, model->target_name}))
		plan->moves_to = wanted;
	plan->target_name = names_of_target(model);
	plan->bound = NO_MARK;
	plan->built_before = model->progress.built_as;
	plan->slicing_before = model->progress.built_slicing;
	plan->is_adopting = model->progress.adopted;
	plan->was_accumulating =
		model->progress.tracked_as == NULL &&
		text_equal(plan->built_before, options_materialization_name(MATERIALIZED_INCREMENTAL));
	plan->keeps_history =
		!request->discards_history && !request->only_reads && history_is_held(plan);
	if (request->full_refresh && request->full_refresh_if_allowed &&
		(!plan->options->allow_full_refresh || plan->keeps_history))
	{
		RunRequest *incremental = palloc(sizeof(RunRequest));

		ereport(NOTICE, errmsg("model \"%s\" %s, and runs incrementally", model->name,
							   plan->options->allow_full_refresh ? "holds a history"
																 : "has full_refresh=false"));
		*incremental = *request;
		incremental->full_refresh = false;
		plan->request = incremental;
		plan->renderer->request.full_refresh = false;
	}
	choose_mode(plan);
	plan->takes_first_branch = plan->options->track_changes;
	return plan;
}

RunPlan *
plan_begin(Model *model, const RunRequest *request)
{
	return choose_target(find_options(model, request));
}

RunPlan *
plan_enter(Model *model, const RunRequest *request, RoleSwitch *caller)
{
	RunPlan *plan;
	ModelName wanted;

	*caller = settings_enter(model);
	plan = find_options(model, request);
	if (resolve_is_current(model, plan->options))
		return choose_target(plan);

	settings_leave(*caller);
	wanted = names_wanted(model, resolve_definition(model)->options);
	*caller = settings_enter(model);
	plan = find_options(model, request);

	/* The table would take its rows along to the other name. */
	if (!names_equal(wanted, names_wanted(model, plan->options)))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("options alias and schema cannot differ from one run to the next"),
				errhint("A model has one table. Register a model for each, or put the var among "
						"the defaults."));
	return choose_target(plan);
}

/* Settles the progress that the run starts from, and learns the watermark's type if it can. */
static void
reconcile_progress(RunPlan *plan)
{
	Model *model = plan->model;
	Relation target;

	if (plan->mode != RUN_INCREMENTAL)
	{
		Progress before = model->progress;

		/* These describe the target itself, which a rebuild keeps. */
		model->progress = NO_PROGRESS;
		model->progress.grants = before.grants;
		model->progress.granted_as = before.granted_as;
		model->progress.hook_objects = before.hook_objects;
		model->progress.identity_columns = before.identity_columns;
		if (plan->keeps_history)
			model->progress.last_change_id = before.last_change_id;
		if (plan->mode == RUN_FULL_REFRESH)
		{
			model->progress.view_sql = before.view_sql;
			model->progress.view_definition = before.view_definition;
			model->progress.constraints = before.constraints;
		}
		return;
	}

	/* Any other kind of run may leave the target unequal to the query. */
	if (!plan->options->track_changes)
		model->progress.tracked_as = NULL;

	target = table_open(model->target, NoLock);
	plan->watermark = watermark_reconcile(model, plan->options, target);
	table_close(target, NoLock);
}

static char *
render_with_type(RunPlan *plan, Oid type)
{
	const char *literal = NULL;

	if (OidIsValid(type))
		literal = mark_literal(type, watermark_bound(&plan->model->progress, type, plan->options));
	return render_select(plan->renderer, plan->mode == RUN_INCREMENTAL && !plan->takes_first_branch,
						 literal);
}

typedef struct TypeGuess
{
	RunPlan *plan;
	Oid type;
} TypeGuess;

static void
analyze_with_type(void *state)
{
	TypeGuess *guess = state;

	guess->plan->select = guess->plan->rendered =
		select_analyze(render_with_type(guess->plan, guess->type), NULL);
}

/*
 * watermark() prints a literal of the column's type, which only analysing the rendered SELECT can
 * tell.  With no table to ask, try each kind of literal until one is good enough for that.
 */
static Oid
analyze_with_any_type(RunPlan *plan)
{
	static const Oid types[] = {TIMESTAMPTZOID, NUMERICOID, DATEOID};
	ErrorData *reported = NULL;

	for (size_t i = 0; i < lengthof(types); i++)
	{
		TypeGuess guess = {plan, types[i]};
		ErrorData *error = attempt_unless_interrupted(analyze_with_type, &guess);

		if (error == NULL)
			return guess.type;

		/* A missing operator is most likely the guess's fault; anything else is the query's. */
		if (reported == NULL || (reported->sqlerrcode == ERRCODE_UNDEFINED_FUNCTION &&
								 error->sqlerrcode != ERRCODE_UNDEFINED_FUNCTION))
			reported = error;
	}
	ReThrowError(reported);
}

static bool
has_batch_branches(const RunPlan *plan)
{
	return plan->options->strategy == STRATEGY_MICROBATCH && plan->mode == RUN_INCREMENTAL &&
		   plan->renderer->use.is_incremental;
}

void
plan_analyze(RunPlan *plan)
{
	bool places_filter = plan->renderer->use.watermark;
	TypeGuess guess = {plan};

	reconcile_progress(plan);
	if (places_filter)
		guess.type = plan->watermark.type;
	if (places_filter && !OidIsValid(guess.type))
		guess.type = analyze_with_any_type(plan);
	else
		analyze_with_type(&guess);

	/* A batch replaces its window, so a branch that only narrows the input would delete rows. */
	if (has_batch_branches(plan) &&
		!list_member_oid(lineage_tables(plan->select), plan->model->target))
	{
		plan->takes_first_branch = true;
		analyze_with_type(&guess);
	}
	select_check_columns(plan->select);
	if (plan->options->watermark == NULL)
		return;

	plan->watermark = watermark_find_column(plan->select->columns, plan->options);
	if (places_filter && guess.type != plan->watermark.type)
	{
		guess.type = plan->watermark.type;
		analyze_with_type(&guess);
		plan->watermark = watermark_find_column(plan->select->columns, plan->options);
	}
	plan->bound = watermark_bound(&plan->model->progress, plan->watermark.type, plan->options);
}

const char *
plan_render(RunPlan *plan)
{
	if (plan->renderer->use.watermark || has_batch_branches(plan))
		plan_analyze(plan);
	return render_with_type(plan, plan->watermark.type);
}

Select *
plan_unbounded_select(const RunPlan *plan, bool is_incremental)
{
	const char *lowest = plan->watermark.name ? mark_literal(plan->watermark.type, NO_MARK) : NULL;

	return select_analyze(render_select(plan->renderer, is_incremental, lowest), NULL);
}

char *
plan_read_from(const RunPlan *plan)
{
	return plan->bound.isnull ? NULL : sql_value_text(plan->watermark.type, plan->bound.value);
}
