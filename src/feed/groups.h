/*
 * groups.h
 *	  Reading whole groups under a watermark.
 *
 * delete+insert and insert_overwrite must not replace a group by its recent part.  So a first query
 * only finds out which groups have changed, and a second reads all rows of those.
 */
#ifndef INCMODEL_FEED_GROUPS_H
#define INCMODEL_FEED_GROUPS_H

#include "feed/feed.h"

/* The first query's select list. */
extern const char *groups_columns(const RunPlan *plan);

/* Runs both, and hands the rows of the second to "sink". */
extern void groups_read(const Reading *reading, RowCallback sink, void *sink_state);

#endif
