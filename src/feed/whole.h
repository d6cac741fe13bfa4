/*
 * whole.h
 *	  The feed that reads all that the model's SELECT returns.
 */
#ifndef INCMODEL_FEED_WHOLE_H
#define INCMODEL_FEED_WHOLE_H

#include "feed/feed.h"
#include "write/cast.h"
#include "write/write.h"

extern const FeedRoutine whole_feed;

/* The same, but only the difference is written. */
extern const FeedRoutine seed_feed;

/* Its routines, which the other feeds build on.  They honour the Feed's filter. */
extern void whole_plan_writing(const RunPlan *plan, Feed *feed, WriteJob *job);
extern Select *whole_select(const RunPlan *plan);
extern List *whole_explain(Reading *reading);
extern List *whole_explain_repairs(Reading *reading);
extern void whole_read(Reading *reading, bool parallel, RowCallback sink, void *sink_state);

/* The filtered query, with another select list. */
extern Select *whole_filtered(const RunPlan *plan, const char *select_list);

/* whole_read() is whole_read_by() with this RowSource, which executes the reading's statement. */
extern void whole_read_filtered(void *source, bool parallel, RowCallback sink, void *sink_state);
extern void whole_read_by(Reading *reading, RowSource produce, bool parallel, RowSink sink);

extern const char *whole_why_not_pushed(const Reading *reading);
extern void whole_push(Reading *reading, WorkTable *work);

#endif
