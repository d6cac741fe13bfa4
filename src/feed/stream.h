/*
 * stream.h
 *	  The feed that reads its sources' changes as rows.
 */
#ifndef INCMODEL_FEED_STREAM_H
#define INCMODEL_FEED_STREAM_H

#include "feed/feed.h"

extern const FeedRoutine stream_feed;

#endif
