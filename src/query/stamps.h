/*
 * stamps.h
 *	  The tables' columns that a time or a number in a query's output comes from.
 */
#ifndef INCMODEL_QUERY_STAMPS_H
#define INCMODEL_QUERY_STAMPS_H

#include "query/slicing.h"

/*
 * An expression over one row of a table.  In each output row that this row goes into, the traced
 * value is at least as high.
 */
typedef struct Stamp
{
	Occurrence *occurrence;
	Expr *key;	   /* knows its table by SLICE_KEY_VARNO */
	bool is_exact; /* it is the very value: no max() or greatest() lies between */
} Stamp;

/*
 * A list of Stamp for an expression of "query", which is any level of the flattened query that has
 * these occurrences.  A UNION gives one for each branch, and greatest() one for each argument.
 */
extern List *stamps_of_expression(const List *occurrences, Query *query, Node *expression);

/* The same for an output column, from 0. */
extern List *stamps_of_column(const List *occurrences, Query *query, int column);

/* For a table that determines an output column through a join. */
extern Stamp *stamps_of_determinant(Occurrence *occurrence, int column);

/* The first in the list that belongs to the occurrence, or NULL. */
extern Stamp *stamps_find(const List *stamps, const Occurrence *occurrence);

/*
 * If the node never falls when one argument rises, and its others are the same in all rows, returns
 * the place of that argument.  Otherwise returns NULL.
 */
extern Node **stamps_rising_argument(Node *node);

/* What is left of an expression below all such nodes. */
extern Node *stamps_base(Node *expression);

#endif
