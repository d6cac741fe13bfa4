/*
 * selects.h
 *	  The statements that feeds make of a model's SELECT.
 */
#ifndef INCMODEL_FEED_SELECTS_H
#define INCMODEL_FEED_SELECTS_H

#include "feed/feed.h"
#include "query/lineage.h"

/* Renders one branch of the template, notes its text in the feed, and analyses it. */
extern Select *selects_render(const RunPlan *plan, Feed *feed, bool is_incremental,
							  const char *watermark);

/* The SELECT of either branch, with any watermark() letting every row through. */
extern Select *selects_unbounded(const RunPlan *plan, bool is_incremental);

/* The select list that makes candidates of the model's rows, under SOURCE_ALIAS. */
extern const char *selects_candidate_columns(const RunPlan *plan);

/*
 * That list or another, from the rows of "select" that satisfy a condition; NULL stands for true.
 */
extern Select *selects_where(const char *columns, const Select *select, const char *condition);

/* Raises unless "other" starts with columns of the same types. */
extern void selects_check_same_types(const Select *other, const Select *filtered);

/* The indexes in plan->select of the columns that an option names, less those that are left out. */
extern List *selects_listed_columns(const RunPlan *plan, const List *names, const char *option);

/* Those that option volatile_columns names, and those that are at least so volatile. */
extern List *selects_volatile_columns(const RunPlan *plan, Volatility least);

#endif
