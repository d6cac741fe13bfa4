/*
 * ledger.c
 *	  Which windows of a microbatch model are due.
 *
 * The ledger is read as stretches of time, so it still counts after a change of batch_size.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "catalog/batches.h"
#include "progress/ledger.h"

#define MAX_BATCHES 100000

void
ledger_add_range(WindowSet *batches, Window range)
{
	Calendar calendar = batches->calendar;

	for (Timestamp point = range.start; point < range.end;)
	{
		Window window = calendar_window(calendar, point);

		CHECK_FOR_INTERRUPTS();
		if (window_set_find(batches, point) == NULL)
			window_set_add_window(batches, window);
		if (list_length(batches->members) > MAX_BATCHES)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("too many batches: a run can have at most %d", MAX_BATCHES),
					errdetail("They would go from %s to %s.",
							  calendar_format(calendar, range.start),
							  calendar_format(calendar, range.end)),
					errhint("Set a later begin or a larger batch_size, or backfill in parts with "
							"event_time_start and event_time_end."));
		point = window.end;
	}
}

void
ledger_add_due(WindowSet *batches, Window range, const List *entries)
{
	Timestamp covered = range.start;

	foreach_ptr(const LedgerEntry, entry, entries)
	{
		ledger_add_range(batches, (Window){covered, Min(entry->window.start, range.end)});
		if (!entry->is_done)
			ledger_add_range(batches, entry->window);
		covered = Max(covered, entry->window.end);
	}
	ledger_add_range(batches, (Window){covered, range.end});
}

void
ledger_add_recent(WindowSet *batches, Window range, int count)
{
	Timestamp point = range.end;

	for (int i = 0; i < count && i <= MAX_BATCHES && point > range.start; i++)
		point = calendar_window(batches->calendar, point - 1).start;
	ledger_add_range(batches, (Window){point, range.end});
}
