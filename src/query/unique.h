/*
 * unique.h
 *	  The keys of a query's rows.
 *
 * The query must be flattened.  Failing to find a key costs time or a refusal, never correctness.
 */
#ifndef INCMODEL_QUERY_UNIQUE_H
#define INCMODEL_QUERY_UNIQUE_H

#include "nodes/parsenodes.h"

/*
 * The sets of output columns that no two rows agree in, each a list of indexes.  With "nulls_too",
 * that also holds for rows with NULLs there.
 */
extern List *unique_keys(Query *query, bool nulls_too);

/* Is one of them, NULLs too, among these output columns? */
extern bool unique_is_proven(Query *query, const List *columns);

/*
 * The same, but a surrogate key will do: a column that strings a key's values together, with
 * something between them, and perhaps hashes that.  Only values that hold the separator could
 * give two rows the same one.
 */
extern bool unique_is_intended(Query *query, const List *columns);

/*
 * The RangeTblEntry of each table or view whose rows are only looked up by a key, as a dimension's
 * are.
 */
extern List *unique_lookups(Query *query);

#endif
