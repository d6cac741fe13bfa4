/*
 * mirror.h
 *	  Keeping a merge from a stream equal to its source, or refusing it.
 *
 * "select" is what the run executes, with any delete_when as its last column.
 */
#ifndef INCMODEL_RUN_MIRROR_H
#define INCMODEL_RUN_MIRROR_H

#include "progress/backlog.h"
#include "run/plan.h"

/*
 * Has DDL changed the source's rows, so that all of them must follow the changes in the stream?
 * Raises if that would not mend the target.
 */
extern bool mirror_needs_reload(const RunPlan *plan, const Select *select, const Backlog *backlog);

/* Raises if merging the open stream would keep a deleted row, or lose one that is there. */
extern void mirror_check_stream(const RunPlan *plan, const Select *select, Oid source,
								Snapshot snapshot);

#endif
