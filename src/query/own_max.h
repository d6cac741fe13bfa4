/*
 * own_max.h
 *	  dbt's idiom "(select max(c) from {{ this }})", made fast.
 */
#ifndef INCMODEL_QUERY_OWN_MAX_H
#define INCMODEL_QUERY_OWN_MAX_H

#include "utils/snapshot.h"

#include "query/select.h"

typedef struct OwnMax
{
	List *columns;	   /* attribute numbers under max() or min(), which want an index */
	const char *value; /* the first aggregate's result, as text */
	bool reads_more;   /* the query takes something else from the target too */
} OwnMax;

/*
 * Replaces the query's max() and min() over "target" by their values under "snapshot", which the
 * query must then run under too.  With InvalidSnapshot, only finds the columns.  A filter that
 * compares with such a value, when it is NULL and nothing catches that, lets all rows through.
 */
extern OwnMax own_max_fold(Select *select, Oid target, Snapshot snapshot);

/* The same with a given value, as if the target had only one row. */
extern void own_max_assume(Select *select, Oid target, Const *value);

/* The FROM item of a query that has one, and no clause that could add or drop output rows. */
extern RangeTblEntry *own_max_sole_input(const Query *query);

/* The value of a scalar subquery of the statement, which reads nothing from outside itself. */
extern Node *own_max_evaluate(const Select *select, const SubLink *link, Snapshot snapshot);

#endif
