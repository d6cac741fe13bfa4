/*
 * slices.c
 *	  The feed that computes again the slices that changes have touched.
 *
 * A slice is the rows of a tracked model that have one value in a column which a source's rows
 * determine.  tracking.c chooses those columns, and slice_sets.c finds the changed values.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/text.h"
#include "catalog/edits.h"
#include "feed/consumers.h"
#include "feed/selects.h"
#include "feed/slice_sets.h"
#include "feed/slices.h"
#include "feed/tracking.h"
#include "feed/whole.h"
#include "model/access.h"
#include "query/execute.h"
#include "target/watch.h"

/* Past this share of a source's rows, finding the slices costs more than they save. */
#define MOST_ROWS 0.5
#define FEW_CHANGES 1000

typedef struct SlicesFeed
{
	Feed feed;
	const Tracking *tracking;
} SlicesFeed;

typedef struct SlicesReading
{
	const Reading *reading;
	List *backlogs; /* Backlog, parallel to the tracking's sources */
	bool was_edited;
	const char *why_whole; /* NULL if only slices are computed, which may be none */
	List *slices;		   /* SliceSet */
	Spool *sliced_rows;
	bool slicing_failed;
} SlicesReading;

static const Tracking *
tracking_of(const RunPlan *plan)
{
	return ((const SlicesFeed *) plan->feed)->tracking;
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
	const Tracking *tracking = ((SlicesFeed *) feed)->tracking = tracking_plan(plan, job);
	List *stored = consumers_stored(plan->model);

	foreach_ptr(const TrackedSource, source, tracking->sources)
	{
		List *names = NIL;

		foreach_int(column, source->columns)
			names = lappend(names, get_attname(source->relation, (AttrNumber) (column + 1), false));
		feed->consumers =
			lappend(feed->consumers, consumers_want(plan, stored, source->relation, names, false));
	}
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
	return sql_value_text(BYTEAOID, DirectFunctionCall1(sha256_bytea, CStringGetTextDatum(text)));
}

static double
estimate_rows(Oid source)
{
	double rows = 0;

	foreach_oid(member, find_all_inheritors(source, NoLock, NULL))
	{
		HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(member));
		Form_pg_class table;

		if (!HeapTupleIsValid(tuple))
			continue;
		table = (Form_pg_class) GETSTRUCT(tuple);
		if (table->relkind == RELKIND_RELATION)
			rows += Max(table->reltuples, 0);
		ReleaseSysCache(tuple);
	}
	return rows;
}

static const char *
why_source_needs_whole(const Reading *reading, const TrackedSource *source, const Backlog *backlog)
{
	const char *gap = consumers_find_gap(reading, backlog);
	const char *name = sql_relation_name(source->relation);
	double rows;

	if (gap != NULL)
		return psprintf("changes of %s went unseen: %s", name, gap);
	if (backlog->other_count > 0 || backlog->column_events != NIL)
		return psprintf("%s was truncated, or it or one of its types was altered", name);
	if (backlog->row_count > 0 && source->why_whole != NULL)
		return psprintf("%s has changed", name);
	rows = backlog->row_count > FEW_CHANGES ? estimate_rows(source->relation) : 0;
	return rows > 0 && (double) backlog->row_count > MOST_ROWS * rows
			   ? psprintf("most of %s has changed", name)
			   : NULL;
}

static const char *
why_whole(const Reading *reading)
{
	const RunPlan *plan = reading->plan;
	const SlicesReading *state = reading->state;
	bool has_new_capture = false;
	ListCell *source;
	ListCell *cell;

	if (tracking_of(plan)->why_always_whole != NULL)
		return tracking_of(plan)->why_always_whole;
	if (consumers_start_over(plan))
		return "the target is built from nothing";
	if (state->was_edited)
		return "something else has written to the target";
	forboth(source, tracking_of(plan)->sources, cell, state->backlogs)
	{
		const Backlog *backlog = lfirst(cell);
		const char *reason = backlog->consumer->has_started
								 ? why_source_needs_whole(reading, lfirst(source), backlog)
								 : NULL;

		if (reason != NULL)
			return reason;
		has_new_capture |= !backlog->consumer->has_started;
	}
	if (!text_equal(plan->model->progress.tracked_as, fingerprint(plan, reading->outcome)) ||
		plan->column_changes != NIL)
		return "the query, or a table's definition, has changed since the last run";
	return has_new_capture ? "a source's capture is new" : NULL;
}

static void
find_slices(void *argument)
{
	SlicesReading *state = argument;
	ListCell *source;
	ListCell *backlog;

	forboth(source, tracking_of(state->reading->plan)->sources, backlog, state->backlogs)
		if (((Backlog *) lfirst(backlog))->row_count > 0 && state->why_whole == NULL &&
			!slice_sets_add_backlog(&state->slices, lfirst(source), lfirst(backlog)))
			state->why_whole = "the changed slices are too many for work_mem";
}

/* A key may fail for a row that the query's own filter would have kept from it. */
static void
try_slicing(SlicesReading *state, AttemptStep step)
{
	ErrorData *error = attempt_unless_interrupted(step, state);

	if (error != NULL && error->sqlerrcode == ERRCODE_INTERNAL_ERROR)
		ReThrowError(error);
	state->slicing_failed = error != NULL;
	if (error != NULL)
		state->why_whole = psprintf("its slices could not be computed: %s", error->message);
}

static void
compute_slices(void *argument)
{
	const SlicesReading *state = argument;

	for (int i = 0; i < list_length(state->slices); i++)
		execute_select(slice_sets_select(state->reading->plan, state->slices, i),
					   state->reading->horizon.snapshot, true, spool_keep_row, state->sliced_rows);
}

static char *
describe_slices(const SlicesReading *state)
{
	List *phrases = NIL;
	ListCell *column;
	ListCell *keys;

	foreach_ptr(const SliceSet, set, state->slices)
	{
		List *counts = NIL;

		forboth(column, set->columns, keys, set->keys)
			counts =
				lappend(counts, psprintf("%d of %s", keys_count(lfirst(keys)),
										 sql_column(NULL, state->reading->plan->select->columns,
													lfirst_int(column))));
		phrases = lappend(phrases, text_join(counts, " with "));
	}
	return phrases != NIL
			   ? psprintf("only the slices with changed values: %s", text_join(phrases, "; "))
			   : "nothing, because no source has changed";
}

static void
survey(Reading *reading)
{
	SlicesReading *state = reading->state = palloc(sizeof(SlicesReading));

	*state =
		(SlicesReading){reading, consumers_survey(reading),
						catalog_has_edits(reading->plan->model->id, reading->horizon.snapshot)};
	state->why_whole = why_whole(reading);
	if (state->why_whole == NULL && consumers_have_changes(state->backlogs))
		try_slicing(state, find_slices);
}

static List *
explain(Reading *reading)
{
	const RunPlan *plan = reading->plan;
	const SlicesReading *state = reading->state;
	List *lines = NIL;
	ListCell *cell;
	ListCell *line;

	foreach(cell, tracking_of(plan)->sources)
		foreach(line, tracking_explain(plan, tracking_of(plan), lfirst(cell)))
			if (!text_list_contains(lines, lfirst(line)))
				lines = lappend(lines, lfirst(line));
	if (state->why_whole != NULL)
		return lappend(lines, psprintf("Recomputes: everything, because %s", state->why_whole));
	if (state->slices != NIL)
		reading->select = slice_sets_select(plan, state->slices, 0);
	return lappend(lines, psprintf("Recomputes: %s", describe_slices(state)));
}

/*
 * They are computed before anything is written, since a failure still leaves the whole query to
 * try.
 */
static void
compute(Reading *reading)
{
	const RunPlan *plan = reading->plan;
	SlicesReading *state = reading->state;

	if (state->why_whole == NULL)
		state->sliced_rows = spool_begin(plan->select->columns);
	if (state->why_whole == NULL && state->slices != NIL)
		try_slicing(state, compute_slices);
	if (state->why_whole == NULL)
		reading->job->policy.condition = slice_sets_condition(plan, state->slices, DEST_ALIAS);

	/* The error may quote a row that the query filters out. */
	if (state->slicing_failed)
		warnings_add_detailed(
			reading->outcome->warnings,
			"everything is recomputed, because an expression that names the slices failed",
			access_caller_is_owner(plan->model) ? psprintf("In full: %s.", state->why_whole) : NULL,
			"The result is right. To have slices, make that expression work for every row of the source, as with CASE.");
}

static void
read_rows(Reading *reading, bool parallel, RowCallback sink, void *sink_state)
{
	const SlicesReading *state = reading->state;
	TupleTableSlot *row;

	if (state->why_whole != NULL)
	{
		whole_read(reading, parallel, sink, sink_state);
		return;
	}
	spool_rewind(state->sliced_rows);
	while ((row = spool_next(state->sliced_rows)) != NULL)
		sink(row, sink_state);
}

/* Until autovacuum gets to it, the planner would scan a new target for its slices. */
static void
analyze_slice_columns(const RunPlan *plan, const WriteJob *job)
{
	Oid target = job->target;
	List *names = NIL;

	foreach_int(column, job->indexes.ranges)
		if (!SearchSysCacheExists3(STATRELATTINH, ObjectIdGetDatum(target), Int16GetDatum(column),
								   BoolGetDatum(job->is_partitioned)))
			names = lappend(names, sql_column(NULL, plan->table, column - 1));
	if (names != NIL)
		sql_execute(psprintf("ANALYZE %s (%s)", sql_relation_name(target), text_join(names, ", ")));
}

static void
finish(Reading *reading)
{
	const RunPlan *plan = reading->plan;
	const SlicesReading *state = reading->state;
	ListCell *cell;

	foreach(cell, state->backlogs)
		backlog_consume(lfirst(cell));
	if (state->was_edited)
		catalog_forget_edits(plan->model->id, reading->horizon.snapshot);
	if (tracking_of(plan)->why_always_whole == NULL)
		watch_begin(reading->job->target);
	if (reading->outcome->rows.inserted > FEW_CHANGES)
		analyze_slice_columns(plan, reading->job);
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
	outcome->model->progress.tracked_as =
		tracking_of(plan)->why_always_whole == NULL ? fingerprint(plan, outcome) : "";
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
