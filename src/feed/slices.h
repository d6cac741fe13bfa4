/*
 * slices.h
 *	  The feed that computes again the slices that changes have touched.
 */
#ifndef INCMODEL_FEED_SLICES_H
#define INCMODEL_FEED_SLICES_H

#include "feed/feed.h"

extern const FeedRoutine slices_feed;

#endif
