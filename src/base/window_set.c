/*
 * window_set.c
 *	  A set of calendar windows, and perhaps NULL, each with a count of rows.
 */
#include "postgres.h"

#include "base/list.h"
#include "base/text.h"
#include "base/window_set.h"

WindowSet *
window_set_create(Calendar calendar)
{
	WindowSet *set = palloc0(sizeof(WindowSet));

	set->calendar = calendar;
	set->context = CurrentMemoryContext;
	return set;
}

static bool
holds(const WindowCount *member, Timestamp point)
{
	return point == member->window.start ||
		   (point > member->window.start && point < member->window.end);
}

/* How many windows start no later than the point. */
static int
count_started(const WindowSet *set, Timestamp point)
{
	int low = 0;
	int high = list_length(set->members);

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (((WindowCount *) list_nth(set->members, middle))->window.start <= point)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

WindowCount *
window_set_find(WindowSet *set, Timestamp point)
{
	int started;

	if (set->latest != NULL && holds(set->latest, point))
		return set->latest;
	started = count_started(set, point);
	if (started == 0 || !holds(list_nth(set->members, started - 1), point))
		return NULL;
	return set->latest = list_nth(set->members, started - 1);
}

WindowCount *
window_set_add_window(WindowSet *set, Window window)
{
	MemoryContext previous = MemoryContextSwitchTo(set->context);
	WindowCount *member = palloc0(sizeof(WindowCount));

	Assert(window.start <= window.end);
	member->window = window;
	set->members = list_insert_nth(set->members, count_started(set, window.start), member);
	MemoryContextSwitchTo(previous);
	return member;
}

WindowCount *
window_set_add(WindowSet *set, Datum value, bool isnull)
{
	Timestamp point;
	WindowCount *member;

	if (isnull)
	{
		if (set->of_null == NULL)
			set->of_null = MemoryContextAllocZero(set->context, sizeof(WindowCount));
		set->of_null->is_null = true;
		return set->of_null;
	}
	point = calendar_point(set->calendar, value);
	member = window_set_find(set, point);
	return member != NULL ? member
						  : window_set_add_window(set, calendar_window(set->calendar, point));
}

bool
window_set_contain(WindowSet *set, Datum value, bool isnull)
{
	if (isnull)
		return set->of_null != NULL;
	return window_set_find(set, calendar_point(set->calendar, value)) != NULL;
}

List *
window_set_list(const WindowSet *set)
{
	List *all = list_copy(set->members);

	return set->of_null != NULL ? lappend(all, set->of_null) : all;
}

char *
window_set_one_condition(const WindowSet *set, const WindowCount *member, const char *expression)
{
	if (member->is_null)
		return psprintf("(%s IS NULL)", expression);
	return psprintf("(%s)", calendar_condition(set->calendar, expression, member->window));
}

static bool
continues(const WindowCount *run, const WindowCount *next)
{
	return !next->is_null && next->window.start == run->window.end;
}

char *
window_set_condition(const WindowSet *set, const char *expression)
{
	List *all = window_set_list(set);
	List *conditions = NIL;

	/* Neighbours make one range. */
	for (int i = 0; i < list_length(all);)
	{
		WindowCount run = *(WindowCount *) list_nth(all, i++);

		while (i < list_length(all) && continues(&run, list_nth(all, i)))
			run.window.end = ((WindowCount *) list_nth(all, i++))->window.end;
		conditions = lappend(conditions, window_set_one_condition(set, &run, expression));
	}
	return psprintf("(%s)", conditions == NIL ? "false" : text_join(conditions, " OR "));
}

void
window_set_add_row(TupleTableSlot *row, void *set)
{
	slot_getsomeattrs(row, 1);
	(void) window_set_add(set, row->tts_values[0], row->tts_isnull[0]);
}

WindowSet *
window_set_copy(const WindowSet *set)
{
	WindowSet *copy;

	if (set == NULL)
		return NULL;
	copy = window_set_create(set->calendar);
	foreach_ptr(const WindowCount, member, set->members)
		window_set_add_window(copy, member->window);
	if (set->of_null != NULL)
		(void) window_set_add(copy, 0, true);
	return copy;
}
