/*
 * run.h
 *	  One run of one model.
 */
#ifndef INCMODEL_RUN_RUN_H
#define INCMODEL_RUN_RUN_H

#include "catalog/runs.h"
#include "plan/plan.h"

typedef struct RunResult
{
	const char *model;
	RunRecord record;
	ErrorData *error; /* unless it succeeded or was skipped */
	bool was_busy;	  /* it was skipped for another run */
} RunResult;

/* In the caller's transaction.  Raises if the run fails, having changed nothing but the log. */
extern RunResult run_model(const char *name, const RunRequest *request);

/* Ahead of that, for a caller that can commit.  While it returns true, commit and call it again. */
extern bool run_install_capture(const char *name, const RunRequest *request);

/*
 * The same in steps, after each of which the caller commits: a microbatch model has one for each
 * batch.  The Run lives in the current memory context.
 */
typedef struct Run Run;

extern Run *run_create(const Model *model, const RunRequest *request, bool may_split);
extern void run_continue(Run *run);
extern bool run_is_over(const Run *run);
extern RunResult run_result(const Run *run);

/* These end it. */
extern void run_give_up(Run *run, ErrorData *error);
extern void run_skip(Run *run, const char *reason, bool is_logged);

/* Logs it as failed, from a transaction that is about to abort. */
extern void run_note_cancel(const Run *run, ErrorData *error);

/*
 * Batches that do not depend on each other can be split off as Runs of one step, for other
 * processes.  Once all are joined again, the Run itself must be continued.
 */
extern bool run_can_split(const Run *run);
extern Run *run_split(Run *run);
extern void run_join(Run *run, const Run *part);

/* To and from another process. */
extern void run_send(const Run *run, StringInfo message);
extern Run *run_receive(StringInfo message);

#endif
