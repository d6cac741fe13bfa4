/*
 * stability.h
 *	  Whether a query's result can change while its tables do not.
 */
#ifndef INCMODEL_QUERY_STABILITY_H
#define INCMODEL_QUERY_STABILITY_H

#include "nodes/parsenodes.h"

typedef struct Stability
{
	const char *obstacle; /* why it can, to complete "because ..."; else NULL */
	bool parses_times;	  /* from values, any of which could be 'today' */
	List *user_functions; /* OIDs of those that it calls, whose bodies can be replaced */
	List *user_types;	  /* and of those that it makes values of, which can be altered */
	List *search_names;	  /* Const: its text search configurations and dictionaries */
} Stability;

/*
 * For a query without WITH queries, under a model's fixed settings.  An output column that is only
 * now() or the like, or is among the indexes "stamps", says when a row was loaded, and does not
 * count.
 */
extern Stability stability_of_query(Query *query, const List *stamps);

extern bool stability_of_expression(Node *expression);

/* Where an output column is computed, or NULL if the query groups or sorts by it. */
extern TargetEntry *stability_find_output(Query *query, int column);

/* Makes its value look as now() does, which is to say unfit to find rows by. */
extern void stability_disguise(TargetEntry *entry);

#endif
