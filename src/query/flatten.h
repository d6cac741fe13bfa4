/*
 * flatten.h
 *	  Turning a query's WITH queries into subqueries.
 */
#ifndef INCMODEL_QUERY_FLATTEN_H
#define INCMODEL_QUERY_FLATTEN_H

#include "nodes/parsenodes.h"

#include "query/select.h"

/*
 * In place, at every level.  Each reference gets a copy.  A recursive WITH query stays, and so does
 * one whose copies would give different rows.  Returns false, half done, if the copies are too
 * many.
 */
extern bool flatten_ctes(Query *query);

/* The same with a lower limit, for a query that will be planned in that form. */
extern bool flatten_ctes_to_run(Query *query);

/* A flattened copy, or NULL. */
extern Select *flatten_select(const Select *select);

#endif
