/*
 * touched.h
 *	  Reading all that the rows beyond a mark can have changed.
 *
 * That is their groups, whole, and the stored rows that have left the query's filter or their
 * partition.
 */
#ifndef INCMODEL_FEED_TOUCHED_H
#define INCMODEL_FEED_TOUCHED_H

#include "feed/increment.h"

/* Call it once the bounds are known, and the strategy has filled in the job. */
extern void touched_plan(const RunPlan *plan, Increment *increment);

/* A RowSource.  It also lists in the reading's job the stored rows that are to go. */
extern void touched_read(void *source, bool parallel, RowCallback sink, void *sink_state);

extern List *touched_explain(const RunPlan *plan, const Increment *increment);

/* Must a row that leaves the query's filter be found in the target? */
extern bool touched_needs_row_key(const RunPlan *plan, const Increment *increment);

/* Is every touched group read whole?  And are stored rows that have left the query removed? */
extern bool touched_reads_groups(const Increment *increment);
extern bool touched_removes_rows(const RunPlan *plan, const Increment *increment);

#endif
