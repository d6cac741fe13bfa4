/*
 * batch_loop.h
 *	  Loading a run's batches.  Private to this folder.
 */
#ifndef INCMODEL_RUN_BATCH_LOOP_H
#define INCMODEL_RUN_BATCH_LOOP_H

#include "run/state.h"

/* Takes the batches from the plan of the first pass; and loads the next one. */
extern void batch_loop_begin(Run *run, const RunPlan *plan, Oid target);
extern void batch_loop_next(Run *run, const Model *model);

/* The error that sums up the failed batches, of which there must be some. */
extern ErrorData *batch_loop_failure(const Run *run, const char *hint);

#endif
