/*
 * mending.h
 *	  Putting the full query's rows in the place of those that a model's own filter has spoiled.
 */
#ifndef INCMODEL_FEED_MENDING_H
#define INCMODEL_FEED_MENDING_H

#include "feed/feed.h"
#include "query/branches.h"
#include "write/cast.h"
#include "write/write.h"

/*
 * Passes the rows of "produce" on, but gives the full query's rows instead for each group that
 * would lose a stored row, or for every group if the filter changes rows.
 */
extern void mending_read(Reading *reading, FilterEffect effect, RowSource produce, RowSink sink);

#endif
