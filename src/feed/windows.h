/*
 * windows.h
 *	  The feed that reads a microbatch model's windows of time, and keeps their ledger.
 */
#ifndef INCMODEL_FEED_WINDOWS_H
#define INCMODEL_FEED_WINDOWS_H

#include "feed/feed.h"

extern const FeedRoutine windows_feed;

/* Does it take analysis to tell which branch of the template a batch reads? */
extern bool windows_may_choose_branch(const RunPlan *plan);

/* Records a window as loaded, under a snapshot that saw all that began before "horizon". */
extern void windows_record(const RunPlan *plan, Window window, TimestampTz horizon);

#endif
