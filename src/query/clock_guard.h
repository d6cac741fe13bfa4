/*
 * clock_guard.h
 *	  Noticing, while a query runs, that it converts a value such as 'today' to a time.
 */
#ifndef INCMODEL_QUERY_CLOCK_GUARD_H
#define INCMODEL_QUERY_CLOCK_GUARD_H

#include "nodes/parsenodes.h"

/* Makes the query raise before it converts such a value. */
extern void clock_guard_add(Query *query);

/* The work of the function that it then calls on each value. */
extern void clock_guard_check(Oid type, Datum value);

/* Is this the error that it raises? */
extern bool clock_guard_has_fired(const ErrorData *error);

#endif
