/*
 * runs.h
 *	  The log of recent runs.
 */
#ifndef INCMODEL_CATALOG_RUNS_H
#define INCMODEL_CATALOG_RUNS_H

#include "nodes/pg_list.h"
#include "utils/timestamp.h"

#include "base/activity.h"
#include "base/invocation.h"

typedef struct RowCounts
{
	int64 inserted;
	int64 updated;
	int64 deleted;
	int64 unchanged;
} RowCounts;

static inline void
catalog_add_counts(RowCounts *total, RowCounts more)
{
	total->inserted += more.inserted;
	total->updated += more.updated;
	total->deleted += more.deleted;
	total->unchanged += more.unchanged;
}

typedef struct RunRecord
{
	int64 run_id;
	int32 model_id;
	const char *mode;
	const char *status;
	RowCounts rows;
	TimestampTz started_at;
	TimestampTz finished_at;
	const char *read_from;
	const char *error;
	const char *hint;
	bool is_refusal;   /* the error is that the model's state does not allow the run */
	bool is_due;	   /* the run is part of incmodel_build_due() */
	List *warnings;	   /* char * */
	const char *tests; /* a JSON array */
	const char *compiled_sql;
	Invocation invocation;
	int64 timings[PHASE_COUNT]; /* in microseconds */
} RunRecord;

/* Sets record->run_id, and prunes the model's log to the latest "keep" runs, unless that is 0. */
extern void catalog_insert_run(RunRecord *record, int keep);

/* That of the model's latest run, or NULL. */
extern const char *catalog_last_status(int32 model_id);

extern void catalog_delete_runs(int32 model_id);

/* Removes failures of models whose registration was rolled back. */
extern void catalog_delete_orphaned_runs(void);

#endif
