/*
 * windows.c
 *	  The feed that reads a microbatch model's windows of time, and keeps their ledger.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "executor/executor.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "catalog/batches.h"
#include "feed/due_windows.h"
#include "feed/following.h"
#include "feed/narrowing.h"
#include "feed/selects.h"
#include "feed/window_inputs.h"
#include "feed/window_keys.h"
#include "feed/windows.h"
#include "model/columns.h"
#include "progress/ledger.h"
#include "query/execute.h"
#include "target/table.h"
#include "write/cast.h"
#include "write/key.h"

typedef struct WindowsReading
{
	Bitmapset *awaiting; /* positions of the due windows that an upstream has yet to load */
	int64 timeless_rows;
} WindowsReading;

/* A rebuilt table that declares no event time is a lookup, which may rightly be old. */
static bool
supplies_events(const RunPlan *plan, const Upstream *upstream)
{
	if (get_rel_relkind(upstream->target) == RELKIND_VIEW)
		return false;
	foreach_ptr(TimedInput, input, feed_of(plan)->inputs)
		if (input->relation == upstream->target)
			return true;
	return text_equal(upstream->progress.built_as,
					  options_materialization_name(MATERIALIZED_INCREMENTAL));
}

static bool
has_yet_to_load(const Upstream *upstream, Calendar calendar, Window window)
{
	TimestampTz end = calendar_to_instant(calendar, window.end);
	Coverage coverage =
		catalog_batch_coverage(upstream->id, calendar_to_instant(calendar, window.start), end);

	/* A crash or a failover empties an unlogged table, and leaves its ledger as it was. */
	if (get_rel_persistence(upstream->target) == RELPERSISTENCE_UNLOGGED &&
		target_is_empty(upstream->target))
		return true;
	return coverage == COVERAGE_UNFINISHED ||
		   (coverage == COVERAGE_UNKNOWN && upstream->progress.horizon < end);
}

void
windows_record(const RunPlan *plan, Window window, TimestampTz horizon)
{
	Calendar calendar = feed_of(plan)->due->calendar;

	catalog_store_batch(
		plan->model->id, calendar, window,
		calendar_to_instant(calendar, window.end) <= horizon ? BATCH_DONE : BATCH_OPEN, NULL);
}

/* The template with model.batch set to the window. */
static const Select *
rendered_for(const RunPlan *plan, const Window *window)
{
	Renderer *renderer = palloc(sizeof(Renderer));

	if (!plan->renderer->use.batch || plan->request->batch != NULL)
		return plan->rendered;
	*renderer = *plan->renderer;
	renderer->request.batch = window;
	renderer->messages = NULL;
	return select_analyze(render_select(renderer, plan->feed->is_incremental_branch, NULL), NULL);
}

/* Rows with no event time come along, to be found.  Adds the filtered tables to any "filtered". */
static Select *
window_select(const RunPlan *plan, Window window, List **filtered)
{
	const WindowsFeed *own = feed_of(plan);
	InputFilter filter = {own->inputs, own->due->calendar, window};
	const char *column = sql_column(SOURCE_ALIAS, plan->select->columns, own->column);
	const char *condition =
		psprintf("%s OR %s IS NULL", calendar_condition(filter.calendar, column, window), column);
	WindowSet *windows = window_set_create(filter.calendar);

	if (plan->options->as_loaded)
		return select_analyze_filtered(
			psprintf("SELECT %s FROM %s WHERE %s", selects_candidate_columns(plan),
					 select_as_subquery(rendered_for(plan, &window), SOURCE_ALIAS), condition),
			&filter, select_is_distributed(plan->rendered));
	window_set_add_window(windows, window);
	return selects_where(selects_candidate_columns(plan),
						 narrowing_to_windows(plan->rendered,
											  TupleDescAttr(plan->select->columns, own->column),
											  windows, filtered),
						 condition);
}

/* Only option begin leaves rows out. */
static Select *
whole_query(const RunPlan *plan)
{
	Calendar calendar = feed_of(plan)->due->calendar;
	const char *column = sql_column(SOURCE_ALIAS, plan->select->columns, feed_of(plan)->column);

	return selects_where(
		selects_candidate_columns(plan), plan->rendered,
		plan->options->begin == NULL
			? NULL
			: psprintf("(%s OPERATOR(pg_catalog.<) %s) IS NOT TRUE", column,
					   calendar_literal(calendar, due_windows_begin(plan, calendar))));
}

bool
windows_may_choose_branch(const RunPlan *plan)
{
	return plan->feed_routine == &windows_feed && plan->mode == RUN_INCREMENTAL &&
		   plan->renderer->use.is_incremental;
}

static Select *
analyze(const RunPlan *plan, Feed *feed, Progress *progress)
{
	WindowsFeed *own = (WindowsFeed *) feed;
	Select *select = selects_render(plan, feed, plan->mode == RUN_INCREMENTAL, NULL);

	/* A batch replaces its window, so a branch that only narrows the input would delete rows. */
	if (windows_may_choose_branch(plan) &&
		!list_member_oid(lineage_tables(select), plan->model->target))
		select = selects_render(plan, feed, false, NULL);
	select_check_columns(select);
	feed->has_own_filter = list_member_oid(lineage_tables(select), plan->model->target);
	feed->steering_column =
		columns_resolve(select->columns, plan->options->event_time, "event_time");
	own->inputs = window_inputs_declared(plan, select);
	if (!plan->options->as_loaded && plan->request->batch == NULL && !plan->request->only_reads)
	{
		own->stamps = window_inputs_check(plan, feed, select, own->inputs);
		following_plan(plan, feed, own->stamps, true);
	}
	feed->grouping = psprintf("event_time %s in timezone %s",
							  sql_column(NULL, select->columns, feed->steering_column),
							  GetConfigOption("TimeZone", false, false));
	return select;
}

static void
plan_reading(const RunPlan *plan, Feed *feed, Progress *progress)
{
	const ModelOptions *options = plan->options;
	WindowsFeed *own = (WindowsFeed *) feed;
	Form_pg_attribute column;

	/* Both the query's column and the target's must be times; the target's says what kind. */
	own->column = columns_resolve(plan->select->columns, options->event_time, "event_time");
	column = TupleDescAttr(plan->select->columns, own->column);
	(void) calendar_of_column(column, options->batch_size, "event_time");
	column = columns_get(plan->table, NameStr(column->attname));
	own->due = window_set_create(calendar_of_column(column, options->batch_size, "event_time"));
	own->reopened = window_set_create(own->due->calendar);
	own->reads_at_once = plan->request->only_reads && !options->as_loaded;

	due_windows_plan(plan, own, progress);

	/* A rebuild reads all its windows in one pass, so that readers never see a part of it. */
	if (plan->request->batch == NULL && !plan->request->full_refresh &&
		!OidIsValid(plan->obsolete_target) && plan->mode != RUN_FULL_REFRESH)
		feed->batches = own->due;
}

/* The windows that this plan reads itself. */
static List *
windows_read(const RunPlan *plan)
{
	return plan->feed->batches == NULL ? feed_of(plan)->due->members : NIL;
}

static void
plan_writing(const RunPlan *plan, Feed *feed, WriteJob *job)
{
	const WindowsFeed *own = (WindowsFeed *) feed;

	job->policy.window_column = own->column;
	job->policy.windows = feed->batches == NULL ? own->due : window_set_create(own->due->calendar);
}

static void
prepare(const RunPlan *plan, Outcome *outcome)
{
	const WindowsFeed *own = feed_of(plan);
	WindowSet *adopted = window_set_create(own->due->calendar);

	if (own->is_emptied)
		catalog_delete_batches(plan->model->id, true);
	ledger_add_range(adopted, own->adopted);
	foreach_ptr(WindowCount, entry, adopted->members)
		windows_record(plan, entry->window, DT_NOEND);
	foreach_ptr(WindowCount, entry, own->reopened->members)
		windows_record(plan, entry->window, DT_NOBEGIN);
}

static Select *
first_select(const RunPlan *plan)
{
	const List *due = feed_of(plan)->due->members;

	if (feed_of(plan)->reads_at_once)
		return whole_query(plan);
	return due != NIL ? window_select(plan, ((WindowCount *) linitial(due))->window, NULL)
					  : plan->select;
}

/*
 * Finds the due windows that an upstream has yet to load.  This comes before the snapshot, which
 * therefore sees every window that is found loaded.
 */
static void
find_awaiting(Reading *reading)
{
	const RunPlan *plan = reading->plan;
	WindowsReading *state = reading->state = palloc0(sizeof(WindowsReading));
	ListCell *upstream;

	foreach(upstream, reading->upstreams)
		foreach_ptr(WindowCount, entry,
					supplies_events(plan, lfirst(upstream)) ? windows_read(plan) : NIL)
			if (has_yet_to_load(lfirst(upstream), feed_of(plan)->due->calendar, entry->window))
				state->awaiting = bms_add_member(state->awaiting, foreach_current_index(entry));
}

static void
refuse_own_max(Reading *reading)
{
	if (reading->own_max.columns != NIL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("a microbatch model cannot use max() over its own target"),
			errdetail(
				"A batch replaces its whole window, so rows that such a filter hides would be deleted."),
			errhint("Remove the filter: each batch is limited to its window already."));
}

static List *
explain(Reading *reading)
{
	const WindowsFeed *own = feed_of(reading->plan);
	const List *due = own->due->members;
	List *lines = list_make1(
		due == NIL ? "Batches: 0"
				   : psprintf("Batches: %d, from %s until %s", list_length(due),
							  calendar_format(own->due->calendar,
											  ((WindowCount *) linitial(due))->window.start),
							  calendar_format(own->due->calendar,
											  ((WindowCount *) llast(due))->window.end)));
	List *filtered = NIL;

	if (own->reopened->members != NIL)
		lines = lappend(
			lines,
			psprintf("Repaired: windows that an upstream model has written to are loaded again: %d",
					 list_length(own->reopened->members)));
	if (reading->plan->options->as_loaded)
		lines = lappend(lines, "Proved: nothing, because of as_loaded");
	else if (own->feed.refusal.message == NULL)
		lines = lappend(lines,
						"Proved: each batch has the rows that the whole query has in its window");
	if (due != NIL)
		(void) window_select(reading->plan, ((WindowCount *) linitial(due))->window, &filtered);
	foreach_oid(table, filtered)
		lines = lappend(lines, psprintf("Filtered input: %s", sql_relation_name(table)));
	foreach_ptr(const TimedInput, input, reading->plan->options->as_loaded ? own->inputs : NIL)
		lines = lappend(lines,
						psprintf("Filtered input: %s", input->with_query != NULL
														   ? input->with_query
														   : sql_relation_name(input->relation)));
	return lines;
}

typedef struct Sieve
{
	int column;
	RowSink sink;
	bool leaves_out;
	int64 timeless_rows;
} Sieve;

static void
pass_timed_row(TupleTableSlot *row, void *state)
{
	Sieve *sieve = state;

	if (!slot_attisnull(row, sieve->column + 1))
		sieve->sink.callback(row, sieve->sink.state);
	else if (sieve->leaves_out)
		sieve->timeless_rows++;
	else
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("a row has a NULL event_time, and so belongs to no batch"),
				errdetail("The row is %s.",
						  key_describe(row, sql_first_columns(row->tts_tupleDescriptor->natts))),
				errhint("Give such rows an event time, or filter them out in the SELECT."));
}

static void
read_window(Reading *reading, const Select *select, Window window, bool parallel, RowSink sink)
{
	const RunPlan *plan = reading->plan;
	WindowsReading *state = reading->state;
	int column = feed_of(plan)->column;
	GroupSet *keys = window_keys_need_check(plan, column)
						 ? group_set_create(reading, plan->job.policy.key)
						 : NULL;
	Sieve sieve = {column, keys != NULL ? group_set_collect(keys, sink) : sink,
				   plan->options->as_loaded};

	execute_select(select, reading->horizon.snapshot, parallel, pass_timed_row, &sieve);
	state->timeless_rows = Max(state->timeless_rows, sieve.timeless_rows);
	if (keys != NULL)
		window_keys_check(keys, column, window);
}

static void
read_rows(Reading *reading, bool parallel, RowCallback sink, void *sink_state)
{
	const RunPlan *plan = reading->plan;
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "incmodel window", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);

	if (feed_of(plan)->reads_at_once)
		execute_select(reading->select, reading->horizon.snapshot, parallel, sink, sink_state);
	foreach_ptr(WindowCount, entry, windows_read(plan))
	{
		read_window(reading,
					foreach_current_index(entry) == 0 ? reading->select
													  : window_select(plan, entry->window, NULL),
					entry->window, parallel, (RowSink){sink, sink_state});
		MemoryContextReset(context);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
}

static const char *
why_not_pushed(const Reading *reading)
{

	return window_keys_need_check(reading->plan, feed_of(reading->plan)->column)
			   ? "a key may be in two windows"
			   : NULL;
}

static void
push(Reading *reading, WorkTable *work)
{
	const RunPlan *plan = reading->plan;
	Sieve sieve = {feed_of(plan)->column, .leaves_out = plan->options->as_loaded};
	const char *is_timeless =
		psprintf("%s IS NULL", sql_column(NULL, plan->select->columns, sieve.column));

	Assert(!feed_of(plan)->reads_at_once);
	foreach_ptr(WindowCount, entry, windows_read(plan))
		work_table_add(work, window_select(plan, entry->window, NULL)->query, "true");
	work_table_read(work, psprintf("WHERE %s", is_timeless), pass_timed_row, &sieve);
	if (sieve.timeless_rows > 0)
		work_table_discard(work, is_timeless);
	((WindowsReading *) reading->state)->timeless_rows = sieve.timeless_rows;
}

static void
finish(Reading *reading)
{
	const WindowsReading *state = reading->state;
	TimestampTz horizon = reading->horizon.instant;

	if (state->timeless_rows > 0)
		warnings_add(
			reading->outcome->warnings,
			psprintf(
				"rows with a NULL event_time belong to no batch, and are left out: " INT64_FORMAT,
				state->timeless_rows),
			"Give them an event time, or filter them out in the SELECT.");

	/* Where the horizon is unknown, the clock says which windows are over. */
	if (TIMESTAMP_IS_NOBEGIN(horizon))
		horizon = GetCurrentTransactionStartTimestamp();
	foreach_ptr(WindowCount, entry, windows_read(reading->plan))
		windows_record(reading->plan, entry->window,
					   bms_is_member(foreach_current_index(entry), state->awaiting) ||
							   reading->plan->feed->is_narrowed_by_vars
						   ? DT_NOBEGIN
						   : horizon);
}

const FeedRoutine windows_feed = {
	.size = sizeof(WindowsFeed),
	.remembers = true,
	.has_batches = true,
	.analyze = analyze,
	.plan_reading = plan_reading,
	.plan_writing = plan_writing,
	.prepare = prepare,
	.select = first_select,
	.before_snapshot = find_awaiting,
	.survey = refuse_own_max,
	.explain = explain,
	.read = read_rows,
	.why_not_pushed = why_not_pushed,
	.push = push,
	.finish = finish,
};
