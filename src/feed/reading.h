/*
 * reading.h
 *	  Reading a feed's rows under one snapshot.
 */
#ifndef INCMODEL_FEED_READING_H
#define INCMODEL_FEED_READING_H

#include "feed/feed.h"

/*
 * Locks the sources, takes the snapshot and surveys the feed, all of which changes nothing.  Adds
 * the indexes that the query wants to the job.
 */
extern Reading *reading_begin(const RunPlan *plan, WriteJob *job, Outcome *outcome);

/* Puts the values of max() and min() over the target into another statement of the reading. */
extern void reading_fold(const Reading *reading, Select *select);

/* What it would read, as a list of lines. */
extern List *reading_explain(Reading *reading);

/* Must come before the rows are read. */
extern void reading_open(Reading *reading);

/* Two RowSources, whose "source" is the Reading: the candidates, and for a backfill all rows. */
extern void reading_rows(void *source, bool parallel, RowCallback sink, void *sink_state);
extern void reading_all_rows(void *source, bool parallel, RowCallback sink, void *sink_state);

/* Once the rows are written, moves the outcome's progress past them. */
extern void reading_finish(Reading *reading);

extern void reading_end(Reading *reading);

/* Raises the error for a query that reads the target where it means a source. */
extern void reading_reject_self_reference(Oid target);

#endif
