/*
 * plan.h
 *	  What the next run of a model will do, and what comes of it.
 *
 * This header declares no function, so feed/ may include it although it is below plan/.
 */
#ifndef INCMODEL_PLAN_PLAN_H
#define INCMODEL_PLAN_PLAN_H

#include "base/warnings.h"
#include "catalog/models.h"
#include "catalog/runs.h"
#include "model/names.h"
#include "model/options.h"
#include "query/select.h"
#include "render/render.h"
#include "target/facts.h"
#include "write/job.h"

typedef enum RunMode
{
	RUN_INITIAL,
	RUN_INCREMENTAL,
	RUN_FULL_REFRESH,
} RunMode;

/* Its type is InvalidOid if it was not given. */
typedef struct TypedValue
{
	Oid type;
	Datum value;
} TypedValue;

/* What a run assumes of the rows for the sake of speed, and gives up if they prove it wrong. */
typedef struct Concessions
{
	bool long_values;
	bool null_keys;
	bool clock_words; /* see query/clock_guard.h */
} Concessions;

typedef struct RunRequest
{
	bool full_refresh;
	bool full_refresh_if_allowed; /* with the above: an incremental run will do otherwise */
	bool discards_history;
	bool concurrently;
	TypedValue event_time_start;
	TypedValue event_time_end;
	bool wait;
	bool gives_way; /* to a run that is under way, or has succeeded since "refreshed_at" */
	TimestampTz refreshed_at;
	bool only_reads;	/* the plan serves a check of the target as it is */
	List *later_models; /* ids; tests against them are left to a request that only reads */
	Jsonb *vars;
	Invocation invocation;
	Concessions concessions;
	const Window *batch; /* the one window to load */
} RunRequest;

#define REQUEST_HAS_BOUNDS(request)                                                                \
	(OidIsValid((request)->event_time_start.type) || OidIsValid((request)->event_time_end.type))

/*
 * Only plan/ fills in a RunPlan, and nobody changes one that is finished.  Making one locks tables
 * and may read them, but changes nothing outside its own memory.  Its renderer alone goes on
 * working for the run.
 */
typedef struct RunPlan
{
	/* From plan_begin(), before the pre-hooks */
	const Model *model; /* as the run finds it */
	const RunRequest *request;
	Renderer *renderer;
	const ModelOptions *options;
	const struct FeedRoutine *feed_routine;
	RunMode mode;
	ModelName target_name;
	ModelName moves_to;	 /* if options alias or schema have changed; else its name is NULL */
	Oid obsolete_target; /* to be dropped, and created anew */
	bool keeps_history;	 /* see feed/history.h */

	/* From plan_complete(), under the target's lock */
	TargetFacts target;
	Progress progress; /* what the run starts from; a rebuild starts from almost nothing */
	const struct Feed *feed;
	Select *rendered;
	Select *select;		  /* the same, but for any columns that are left out */
	List *column_changes; /* ColumnChange */
	TupleDesc table;	  /* the target's columns once they are made */
	List *left_out;		  /* quoted names */

	/* The same, unless the model is a view */
	WriteJob job;
	const char *why_sql_writer;
	List *key_names;
	bool keeps_keys_unique;
	List *incomplete_columns; /* of the layout: added or changed since some rows were loaded */
	/* Names of those that are NULL in the rows from before they were added. */
	List *unfilled_columns;
} RunPlan;

/* What carrying out a plan has done so far. */
typedef struct Outcome
{
	Model *model; /* gets the new target and progress, which the caller stores */
	Warnings *warnings;
	RowCounts rows;
	List *consumers;   /* the feed's, with the captures that were installed for them */
	bool has_captured; /* a run has seen to those; incmodel_explain has not */
	bool has_changed_capture;
	bool must_recompute; /* the next run of a tracked model cannot build on this one */
} Outcome;

#endif
