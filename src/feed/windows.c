/*
 * windows.c
 *	  The feed that reads a microbatch model's windows of time, and keeps their ledger.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "catalog/batches.h"
#include "feed/selects.h"
#include "feed/windows.h"
#include "model/columns.h"
#include "progress/ledger.h"
#include "progress/mark.h"
#include "query/execute.h"
#include "target/table.h"
#include "write/cast.h"

#define DEFAULT_LOOKBACK 1

typedef struct WindowsFeed
{
	Feed feed;
	WindowSet *due;
	int column;	  /* the event time, in plan->select */
	List *inputs; /* TimedInput */
	bool is_emptied;
	Window adopted; /* counts as done */
} WindowsFeed;

typedef struct WindowsReading
{
	Bitmapset
		*awaiting; /* the positions of the due windows that an upstream model has yet to load */
	int64 timeless_rows;
} WindowsReading;

static const WindowsFeed *
feed_of(const RunPlan *plan)
{
	return (const WindowsFeed *) plan->feed;
}

static Timestamp
parse_time(Calendar calendar, Oid type, const char *text, const char *what)
{
	ErrorContextCallback callback = {error_context_stack, calendar_hint_at_time,
									 unconstify(char *, what)};
	Timestamp point = DT_NOEND;

	/* A number such as 20240131 would pass for a date. */
	error_context_stack = &callback;
	if (!mark_is_number(type))
		point = calendar_parse(calendar, text);
	if (TIMESTAMP_NOT_FINITE(point))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid %s: \"%s\"", what, text));
	error_context_stack = callback.previous;
	return point;
}

static Timestamp
parse_bound(Calendar calendar, TypedValue bound, const char *what)
{
	return parse_time(calendar, bound.type, sql_value_text(bound.type, bound.value), what);
}

typedef struct Extreme
{
	Calendar calendar;
	Timestamp point;
} Extreme;

static void
keep_extreme(TupleTableSlot *row, void *state)
{
	Extreme *extreme = state;
	bool isnull;
	Datum value = slot_getattr(row, 1, &isnull);

	if (!isnull)
		extreme->point = calendar_point(extreme->calendar, value);
}

/* min() or max() of the event times up to "now"; that itself if there are none. */
static Timestamp
find_extreme(const RunPlan *plan, const char *aggregate, const char *from, Timestamp now)
{
	Calendar calendar = feed_of(plan)->due->calendar;
	const char *column =
		psprintf("%s::%s", sql_column(NULL, plan->select->columns, feed_of(plan)->column),
				 format_type_be(calendar.type));
	Select *select = select_analyze(
		psprintf(
			"SELECT pg_catalog.%s(%s) FROM %s WHERE %s OPERATOR(pg_catalog.>) '-infinity' AND %s OPERATOR(pg_catalog.<=) %s",
			aggregate, column, from, column, column, calendar_literal(calendar, now)),
		NULL);
	Snapshot snapshot = RegisterSnapshot(GetTransactionSnapshot());
	Extreme extreme = {calendar, now};

	execute_select(select, snapshot, true, keep_extreme, &extreme);
	UnregisterSnapshot(snapshot);
	return extreme.point;
}

/* Option begin, or else the earliest event, which is looked for until there is one. */
static Timestamp
find_begin(const RunPlan *plan, Progress *progress, Timestamp now)
{
	Calendar calendar = feed_of(plan)->due->calendar;

	Timestamp earliest;

	if (plan->options->begin != NULL)
		return parse_time(calendar, TEXTOID, plan->options->begin, "begin");
	if (progress->earliest_event != NULL)
		return calendar_parse(calendar, progress->earliest_event);

	earliest = find_extreme(plan, "min",
							select_as_subquery(selects_unbounded(plan, false), SOURCE_ALIAS), now);
	if (earliest != now)
		progress->earliest_event = calendar_format(calendar, earliest);
	return earliest;
}

static bool
is_emptied(const RunPlan *plan)
{
	return plan->mode == RUN_INCREMENTAL && target_is_empty(plan->model->target);
}

/* The ledger's entries that still describe the target. */
static List *
valid_entries(const RunPlan *plan)
{
	const WindowsFeed *own = feed_of(plan);
	List *entries = NIL;
	ListCell *cell;

	if (own->adopted.start < own->adopted.end)
	{
		LedgerEntry *entry = palloc(sizeof(LedgerEntry));

		*entry = (LedgerEntry){own->adopted, true};
		return list_make1(entry);
	}
	foreach(cell, plan->mode == RUN_INCREMENTAL ? catalog_load_batches(plan->model->id) : NIL)
		if (!own->is_emptied || !((LedgerEntry *) lfirst(cell))->is_done)
			entries = lappend(entries, lfirst(cell));
	return entries;
}

static void
plan_bounded(const RunPlan *plan, Progress *progress, Timestamp now)
{
	const RunRequest *request = plan->request;
	Calendar calendar = feed_of(plan)->due->calendar;
	Window range = {
		OidIsValid(request->event_time_start.type)
			? parse_bound(calendar, request->event_time_start, "event_time_start")
			: find_begin(plan, progress, now),
		OidIsValid(request->event_time_end.type)
			? parse_bound(calendar, request->event_time_end, "event_time_end")
			: calendar_window(calendar, now).end,
	};

	if (range.start >= range.end)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("event_time_start must be before event_time_end"),
				errdetail("They are %s and %s.", calendar_format(calendar, range.start),
						  calendar_format(calendar, range.end)),
				errhint("The end is exclusive: for one day, give that day and the next."));
	ledger_add_range(feed_of(plan)->due, range);
}

static void
plan_unbounded(const RunPlan *plan, Progress *progress, Timestamp now)
{
	const ModelOptions *options = plan->options;
	WindowSet *due = feed_of(plan)->due;
	Window range = {find_begin(plan, progress, now), calendar_window(due->calendar, now).end};
	int lookback = options->lookback != NULL ? pg_strtoint32(options->lookback) : DEFAULT_LOOKBACK;

	ledger_add_due(due, range, valid_entries(plan));

	/* A late row may be older than what was the earliest event. */
	if (options->begin == NULL && plan->mode == RUN_INCREMENTAL)
		range.start = DT_NOBEGIN;
	ledger_add_recent(due, range, Min(lookback, PG_INT32_MAX - 1) + 1);
}

static void
choose_windows(const RunPlan *plan, WindowsFeed *own, Progress *progress)
{
	Calendar calendar = own->due->calendar;
	Timestamp now = calendar_from_instant(calendar, GetCurrentTimestamp());

	own->is_emptied = is_emptied(plan);
	if (own->is_emptied)
	{
		progress->earliest_event = NULL;
		progress->horizon = DT_NOBEGIN;
	}
	if (progress->adopted && !own->is_emptied)
	{
		Timestamp latest = find_extreme(plan, "max", sql_relation_name(plan->model->target), now);

		own->adopted = (Window){calendar_window(calendar, find_begin(plan, progress, now)).start,
								calendar_window(calendar, latest).start};
		/* This raises if those are too many windows, before anything is changed. */
		ledger_add_range(window_set_create(calendar), own->adopted);
	}

	/* A rebuild that the caller did not ask for must not shrink the table to the bounds. */
	own->feed.is_partial =
		REQUEST_HAS_BOUNDS(plan->request) &&
		((plan->mode != RUN_FULL_REFRESH && !OidIsValid(plan->obsolete_target)) ||
		 plan->request->full_refresh);
	if (own->feed.is_partial)
		plan_bounded(plan, progress, now);
	else
		plan_unbounded(plan, progress, now);
}

/* NULL for an ephemeral model that this branch of the template has not come to read. */
static TupleDesc
columns_of_input(const RunPlan *plan, const DeclaredInput *input)
{
	if (input->with_query == NULL)
		return sql_table_columns(input->relation);
	foreach_ptr(const CommonTableExpr, query, plan->rendered->analyzed->cteList)
		if (text_equal(query->ctename, input->with_query))
			return ExecCleanTypeFromTL(castNode(Query, query->ctequery)->targetList);
	return NULL;
}

static List *
timed_inputs(const RunPlan *plan)
{
	List *inputs = NIL;

	foreach_ptr(const DeclaredInput, declared, plan->renderer->declared_inputs)
	{
		TupleDesc columns = columns_of_input(plan, declared);
		int index;
		TimedInput *input = palloc(sizeof(TimedInput));

		if (columns == NULL)
			continue;
		index = columns_find(columns, declared->event_time);
		if (index < 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("input %s has no event_time column \"%s\"",
						   declared->with_query != NULL ? declared->with_query
														: sql_relation_name(declared->relation),
						   declared->event_time),
					errhint("Correct the event_time of that model or source."));
		*input =
			(TimedInput){declared->relation, declared->with_query, TupleDescAttr(columns, index),
						 calendar_of_column(TupleDescAttr(columns, index),
											plan->options->batch_size, "an input's event_time")};
		inputs = lappend(inputs, input);
	}
	return inputs;
}

static void
report_null_inputs(const RunPlan *plan, Warnings *warnings)
{
	foreach_ptr(const TimedInput, input, feed_of(plan)->inputs)
	{
		const char *name = input->with_query != NULL ? sql_always_quoted(input->with_query)
													 : sql_relation_name(input->relation);
		const char *column = quote_identifier(NameStr(input->column->attname));
		const char *count = sql_first_value(
			psprintf("SELECT pg_catalog.count(*) FROM %s WHERE %s IS NULL",
					 input->with_query != NULL
						 ? psprintf("(%s) AS input", render_relation_rows(plan->renderer, name))
						 : name,
					 column));

		if (strcmp(count, "0") != 0)
			warnings_add(
				warnings,
				psprintf("rows of %s with a NULL %s belong to no batch, and are left out: %s", name,
						 column, count),
				"Give them an event time, or filter them out of the input.");
	}
}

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

/* Rows with no event time come along, to be counted. */
static Select *
window_select(const RunPlan *plan, Window window)
{
	InputFilter filter = {feed_of(plan)->inputs, feed_of(plan)->due->calendar, window};
	const char *column = sql_column(SOURCE_ALIAS, plan->select->columns, feed_of(plan)->column);

	return select_analyze_filtered(
		psprintf("SELECT %s FROM %s WHERE %s OR %s IS NULL", selects_candidate_columns(plan),
				 select_as_subquery(plan->rendered, SOURCE_ALIAS),
				 calendar_condition(filter.calendar, column, window), column),
		&filter, select_is_distributed(plan->rendered));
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
	Select *select = selects_render(plan, feed, plan->mode == RUN_INCREMENTAL, NULL);

	/* A batch replaces its window, so a branch that only narrows the input would delete rows. */
	if (windows_may_choose_branch(plan) &&
		!list_member_oid(lineage_tables(select), plan->model->target))
		select = selects_render(plan, feed, false, NULL);
	select_check_columns(select);
	feed->steering_column =
		columns_resolve(select->columns, plan->options->event_time, "event_time");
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
	column = TupleDescAttr(plan->table, columns_find_exact(plan->table, NameStr(column->attname)));
	own->due = window_set_create(calendar_of_column(column, options->batch_size, "event_time"));
	own->inputs = timed_inputs(plan);

	if (plan->request->batch != NULL)
		window_set_add_window(own->due, *plan->request->batch);
	else
		choose_windows(plan, own, progress);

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
	report_null_inputs(plan, outcome->warnings);
}

static Select *
first_select(const RunPlan *plan)
{
	const List *due = feed_of(plan)->due->members;

	return due != NIL ? window_select(plan, ((WindowCount *) linitial(due))->window) : plan->select;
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

	foreach_ptr(const TimedInput, input, own->inputs)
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
	int64 timeless_rows;
} Sieve;

static void
pass_timed_row(TupleTableSlot *row, void *state)
{
	Sieve *sieve = state;

	if (slot_attisnull(row, sieve->column + 1))
		sieve->timeless_rows++;
	else
		sieve->sink.callback(row, sieve->sink.state);
}

static void
read_rows(Reading *reading, bool parallel, RowCallback sink, void *sink_state)
{
	const RunPlan *plan = reading->plan;
	WindowsReading *state = reading->state;
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "incmodel window", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);

	foreach_ptr(WindowCount, entry, windows_read(plan))
	{
		Select *select = foreach_current_index(entry) == 0 ? reading->select
														   : window_select(plan, entry->window);
		Sieve sieve = {feed_of(plan)->column, {sink, sink_state}};

		execute_select(select, reading->horizon.snapshot, parallel, pass_timed_row, &sieve);
		state->timeless_rows = Max(state->timeless_rows, sieve.timeless_rows);
		MemoryContextReset(context);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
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
					   bms_is_member(foreach_current_index(entry), state->awaiting) ? DT_NOBEGIN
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
	.finish = finish,
};
