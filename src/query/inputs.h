/*
 * inputs.h
 *	  Limiting a query's inputs to a window of time.
 *
 * The filter goes into the analysed query, not into its text, so that aliases, self-joins and CTEs
 * need no care.  It applies where the SQL names the relation with its database, which is how ref()
 * and source() render an input that declares an event time; so ref('x').render() can opt out.
 */
#ifndef INCMODEL_QUERY_INPUTS_H
#define INCMODEL_QUERY_INPUTS_H

#include "catalog/pg_attribute.h"
#include "nodes/parsenodes.h"

#include "base/calendar.h"

typedef struct TimedInput
{
	Oid relation;
	const char *with_query; /* or the name of a WITH query, all of whose readers are filtered */
	Form_pg_attribute column;
	Calendar calendar;
} TimedInput;

typedef struct InputFilter
{
	List *inputs; /* TimedInput */
	Calendar calendar;
	Window window;
	bool only_marks; /* see inputs_is_marked() */
} InputFilter;

/*
 * Would this table have been filtered, or does it give the event time to a WITH query that would?
 */
static inline bool
inputs_is_marked(const RangeTblEntry *table)
{
	return !table->inFromCl;
}

/* Before analysis.  Returns what inputs_filter() needs to tell which references opted out. */
extern List *inputs_mark_unfiltered(const InputFilter *filter, Node *statement);

/* After it, and before rewriting. */
extern void inputs_filter(const InputFilter *filter, Query *query, const List *unfiltered);

#endif
