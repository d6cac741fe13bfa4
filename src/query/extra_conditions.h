/*
 * extra_conditions.h
 *	  The conditions that a template's is_incremental() branch has, and its full query lacks.
 */
#ifndef INCMODEL_QUERY_EXTRA_CONDITIONS_H
#define INCMODEL_QUERY_EXTRA_CONDITIONS_H

#include "nodes/parsenodes.h"

typedef struct ExtraCondition
{
	Query *query; /* the level that it was at */
	Node *condition;
} ExtraCondition;

typedef struct ExtraConditions
{
	List *all;

	/*
	 * One of them is where an output row outlasts the loss of an input row, with other values: on
	 * the nullable side of an outer join, say, or in a subquery that is counted.  An example is
	 * "a LEFT JOIN (SELECT * FROM b WHERE at > ...) b".
	 */
	bool is_buried;
	bool is_mutual;	   /* the full query has conditions of its own too */
	bool differs_more; /* the two differ in more than their conditions */
} ExtraConditions;

/* For two flattened queries, both of which are left with only their common conditions. */
extern ExtraConditions extra_conditions_take(Query *filtered, Query *full);

#endif
