/*
 * retention.h
 *	  Keeping rows that are older than option retention out of a target.
 */
#ifndef INCMODEL_FEED_RETENTION_H
#define INCMODEL_FEED_RETENTION_H

#include "plan/plan.h"
#include "write/cast.h"

/* For rows with those columns; NULL without the option.  Raises if they have no such time. */
extern const Expiry *retention_expiry(const RunPlan *plan, TupleDesc columns);

/* Would the model now keep rows that its earlier runs have let expire? */
extern bool retention_has_grown(const RunPlan *plan);

/* Stores the option, for that question and the next. */
extern void retention_note(const RunPlan *plan, Progress *progress);

/* From when on the upstream has all the rows of that column; -infinity if none expire by it. */
extern TimestampTz retention_complete_since(const Upstream *upstream, AttrNumber column);

/* SQL for a row of the target that has expired, which is NULL if its time is; or "false". */
extern const char *retention_condition(const RunPlan *plan);

/* For a model with the option: may the query's expired rows be left out before they are written? */
extern bool retention_may_skip(const RunPlan *plan, const WritePolicy *policy);

/*
 * For a model with the option: the sink, without the query's rows that have expired.  The second
 * leaves out only whole windows of an overwrite, which must still replace the one with the cutoff.
 */
extern RowSink retention_filter(const RunPlan *plan, RowSink sink);
extern RowSink retention_filter_windows(const RunPlan *plan, const WritePolicy *policy,
										RowSink sink);

/* Deletes the target's expired rows, by whole partitions where it can.  Returns their number. */
extern int64 retention_expire(const RunPlan *plan, Oid target);

#endif
