/*
 * old_rows.h
 *	  Leaving alone the stored rows that a window function reads only for the sake of new ones.
 *
 * A new row's running total takes all rows of its window partition, and a run normally writes them
 * all.  But once the source's oldest rows have been purged, that would put partial totals in the
 * place of right ones.
 */
#ifndef INCMODEL_FEED_OLD_ROWS_H
#define INCMODEL_FEED_OLD_ROWS_H

#include "feed/group_set.h"
#include "feed/increment.h"

/* Does the query have such a window, over a source that has been purged? */
extern bool old_rows_are_at_risk(const RunPlan *plan, const Increment *increment,
								 Progress *progress);

/* Refuses to spare old rows if an update in the source could leave them stale unnoticed. */
extern void old_rows_check(const RunPlan *plan, Increment *increment);

/*
 * Reads the rows that are new, or that new ones change: in these window partitions, or with NULL in
 * all.
 */
extern void old_rows_leave_out(const Reading *reading, GroupSet *groups, RowSink sink);

#endif
