/*
 * state.h
 *	  What a run carries from one step to the next.  Private to this folder.
 *
 * These are plain values, which cross commits and processes: transfer.c knows each pointer.
 */
#ifndef INCMODEL_RUN_STATE_H
#define INCMODEL_RUN_STATE_H

#include "base/warnings.h"
#include "run/run.h"

typedef struct DueBatch
{
	Window window;
	int number;
} DueBatch;

struct Run
{
	const char *name;
	RunRequest request;
	MemoryContext context;
	bool commits;			 /* between batches */
	bool may_commit_capture; /* ahead of the rest */
	bool may_split;
	bool is_part; /* it was split off, and has one batch */
	bool is_over;
	RunResult result;
	Warnings warnings;

	/* The rest is for a microbatch model. */
	bool holds_changes;		/* of the target's columns, which only a batch that works may commit */
	bool had_rows;			/* the target, at the last commit */
	bool forbids_null_keys; /* for the replica identity alone */
	const char *hook_settings; /* its pre-hooks' SET statements, which each step repeats */
	Calendar calendar;
	TimestampTz horizon; /* the model's, once every window is loaded */
	int batch_count;
	DueBatch *pending; /* the next one last; beyond it, those that were loaded in order */
	int pending_count;
	int failed_count;
	ErrorData *first_failure; /* its message names the window */
	int first_failed_number;
};

#endif
