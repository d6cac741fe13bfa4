/*
 * plan.h
 *	  What the next run of a model will do.  Making a plan changes nothing outside memory.
 */
#ifndef INCMODEL_RUN_PLAN_H
#define INCMODEL_RUN_PLAN_H

#include "base/role.h"
#include "model/access.h"
#include "model/names.h"
#include "progress/watermark.h"
#include "query/select.h"
#include "render/render.h"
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

/*
 * What a run assumes of the rows for the sake of its indexes, and gives up if they prove it wrong.
 */
typedef struct Concessions
{
	bool long_values;
	bool null_keys;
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

typedef struct BatchPlan
{
	Slices *due; /* NULL unless the model is a microbatch */
	bool reads_windows;
	bool is_bounded; /* by the caller, so that other windows may stay missing */
	int column;
	List *inputs; /* TimedInput */
	bool is_emptied;
	Window adopted; /* counts as done */
} BatchPlan;

typedef struct RunPlan
{
	/* From plan_begin() */
	Model *model; /* its target and progress are those that the run starts from */
	const RunRequest *request;
	Renderer *renderer;
	ModelOptions *options;
	RunMode mode;
	ModelName target_name;
	ModelName moves_to;		  /* if options alias or schema have changed; else its name is NULL */
	const char *built_before; /* these five are from the progress, which a rebuild forgets */
	List *slicing_before;
	bool is_adopting;
	bool was_accumulating; /* built incrementally, and not tracked */
	bool keeps_history;	   /* see history.h */
	Oid obsolete_target;   /* to be dropped, and created anew */

	/* From plan_analyze() */
	Select *rendered;
	Select *select;			   /* the same, but for any columns that are left out */
	WatermarkColumn watermark; /* its name is NULL if there is none */
	NullableDatum bound;
	bool takes_first_branch; /* is_incremental() is false, though the run is incremental */

	/* From schema_plan() */
	List *column_changes; /* ColumnChange */
	TupleDesc table;	  /* the target's columns once they are made */
	List *left_out;		  /* quoted names */

	/* From batches_plan() */
	BatchPlan batches;

	/* From membership_plan(): lists of Consumer */
	List *consumers;
	List *former_consumers;
	bool has_captured;		  /* membership_apply() has seen to them */
	bool has_changed_capture; /* and had something to do */

	/* From strategy_plan(), unless the model is a view */
	WriteJob job;
	struct Tracking *tracking; /* NULL unless the model is tracked */
	const char *why_sql_writer;
	List *key_names;
	List *incomplete_columns; /* of the layout: added or retyped since some rows were loaded */
	bool completes_groups;	  /* the filter only picks the keys; their rows are all read */
	bool recalls_removals;	  /* with the above: of the rows that it hides, only the removals are */
} RunPlan;

/*
 * Becomes the model's owner, under its settings, until settings_leave(*caller); and begins a plan.
 */
extern RunPlan *plan_enter(Model *model, const RunRequest *request, RoleSwitch *caller);

/* All of the rest must be called as the owner. */
extern RunPlan *plan_begin(Model *model, const RunRequest *request);
extern void plan_analyze(RunPlan *plan);

/* The rendered SELECT.  Needs no source to exist, unless the template calls watermark(). */
extern const char *plan_render(RunPlan *plan);

/* The SELECT of either branch of the template, with any watermark() letting every row through. */
extern Select *plan_unbounded_select(const RunPlan *plan, bool is_incremental);

/* The lowest watermark value read, as text; NULL if everything is. */
extern char *plan_read_from(const RunPlan *plan);

/* Is the obsolete target a table, with another to take its place? */
extern bool plan_replaces_table(const RunPlan *plan);

/* The privilege that a run needs. */
extern ModelAccess plan_access(const RunRequest *request);

extern bool plan_has_bounds(const RunRequest *request);
extern const char *plan_mode_name(RunMode mode);

#endif
