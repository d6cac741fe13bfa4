/*
 * window_set.c
 *	  A set of calendar windows, and perhaps NULL, each with a count of rows.
 */
#include "postgres.h"

#include "base/text.h"
#include "base/window_set.h"

WindowSet *
window_set_create(Calendar calendar)
{
	WindowSet *slices = palloc0(sizeof(WindowSet));

	slices->calendar = calendar;
	slices->context = CurrentMemoryContext;
	return slices;
}

static bool
holds(const WindowCount *slice, Timestamp point)
{
	return point == slice->window.start ||
		   (point > slice->window.start && point < slice->window.end);
}

/* How many slices start no later than the point. */
static int
count_started(const WindowSet *slices, Timestamp point)
{
	int low = 0;
	int high = list_length(slices->members);

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (((WindowCount *) list_nth(slices->members, middle))->window.start <= point)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

WindowCount *
window_set_find(WindowSet *slices, Timestamp point)
{
	int started;

	if (slices->latest != NULL && holds(slices->latest, point))
		return slices->latest;
	started = count_started(slices, point);
	if (started == 0 || !holds(list_nth(slices->members, started - 1), point))
		return NULL;
	return slices->latest = list_nth(slices->members, started - 1);
}

WindowCount *
window_set_add_window(WindowSet *slices, Window window)
{
	MemoryContext previous = MemoryContextSwitchTo(slices->context);
	WindowCount *slice = palloc0(sizeof(WindowCount));

	slice->window = window;
	slices->members = list_insert_nth(slices->members, count_started(slices, window.start), slice);
	MemoryContextSwitchTo(previous);
	return slice;
}

WindowCount *
window_set_add(WindowSet *slices, Datum value, bool isnull)
{
	Timestamp point;
	WindowCount *slice;

	if (isnull)
	{
		if (slices->of_null == NULL)
			slices->of_null = MemoryContextAllocZero(slices->context, sizeof(WindowCount));
		slices->of_null->is_null = true;
		return slices->of_null;
	}
	point = calendar_point(slices->calendar, value);
	slice = window_set_find(slices, point);
	return slice != NULL ? slice
						 : window_set_add_window(slices, calendar_window(slices->calendar, point));
}

bool
window_set_contain(WindowSet *slices, Datum value, bool isnull)
{
	if (isnull)
		return slices->of_null != NULL;
	return window_set_find(slices, calendar_point(slices->calendar, value)) != NULL;
}

List *
window_set_list(const WindowSet *slices)
{
	List *all = list_copy(slices->members);

	return slices->of_null != NULL ? lappend(all, slices->of_null) : all;
}

char *
window_set_one_condition(const WindowSet *slices, const WindowCount *slice, const char *expression)
{
	if (slice->is_null)
		return psprintf("(%s IS NULL)", expression);
	return psprintf("(%s)", calendar_condition(slices->calendar, expression, slice->window));
}

static bool
continues(const WindowCount *run, const WindowCount *next)
{
	return !next->is_null && next->window.start == run->window.end;
}

char *
window_set_condition(const WindowSet *slices, const char *expression)
{
	List *all = window_set_list(slices);
	List *conditions = NIL;

	/* Neighbours make one range. */
	for (int i = 0; i < list_length(all);)
	{
		WindowCount run = *(WindowCount *) list_nth(all, i++);

		while (i < list_length(all) && continues(&run, list_nth(all, i)))
			run.window.end = ((WindowCount *) list_nth(all, i++))->window.end;
		conditions = lappend(conditions, window_set_one_condition(slices, &run, expression));
	}
	return psprintf("(%s)", conditions == NIL ? "false" : text_join(conditions, " OR "));
}

void
window_set_add_row(TupleTableSlot *row, void *slices)
{
	slot_getsomeattrs(row, 1);
	(void) window_set_add(slices, row->tts_values[0], row->tts_isnull[0]);
}
