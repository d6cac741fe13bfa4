/*
 * groups.h
 *	  Keeping a filter from having a group of stored rows replaced by a part of itself.
 *
 * A group is a partition, the rows of a delete+insert key, or under merge one row that is computed
 * from several.
 */
#ifndef INCMODEL_FEED_GROUPS_H
#define INCMODEL_FEED_GROUPS_H

#include "feed/feed.h"
#include "write/cast.h"
#include "write/write.h"

/* Does each key have one row, by the strategy, the query, a test or a constraint? */
extern bool groups_have_one_row(const RunPlan *plan, const Select *unfiltered);

/*
 * Could "filtered" return a part of a group of "unfiltered"?  Its subqueries run under the
 * snapshot.
 */
extern bool groups_may_be_split(const RunPlan *plan, const Select *filtered,
								const Select *unfiltered, Snapshot snapshot);

/* Does it take more from the target than a max() or a min()? */
extern bool groups_builds_on_target(const RunPlan *plan, const Select *select);

/* Fills in the feed's "full", unless the template's first-build branch no longer works. */
extern void groups_plan_full_query(const RunPlan *plan, Feed *feed);

/*
 * For a filter of the model's own: sets the feed's "guards_groups", if that filter could split
 * them.
 */
extern void groups_plan_guard(const RunPlan *plan, Feed *feed);

/*
 * Passes the rows of "produce" on, but where a group would lose a stored row, gives the full
 * query's rows of that group instead.
 */
extern void groups_read_guarded(Reading *reading, RowSource produce, RowSink sink);

#endif
