/*
 * batch_loop.c
 *	  Loading a microbatch model's windows, one after the other or side by side.
 *
 * Each gets a plan and a subtransaction of its own.  One that is split off shares the model's lock
 * with its siblings.  If it finds that it cannot stand beside them after all, it is handed back,
 * and the rest are loaded in order.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "executor/spi.h"
#include "utils/builtins.h"

#include "base/attempt.h"
#include "base/sql.h"
#include "base/text.h"
#include "catalog/batches.h"
#include "feed/windows.h"
#include "plan/planner.h"
#include "query/lineage.h"
#include "run/batch_loop.h"
#include "run/call.h"
#include "run/failure.h"
#include "run/pass.h"
#include "run/tests.h"
#include "target/long_values.h"
#include "target/table.h"

/* Why one batch could need to see another's rows, or NULL. */
static const char *
needs_order(const RunPlan *plan, Oid table)
{
	Relation target = table_open(table, NoLock);
	const char *reason = target_needs_sql(target, false);

	table_close(target, NoLock);
	if (!plan->options->concurrent_batches)
		return "option concurrent_batches is false";
	if (plan->options->unique_key != NIL)
		return "the model has a unique_key";
	if (plan->renderer->use.own_target || list_member_oid(lineage_tables(plan->select), table))
		return "the model reads its own target";
	if (tests_compare_rows(plan))
		return "a test compares the target's rows with each other";
	return reason;
}

void
batch_loop_begin(Run *run, const RunPlan *plan, Oid target)
{
	const WindowSet *due = plan->feed->batches;
	const char *reason = run->may_split ? needs_order(plan, target) : NULL;
	ListCell *cell;

	run->calendar = due->calendar;
	run->holds_changes = plan->column_changes != NIL;
	run->batch_count = run->pending_count = list_length(due->members);
	run->pending = MemoryContextAlloc(run->context, sizeof(DueBatch) * run->batch_count);
	foreach(cell, due->members)
	{
		DueBatch batch = {((WindowCount *) lfirst(cell))->window, foreach_current_index(cell) + 1};

		run->pending[run->batch_count - batch.number] = batch;

		/*
		 * The requested windows are noted as open, so that a run without bounds loads them if this
		 * one is cut short.
		 */
		if (run->commits && REQUEST_HAS_BOUNDS(&run->request))
			windows_record(plan, batch.window, DT_NOBEGIN);
	}

	if (reason != NULL && run->batch_count > 1)
		ereport(NOTICE, errmsg("model \"%s\": its batches are loaded in order, because %s",
							   plan->model->name, reason));
	run->may_split &= reason == NULL;
}

typedef struct Batch
{
	Run *run;
	Model model; /* a copy: a batch's progress is its line in the ledger */
	DueBatch due;
	RowCounts rows;
} Batch;

static void
report_change(void)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("the model or its target changed between two batches"),
			errhint("Run it again."));
}

static void
check_is_as_planned(Pass *pass)
{
	const Run *run = pass->state;
	const RunPlan *plan = pass->plan;

	if (plan->mode != RUN_INCREMENTAL || plan->column_changes != NIL ||
		plan->job.policy.windows->calendar.type != run->calendar.type ||
		plan->job.policy.windows->calendar.unit != run->calendar.unit ||
		(run->had_rows && target_is_empty(plan->model->target)) ||
		(run->is_part && needs_order(plan, plan->model->target) != NULL))
		report_change();
}

static void
load_batch(void *state)
{
	Batch *batch = state;
	Run *run = batch->run;
	RunRequest request = {.vars = run->request.vars,
						  .invocation = run->request.invocation,
						  .later_models = run->request.later_models,
						  .concessions = run->request.concessions,
						  .batch = &batch->due.window};
	Pass pass = {
		.outcome = {&batch->model, &run->warnings}, .planned = check_is_as_planned, .state = run};

	/* A connection of its own, for the memory. */
	sql_connect();
	pass.plan = plan_begin(&batch->model, &request);
	if (!pass.plan->feed_routine->has_batches || pass.plan->mode != RUN_INCREMENTAL)
		report_change();
	pass_run(&pass);
	if (request.concessions.long_values)
		long_values_index(batch->model.target, &pass.job.indexes);
	batch->rows = pass.outcome.rows;
	SPI_finish();
}

static void
count_failure(Run *run, int number, int sqlerrcode, const char *message, const char *detail)
{
	ErrorData *kept;

	if (run->failed_count++ > 0 && run->first_failed_number < number)
		return;
	kept = MemoryContextAllocZero(run->context, sizeof(ErrorData));
	kept->sqlerrcode = sqlerrcode;
	kept->message = MemoryContextStrdup(run->context, message);
	kept->detail = detail != NULL ? MemoryContextStrdup(run->context, detail) : NULL;
	run->first_failure = kept;
	run->first_failed_number = number;
}

/* Another build may have split off the same batch. */
static void
claim_window(const Model *model, Window window)
{
	catalog_lock_window(model->id, window.start);
	if (IsolationUsesXactSnapshot() && catalog_batches_are_newer_than_snapshot(model->id, window))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to a concurrent load of the same batch"),
				errhint("Run it again."));
}

void
batch_loop_next(Run *run, const Model *model)
{
	Batch batch = {run, *model, run->pending[--run->pending_count]};
	const char *label = calendar_format(run->calendar, batch.due.window.start);
	const char *outcome;
	ErrorData *error;

	activity.batches_total = run->batch_count;
	activity.batches_done = batch.due.number - 1;
	if (run->is_part)
		claim_window(model, batch.due.window);

	error = attempt_unless_interrupted(load_batch, &batch);
	if (error != NULL && long_values_overflowed(error) && !run->request.concessions.long_values)
	{
		run->request.concessions.long_values = true;
		batch.model = *model;
		error = attempt_unless_interrupted(load_batch, &batch);
	}
	if (error != NULL)
	{
		catalog_store_batch(model->id, run->calendar, batch.due.window, BATCH_FAILED,
							failure_text(error));
		if (!access_caller_is_owner(model))
			call_conceal_values(error);
		count_failure(run, batch.due.number, error->sqlerrcode,
					  psprintf("batch %s: %s", label, error->message),
					  run->warnings.hides_details ? NULL : error->detail);
		outcome = psprintf(", failed: %s", error->message);
	}
	else
	{
		catalog_add_counts(&run->result.record.rows, batch.rows);
		run->holds_changes = false;
		outcome = psprintf(": " INT64_FORMAT " inserted, " INT64_FORMAT " deleted",
						   batch.rows.inserted, batch.rows.deleted);
	}
	if (run->commits)
		ereport(NOTICE, errmsg("model \"%s\": batch %d of %d, %s%s", model->name, batch.due.number,
							   run->batch_count, label, outcome));
}

ErrorData *
batch_loop_failure(const Run *run, const char *hint)
{
	MemoryContext previous = MemoryContextSwitchTo(run->context);
	ErrorData *error = palloc(sizeof(ErrorData));

	*error = *run->first_failure;
	error->elevel = ERROR;
	error->message = psprintf("%d of %d batches failed; %s", run->failed_count, run->batch_count,
							  error->message);
	error->hint =
		error->sqlerrcode == ERRCODE_OUT_OF_MEMORY
			? psprintf("If it is shared memory, raise max_locks_per_transaction. %s", hint)
			: pstrdup(hint);
	MemoryContextSwitchTo(previous);
	return error;
}

bool
run_can_split(const Run *run)
{
	return run->may_split && !run->is_part && !run->is_over && run->pending_count > 0;
}

Run *
run_split(Run *run)
{
	Run *part = palloc(sizeof(Run));

	Assert(run_can_split(run));
	*part = *run;
	part->context = part->warnings.context = CurrentMemoryContext;
	part->is_part = true;
	part->result.record.rows = (RowCounts){0};
	part->warnings.messages = list_copy(run->warnings.messages);
	part->pending = palloc(sizeof(DueBatch));
	part->pending[0] = run->pending[--run->pending_count];
	part->pending_count = 1;
	part->failed_count = 0;
	part->first_failure = NULL;
	return part;
}

void
run_join(Run *run, const Run *part)
{
	MemoryContext previous = MemoryContextSwitchTo(run->context);
	ListCell *cell;

	foreach(cell, part->warnings.messages)
		if (!text_list_contains(run->warnings.messages, lfirst(cell)))
			run->warnings.messages = lappend(run->warnings.messages, pstrdup(lfirst(cell)));
	foreach(cell, part->warnings.tests)
		if (!text_list_contains(run->warnings.tests, lfirst(cell)))
			run->warnings.tests = lappend(run->warnings.tests, pstrdup(lfirst(cell)));
	MemoryContextSwitchTo(previous);

	/* It may only have been in a sibling's way.  If not, it will fail again when it is alone. */
	if (part->result.error != NULL)
	{
		run->pending[run->pending_count++] = part->pending[0];
		run->may_split = false;
		return;
	}
	catalog_add_counts(&run->result.record.rows, part->result.record.rows);
	run->had_rows = part->had_rows;
	if (part->failed_count > 0)
		count_failure(run, part->first_failed_number, part->first_failure->sqlerrcode,
					  part->first_failure->message, part->first_failure->detail);
}
