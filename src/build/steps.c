/*
 * steps.c
 *	  Taking a run through its steps, with a commit after each.
 *
 * The model's lock does not cross a commit, so other runs can come between two batches; at worst
 * they load a window twice.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "pgstat.h"
#include "tcop/tcopprot.h"
#include "utils/snapmgr.h"

#include "base/sql.h"
#include "build/steps.h"
#include "progress/horizon.h"
#include "run/late_hooks.h"

/* A commit leaves no snapshot active, and much of the server needs one. */
static void
begin_step(void)
{
	PushActiveSnapshot(GetTransactionSnapshot());
}

/* A deferred constraint, or SERIALIZABLE, can fail it.  A new transaction has begun either way. */
static ErrorData *
commit_step(void)
{
	MemoryContext context = CurrentMemoryContext;
	ErrorData *volatile error = NULL;

	PopActiveSnapshot();
	PG_TRY();
	{
		SPI_commit();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		if (error->hint == NULL)
			error->hint =
				pstrdup("The commit failed. Correct the cause, and build the model again.");
	}
	PG_END_TRY();
	return error;
}

void
steps_give_up(Run *run, ErrorData *error)
{
	begin_step();
	run_give_up(run, error);
	(void) commit_step();
}

void
steps_skip(Run *run, const char *reason)
{
	begin_step();
	run_skip(run, reason, true);
	(void) commit_step();
}

void
steps_advance(Run *run)
{
	do
	{
		List *late_hooks = NIL;
		ErrorData *error;

		begin_step();
		late_hooks_collect(&late_hooks);
		run_continue(run);
		error = commit_step();
		if (error != NULL)
			steps_give_up(run, error);
		else if (late_hooks != NIL && run_result(run).error == NULL)
			late_hooks_run(late_hooks);
	} while (!run_is_over(run) && !run_can_split(run));
}

void
steps_serve(StringInfo task, StringInfo reply, int leader_pid)
{
	Run *run = run_receive(task);

	debug_query_string = psprintf("incmodel_build: model \"%s\"", run_result(run).model);
	pgstat_report_activity(STATE_RUNNING, debug_query_string);
	horizon_overlook_leader(leader_pid);

	sql_connect_nonatomic();
	steps_advance(run);
	run_send(run, reply);
	SPI_finish();
	debug_query_string = NULL;
}
