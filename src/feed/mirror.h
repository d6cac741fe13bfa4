/*
 * mirror.h
 *	  Keeping a merge from a stream equal to its source, or refusing it.
 *
 * "select" is what the run executes, with any delete_when as its last column.
 */
#ifndef INCMODEL_FEED_MIRROR_H
#define INCMODEL_FEED_MIRROR_H

#include "plan/plan.h"
#include "progress/backlog.h"
#include "query/execute.h"

/*
 * Has DDL changed the source's rows, so that all of them must follow the changes in the stream?
 * Raises if that would not mend the target.
 */
extern bool mirror_needs_reload(const RunPlan *plan, const Select *select, const Backlog *backlog);

/* The rest need the streams to be open. */

/* Raises if the merge would store a DELETE as a key's row. */
extern void mirror_check_deletes(const RunPlan *plan, const Select *select, Oid source,
								 Snapshot snapshot);

/* Raises if a mirror's key has named two rows at once, which no constraint ruled out. */
extern void mirror_check_key(const RunPlan *plan, const Select *select, Snapshot snapshot);

/*
 * Where latest_by is a version of the source's own, one can come after the removal that overrules
 * it.  This adds the removals that the source has for the changed keys to the candidates.
 */
extern void mirror_recall_removals(const RunPlan *plan, const Select *select, Snapshot snapshot,
								   RowCallback sink, void *sink_state);

#endif
