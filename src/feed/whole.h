/*
 * whole.h
 *	  The feed that reads all that the model's SELECT returns.
 */
#ifndef INCMODEL_FEED_WHOLE_H
#define INCMODEL_FEED_WHOLE_H

#include "feed/feed.h"

extern const FeedRoutine whole_feed;

/* Its routines, which the other feeds build on.  They honour the Feed's filter and groups. */
extern Select *whole_analyze(const RunPlan *plan, Feed *feed, Progress *progress);
extern Select *whole_select(const RunPlan *plan);
extern List *whole_explain(Reading *reading);
extern void whole_read(Reading *reading, bool parallel, RowCallback sink, void *sink_state);

/*
 * Once a key is deleted, the target has no version with which to reject an older row that arrives
 * late.  So if the rows are filtered, this makes the run also read the removals of each changed
 * key.
 */
extern void whole_plan_removals(const RunPlan *plan, Feed *feed, bool is_filtered);

#endif
