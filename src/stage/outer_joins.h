/*
 * outer_joins.h
 *	  Taking an outer join apart, into the rows that have a partner and those that have none.
 */
#ifndef INCMODEL_OUTER_JOINS_H
#define INCMODEL_OUTER_JOINS_H

#include "nodes/parsenodes.h"

/* Numbers for the joins that can be taken apart, and may find many partners for a row. */
extern List *outer_joins_find(Query *query);

/* Two or three queries whose rows together are the query's.  The first has the inner join. */
extern List *outer_joins_take_apart(const Query *query, int number);

#endif
