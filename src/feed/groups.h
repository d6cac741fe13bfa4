/*
 * groups.h
 *	  Finding out whether a filter would have a group of stored rows replaced by a part of itself,
 *	  or would change the values of the rows that it lets through.
 *
 * A group is a partition, the rows of a delete+insert key, or under merge one row that is computed
 * from several.
 */
#ifndef INCMODEL_FEED_GROUPS_H
#define INCMODEL_FEED_GROUPS_H

#include "feed/feed.h"
#include "query/branches.h"

/* Does a test or a constraint of the model say that no two rows agree in these columns? */
extern bool groups_are_declared_unique(const RunPlan *plan, const List *key);

/* Does each key have one row, by the strategy, the query, a test or a constraint? */
extern bool groups_have_one_row(const RunPlan *plan, const Select *unfiltered);

/*
 * What "filtered" does to the groups of "unfiltered".  Its subqueries run under the
 * snapshot.
 */
extern FilterEffect groups_filter_effect(const RunPlan *plan, const Select *filtered,
										 const Select *unfiltered, Snapshot snapshot);

/*
 * The columns by which a filtered row finds its group in the full query.  Append goes by the
 * query's key.
 */
extern List *groups_columns(const RunPlan *plan);

/* Is one of these columns computed from several rows, so that a filter can change its value? */
extern bool groups_depend_on_filter(const RunPlan *plan, const List *columns);

/* Does it compute its output from more of the target than a max() or a min()? */
extern bool groups_builds_on_target(const RunPlan *plan, const Select *select);

/* Fills in the feed's "full", unless the template's first-build branch no longer works. */
extern void groups_plan_full_query(const RunPlan *plan, Feed *feed);

/*
 * For a filter of the model's own: sets the feed's "guards_groups", if that filter could harm them.
 */
extern void groups_plan_guard(const RunPlan *plan, Feed *feed);

#endif
