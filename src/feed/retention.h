/*
 * retention.h
 *	  Keeping rows that are older than option retention out of a target.
 */
#ifndef INCMODEL_FEED_RETENTION_H
#define INCMODEL_FEED_RETENTION_H

#include "write/cast.h"
#include "plan/plan.h"

/* The index of the query's column that says how old a row is, or NO_COLUMN without the option.
 * Raises if there is none. */
extern int retention_column(const RunPlan *plan);

/* SQL for a row of the target that has expired, which is NULL if its time is; or "false". */
extern const char *retention_condition(const RunPlan *plan);

/* The sink, with the query's rows that have expired left out. */
extern RowSink retention_filter(const RunPlan *plan, RowSink sink);

/* Deletes those of the target, by whole partitions where it can, and returns how many there were.
 */
extern int64 retention_expire(const RunPlan *plan, Oid target);

#endif
