/*
 * appending.h
 *	  How append knows the rows that it reads a second time.
 */
#ifndef INCMODEL_FEED_APPENDING_H
#define INCMODEL_FEED_APPENDING_H

#include "feed/increment.h"

/* Fills in the job's policy for that. */
extern void appending_plan(const RunPlan *plan, Increment *increment, WriteJob *job);

/* The same for the increment's "unmarked_idiom". */
extern void appending_plan_unmarked(const RunPlan *plan, const Increment *increment, WriteJob *job);

/* The part of that which a first build needs too: the index by which held rows are found. */
extern void appending_want_index(const Increment *increment, WriteJob *job);

extern List *appending_explain(const RunPlan *plan, const Increment *increment);

#endif
