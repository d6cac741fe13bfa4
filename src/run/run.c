/*
 * run.c
 *	  One run of one model, from its lock to its record.
 *
 * A run locks the model and its target (model/access.c), becomes the owner, and begins a plan. Then
 * it makes a pass (pass.c), runs the post-hooks, and stores the progress with the run's record.  If
 * the feed has batches, the first pass only readies the target, and each batch gets one of its own
 * (batch_loop.c).
 *
 * A run is taken in steps, between which a build commits.  Each step is one subtransaction.
 * If that fails, the record is stored by the build, or else by a worker (failure.c).
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "base/attempt.h"
#include "base/config.h"
#include "base/text.h"
#include "catalog/locks.h"
#include "feed/consumers.h"
#include "model/settings.h"
#include "plan/placement.h"
#include "plan/planner.h"
#include "query/clock_guard.h"
#include "run/batch_loop.h"
#include "run/call.h"
#include "run/failure.h"
#include "run/hooks.h"
#include "run/pass.h"
#include "run/state.h"
#include "run/tests.h"
#include "target/long_values.h"
#include "target/partitions.h"
#include "target/table.h"

#define MAX_TRIES 100
#define RETRY_HINT "incmodel.batches shows each failure. The next run tries those batches again."

static const char *
keep_text(const Run *run, const char *text)
{
	return text != NULL ? MemoryContextStrdup(run->context, text) : NULL;
}

/* If the pass fails after this, its record still says what was tried. */
static void
record_plan(Pass *pass)
{
	Run *run = pass->state;
	const RunPlan *plan = pass->plan;
	bool rebuilds = plan_replaces_table(plan) ||
					(OidIsValid(plan->obsolete_target) && plan->request->full_refresh);

	run->result.record.mode = plan_mode_name(rebuilds ? RUN_FULL_REFRESH : plan->mode);
	run->result.record.read_from = keep_text(run, plan->feed->read_from);
	run->result.record.compiled_sql =
		plan->options->is_seed ? NULL : keep_text(run, plan->feed->sql);
	run->hook_settings = keep_text(run, pass->hook_settings);
}

static void
make_first_pass(Run *run, Pass *pass)
{
	Model *model = pass->outcome.model;
	TimestampTz old_horizon;

	run->result.record.mode = plan_mode_name(pass->plan->mode);
	run->forbids_null_keys = model->progress.identity_columns != NIL;
	pass->commits_batches = run->commits;
	pass->planned = record_plan;
	pass->state = run;
	pass_run(pass);
	run->result.record.rows = pass->outcome.rows;

	/* The horizon moves only once every batch is loaded. */
	old_horizon = pass->plan->progress.horizon;
	if (pass->plan->feed->batches != NULL)
	{
		batch_loop_begin(run, pass->plan, model->target);
		run->horizon = model->progress.horizon;
		model->progress.horizon = old_horizon;
	}

	/* A batch or a hook may refer to the target, which may be new. */
	if (run->batch_count > 0 || pass->plan->options->post_hooks != NIL)
		catalog_update_progress(model, UPDATE_BY_RUN);
}

static void
install_capture(void *state)
{
	Pass *pass = state;

	pass->outcome.has_changed_capture =
		consumers_join(consumers_copy(plan_complete(pass->plan, true)->feed->consumers), true);
}

/*
 * Installing a capture blocks the source's writers until commit, so that should come before any row
 * is read.  If it fails, say for a table that a pre-hook creates, the pass will see to it.  Returns
 * whether something was done, which is to be committed before going on.
 */
static bool
prepare_capture(Run *run, const RunPlan *plan)
{
	Pass pass = {plan};

	if (!run->may_commit_capture || !plan->options->enabled || !plan->feed_routine->captures)
		return false;
	run->may_commit_capture = attempt_unless_interrupted(install_capture, &pass) == NULL &&
							  pass.outcome.has_changed_capture;
	return run->may_commit_capture;
}

static bool
may_commit(const Run *run)
{
	return run->commits && !run->holds_changes;
}

static RunRecord *
complete_record(Run *run)
{
	RunRecord *record = &run->result.record;

	record->tests =
		run->warnings.tests != NIL ? psprintf("[%s]", text_join(run->warnings.tests, ",")) : NULL;
	record->invocation = run->request.invocation;
	record->is_due = run->request.gives_way;
	activity_take_timings(record->timings);
	activity_enter(PHASE_COUNT);
	return record;
}

static void
log_run(Run *run, const char *status, int keep)
{
	RunRecord *record = complete_record(run);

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
		warnings_add(&run->warnings, error->message, error->hint);
	run->result.record.error = error->message;
	error->message =
		MemoryContextStrdup(run->context, call_name_model(model->name, error->message));
	run->result.error = error;

	catalog_update_progress(model, UPDATE_BY_RUN);
	log_run(run, is_total ? "error" : "partial", incmodel_keep_runs);
}

/* The pass has no plan if the run began in an earlier step. */
static void
conclude(Run *run, Pass *pass)
{
	const RunPlan *plan = pass->plan;
	Model *model = pass->outcome.model;
	Progress *progress = &model->progress;

	activity_enter(PHASE_POST_HOOK);
	if (run->batch_count == 0 || run->failed_count < run->batch_count)
		hooks_run_after(
			plan != NULL ? plan
						 : plan_begin(model, &(RunRequest){.vars = run->request.vars,
														   .invocation = run->request.invocation}),
			model, text_equal(run->result.record.mode, plan_mode_name(RUN_INCREMENTAL)));

	activity_enter(PHASE_FINISHING);

	/*
	 * An emptying must be noticed by consumers, with foreign partitions, and by an unlogged table's
	 * readers.
	 */
	progress->has_rows =
		((plan != NULL && plan->feed_routine->captures) || partitions_divide(model->target) ||
		 (get_rel_relkind(model->target) == RELKIND_RELATION &&
		  get_rel_persistence(model->target) == RELPERSISTENCE_UNLOGGED)) &&
		!target_is_empty(model->target);
	if (plan != NULL && plan->feed_routine->conclude != NULL)
		plan->feed_routine->conclude(plan, &pass->outcome);
	if (run->failed_count > 0)
	{
		conclude_with_failures(run, model);
		return;
	}

	if (run->batch_count > 0)
		progress->horizon = Max(progress->horizon, run->horizon);
	if (run->batch_count == 0 || !REQUEST_HAS_BOUNDS(&run->request))
		progress->refreshed_at = Max(progress->refreshed_at, run->request.invocation.started_at);
	catalog_update_progress(model, UPDATE_BY_SUCCESS);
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
	activity_begin((Activity){model->id, run->result.record.started_at,
							  .rows_written = run->result.record.rows.inserted +
											  run->result.record.rows.updated});
	has_run_it = catalog_holds_model_lock(model->id, ExclusiveLock);
	model = call_open_for_use(call, model, access,
							  run->is_part								  ? LOCKING_SHARED
							  : run->request.wait || run->batch_count > 0 ? LOCKING_WAIT
																		  : LOCKING_IF_FREE);
	activity_enter(PHASE_PLANNING);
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
	const RunPlan *plan = plan_enter(open_model(call, run), &run->request, &caller);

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
	Pass pass = {.outcome = {model, &run->warnings}};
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
		pass.plan = plan_enter(model, &run->request, &caller);
		if (prepare_capture(run, pass.plan))
		{
			settings_leave(caller);
			return;
		}
		if (pass.plan->options->enabled)
			make_first_pass(run, &pass);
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
		conclude(run, &pass);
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
	run->result.record.invocation = request->invocation;
	return run;
}

/* The assumption that a step which failed with this error has proved wrong, or NULL. */
static bool *
concession_for(Concessions *concessions, const Run *failed, const ErrorData *error)
{
	if (long_values_overflowed(error))
		return &concessions->long_values;
	if (error->sqlerrcode == ERRCODE_NOT_NULL_VIOLATION && failed->forbids_null_keys)
		return &concessions->null_keys;
	return clock_guard_has_fired(error) ? &concessions->clock_words : NULL;
}

/* Gives up that assumption.  Returns false if there is none left. */
static bool
concede(Concessions *concessions, const Run *failed, const ErrorData *error)
{
	bool *concession = concession_for(concessions, failed, error);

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

		activity_take_timings(run->result.record.timings);
		activity_enter(PHASE_COUNT);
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
		failure_record(complete_record(run), error);
	ReThrowError(call_censor(&call, error));
}

static void
capture_step(Call *call, void *state)
{
	Run *run = state;
	RoleSwitch caller;
	const RunPlan *plan = plan_enter(open_model(call, run), &run->request, &caller);

	run->is_over = !prepare_capture(run, plan);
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

	sql_connect();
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
	failure_describe(&run->result.record, error);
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
