/*
 * pushed_marks.h
 *	  Reading the rows from a mark on into the pushdown writer's work table, without their coming
 *	  here.
 *
 * These are the routines "why_not_pushed" and "push" of the feeds in watermark.c.
 */
#ifndef INCMODEL_FEED_PUSHED_MARKS_H
#define INCMODEL_FEED_PUSHED_MARKS_H

#include "feed/feed.h"

extern const char *pushed_marks_obstacle(const Reading *reading);
extern void pushed_marks_read(Reading *reading, WorkTable *work);

#endif
