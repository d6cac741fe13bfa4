/*
 * planner.c
 *	  Making a plan: its options and mode, and then the order in which the rest is settled.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_class.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/attempt.h"
#include "base/citus.h"
#include "base/sql.h"
#include "feed/consumers.h"
#include "feed/following.h"
#include "feed/history.h"
#include "feed/kinds.h"
#include "feed/run_values.h"
#include "model/settings.h"
#include "plan/job.h"
#include "plan/placement.h"
#include "plan/planner.h"
#include "plan/query_change.h"
#include "plan/resolve.h"
#include "plan/schema.h"
#include "progress/watermark.h"

ModelAccess
plan_access(const RunRequest *request)
{
	return request->full_refresh || request->vars != NULL || REQUEST_HAS_BOUNDS(request)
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
	const Model *model = plan->model;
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
find_options(const Model *model, const RunRequest *request)
{
	RunPlan *plan = palloc0(sizeof(RunPlan));
	ModelOptions *options;

	plan->model = model;
	plan->request = request;
	plan->renderer = render_begin(model, (RenderRequest){request->vars, request->full_refresh,
														 request->invocation, request->batch});
	plan->options = options = render_options(plan->renderer);
	if (request->later_models != NIL)
		options->declared.tests = tests_due(plan);
	plan->feed_routine = feed_choose(options, plan->renderer->use, request);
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

	return plan;
}

const RunPlan *
plan_begin(const Model *model, const RunRequest *request)
{
	return choose_target(find_options(model, request));
}

const RunPlan *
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

/* A rebuild keeps only what describes the table itself, and not its rows. */
static Progress
starting_progress(const RunPlan *plan)
{
	Progress stored = plan->model->progress;
	Progress progress = NO_PROGRESS;

	if (plan->mode == RUN_INCREMENTAL)
	{
		/* What another kind of feed has noted is void once this one has written. */
		if (!plan->feed_routine->recomputes)
			stored.tracked_as = NULL;
		if (!plan->feed_routine->has_mark)
			watermark_reset(&stored, NULL, NULL);
		return stored;
	}
	progress.followers = stored.followers;
	progress.grants = stored.grants;
	progress.granted_as = stored.granted_as;
	progress.hook_objects = stored.hook_objects;
	if (plan->keeps_history)
		progress.last_change_id = stored.last_change_id;
	if (plan->mode == RUN_FULL_REFRESH)
	{
		progress.view_sql = stored.view_sql;
		progress.view_definition = stored.view_definition;
		progress.constraints = stored.constraints;
		progress.identity_columns = stored.identity_columns;
	}
	return progress;
}

/* Other writers stay out of a rebuild, and of a target whose edits only a checksum can show. */
static LOCKMODE
writing_lock(const RunPlan *plan)
{
	return plan->mode != RUN_INCREMENTAL ||
				   (plan->options->track_changes && citus_manages(plan->model->target))
			   ? ShareRowExclusiveLock
			   : RowExclusiveLock;
}

/*
 * A copy of the begun plan, in that mode.  It has its own copy of the model, which the run goes on
 * to change.  The lock comes first, so that no trigger or index can be added once it is planned.
 */
static RunPlan *
draft(const RunPlan *begun, RunMode mode, bool will_write)
{
	RunPlan *plan = palloc(sizeof(RunPlan));
	Model *model = palloc(sizeof(Model));

	*model = *begun->model;
	*plan = *begun;
	plan->model = model;
	plan->mode = mode;
	if (mode == RUN_INITIAL)
		plan->obsolete_target = model->target;
	else if (will_write && plan->options->materialized != MATERIALIZED_VIEW)
		LockRelationOid(model->target, writing_lock(plan));
	plan->target = target_facts(model->target);
	plan->progress = starting_progress(plan);
	return plan;
}

static void
analyze(void *state)
{
	RunPlan *plan = state;
	Feed *feed = palloc0(plan->feed_routine->size);

	feed->steering_column = NO_COLUMN;
	plan->feed = feed;
	plan->select = plan->rendered = plan->feed_routine->analyze(plan, feed, &plan->progress);
	select_check_columns(plan->select);
	if (plan->options->materialized == MATERIALIZED_INCREMENTAL)
	{
		run_values_find(plan, feed);
		following_check_unlogged(plan, feed);
	}
}

/* The mode that the query's columns and logic call for. */
static RunMode
plan_changes(RunPlan *plan)
{
	RunMode mode = schema_plan(plan);

	if (mode != plan->mode || plan->options->materialized == MATERIALIZED_VIEW ||
		plan->request->batch != NULL)
		return mode;
	return query_change_plan(plan, unconstify(Feed *, plan->feed)) ? RUN_FULL_REFRESH : mode;
}

/* Drafts anew for as long as the columns call for another mode, which only ever rebuilds more. */
static RunPlan *
plan_columns(const RunPlan *begun, bool will_write)
{
	RunPlan *plan = draft(begun, begun->mode, will_write);
	ErrorData *error = NULL;
	RunMode mode;

	/* The incremental branch may read a column of the target that is among the changes. */
	if (plan->mode == RUN_INCREMENTAL && !plan->keeps_history &&
		plan->options->on_schema_change == ON_SCHEMA_CHANGE_FULL_REFRESH)
		error = attempt_to_learn(analyze, plan);
	else
		analyze(plan);

	for (mode = error != NULL ? RUN_FULL_REFRESH : plan_changes(plan); mode != plan->mode;
		 mode = plan_changes(plan))
	{
		Assert(mode == RUN_INITIAL || plan->mode == RUN_INCREMENTAL);
		plan = draft(begun, mode, will_write);
		history_check_rebuild(plan);
		analyze(plan);
	}
	if (error != NULL && plan->mode != RUN_INITIAL &&
		schema_without_narrowings(plan->column_changes) == NIL)
		ReThrowError(error);
	return plan;
}

/* The feed is part of the plan, and so may be changed until that is finished. */
static Feed *
plan_reading(RunPlan *plan)
{
	Feed *feed = unconstify(Feed *, plan->feed);

	if (plan->feed_routine->plan_reading != NULL)
		plan->feed_routine->plan_reading(plan, feed, &plan->progress);
	return feed;
}

const RunPlan *
plan_complete(const RunPlan *begun, bool will_write)
{
	RunPlan *plan = plan_columns(begun, will_write);
	Feed *feed;

	placement_check_replacement(plan);
	feed = plan_reading(plan);
	if (plan->options->materialized != MATERIALIZED_VIEW)
		job_plan(plan, feed);
	feed->former_consumers = consumers_find_former(plan);
	return plan;
}

const RunPlan *
plan_select_only(const RunPlan *begun)
{
	RunPlan *plan = draft(begun, begun->mode, false);

	analyze(plan);
	return plan;
}

const RunPlan *
plan_comparison(const RunPlan *begun)
{
	RunPlan *plan = draft(begun, RUN_FULL_REFRESH, false);

	Assert(begun->request->only_reads);

	/* A template may ask flags.FULL_REFRESH, and not is_incremental(), whether to filter. */
	plan->renderer->request.full_refresh = true;
	analyze(plan);
	plan->table = plan->target.columns;
	schema_leave_out_new_columns(plan);
	(void) plan_reading(plan);
	job_plan_candidates(plan);
	plan->job.is_remote = plan->target.is_in_citus || plan->target.has_foreign_partitions;
	return plan;
}

const char *
plan_render(const RunPlan *begun)
{
	if (feed_needs_analysis(begun))
		return plan_select_only(begun)->feed->sql;
	return render_select(begun->renderer,
						 begun->mode == RUN_INCREMENTAL && !begun->feed_routine->recomputes, NULL);
}
