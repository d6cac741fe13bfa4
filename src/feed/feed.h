/*
 * feed.h
 *	  Which rows a run reads, and how it remembers that.
 *
 * README.md in this folder has the protocol.
 */
#ifndef INCMODEL_FEED_FEED_H
#define INCMODEL_FEED_FEED_H

#include "plan/plan.h"
#include "progress/horizon.h"
#include "query/execute.h"
#include "query/own_max.h"
#include "write/work_table.h"

/* Why the run must not go ahead.  See refusal.h. */
typedef struct Refusal
{
	int sqlerrcode;
	const char *message; /* NULL if it may */
	const char *detail;
	const char *hint;
} Refusal;

/* A feed's part of a plan.  Each kind of feed has a larger struct that starts with this. */
typedef struct Feed
{
	/* What was rendered */
	const char *sql;
	bool is_incremental_branch;
	const char *printed_watermark;
	const char *lowest_watermark; /* what watermark() prints to let every row through */
	/* The template chooses the new rows, by is_incremental() or by reading its target. */
	bool has_own_filter;
	bool reads_everything; /* in every run */

	/* What that owes to this run; see run_values.h */
	List *printed_columns; /* names */
	bool is_narrowed_by_vars;
	const Select *timeless; /* the same at another time, if that differs */

	/* What is read */
	const Select *filtered; /* in place of plan->rendered, or NULL */
	const char *filter;		/* an SQL condition on SOURCE_ALIAS, or NULL */
	/* The same branch, without the bound of a watermark or of dbt's idiom. */
	const Select *unfiltered;
	const Select *full; /* the first-build branch, if it is needed */
	bool guards_groups;
	bool reads_removals;
	const char *read_from; /* for the run's record */
	Refusal refusal;

	/* See following.h */
	List *followed;
	List *rewinds;
	bool follows_anew;
	bool spares_expired; /* rows that were due stay as they are; see expired_input.h */

	int steering_column;	  /* a rendered column that it cannot do without, or NO_COLUMN */
	const char *grouping;	  /* stored with the rows, and a change of it needs a full refresh */
	const WindowSet *batches; /* if set, this plan reads nothing, and each gets a plan of its own */
	bool is_partial;		  /* the target will still lack rows that the sources have */
	List *consumers;		  /* these two hold Consumer */
	List *former_consumers;
} Feed;

/* One reading of a feed, under one snapshot. */
typedef struct Reading
{
	const RunPlan *plan;
	WriteJob *job; /* a copy of the plan's, which the feed may narrow */
	Outcome *outcome;
	Select *select;		 /* what is executed first */
	Select *full_select; /* for a backfill */
	List *upstreams;	 /* Upstream */
	bool has_foreign_source;
	Horizon horizon;
	OwnMax own_max;
	void *state; /* the feed's own */
} Reading;

/*
 * A kind of feed.  The routines are called in this order; those marked optional may be NULL.  A
 * view is only analysed and surveyed.
 */
typedef struct FeedRoutine
{
	Size size;		/* of its Feed */
	bool remembers; /* how far it has read, which it can take from the target's rows */
	bool has_mark;
	bool captures;	  /* the changes of its sources */
	bool has_batches; /* which run/batch_loop.c loads; only the windows feed can have them */
	bool recomputes;  /* what it reads replaces what is stored, whatever the strategy */

	/* Optional.  The plan is as plan_begin() left it. */
	void (*before_hooks)(const RunPlan *plan, Model *model);

	/* Renders and analyses the SELECT.  It may forget progress that no longer holds. */
	Select *(*analyze)(const RunPlan *plan, Feed *feed, Progress *progress);

	/* Optional.  Once the target's columns are planned. */
	void (*plan_reading)(const RunPlan *plan, Feed *feed, Progress *progress);

	/* Once the strategy has filled in the job.  Not called if the plan only reads. */
	void (*plan_writing)(const RunPlan *plan, Feed *feed, WriteJob *job);

	/* Optional.  Once for a run, before the target is touched. */
	void (*prepare)(const RunPlan *plan, Outcome *outcome);

	/* The first statement that will be executed. */
	Select *(*select)(const RunPlan *plan);

	/* Both are optional, and change nothing: incmodel_explain calls them too. */
	void (*before_snapshot)(Reading *reading);
	void (*survey)(Reading *reading);

	/* Returns a list of lines, and may put another statement to explain into reading->select. */
	List *(*explain)(Reading *reading);

	/* Optional.  Makes the rows ready. */
	void (*open)(Reading *reading);
	void (*read)(Reading *reading, bool parallel, RowCallback sink, void *sink_state);

	/*
	 * Optional.  For the pushdown writer, "push" takes the place of "read", unless the other gives
	 * a reason against it.  incmodel_explain asks for that too.
	 */
	const char *(*why_not_pushed)(const Reading *reading);
	void (*push)(Reading *reading, WorkTable *work);

	/* Optional.  Once the rows are written and tested, notes them as read. */
	void (*finish)(Reading *reading);

	/* Optional.  Frees what "open" has made. */
	void (*close)(Reading *reading);

	/* Optional.  After the post-hooks, unless the run has had batches. */
	void (*conclude)(const RunPlan *plan, Outcome *outcome);
} FeedRoutine;

#endif
