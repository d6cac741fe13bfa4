/*
 * due_windows.h
 *	  Which windows a run of a microbatch model loads.  Private to this folder.
 */
#ifndef INCMODEL_FEED_DUE_WINDOWS_H
#define INCMODEL_FEED_DUE_WINDOWS_H

#include "feed/feed.h"

typedef struct WindowsFeed
{
	Feed feed;
	WindowSet *due;
	int column;	  /* the event time, in plan->select */
	List *inputs; /* TimedInput */
	List *stamps; /* of the event time */
	bool is_emptied;
	Window adopted;		 /* counts as done */
	WindowSet *reopened; /* for what an upstream has written since they were done */
	bool reads_at_once;	 /* for a comparison with the query as it is written */
} WindowsFeed;

static inline const WindowsFeed *
feed_of(const RunPlan *plan)
{
	return (const WindowsFeed *) plan->feed;
}

/* Fills in "due" and what follows from it, once the feed has its column and its calendar. */
extern void due_windows_plan(const RunPlan *plan, WindowsFeed *own, Progress *progress);

/* The start of the window that option begin lies in. */
extern Timestamp due_windows_begin(const RunPlan *plan, Calendar calendar);

#endif
