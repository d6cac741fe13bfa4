/*
 * watermark.h
 *	  The feed that reads the rows from a mark on.
 */
#ifndef INCMODEL_FEED_WATERMARK_H
#define INCMODEL_FEED_WATERMARK_H

#include "feed/feed.h"

extern const FeedRoutine watermark_feed;

#endif
