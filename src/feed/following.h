/*
 * following.h
 *	  Reading again what an incremental upstream has written behind a model's mark, or into its
 *	  done windows.
 */
#ifndef INCMODEL_FEED_FOLLOWING_H
#define INCMODEL_FEED_FOLLOWING_H

#include "catalog/followers.h"
#include "feed/feed.h"
#include "query/stamps.h"

/* One stamp that comes from an incremental model's target. */
typedef struct Following
{
	const Stamp *stamp;
	Follower follower;
	Expr *tracer;	  /* the follower's columns as one value; NULL if it has none */
	List *ranges;	  /* Rewind: where the upstream has written since this model last read it */
	bool is_anywhere; /* that is not known */
	TimestampTz complete_since; /* before that, the upstream's retention may have taken rows */
} Following;

/* Refuses the run if a crash has emptied any upstream. */
extern void following_check_unlogged(const RunPlan *plan, Feed *feed);

/* Fills in the feed's "followed" and "rewinds". */
extern void following_plan(const RunPlan *plan, Feed *feed, const List *stamps, bool by_window);

static inline bool
following_has_news(const Following *following)
{
	return following->is_anywhere || following->ranges != NIL;
}

/* Gives the callback the stamp of each upstream row there.  The table must not be hidden. */
extern void following_scan(const Following *following, Oid type, RowCallback callback, void *state);

/* Once the model's own progress has taken that in, or a rebuild has made it needless. */
extern void following_store(const RunPlan *plan);

#endif
