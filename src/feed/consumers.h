/*
 * consumers.h
 *	  Making a model a consumer of the sources that it needs, and of no others.
 */
#ifndef INCMODEL_FEED_CONSUMERS_H
#define INCMODEL_FEED_CONSUMERS_H

#include "feed/feed.h"
#include "progress/backlog.h"

/* Planning.  All the lists here hold Consumer. */
extern List *consumers_stored(const Model *model);

/*
 * The stored one if it has the same needs, or is a stream's; else a new one, which has no capture
 * and has not started.
 */
extern Consumer *consumers_want(const RunPlan *plan, const List *stored, Oid source, List *columns,
								bool is_stream);

/* The stored ones that the plan's feed has given up.  Raises if a history would lose changes. */
extern List *consumers_find_former(const RunPlan *plan);

/*
 * Does the run load the sources' present rows, and pass over their changes?  A target that somebody
 * emptied does, unless it is a history or the model's own hooks emptied it.
 */
extern bool consumers_start_over(const RunPlan *plan);

extern List *consumers_copy(const List *consumers);

/*
 * Installs or mends the captures, or only the first that needs it, and notes them in the consumers;
 * so a plan's must be copied first.  Returns whether there was something to do.
 */
extern bool consumers_join(const List *consumers, bool only_one);

/* May a snapshot from before this run's locks have missed changes that are not in the log? */
extern bool consumers_need_fresh_snapshot(const Outcome *outcome);

/* A Backlog for each of the outcome's consumers, as the reading's snapshot sees it. */
extern List *consumers_survey(const Reading *reading);
extern bool consumers_have_changes(const List *backlogs);

/* Why a source's changes are not all in the log, or NULL. */
extern const char *consumers_find_gap(const Reading *reading, const Backlog *backlog);

extern void consumers_warn_of_former(const RunPlan *plan, Warnings *warnings);

/*
 * Leaving removes any capture that nobody else needs, which blocks its source until commit.  A
 * table that the caller is about to drop, or InvalidOid, is locked together with those.
 */
extern void consumers_leave(const List *consumers, Oid dropped);

#endif
