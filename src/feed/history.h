/*
 * history.h
 *	  Keeping a run from throwing away rows that no source can give back.
 */
#ifndef INCMODEL_FEED_HISTORY_H
#define INCMODEL_FEED_HISTORY_H

#include "plan/plan.h"

/*
 * Is the target a log of a stream's changes?  This goes by how it was built, since the definition
 * may have changed.  It stays one while it is empty, or dropped.
 */
extern bool history_is_held(const RunPlan *plan);

/*
 * Does this run of a stream's model make it one?  It does if it appends, or if its key names the
 * change.
 */
extern bool history_is_written(const RunPlan *plan);

/* What to store as progress.holds, once a stream's model has run. */
extern const char *history_describe(const RunPlan *plan);

/* Sets progress.holds, if the model is a snapshot. */
extern void history_note_snapshot(const RunPlan *plan, Progress *progress);

/* Raises if the plan would replace rows that a history, or option full_refresh, protects. */
extern void history_check_rebuild(const RunPlan *plan);

#endif
