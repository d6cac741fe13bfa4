/*
 * window_inputs.h
 *	  The inputs of a microbatch model: which have an event time, and whether a window can do with
 *	  a part of each.
 */
#ifndef INCMODEL_FEED_WINDOW_INPUTS_H
#define INCMODEL_FEED_WINDOW_INPUTS_H

#include "feed/feed.h"
#include "query/stamps.h"

/*
 * A list of TimedInput, for those that the template names by ref() or source() and that declare
 * one.
 */
extern List *window_inputs_declared(const RunPlan *plan, const Select *select);

/*
 * Refuses a query whose rows in one window depend on an input's rows in others.  Returns the stamps
 * of its event time, which is the feed's steering column.
 */
extern List *window_inputs_check(const RunPlan *plan, Feed *feed, const Select *select,
								 const List *inputs);

#endif
