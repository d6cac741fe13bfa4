/*
 * prune.h
 *	  The columns that a query really reads, however many its subqueries select.
 */
#ifndef INCMODEL_QUERY_PRUNE_H
#define INCMODEL_QUERY_PRUNE_H

#include "nodes/parsenodes.h"

/* The attribute numbers of a FROM item that its query refers to; 0 stands for the whole row. */
extern List *prune_columns_read(Query *query, int entry);

/* Gets each FROM item that is not made of others, with those numbers. */
typedef void (*PruneVisitor)(const RangeTblEntry *from, const List *columns, void *state);

/*
 * Changes the query, so that each output which nothing reads is a NULL, in its subqueries too.
 * "wanted" has the numbers of its own outputs that are read.
 */
#define PRUNE_ALL_OUTPUTS list_make1_int(0)
extern void prune_query(Query *query, const List *wanted, PruneVisitor visit, void *state);

#endif
