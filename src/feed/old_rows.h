/*
 * old_rows.h
 *	  Leaving alone the stored rows that a window function reads only for the sake of new ones.
 *
 * A new row's running total takes all rows of its window partition.  Writing those too would be
 * harmless while the source is complete.  But once its oldest rows have been purged, it would put
 * partial totals in the place of right ones.
 */
#ifndef INCMODEL_FEED_OLD_ROWS_H
#define INCMODEL_FEED_OLD_ROWS_H

#include "feed/group_set.h"
#include "feed/increment.h"

/* Sets the increment's "old_rows", once its groups are planned. */
extern void old_rows_plan(const RunPlan *plan, Increment *increment);

/* Reads these window partitions, less the old rows that the new ones have not changed. */
extern void old_rows_read_groups(GroupSet *groups, const Increment *increment, RowSink sink);

/* The same for a query whose windows are not partitioned. */
extern void old_rows_read_all(const Reading *reading, const Increment *increment, RowSink sink);

#endif
