/*
 * conditions.h
 *	  The conditions of a query, one by one.
 */
#ifndef INCMODEL_QUERY_CONDITIONS_H
#define INCMODEL_QUERY_CONDITIONS_H

#include "nodes/parsenodes.h"

/* An expression or a list of them, in terms of the FROM items themselves and not of their joins. */
extern Node *conditions_unaliased(Query *query, void *expression);

/* The conditions that a WHERE, an ON or a HAVING joins with AND.  NULL has none. */
extern List *conditions_split(Node *qualification);

/* Both of the above. */
extern List *conditions_of(Query *query, Node *qualification);

/* The range table entries of an item of a FROM list. */
extern Bitmapset *conditions_entries_under(const Node *item);

/* The entries of its own query whose columns an expression reads. */
extern Bitmapset *conditions_entries_in(Node *expression);

/* A comparison by a built-in operator, written as "high >= low" or "high > low". */
typedef struct Inequality
{
	Node *high;
	Node *low;
	bool is_strict;
} Inequality;

extern bool conditions_as_inequality(Node *condition, Inequality *inequality);

/* Is it "true" or "1 = 1", as templates write before an AND, or a watermark() that has no bound? */
extern bool conditions_is_vacuous(Node *condition);

/* Compares two values by the built-in operator of that name. */
extern Expr *conditions_compare(Node *left, const char *operator_name, Node *right);

/* Returns the condition, another in its place, or NULL to drop it. */
typedef Node *(*ConditionEditor)(Query *query, Node *condition, void *state);

/* Edits each condition of each WHERE and HAVING, in place and at every level. */
extern void conditions_edit(Query *query, ConditionEditor editor, void *state);

extern Expr *conditions_is_null(Expr *value);

#endif
