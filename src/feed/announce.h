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
extern void announce_finish(const List *followers, Spool *written);

/* The same for rows with these columns, as an item of a FROM list that still needs its alias. */
extern void announce_finish_from(const List *followers, const char *written, TupleDesc columns);

#endif
