/*
 * tracking.h
 *	  Planning how a tracked model follows each of its sources.
 */
#ifndef INCMODEL_FEED_TRACKING_H
#define INCMODEL_FEED_TRACKING_H

#include "plan/plan.h"
#include "stage/stage.h"

typedef struct Tracking
{
	const char *why_always_whole; /* then nothing is captured, and there are no stages */
	const StagePlan *stages;
	/* Text that changes when the same rows could give another result, or other stages. */
	const char *meaning;
} Tracking;

/*
 * For a plan whose job has its layout. Adds the indexes that the slices need to the job, and the
 * consumers to the feed.
 */
extern Tracking *tracking_plan(const RunPlan *plan, Feed *feed, WriteJob *job);

/*
 * A text that changes when DDL may have changed a column's values.  No trigger fires for that, and
 * event triggers can be off; but it leaves a new version of the column's catalog row.  A restore
 * does too, and so costs one recomputation.
 */
extern char *tracking_describe_columns(Oid table);

#endif
