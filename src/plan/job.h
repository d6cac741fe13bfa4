/*
 * job.h
 *	  Putting together the job that a plan gives its writer.
 */
#ifndef INCMODEL_PLAN_JOB_H
#define INCMODEL_PLAN_JOB_H

#include "feed/feed.h"

/* Fills in plan->job, for a plan whose columns and reading are planned. */
extern void job_plan(RunPlan *plan, Feed *feed);

/* Only as much of it as settles the candidates among themselves. */
extern void job_plan_candidates(RunPlan *plan);

#endif
