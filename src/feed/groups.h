/*
 * groups.h
 *	  Keeping a filter from having a group of stored rows replaced by a part of itself, or from
 *	  changing the values of the rows that it lets through.
 *
 * A group is a partition, the rows of a delete+insert key, or under merge one row that is computed
 * from several.
 */
#ifndef INCMODEL_FEED_GROUPS_H
#define INCMODEL_FEED_GROUPS_H

#include "feed/feed.h"
#include "query/branches.h"
#include "write/cast.h"
#include "write/write.h"

/* Does each key have one row, by the strategy, the query, a test or a constraint? */
extern bool groups_have_one_row(const RunPlan *plan, const Select *unfiltered);

/*
 * What "filtered" does to the groups of "unfiltered".  Its subqueries run under the
 * snapshot.
 */
extern FilterEffect groups_filter_effect(const RunPlan *plan, const Select *filtered,
										 const Select *unfiltered, Snapshot snapshot);

/* Does it compute its output from more of the target than a max() or a min()? */
extern bool groups_builds_on_target(const RunPlan *plan, const Select *select);

/* Fills in the feed's "full", unless the template's first-build branch no longer works. */
extern void groups_plan_full_query(const RunPlan *plan, Feed *feed);

/*
 * For a filter of the model's own: sets the feed's "guards_groups", if that filter could harm them.
 */
extern void groups_plan_guard(const RunPlan *plan, Feed *feed);

/*
 * Passes the rows of "produce" on, but gives the full query's rows instead for each group that
 * would lose a stored row, or for every group if the filter changes rows.
 */
extern void groups_read_guarded(Reading *reading, FilterEffect effect, RowSource produce,
								RowSink sink);

#endif
