/*
 * facts.h
 *	  What one changed row of a table says about the rows of a query that it can affect.
 *
 * A fact is: in every row that is affected, whether it comes, goes or changes, this expression
 * of the query equals this key, computed from the changed row alone.  Private to slicing.c.
 */
#ifndef INCMODEL_QUERY_FACTS_H
#define INCMODEL_QUERY_FACTS_H

#include "query/slicing.h"

typedef struct Fact
{
	Expr *expression;
	SliceKey key;
} Fact;

extern Fact *facts_make(Expr *expression, SliceKey key);

/* Sets *key to what the facts say the expression is, if they do. */
extern bool facts_determine(const List *facts, Expr *expression, SliceKey *key);

/*
 * What follows from the equalities among the conditions, about expressions of the range table
 * entries "onto"; or with NULL, the given facts and all that follows from them.
 */
extern List *facts_across(const List *facts, const List *conditions, Bitmapset *onto);

/* What follows from those equalities about plain columns of the queries around this one. */
extern List *facts_about_outer_columns(const List *facts, const List *conditions);

/* Those that are about expressions of these entries alone. */
extern List *facts_about(const List *facts, Bitmapset *entries);

/*
 * What holds above a FULL JOIN of the entries "own" and "other": facts about COALESCE of its keys.
 */
extern List *facts_across_full_join(const List *facts, const List *conditions, Bitmapset *own,
									Bitmapset *other);

/* What holds when each row depends on all those that agree with it in some SortGroupClauses. */
extern List *facts_within_groups(const List *facts, const List *clauses, const List *expressions);

#endif
