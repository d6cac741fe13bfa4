/*
 * expired_input.c
 *	  Keeping the rows that a model computed from upstream rows which have since expired.
 *
 * Totals are often kept for longer than their rows.  A lookback, a backfill or a rewind would
 * replace one by the total of what is left.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/date.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

#include "base/list.h"
#include "catalog/batches.h"
#include "feed/expired_input.h"
#include "feed/refusal.h"
#include "progress/mark.h"
#include "query/preimage.h"

Timestamp
expired_input_end(const Feed *feed, Calendar calendar)
{
	Timestamp end = DT_NOBEGIN;

	foreach_ptr(const Following, following, feed->followed)
		if (!TIMESTAMP_IS_NOBEGIN(following->complete_since))
			end = Max(end, calendar_from_instant(calendar, following->complete_since));
	return end;
}

static bool
is_done(Window window, const List *entries)
{
	foreach_ptr(const LedgerEntry, entry, entries)
		if (entry->is_done && entry->window.start <= window.start &&
			entry->window.end >= window.end)
			return true;
	return false;
}

void
expired_input_check_present(Feed *feed, Calendar calendar, Timestamp end)
{
	if (calendar_window(calendar, calendar_from_instant(calendar, GetCurrentTimestamp())).start <
		end)
		refusal_note(feed, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
					 "an upstream model's retention lets rows expire before their window has ended",
					 "Each run would replace the window by what is left of it.",
					 "Use a smaller batch_size or a longer retention, or set as_loaded=true.");
}

WindowSet *
expired_input_spare_windows(const WindowSet *due, Timestamp end, const List *entries)
{
	WindowSet *kept = window_set_create(due->calendar);

	foreach_ptr(const WindowCount, member, due->members)
		if (member->window.start >= end || !is_done(member->window, entries))
			window_set_add_window(kept, member->window);
	return kept;
}

NullableDatum
expired_input_lowest_bound(const Following *following, Oid type)
{
	Calendar calendar = {GRANULARITY_NONE, type};
	Timestamp first;
	Timestamp bound;

	if (TIMESTAMP_IS_NOBEGIN(following->complete_since) || !mark_is_time(type) ||
		preimage_column(following->stamp->key) == NULL)
		return NO_MARK;

	/* It is just above the value that the last of the expired rows had. */
	first = calendar_from_instant(calendar, following->complete_since);
	bound = preimage_image(following->stamp->key, calendar, (Window){first - 1, first}).end;
	if (type == DATEOID)
		return (NullableDatum){
			DirectFunctionCall1(timestamp_date, TimestampGetDatum(bound + USECS_PER_DAY - 1))};
	return (NullableDatum){TimestampGetDatum(bound)};
}
