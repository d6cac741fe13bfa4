/*
 * window_set.h
 *	  A set of calendar windows, and perhaps NULL, each with a count of rows.
 */
#ifndef INCMODEL_BASE_WINDOW_SET_H
#define INCMODEL_BASE_WINDOW_SET_H

#include "executor/tuptable.h"
#include "nodes/pg_list.h"

#include "base/calendar.h"

typedef struct WindowCount
{
	bool is_null;
	Window window;
	int64 rows;
} WindowCount;

typedef struct WindowSet
{
	Calendar calendar;
	List *members; /* WindowCount, in order of time */
	WindowCount *of_null;
	WindowCount *latest; /* the one last used */
	MemoryContext context;
} WindowSet;

extern WindowSet *window_set_create(Calendar calendar);

/* Its windows, with no rows counted.  NULL gives NULL. */
extern WindowSet *window_set_copy(const WindowSet *set);

/* The window of a value, which is added if need be. */
extern WindowCount *window_set_add(WindowSet *set, Datum value, bool isnull);

/* The window must not overlap any other. */
extern WindowCount *window_set_add_window(WindowSet *set, Window window);

extern WindowCount *window_set_find(WindowSet *set, Timestamp point);
extern bool window_set_contain(WindowSet *set, Datum value, bool isnull);

/* All of them, NULL's last. */
extern List *window_set_list(const WindowSet *set);

/* SQL, in parentheses: "this expression is in this window", or "in one of them". */
extern char *window_set_one_condition(const WindowSet *set, const WindowCount *member,
									  const char *expression);
extern char *window_set_condition(const WindowSet *set, const char *expression);

/* A RowCallback that adds the window of a row's first column. */
extern void window_set_add_row(TupleTableSlot *row, void *set);

#endif
