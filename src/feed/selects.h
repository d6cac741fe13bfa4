/*
 * selects.h
 *	  The statements that feeds make of a model's SELECT.
 */
#ifndef INCMODEL_FEED_SELECTS_H
#define INCMODEL_FEED_SELECTS_H

#include "feed/feed.h"
#include "query/lineage.h"

/* Renders and analyses it, and notes in the feed what was rendered. */
extern Select *selects_render(const RunPlan *plan, Feed *feed, bool is_incremental,
							  const char *watermark);

/* One of its branches, with watermark() letting every row through. */
extern Select *selects_unbounded(const RunPlan *plan, bool is_incremental);

/*
 * What the feed would have rendered with the other answer of is_incremental(), or "" if that fails.
 */
extern const char *selects_other_branch(const RunPlan *plan, const Feed *feed);

/* The select list of the candidates, from SOURCE_ALIAS: their columns, and any removal flag. */
extern const char *selects_candidate_columns(const RunPlan *plan);

/* The same from another branch, whose columns may have other types. */
extern const char *selects_candidate_columns_of(const RunPlan *plan, const Select *from);

/* SQL for the column of SOURCE_ALIAS that has the name of "wanted", in the type of that. */
extern char *selects_in_type(TupleDesc from, Form_pg_attribute wanted);

/* SELECT columns FROM (select) AS SOURCE_ALIAS WHERE condition, which may be NULL. */
extern Select *selects_where(const char *columns, const Select *select, const char *condition);

/* From indexes into plan->select to those into plan->rendered. */
extern int selects_rendered_column(const RunPlan *plan, int column);
extern List *selects_rendered_columns(const RunPlan *plan, const List *columns);

/* Is one of these columns of plan->select not in the target yet? */
extern bool selects_adds_any(const RunPlan *plan, const List *columns);

/* The indexes into plan->select of an option's columns, less those that are left out. */
extern List *selects_listed_columns(const RunPlan *plan, const List *names, const char *option);

/*
 * Those that are listed as volatile, are printed from the run's own values, or are at least this
 * volatile.
 */
extern List *selects_volatile_columns(const RunPlan *plan, Volatility least);

/* The columns of plan->select that are a key of the flattened query, or NIL. "flat" may be NULL. */
extern List *selects_query_key(const RunPlan *plan, const Select *flat);

#endif
