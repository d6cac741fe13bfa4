/*
 * scan.h
 *	  Reading one table of a query by itself.
 */
#ifndef INCMODEL_QUERY_SCAN_H
#define INCMODEL_QUERY_SCAN_H

#include "utils/snapshot.h"

#include "base/sql.h"
#include "query/slicing.h"

/*
 * Gives the callback the "outputs" of the rows that meet the condition, which may be NULL.  Both
 * know the table by SLICE_KEY_VARNO.  It is read with the privileges and policies that it has in
 * the query. A row for which an expression fails is left out, as the query's own filter must have
 * done.  The callback may get a row twice.
 */
extern void scan_table(const Occurrence *occurrence, List *outputs, Expr *condition,
					   Snapshot snapshot, RowCallback callback, void *state);

/* The query that scan_table() executes. */
extern Query *scan_query(const Occurrence *occurrence, List *outputs, Expr *condition);

#endif
