/*
 * pushing.h
 *	  Reading the rows from a mark on into the pushdown writer's work table, without their coming
 *	  here.
 *
 * These are the routines "why_not_pushed" and "push" of the feeds in watermark.c.
 */
#ifndef INCMODEL_FEED_PUSHING_H
#define INCMODEL_FEED_PUSHING_H

#include "feed/feed.h"

extern const char *pushing_increment_obstacle(const Reading *reading);
extern void pushing_increment(Reading *reading, WorkTable *work);

#endif
