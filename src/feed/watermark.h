/*
 * watermark.h
 *	  The feeds that read the rows from a mark on.
 */
#ifndef INCMODEL_FEED_WATERMARK_H
#define INCMODEL_FEED_WATERMARK_H

#include "feed/feed.h"

/* For option watermark. */
extern const FeedRoutine watermark_feed;

/* For a template that calls is_incremental().  It has a mark if its filter is dbt's idiom. */
extern const FeedRoutine branch_feed;

/*
 * The target's columns that want an index for max() or min(), in a template's incremental branch.
 */
extern List *watermark_aggregated_columns(const RunPlan *plan, Select *incremental, Oid target);

#endif
