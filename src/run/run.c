/*
 * run.c
 *	  One run of one model.
 *
 * This file owns the order of a run:
 *
 * 1. Lock the model and its target (access.c), become the owner (settings.c), and find the options.
 * 2. Run the pre-hooks (hooks.c).
 * 3. Lock the target for writing: RowExclusiveLock, or ShareRowExclusiveLock for a rebuild.
 *	  Neither blocks a reader.
 * 4. Render and analyse the SELECT, which locks the sources (plan.c).  Plan the columns (schema.c),
 *	  any windows (batches.c) and the writing (strategy.c).
 * 5. Carry it out (materialize.c): sample the open transactions and take the snapshot, read, change
 *	  the columns, write, test, and advance the progress.  See to indexes and grants (fittings.c).
 * 6. Run the post-hooks, and store the progress with the run's record.
 *
 * All of it is one subtransaction.  If that fails, the record is stored by the build that the run
 * is part of, or else by a worker (failure.c).
 *
 * For a microbatch model, step 5 reads no rows and only readies the target.  Steps 3 to 5 are then
 * repeated for each window (batch_loop.c).  A full refresh is never split up.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"

#include "base/attempt.h"
#include "base/config.h"
#include "base/text.h"
#include "catalog/locks.h"
#include "model/settings.h"
#include "run/batches.h"
#include "run/call.h"
#include "run/failure.h"
#include "run/fittings.h"
#include "run/hooks.h"
#include "run/intake.h"
#include "run/materialize.h"
#include "run/membership.h"
#include "run/placement.h"
#include "run/schema.h"
#include "run/state.h"
#include "run/strategy.h"
#include "run/tests.h"
#include "target/long_values.h"
#include "target/partitions.h"
#include "target/table.h"
#include "target/watch.h"

#define MAX_TRIES 100
#define RETRY_HINT "incmodel.batches shows each failure. The next run tries those batches again."

/* Taken before the write is planned, so that no trigger or index can be added in between. */
static void
lock_for_writing(const RunPlan *plan, bool will_write)
{
	if (will_write && plan->mode != RUN_INITIAL && plan->options->materialized != MATERIALIZED_VIEW)
		LockRelationOid(plan->model->target,
						plan->mode == RUN_INCREMENTAL ? RowExclusiveLock : ShareRowExclusiveLock);
}

void
run_complete_plan(RunPlan *plan, bool will_write)
{
	lock_for_writing(plan, will_write);

	/* This may turn the run into a full refresh. */
	schema_analyze_and_plan(plan);
	lock_for_writing(plan, will_write);

	placement_check_replacement(plan);
	batches_plan(plan);
	if (plan->options->materialized != MATERIALIZED_VIEW)
		strategy_plan(plan);
	membership_plan(plan);
}

/* Returns the plan that it carried out. */
static RunPlan *
start(Run *run, RunPlan *plan)
{
	Model *model = plan->model;
	RunRecord *record = &run->result.record;
	const char *read_from;
	const char *settings;
	TimestampTz old_horizon;

	record->mode = plan_mode_name(plan->mode);
	run->forbids_null_keys = model->progress.identity_columns != NIL;
	if (plan->moves_to.name != NULL)
	{
		fittings_move(plan);
		plan = plan_begin(model, plan->request);
	}
	placement_check_progress(plan);
	intake_before_hooks(plan);
	settings =
		hooks_run_before(plan, run->commits && plan->options->strategy == STRATEGY_MICROBATCH);
	run->hook_settings = settings != NULL ? MemoryContextStrdup(run->context, settings) : NULL;
	run_complete_plan(plan, true);
	record->mode = plan_mode_name(plan_replaces_table(plan) || (OidIsValid(plan->obsolete_target) &&
																plan->request->full_refresh)
									  ? RUN_FULL_REFRESH
									  : plan->mode);
	read_from = plan_read_from(plan);
	record->read_from = read_from != NULL ? MemoryContextStrdup(run->context, read_from) : NULL;

	old_horizon = model->progress.horizon;
	if (plan->built_before != NULL && !plan->was_accumulating && plan->tracking == NULL)
		watch_end(model->target);
	membership_apply(plan);
	batches_begin(plan, &run->warnings);
	fittings_prepare(plan);
	record->rows = materialize(plan, &run->warnings);
	fittings_finish(plan, &run->warnings);
	membership_warn(plan, &run->warnings);
	membership_end(plan->former_consumers);
	if (plan->batches.due != NULL && !plan->batches.reads_windows)
	{
		batch_loop_begin(run, plan);
		run->horizon = model->progress.horizon;
		model->progress.horizon = old_horizon;
	}

	/* A batch or a hook may refer to the target, which may be new. */
	if (run->batch_count > 0 || plan->options->post_hooks != NIL)
		catalog_update_progress(model, false);
	return plan;
}

static bool
may_commit(const Run *run)
{
	return run->commits && !run->holds_changes;
}

static void
log_run(Run *run, const char *status, int keep)
{
	RunRecord *record = &run->result.record;

	record->status = status;
	record->finished_at = GetCurrentTimestamp();
	record->warnings = run->warnings.messages;
	catalog_insert_run(record, keep);
	run->is_over = true;
}

static void
conclude_with_failures(Run *run, const Model *model)
{
	bool is_total = run->failed_count == run->batch_count;
	ErrorData *error = batch_loop_failure(
		run, is_total && !may_commit(run) ? "Nothing was changed. Correct the model or its data."
										  : RETRY_HINT);

	if (is_total && !may_commit(run))
	{
		/* The model is not at fault, and the call will give the hint that fits. */
		if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_INSUFFICIENT_RESOURCES)
			error->hint = NULL;
		ThrowErrorData(error);
	}
	if (!run->commits)
		warnings_add(&run->warnings, error->message, RETRY_HINT);
	run->result.record.error = error->message;
	error->message =
		MemoryContextStrdup(run->context, call_name_model(model->name, error->message));
	run->result.error = error;

	catalog_update_progress(model, false);
	log_run(run, is_total ? "error" : "partial", incmodel_keep_runs);
}

/* So that consumers of changes, and targets that may get foreign partitions, notice an emptying. */
static void
note_whether_target_has_rows(Model *model, const RunPlan *plan)
{
	model->progress.has_rows =
		((plan != NULL && intake_applies(plan)) || partitions_divide(model->target)) &&
		!target_is_empty(model->target);
}

/* "plan" is NULL if the run began in an earlier step. */
static void
conclude(Run *run, Model *model, RunPlan *plan)
{
	Progress *progress = &model->progress;

	batch_keys_check(run, model);
	if (run->batch_count == 0 || run->failed_count < run->batch_count)
		hooks_run_after(
			plan != NULL ? plan
						 : plan_begin(model, &(RunRequest){.vars = run->request.vars,
														   .invocation = run->request.invocation}),
			text_equal(run->result.record.mode, plan_mode_name(RUN_INCREMENTAL)));
	note_whether_target_has_rows(model, plan);

	if (plan != NULL)
		intake_conclude(plan);
	if (run->failed_count > 0)
	{
		conclude_with_failures(run, model);
		return;
	}

	if (run->batch_count > 0)
		progress->horizon = Max(progress->horizon, run->horizon);
	if (run->batch_count == 0 || !plan_has_bounds(&run->request))
		progress->refreshed_at = Max(progress->refreshed_at, run->request.invocation.started_at);
	catalog_update_progress(model, true);
	log_run(run, "success", incmodel_keep_runs);
}

static void
identify(Run *run, const Model *model)
{
	RunRecord *record = &run->result.record;

	run->result.model = run->warnings.model = MemoryContextStrdup(run->context, model->name);
	run->warnings.hides_details = !access_may_read_rows(model);
	record->model_id = model->id;

	/* The best guess, for the record of a run that gets no further. */
	record->mode = plan_mode_name(!OidIsValid(model->target)  ? RUN_INITIAL
								  : run->request.full_refresh ? RUN_FULL_REFRESH
															  : RUN_INCREMENTAL);
}

/* NULL if the model is busy and the caller will not wait. */
static Model *
open_model(Call *call, Run *run)
{
	ModelAccess access = plan_access(&run->request);
	int32 id = run->result.record.model_id;
	Model *model;
	bool has_run_it;

	PreventCommandIfReadOnly("a run");
	model =
		id != 0 ? call_find_model_again(call, id, access) : call_find_model(call, access, false);
	if (id == 0)
		identify(run, model);
	has_run_it = catalog_holds_model_lock(model->id, ExclusiveLock);
	model = call_open_for_use(call, model, access,
							  run->is_part								  ? LOCKING_SHARED
							  : run->request.wait || run->batch_count > 0 ? LOCKING_WAIT
																		  : LOCKING_IF_FREE);
	if (model != NULL && !has_run_it)
		placement_check_servers_are_unused(model);
	return model;
}

/* Whether the run is skipped before it has looked at the model's options. */
static bool
gives_way(Run *run, const Model *model)
{
	run->result.was_busy = model == NULL;
	if (run->request.gives_way &&
		(model == NULL || model->progress.refreshed_at > run->request.refreshed_at))
	{
		run->result.record.status = "skipped";
		run->result.record.error =
			model == NULL ? "another run of it is under way" : "another run has just built it";
		run->is_over = true;
	}

	/* Under SERIALIZABLE, pruning the log could abort the run that this one gave way to. */
	else if (model == NULL)
		log_run(run, "skipped", 0);
	return run->is_over;
}

/* Only a failure is logged: the run that these tests were put off from has its own record. */
static void
late_tests_step(Call *call, void *state)
{
	Run *run = state;
	RoleSwitch caller;
	RunPlan *plan = plan_enter(open_model(call, run), &run->request, &caller);

	tests_report(tests_run_all(plan), &run->warnings);
	settings_leave(caller);
	run->is_over = true;
}

/* All of a run; or if it commits, its capture, its start or one batch. */
static void
run_step(Call *call, void *state)
{
	Run *run = state;
	Model *model = open_model(call, run);
	RunPlan *plan = NULL;
	RoleSwitch caller;

	if (run->batch_count > 0)
	{
		caller = settings_enter(model);
		hooks_repeat_settings(model, run->hook_settings);
		if (run->pending_count > 0)
			batch_loop_next(run, model);
	}
	else if (gives_way(run, model))
		return;
	else
	{
		plan = plan_enter(model, &run->request, &caller);
		if (run_prepare_capture(run, plan))
		{
			settings_leave(caller);
			return;
		}
		if (plan->options->enabled)
			plan = start(run, plan);
		else
		{
			warnings_add(&run->warnings, "it is not run, because option enabled is false",
						 "Register it again without that option.");
			run->result.record.error = "option enabled is false";
			log_run(run, "skipped", incmodel_keep_runs);
		}
		if (model->is_resolved_anew)
			catalog_update_definition(model, false);
	}

	while (!may_commit(run) && run->pending_count > 0)
		batch_loop_next(run, model);
	run->had_rows = run->commits && run->batch_count > 0 && !target_is_empty(model->target);
	run->is_over |= run->is_part;
	if (run->pending_count == 0 && !run->is_over)
		conclude(run, model, plan);
	settings_leave(caller);
}

static Run *
create(const char *name, const RunRequest *request)
{
	Run *run = palloc0(sizeof(Run));

	run->name = name;
	run->request = *request;
	run->context = run->warnings.context = CurrentMemoryContext;
	run->result.record.started_at = GetCurrentTimestamp();
	return run;
}

/* Returns whether there was an assumption to give up, for a step that failed with this error. */
static bool
concede(Concessions *concessions, const Run *failed, const ErrorData *error)
{
	bool *concession =
		long_values_overflowed(error) ? &concessions->long_values
		: error->sqlerrcode == ERRCODE_NOT_NULL_VIOLATION && failed->forbids_null_keys
			? &concessions->null_keys
			: NULL;

	if (concession == NULL || *concession)
		return false;
	*concession = true;
	return true;
}

/*
 * Tries again where that may help.  Hooks of models that run side by side often grant on one
 * schema.
 */
static ErrorData *
attempt_step(Call *call, Run *run)
{
	Run before = *run;

	for (int tries = 1;; tries++)
	{
		ErrorData *error = call_attempt(call, run->name,
										run->request.only_reads ? late_tests_step : run_step, run);

		if (error == NULL ||
			!(concede(&before.request.concessions, run, error) ||
			  (run->commits && call_lost_catalog_race(error) && tries < MAX_TRIES)))
			return error;
		*run = before;
	}
}

RunResult
run_model(const char *name, const RunRequest *request)
{
	Run *run = create(name, request);
	Call call;
	ErrorData *error = attempt_step(&call, run);

	if (error == NULL)
		return run->result;
	if (call.model_id != 0)
		failure_record(&run->result.record, error);
	ReThrowError(call_censor(&call, error));
}

static void
capture_step(Call *call, void *state)
{
	Run *run = state;
	RoleSwitch caller;
	RunPlan *plan = plan_enter(open_model(call, run), &run->request, &caller);

	run->is_over = !run_prepare_capture(run, plan);
	settings_leave(caller);
}

bool
run_install_capture(const char *name, const RunRequest *request)
{
	Run *run = create(name, request);
	Call call;
	ErrorData *error;

	run->may_commit_capture = true;
	error = call_attempt(&call, name, capture_step, run);
	if (error != NULL && attempt_was_cancelled(error))
		ReThrowError(call_censor(&call, error));
	return error == NULL && !run->is_over;
}

Run *
run_create(const Model *model, const RunRequest *request, bool may_split)
{
	Run *run = create(model->name, request);

	run->commits = run->may_commit_capture = true;
	run->may_split = may_split;
	identify(run, model);
	return run;
}

static void
log_step(void *state)
{
	Run *run = state;

	if (SPI_connect() != SPI_OK_CONNECT)
		elog(ERROR, "could not connect to SPI");
	log_run(run, run->result.record.status, incmodel_keep_runs);
	SPI_finish();
}

/* What failed the run, such as a full disk, may fail this too; that must not end the build. */
static void
log_apart(Run *run, const char *status, const char *error)
{
	ErrorData *failure;

	run->result.record.status = status;
	run->result.record.error = error;
	failure = attempt_unless_interrupted(log_step, run);
	if (failure != NULL)
		warnings_add(&run->warnings, psprintf("the run could not be logged: %s", failure->message),
					 "incmodel.runs will not show it.");
}

void
run_continue(Run *run)
{
	bool has_committed = run->batch_count > 0;
	RowCounts rows = run->result.record.rows;
	Call call;
	ErrorData *error = attempt_step(&call, run);
	if (error == NULL)
		return;
	if (run->request.only_reads)
		error->hint = pstrdup(
			"The test needed a model that is built later, so the rows of both are committed. Correct the data or the query, and build again.");
	if (has_committed)
		error->hint = pstrdup(
			"The earlier batches are committed. Build the model without bounds to load the rest.");
	run->result.record.rows = rows;
	run->result.error = error;
	run->is_over = true;
	if (call.model_id != 0 && !run->is_part)
		log_apart(run, "error", failure_text(error));
	(void) call_censor(&call, error);
}

void
run_give_up(Run *run, ErrorData *error)
{
	error->message = call_name_model(run->name, error->message);
	run->result.error = error;
	run->is_over = true;
	if (run->batch_count == 0)
		run->result.record.rows = (RowCounts){0};
	if (!run->is_part)
		log_apart(run, "error", failure_text(error));
	if (run->warnings.hides_details)
		error->detail = NULL;
}

void
run_note_cancel(const Run *run, ErrorData *error)
{
	ErrorData named = *error;

	named.message = call_name_model(run->name, error->message);
	failure_record(&run->result.record, &named);
}

void
run_skip(Run *run, const char *reason, bool is_logged)
{
	run->result.record.status = "skipped";
	run->result.record.error = reason;
	run->is_over = true;
	if (is_logged)
		log_apart(run, "skipped", reason);
}

bool
run_is_over(const Run *run)
{
	return run->is_over;
}

RunResult
run_result(const Run *run)
{
	return run->result;
}
