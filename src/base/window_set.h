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

/* The slice of a value, which is added if need be. */
extern WindowCount *window_set_add(WindowSet *slices, Datum value, bool isnull);

/* The window must not overlap any other. */
extern WindowCount *window_set_add_window(WindowSet *slices, Window window);

extern WindowCount *window_set_find(WindowSet *slices, Timestamp point);
extern bool window_set_contain(WindowSet *slices, Datum value, bool isnull);

/* All of them, NULL's last. */
extern List *window_set_list(const WindowSet *slices);

/* SQL, in parentheses: "this expression is in this slice", or "in one of them". */
extern char *window_set_one_condition(const WindowSet *slices, const WindowCount *slice,
									  const char *expression);
extern char *window_set_condition(const WindowSet *slices, const char *expression);

/* A RowCallback that adds the slice of a row's first column. */
extern void window_set_add_row(TupleTableSlot *row, void *slices);

#endif
