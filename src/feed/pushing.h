/*
 * pushing.h
 *	  Reading a feed's rows into the pushdown writer's work table: what all kinds of feed share.
 */
#ifndef INCMODEL_FEED_PUSHING_H
#define INCMODEL_FEED_PUSHING_H

#include "feed/feed.h"

/* Why the feed cannot be read so, to complete "because ...", or NULL. */
extern const char *pushing_obstacle(const Reading *reading);

/*
 * If the job has the pushdown writer, gives it a full work table.  If that is not worth it, or
 * cannot be made, the job gets its planned writer back, and nothing has been read.
 */
extern void pushing_read(Reading *reading);

#endif
