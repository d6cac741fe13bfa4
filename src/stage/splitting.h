/*
 * splitting.h
 *	  Taking one level of a query apart, into a lower query for a stage and an upper one that
 *	  reads it.
 */
#ifndef INCMODEL_STAGE_SPLITTING_H
#define INCMODEL_STAGE_SPLITTING_H

#include "stage/stage.h"

typedef struct Split
{
	Query *upper; /* has no FROM item until splitting_join() */
	Query *lower;
	int key_count; /* of a grouped query, whose lower one gives its keys and then its aggregates */
} Split;

/* Can it be evaluated by itself, with no column or WITH query of the queries around it? */
extern bool splitting_is_possible(Query *query);

/* These leave the query as it is, and return false if they cannot split it. */
extern bool splitting_at_groups(const Query *original, Split *split);
extern bool splitting_at_limit(const Query *query, Split *split);

/*
 * Turns the lower query of a grouped one into that of its rows, with their keys and these values.
 */
extern Query *splitting_ungroup(const Split *split, const List *values);

/* Makes "query" the upper query, reading a stage. */
extern void splitting_join(Query *query, const Split *split, const Stage *stage);

/* Adds an output column, and returns its index. */
extern int splitting_add_output(Query *query, Expr *value);

/* A copy of a plain query with other output columns. */
extern Query *splitting_with_outputs(const Query *query, const List *values);

#endif
