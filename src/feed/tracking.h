/*
 * tracking.h
 *	  Planning how a tracked model follows each of its sources.
 */
#ifndef INCMODEL_FEED_TRACKING_H
#define INCMODEL_FEED_TRACKING_H

#include "plan/plan.h"
#include "query/slicing.h"

typedef struct TrackedSource
{
	Oid relation;
	const char *why_whole; /* when it has changed; NULL if it is sliced */

	/* For each place where it is read, a list of Determinant.  Its slices match in all of them. */
	List *slicings;
	List *columns; /* indexes of those that the keys are computed from */
} TrackedSource;

typedef struct Tracking
{
	const char *why_always_whole; /* then nothing is captured */
	List *sources;				  /* TrackedSource */
	List *occurrences;
	const char *meaning; /* text that changes when the same rows could give another result */
} Tracking;

/* For a plan whose job has its layout.  Adds the indexes that the slices need to the job. */
extern Tracking *tracking_plan(const RunPlan *plan, WriteJob *job);

/* A list of lines about a source. */
extern List *tracking_explain(const RunPlan *plan, const Tracking *tracking,
							  const TrackedSource *source);

/*
 * A text that changes when DDL may have changed a column's values.  No trigger fires for that, and
 * event triggers can be off; but it leaves a new version of the column's catalog row.  A restore
 * does too, and so costs one recomputation.
 */
extern char *tracking_describe_columns(Oid table);

#endif
