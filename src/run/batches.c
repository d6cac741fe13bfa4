/*
 * batches.c
 *	  Planning which windows a microbatch run covers, and keeping its ledger.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/sql.h"
#include "base/text.h"
#include "catalog/batches.h"
#include "model/columns.h"
#include "progress/ledger.h"
#include "progress/mark.h"
#include "query/execute.h"
#include "run/batches.h"
#include "target/table.h"

#define DEFAULT_LOOKBACK 1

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
	Calendar calendar = plan->batches.due->calendar;
	const char *column =
		psprintf("%s::%s", sql_column(NULL, plan->select->columns, plan->batches.column),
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
find_begin(RunPlan *plan, Timestamp now)
{
	Calendar calendar = plan->batches.due->calendar;
	Progress *progress = &plan->model->progress;
	Timestamp earliest;

	if (plan->options->begin != NULL)
		return parse_time(calendar, TEXTOID, plan->options->begin, "begin");
	if (progress->earliest_event != NULL)
		return calendar_parse(calendar, progress->earliest_event);

	earliest = find_extreme(
		plan, "min", select_as_subquery(plan_unbounded_select(plan, false), SOURCE_ALIAS), now);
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
	const BatchPlan *batches = &plan->batches;
	List *entries = NIL;
	ListCell *cell;

	if (batches->adopted.start < batches->adopted.end)
	{
		LedgerEntry *entry = palloc(sizeof(LedgerEntry));

		*entry = (LedgerEntry){batches->adopted, true};
		return list_make1(entry);
	}
	foreach(cell, plan->mode == RUN_INCREMENTAL ? catalog_load_batches(plan->model->id) : NIL)
		if (!batches->is_emptied || !((LedgerEntry *) lfirst(cell))->is_done)
			entries = lappend(entries, lfirst(cell));
	return entries;
}

static void
plan_bounded(RunPlan *plan, Timestamp now)
{
	const RunRequest *request = plan->request;
	Calendar calendar = plan->batches.due->calendar;
	Window range = {
		OidIsValid(request->event_time_start.type)
			? parse_bound(calendar, request->event_time_start, "event_time_start")
			: find_begin(plan, now),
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
	ledger_add_range(plan->batches.due, range);
}

static void
plan_unbounded(RunPlan *plan, Timestamp now)
{
	const ModelOptions *options = plan->options;
	Slices *due = plan->batches.due;
	Window range = {find_begin(plan, now), calendar_window(due->calendar, now).end};
	int lookback = options->lookback != NULL ? pg_strtoint32(options->lookback) : DEFAULT_LOOKBACK;

	ledger_add_due(due, range, valid_entries(plan));

	/* A late row may be older than what was the earliest event. */
	if (options->begin == NULL && plan->mode == RUN_INCREMENTAL)
		range.start = DT_NOBEGIN;
	ledger_add_recent(due, range, Min(lookback, PG_INT32_MAX - 1) + 1);
}

static void
plan_windows(RunPlan *plan)
{
	BatchPlan *batches = &plan->batches;
	Calendar calendar = batches->due->calendar;
	Timestamp now = calendar_from_instant(calendar, GetCurrentTimestamp());

	batches->is_emptied = is_emptied(plan);
	if (batches->is_emptied)
	{
		plan->model->progress.earliest_event = NULL;
		plan->model->progress.horizon = DT_NOBEGIN;
	}
	if (plan->model->progress.adopted && !batches->is_emptied)
	{
		Timestamp latest = find_extreme(plan, "max", sql_relation_name(plan->model->target), now);

		batches->adopted = (Window){calendar_window(calendar, find_begin(plan, now)).start,
									calendar_window(calendar, latest).start};
		ledger_add_range(slices_create(calendar), batches->adopted);
	}

	/* A rebuild that the caller did not ask for must not shrink the table to the bounds. */
	batches->is_bounded = plan_has_bounds(plan->request) &&
						  ((plan->mode != RUN_FULL_REFRESH && !OidIsValid(plan->obsolete_target)) ||
						   plan->request->full_refresh);
	if (batches->is_bounded)
		plan_bounded(plan, now);
	else
		plan_unbounded(plan, now);
}

/* NULL for an ephemeral model that this branch of the template has not come to read. */
static TupleDesc
columns_of_input(const RunPlan *plan, const DeclaredInput *input)
{
	ListCell *cell;

	if (input->with_query == NULL)
		return sql_table_columns(input->relation);
	foreach(cell, plan->rendered->analyzed->cteList)
	{
		const CommonTableExpr *query = lfirst(cell);

		if (text_equal(query->ctename, input->with_query))
			return ExecCleanTypeFromTL(castNode(Query, query->ctequery)->targetList);
	}
	return NULL;
}

static List *
timed_inputs(const RunPlan *plan)
{
	List *inputs = NIL;
	ListCell *cell;

	foreach(cell, plan->renderer->declared_inputs)
	{
		const DeclaredInput *declared = lfirst(cell);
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

void
batches_plan(RunPlan *plan)
{
	const ModelOptions *options = plan->options;
	BatchPlan *batches = &plan->batches;
	Form_pg_attribute column;

	if (options->strategy != STRATEGY_MICROBATCH)
		return;

	/* Both the query's column and the target's must be times; the target's says what kind. */
	batches->column = columns_resolve(plan->select->columns, options->event_time, "event_time");
	column = TupleDescAttr(plan->select->columns, batches->column);
	(void) calendar_of_column(column, options->batch_size, "event_time");
	column = TupleDescAttr(plan->table, columns_find_exact(plan->table, NameStr(column->attname)));
	batches->due = slices_create(calendar_of_column(column, options->batch_size, "event_time"));
	batches->inputs = timed_inputs(plan);

	if (plan->request->batch != NULL)
		slices_add_window(batches->due, *plan->request->batch);
	else
		plan_windows(plan);

	/* Otherwise this plan only readies the target, and each window then gets a plan of its own. */
	batches->reads_windows = plan->request->batch != NULL || plan->request->full_refresh ||
							 OidIsValid(plan->obsolete_target) || plan->mode == RUN_FULL_REFRESH;
}

static void
report_null_inputs(const RunPlan *plan, Warnings *warnings)
{
	ListCell *cell;

	foreach(cell, plan->batches.inputs)
	{
		const TimedInput *input = lfirst(cell);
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

void
batches_begin(const RunPlan *plan, Warnings *warnings)
{
	const BatchPlan *batches = &plan->batches;
	Slices *adopted;
	ListCell *cell;

	if (plan->mode != RUN_INCREMENTAL || batches->is_emptied)
		catalog_delete_batches(plan->model->id, batches->is_emptied);
	if (batches->due == NULL)
		return;

	adopted = slices_create(batches->due->calendar);
	ledger_add_range(adopted, batches->adopted);
	foreach(cell, adopted->members)
		batches_record(plan, ((Slice *) lfirst(cell))->window, DT_NOEND);
	report_null_inputs(plan, warnings);
}

/* A rebuilt table that declares no event time is a lookup, which may rightly be old. */
static bool
supplies_events(const RunPlan *plan, const Upstream *upstream)
{
	ListCell *cell;

	if (get_rel_relkind(upstream->target) == RELKIND_VIEW)
		return false;
	foreach(cell, plan->batches.inputs)
		if (((TimedInput *) lfirst(cell))->relation == upstream->target)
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

Bitmapset *
batches_awaiting(const RunPlan *plan, const List *upstreams)
{
	const BatchPlan *batches = &plan->batches;
	Bitmapset *awaiting = NULL;
	ListCell *upstream;
	ListCell *cell;

	foreach(upstream, batches->reads_windows ? upstreams : NIL)
		foreach(cell, supplies_events(plan, lfirst(upstream)) ? batches->due->members : NIL)
			if (has_yet_to_load(lfirst(upstream), batches->due->calendar,
								((Slice *) lfirst(cell))->window))
				awaiting = bms_add_member(awaiting, foreach_current_index(cell));
	return awaiting;
}

void
batches_record(const RunPlan *plan, Window window, TimestampTz horizon)
{
	Calendar calendar = plan->batches.due->calendar;

	catalog_store_batch(
		plan->model->id, calendar, window,
		calendar_to_instant(calendar, window.end) <= horizon ? BATCH_DONE : BATCH_OPEN, NULL);
}
