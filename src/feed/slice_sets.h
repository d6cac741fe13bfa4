/*
 * slice_sets.h
 *	  Computing only the slices of a tracked model that its sources' changes touch.
 */
#ifndef INCMODEL_FEED_SLICE_SETS_H
#define INCMODEL_FEED_SLICE_SETS_H

#include "feed/tracking.h"
#include "progress/backlog.h"

/* The slices that match in all of some output columns. */
typedef struct SliceSet
{
	List *columns; /* indexes */
	List *keys;	   /* a KeySet for each */
} SliceSet;

/* Adds the slices that a backlog touches to a list of SliceSet.  False if they are too many. */
extern bool slice_sets_add_backlog(List **sets, const TrackedSource *source,
								   const Backlog *backlog);

/* SQL: "this row of this alias is in one of them." */
extern char *slice_sets_condition(const RunPlan *plan, const List *sets, const char *alias);

/* The query for the rows of one of them, less those that an earlier one has. */
extern Select *slice_sets_select(const RunPlan *plan, const List *sets, int number);

#endif
