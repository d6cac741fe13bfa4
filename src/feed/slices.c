/*
 * slices.c
 *	  The feed that computes again the slices that changes have touched.
 *
 * A slice is the rows of a tracked model that have one value in some columns.  ../stage/ finds
 * them, through any stages that the query is cut into.  This file decides whether that is worth it.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/syscache.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/role.h"
#include "base/row_count.h"
#include "base/text.h"
#include "capture/trigger.h"
#include "catalog/edits.h"
#include "feed/consumers.h"
#include "feed/selects.h"
#include "feed/slices.h"
#include "feed/tracking.h"
#include "feed/whole.h"
#include "model/access.h"
#include "query/execute.h"
#include "stage/describe.h"
#include "stage/refresh.h"
#include "stage/slicing_plan.h"
#include "stage/storage.h"
#include "target/long_values.h"
#include "target/watch.h"

/*
 * Past these shares of a source's rows, or of all sources' for a model with stages, the whole query
 * is faster.
 */
#define MOST_ROWS 0.3
#define MOST_ROWS_FOR_STAGES 0.08
#define FEW_CHANGES 1000

/*
 * Slices are read through indexes from pages that were just written, which cost less than a scan's.
 */
#define CACHED_PAGE_COST "0.25"

typedef struct SlicesFeed
{
	Feed feed;
	const Tracking *tracking;
} SlicesFeed;

typedef enum Method
{
	METHOD_QUERY,	/* the model's own, after which there are no stages */
	METHOD_REBUILD, /* of the stages, and then of all rows from them */
	METHOD_CHANGES,
} Method;

typedef struct SlicesReading
{
	const Reading *reading;
	List *backlogs; /* Backlog, parallel to the sources */
	bool was_edited;
	/* The rows that this run sees and the changes that it consumes may not agree. */
	bool is_unreliable;
	Method method;
	const char *why_whole; /* for the first two */
	Refresh refresh;
	const SlicingPlan *slicing; /* of the target */
	Spool *sliced_rows;
	bool has_failed;
} SlicesReading;

static const Tracking *
tracking_of(const RunPlan *plan)
{
	return ((const SlicesFeed *) plan->feed)->tracking;
}

static bool
has_stages(const RunPlan *plan)
{
	return tracking_of(plan)->stages != NULL && tracking_of(plan)->stages->stages != NIL;
}

/* The changes are found without a filter, so is_incremental() is false. */
static Select *
analyze(const RunPlan *plan, Feed *feed, Progress *progress)
{
	return selects_render(plan, feed, false, NULL);
}

static void
plan_writing(const RunPlan *plan, Feed *feed, WriteJob *job)
{
	((SlicesFeed *) feed)->tracking = tracking_plan(plan, feed, job);
}

/* Two tables can swap their names, so the captures are part of it. */
static char *
fingerprint(const RunPlan *plan, const Outcome *outcome)
{
	char *text =
		psprintf("%s %s %s", tracking_of(plan)->meaning, watch_describe(outcome->model->target),
				 tracking_describe_columns(outcome->model->target));

	foreach_ptr(Consumer, consumer, outcome->consumers)
		text = psprintf("%s %d", text, consumer->capture.id);
	if (plan->progress.retention != NULL)
		text =
			psprintf("%s %s %s", text, plan->progress.retention, plan->progress.retention_column);
	return sql_value_text(BYTEAOID, DirectFunctionCall1(sha256_bytea, CStringGetTextDatum(text)));
}

/* Choosing the method */

/* What has happened to the rows, and may well happen before each run. */
static const char *
why_changes_are_useless(const SlicesReading *state)
{
	double all_rows = 0;
	int64 all_changes = 0;

	foreach_ptr(const Backlog, backlog, state->backlogs)
	{
		Oid source = backlog->consumer->capture.source;
		const char *gap =
			backlog->consumer->has_started ? consumers_find_gap(state->reading, backlog) : NULL;

		if (!backlog->consumer->has_started)
			continue;
		if (gap != NULL)
			return psprintf("changes of %s went unseen: %s", sql_relation_name(source), gap);
		if (backlog->other_count > 0 || backlog->column_events != NIL)
			return psprintf("%s was truncated, or it or one of its types was altered",
							sql_relation_name(source));
		if (backlog->has_overflowed ||
			(backlog->row_count > FEW_CHANGES &&
			 (double) backlog->row_count > MOST_ROWS * row_count_estimate(source)))
			return psprintf("much of %s has changed", sql_relation_name(source));
		all_changes += backlog->row_count;
	}
	if (all_changes <= FEW_CHANGES || !has_stages(state->reading->plan))
		return NULL;
	foreach_ptr(const Backlog, backlog, state->backlogs)
		all_rows += row_count_estimate(backlog->consumer->capture.source);
	return (double) all_changes > MOST_ROWS_FOR_STAGES * all_rows
			   ? "much of the sources has changed"
			   : NULL;
}

/* What has happened to the model. */
static const char *
why_start_over(const SlicesReading *state)
{
	const RunPlan *plan = state->reading->plan;

	if (text_equal(plan->model->progress.tracked_as, ""))
		return "the last run could not follow its changes";
	if (!text_equal(plan->model->progress.tracked_as, fingerprint(plan, state->reading->outcome)) ||
		plan->column_changes != NIL)
		return plan->job.is_remote
				   ? "the query, a table's definition or the target has changed since the last run"
				   : "the query, or a table's definition, has changed since the last run";
	foreach_ptr(const Backlog, backlog, state->backlogs)
		if (!backlog->consumer->has_started)
			return "a source's capture is new";
	return NULL;
}

static void
use(SlicesReading *state, Method method, const char *why_whole)
{
	state->method =
		method == METHOD_REBUILD && !has_stages(state->reading->plan) ? METHOD_QUERY : method;
	state->why_whole = why_whole;
}

static void
choose_method(SlicesReading *state)
{
	const RunPlan *plan = state->reading->plan;
	const char *why;

	if (tracking_of(plan)->why_always_whole != NULL)
		use(state, METHOD_QUERY, tracking_of(plan)->why_always_whole);
	else if (plan->request->concessions.clock_words)
		use(state, METHOD_QUERY, "the query reads the clock");
	else if (state->is_unreliable)
		use(state, METHOD_QUERY, "not all changes that it can see are in the log");
	else if (consumers_start_over(plan))
		use(state, METHOD_REBUILD, "the target is built from nothing");
	else if (state->was_edited)
		use(state, METHOD_QUERY, "something else has written to the target");
	else if ((why = why_changes_are_useless(state)) != NULL)
		use(state, METHOD_QUERY, why);
	else if ((why = why_start_over(state)) != NULL)
		use(state, METHOD_REBUILD, why);
	else
		use(state, METHOD_CHANGES, NULL);
}

/* Working with the changes */

/* Runs a step with the sources' deltas at hand. */
typedef struct Step
{
	SlicesReading *state;
	void (*work)(SlicesReading *state);
} Step;

static void
take_step(void *argument)
{
	const Step *step = argument;
	SlicesReading *state = step->state;
	RoleSwitch previous = role_enter(GetUserId());

	deltas_begin(&state->refresh);
	if (state->method == METHOD_CHANGES)
	{
		if (random_page_cost > strtod(CACHED_PAGE_COST, NULL))
			role_set("random_page_cost", CACHED_PAGE_COST, ERROR);

		/* Few rows never gain by a merge join, and weighing one reads the ends of indexes. */
		role_set("enable_mergejoin", "off", ERROR);
		foreach_ptr(const StageSource, source, state->refresh.plan->sources)
		{
			const Delta *delta =
				list_nth(state->refresh.source_deltas, foreach_current_index(source));

			backlog_unpack(list_nth(state->backlogs, foreach_current_index(source)),
						   source->columns, delta->came, delta->gone);
		}
	}
	step->work(state);
	deltas_end(&state->refresh);
	role_leave(previous);
}

/*
 * An expression may fail for a row that the query's own filter would have kept from it, or that is
 * gone again.
 */
static void
try(SlicesReading *state, AttemptStep step, void *argument)
{
	ErrorData *error = attempt_to_learn(step, argument);

	if (error != NULL && error->sqlerrcode == ERRCODE_INTERNAL_ERROR)
		ReThrowError(error);
	state->has_failed = error != NULL &&
						error->sqlerrcode != ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE &&
						!long_values_overflowed(error);
	if (error != NULL)
		use(state, METHOD_QUERY, psprintf("its slices could not be computed: %s", error->message));
}

static void
slice_target(SlicesReading *state)
{
	state->slicing = slicing_plan_make(&state->refresh, state->refresh.plan->target);
	if (state->slicing->why_whole != NULL && !has_stages(state->reading->plan))
		use(state, METHOD_QUERY, state->slicing->why_whole);
}

/* Stages that were given up are not made again for changes that would have them given up again. */
static void
consider_rebuild(SlicesReading *state)
{
	const char *why = refresh_foresee(&state->refresh);

	use(state, why != NULL ? METHOD_QUERY : METHOD_REBUILD,
		why != NULL ? why : "its hidden state is to be built");
}

static void
rebuild_stages(SlicesReading *state)
{
	refresh_rebuild(&state->refresh);
}

static void
apply_to_stages(SlicesReading *state)
{
	const char *why = refresh_apply(&state->refresh);

	if (why != NULL)
		use(state, METHOD_QUERY, why);
	else
		slice_target(state);
}

static void
compute_slices(void *argument)
{
	const SlicesReading *state = argument;

	foreach_ptr(const Select, select, state->slicing->selects)
		execute_select(select, state->refresh.snapshot, true, spool_keep_row, state->sliced_rows);
}

/* The routines */

static void
survey(Reading *reading)
{
	const RunPlan *plan = reading->plan;
	SlicesReading *state = reading->state = palloc(sizeof(SlicesReading));

	*state = (SlicesReading){reading, consumers_survey(reading),
							 catalog_has_edits(plan->model->id, reading->horizon.snapshot),
							 .refresh = {tracking_of(plan)->stages, plan->model->id,
										 reading->horizon.snapshot, reading->job->is_remote},
							 .slicing = palloc0(sizeof(SlicingPlan))};

	/* A stage that has read a row would count it again when its trigger fires. */
	foreach_ptr(const Backlog, backlog, state->backlogs)
		state->is_unreliable |=
			backlog->lacks_later_changes ||
			(has_stages(plan) && trigger_has_rows_to_log(backlog->consumer->capture.source));
	choose_method(state);
	if (state->method != METHOD_CHANGES || !consumers_have_changes(state->backlogs) ||
		(has_stages(plan) && RecoveryInProgress()))
		return;
	if (!has_stages(plan))
		try(state, take_step, &(Step){state, slice_target});
	else if (!storage_is_sound(plan->model->id, state->refresh.plan))
		try(state, take_step, &(Step){state, consider_rebuild});
}

static char *
describe_slices(const SlicesReading *state)
{
	const RunPlan *plan = state->reading->plan;
	List *phrases = NIL;

	if (!consumers_have_changes(state->backlogs))
		return "nothing, because no source has changed";
	if (has_stages(plan))
		return "only the slices and totals that the changes reach";
	foreach_ptr(const SliceSet, set, state->slicing->sets)
	{
		List *counts = NIL;

		foreach_int(column, set->columns)
			counts = lappend(
				counts,
				psprintf("%d of %s", keys_count(list_nth(set->keys, foreach_current_index(column))),
						 sql_column(NULL, plan->select->columns, column)));
		phrases = lappend(phrases, text_join(counts, " with "));
	}
	return phrases != NIL
			   ? psprintf("only the slices with changed values: %s", text_join(phrases, "; "))
			   : "nothing, because no change bears on the query";
}

static List *
explain(Reading *reading)
{
	const SlicesReading *state = reading->state;
	List *lines = state->refresh.plan != NULL ? describe_stages(state->refresh.plan) : NIL;

	if (state->method != METHOD_CHANGES)
		return lappend(lines, psprintf("Recomputes: everything, because %s", state->why_whole));
	if (state->slicing->selects != NIL)
		reading->select = linitial(state->slicing->selects);
	return lappend(lines, psprintf("Recomputes: %s", describe_slices(state)));
}

static bool
reads_slices(const SlicesReading *state)
{
	return state->method == METHOD_CHANGES && state->slicing->why_whole == NULL;
}

/* This comes before the target is written, since a failure still leaves the whole query to try. */
static void
compute(Reading *reading)
{
	const RunPlan *plan = reading->plan;
	SlicesReading *state = reading->state;
	WritePolicy *policy = &reading->job->policy;

	state->sliced_rows = spool_begin(plan->select->columns);
	if (state->method == METHOD_REBUILD)
		try(state, take_step, &(Step){state, rebuild_stages});
	else if (state->method == METHOD_CHANGES && has_stages(plan) &&
			 consumers_have_changes(state->backlogs))
		try(state, take_step, &(Step){state, apply_to_stages});
	if (reads_slices(state) && state->slicing->selects != NIL)
		try(state, compute_slices, state);
	if (reads_slices(state))
	{
		policy->slices = state->slicing->conditions;
		policy->condition =
			policy->slices != NIL ? psprintf("(%s)", text_join(policy->slices, " OR ")) : "false";
	}
	if (state->method == METHOD_QUERY)
		storage_drop_all(plan->model->id);
}

static void
read_rows(Reading *reading, bool parallel, RowCallback sink, void *sink_state)
{
	const SlicesReading *state = reading->state;
	TupleTableSlot *row;

	if (state->method == METHOD_QUERY)
		whole_read(reading, parallel, sink, sink_state);
	else if (!reads_slices(state))
		execute_select(deltas_bind(&state->refresh, copyObject(state->refresh.plan->target->query)),
					   state->refresh.snapshot, parallel, sink, sink_state);
	else
		for (spool_rewind(state->sliced_rows); (row = spool_next(state->sliced_rows)) != NULL;)
			sink(row, sink_state);
}

/* Until autovacuum gets to it, the planner would scan a new target for its slices. */
static void
analyze_slice_columns(const RunPlan *plan, const WriteJob *job)
{
	List *names = NIL;

	foreach_int(column, indexes_searched_columns(&job->indexes))
		if (!SearchSysCacheExists3(STATRELATTINH, ObjectIdGetDatum(job->target),
								   Int16GetDatum(column), BoolGetDatum(job->is_partitioned)))
			names = lappend(names, sql_column(NULL, plan->table, column - 1));
	if (names != NIL)
		sql_execute(
			psprintf("ANALYZE %s (%s)", sql_relation_name(job->target), text_join(names, ", ")));
}

/*
 * This waits until the whole query has succeeded.  The error may quote a row that it filters out.
 */
static void
warn_of_failure(const SlicesReading *state)
{
	warnings_add_detailed(
		state->reading->outcome->warnings,
		"everything is recomputed, because an expression failed for a changed row",
		access_caller_is_owner(state->reading->plan->model)
			? psprintf("In full: %s.", state->why_whole)
			: NULL,
		"To have slices, make that expression work for every row of the source, as with CASE.");
}

static void
finish(Reading *reading)
{
	const RunPlan *plan = reading->plan;
	const SlicesReading *state = reading->state;

	if (state->has_failed)
		warn_of_failure(state);
	if (plan->request->concessions.clock_words)
		warnings_add(
			reading->outcome->warnings,
			"everything is recomputed, because the query may convert a value such as 'now' or 'today' to a time",
			"That is so for as long as a source has the value. Store the time itself instead.");
	foreach_ptr(const Backlog, backlog, state->backlogs)
		backlog_consume(backlog);
	if (state->was_edited)
		catalog_forget_edits(plan->model->id, reading->horizon.snapshot);
	if (tracking_of(plan)->why_always_whole == NULL)
		watch_begin(reading->job->target);
	if (reading->outcome->rows.inserted > FEW_CHANGES)
		analyze_slice_columns(plan, reading->job);
	reading->outcome->must_recompute = state->is_unreliable ||
									   plan->request->concessions.clock_words ||
									   tracking_of(plan)->why_always_whole != NULL;
}

static void
free_rows(Reading *reading)
{
	const SlicesReading *state = reading->state;

	if (state->sliced_rows != NULL)
		spool_end(state->sliced_rows);
}

/* The next run is not to undo what this one and its post-hooks have done to the target. */
static void
conclude(const RunPlan *plan, Outcome *outcome)
{
	outcome->model->progress.tracked_as = outcome->must_recompute ? "" : fingerprint(plan, outcome);
	catalog_forget_own_edit(plan->model->id);
}

const FeedRoutine slices_feed = {
	.size = sizeof(SlicesFeed),
	.remembers = true,
	.captures = true,
	.recomputes = true,
	.analyze = analyze,
	.plan_writing = plan_writing,
	.select = whole_select,
	.survey = survey,
	.explain = explain,
	.open = compute,
	.read = read_rows,
	.finish = finish,
	.close = free_rows,
	.conclude = conclude,
};
