/*
 * due_windows.c
 *	  Which windows a run of a microbatch model loads.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "base/list.h"
#include "base/sql.h"
#include "catalog/batches.h"
#include "feed/due_windows.h"
#include "feed/expired_input.h"
#include "feed/following.h"
#include "feed/selects.h"
#include "progress/ledger.h"
#include "progress/mark.h"
#include "query/execute.h"
#include "query/preimage.h"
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

Timestamp
due_windows_begin(const RunPlan *plan, Calendar calendar)
{
	return calendar_window(calendar, parse_time(calendar, TEXTOID, plan->options->begin, "begin"))
		.start;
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
	if (earliest != now && !plan->feed->is_narrowed_by_vars)
		progress->earliest_event = calendar_format(calendar, earliest);
	return earliest;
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

	/* An event of Wednesday goes into the total of its week, which lies in Monday's window. */
	foreach_ptr(const WindowCount, member,
				plan->mode == RUN_INCREMENTAL ? list_copy(due->members) : NIL)
		foreach_ptr(const Stamp, stamp, feed_of(plan)->stamps)
		{
			Window image = preimage_image(stamp->key, due->calendar, member->window);

			ledger_add_range(due,
							 (Window){Max(image.start, range.start), Min(image.end, range.end)});
		}
}

static void
choose_windows(const RunPlan *plan, WindowsFeed *own, Progress *progress)
{
	Calendar calendar = own->due->calendar;
	Timestamp now = calendar_from_instant(calendar, GetCurrentTimestamp());

	own->is_emptied = plan->mode == RUN_INCREMENTAL && target_is_empty(plan->model->target);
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

static void
reopen_windows(const RunPlan *plan, WindowsFeed *own)
{
	Calendar calendar = own->due->calendar;
	Timestamp end =
		calendar_window(calendar, calendar_from_instant(calendar, GetCurrentTimestamp())).end;
	Timestamp start =
		plan->options->begin != NULL ? due_windows_begin(plan, calendar) : DT_NOBEGIN + 1;
	WindowSet *written = window_set_create(calendar);

	foreach_ptr(const Following, following, own->feed.followed)
		if (following_has_news(following) && !following->stamp->occurrence->is_hidden)
			following_scan(following, calendar.type, window_set_add_row, written);
		else if (following_has_news(following))
			foreach_ptr(const LedgerEntry, entry, valid_entries(plan))
				ledger_add_range(written, entry->window);
	foreach_ptr(const WindowCount, member, written->members)
		if (member->window.start >= start && member->window.start < end)
			ledger_add_range(own->reopened, member->window);
	foreach_ptr(const WindowCount, member, own->feed.is_partial ? NIL : own->reopened->members)
		ledger_add_range(own->due, member->window);
}

/*
 * Leaves alone the done windows whose input has expired.  A lookback reaches those at every run, so
 * only one that is reopened or asked for earns a warning.
 */
static void
spare_expired_windows(const RunPlan *plan, WindowsFeed *own, Timestamp expired_until)
{
	const List *entries = valid_entries(plan);
	int due = list_length(own->due->members);
	int reopened = list_length(own->reopened->members);

	expired_input_check_present(&own->feed, own->due->calendar, expired_until);
	own->due = expired_input_spare_windows(own->due, expired_until, entries);
	own->reopened = expired_input_spare_windows(own->reopened, expired_until, entries);
	own->feed.spares_expired = list_length(own->reopened->members) < reopened ||
							   (own->feed.is_partial && list_length(own->due->members) < due);
}

void
due_windows_plan(const RunPlan *plan, WindowsFeed *own, Progress *progress)
{
	Timestamp expired_until = expired_input_end(&own->feed, own->due->calendar);

	if (plan->request->batch != NULL)
		window_set_add_window(own->due, *plan->request->batch);
	else if (!own->reads_at_once)
		choose_windows(plan, own, progress);
	if (plan->mode != RUN_INCREMENTAL || own->feed.followed == NIL)
		return;
	reopen_windows(plan, own);
	if (!TIMESTAMP_IS_NOBEGIN(expired_until))
		spare_expired_windows(plan, own, expired_until);
}
