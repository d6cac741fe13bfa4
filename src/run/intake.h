/*
 * intake.h
 *	  What a run makes of its sources' changes: streams to read, or slices to compute.
 */
#ifndef INCMODEL_RUN_INTAKE_H
#define INCMODEL_RUN_INTAKE_H

#include "base/sql.h"
#include "catalog/runs.h"
#include "run/plan.h"

typedef struct Intake
{
	RunPlan *plan;
	Snapshot snapshot;
	List *backlogs; /* Backlog, parallel to the plan's consumers */

	/* For a tracked model */
	bool was_edited;
	const char *why_whole; /* NULL if only slices are computed, which may be none */
	List *slices;		   /* SliceSet */
	Spool *sliced_rows;
	bool slicing_failed;

	List *streams;
	bool has_backlog; /* they hold changes, and not the sources' present rows */
} Intake;

/* Does the model consume changes, or is it tracked though it cannot? */
extern bool intake_applies(const RunPlan *plan);

/*
 * Does the run load the sources' present rows, and pass over their changes?  A target that somebody
 * emptied does, unless it is a history or the model's own hooks emptied it.
 */
extern bool intake_starts_over(const RunPlan *plan);
extern void intake_before_hooks(const RunPlan *plan);

/* May a snapshot from before this run's locks have missed changes that are not in the log? */
extern bool intake_needs_fresh_snapshot(const RunPlan *plan);

/* Looks at the changes that the snapshot sees.  Raises if a stream has missed some. */
extern Intake *intake_begin(RunPlan *plan, Snapshot snapshot);

/*
 * Makes the streams ready, or computes the slices and narrows the plan's job to them.  Unless that
 * leaves "sliced_rows", the model's own SELECT is to be executed.
 */
extern void intake_read(Intake *intake, const Select *select, Warnings *warnings);

/*
 * Once the post-hooks have run: the next run is not to undo what they, or this one, did to the
 * target.
 */
extern void intake_conclude(const RunPlan *plan);

/* Once the rows are written. */
extern void intake_consume(const Intake *intake, RowCounts written);
extern void intake_end(Intake *intake);

/* A list of lines. */
extern List *intake_explain(const Intake *intake);

#endif
