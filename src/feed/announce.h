/*
 * announce.h
 *	  Telling the models that follow a model where its run has written.
 */
#ifndef INCMODEL_FEED_ANNOUNCE_H
#define INCMODEL_FEED_ANNOUNCE_H

#include "plan/plan.h"

/* A list of Follower.  Call it before any row is written. */
extern List *announce_begin(const RunPlan *plan, Outcome *outcome);

/* "written" has the rows that were inserted or updated, or is NULL if they could be any. */
extern void announce_finish(const List *followers, const WrittenRows *written);

#endif
