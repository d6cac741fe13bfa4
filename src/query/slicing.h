/*
 * slicing.h
 *	  Which output columns of a query a table's rows determine.
 *
 * If a change of one row can only affect the output rows that have one value in a column,
 * those rows are a slice, and it alone need be computed again.  Conversely, that slice needs only
 * the table's rows with that key, so the table can be filtered.
 */
#ifndef INCMODEL_QUERY_SLICING_H
#define INCMODEL_QUERY_SLICING_H

#include "executor/spi.h"
#include "nodes/parsenodes.h"

#include "query/slice_keys.h"

/* The range table index that a key's expression knows its table by. */
#define SLICE_KEY_VARNO 1

typedef struct SliceKey
{
	Expr *expression;
	bool is_exact;			  /* the query's value is this very value, and not just an equal one */
	bool is_joined;			  /* the query's value comes from another table */
	bool is_grouped;		  /* rows are grouped or partitioned by it */
	bool is_joined_from_afar; /* so that the planner cannot use the join as a filter */
} SliceKey;

typedef struct Determinant
{
	int column; /* of the output, from 0 */
	SliceKey key;
} Determinant;

/* A window, or a DISTINCT ON, that a table's rows go through. */
typedef struct Ranking
{
	Query *query;
	const WindowClause *window; /* NULL for DISTINCT ON */
} Ranking;

/* An equality by which a table's row meets other rows of a query. */
typedef struct Match
{
	Query *query;
	Expr *other;		/* an expression of that query */
	Expr *key;			/* over the table */
	bool minds_nulls;	/* as NOT IN does: a NULL on either side meets every row */
	int set_operations; /* those between the table and that query */
} Match;

/* One place where the query reads a table, or a named tuplestore; the latter has no OID. */
typedef struct Occurrence
{
	Oid relation;
	List *determinants;
	const char *obstacle; /* why it has none, to complete "because ..." */

	Query *query;
	Index entry;

	/* What its rows meet on their way to the output */
	List *filters; /* conditions over the table; a row that fails one affects nothing */
	List *matches;
	int set_operations;
	List *rankings;
	bool is_aggregated;
	bool is_limited;  /* by LIMIT or OFFSET */
	bool is_filtered; /* by a condition that is not a join's */
	bool is_inner_joined;
	bool is_outer_joined; /* on the side that may be NULL */
	bool is_in_subquery;  /* of an expression */
	bool is_in_set_operation;
	bool is_hidden; /* from this user, by a security_barrier view */

	/* Private */
	Node **place;
	int item; /* the entry that it is under, in the query that is being traced */
	bool is_nullable_in_query;
	List *facts;
	List *outer_facts; /* about columns of the queries around the one that is being traced */
} Occurrence;

/* A list of Occurrence, in an order that only depends on the query.  It must be flattened. */
extern List *slicing_trace(Query *query);

/* The columns of its table or tuplestore. */
extern TupleDesc slicing_columns(const Occurrence *occurrence);

/* NULL if the occurrence does not determine that column. */
extern const Determinant *slicing_find(const Occurrence *occurrence, int column);

/* Can one of its rows change the values of an output row that other rows go into? */
static inline bool
slicing_is_combined(const Occurrence *occurrence)
{
	return occurrence->is_aggregated || occurrence->rankings != NIL || occurrence->is_limited;
}

/*
 * Changes the query to read only the table's rows that meet a condition on SLICE_KEY_VARNO. Returns
 * false, and changes nothing, if the table is hidden, or if the query is to be turned back into SQL
 * and then could not be.
 */
extern bool slicing_restrict(const Occurrence *occurrence, const Expr *condition, bool is_deparsed);

/* Changes the query to compute these slices of this column, and as little else as it can. */
extern void slicing_filter(const List *occurrences, int column, KeySet *keys);

#endif
