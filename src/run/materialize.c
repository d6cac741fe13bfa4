/*
 * materialize.c
 *	  Carrying out a plan: bringing the target, a table or a view, up to date.
 *
 * Whatever blocks the target's readers comes as late as it can: the query is read to its end, and
 * new storage is tested, before any view is set aside or any column changed.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "utils/lsyscache.h"

#include "base/attempt.h"
#include "base/citus.h"
#include "run/batches.h"
#include "run/materialize.h"
#include "run/partitioning.h"
#include "run/placement.h"
#include "run/read.h"
#include "run/schema.h"
#include "run/strategy.h"
#include "run/tests.h"
#include "run/views.h"
#include "target/table.h"
#include "target/trappings.h"
#include "target/view.h"
#include "write/statements.h"
#include "write/write.h"

/* Analyses the next run, and adds the indexes that it will want to this one. */
static void
rehearse_incremental_run(void *state)
{
	RunPlan *plan = state;
	WriteJob *job = &plan->job;

	render_check_config_is_fixed(plan->renderer);
	if (plan->renderer->use.is_incremental)
	{
		Select *next = plan_unbounded_select(plan, true);

		job->indexes.ranges = list_concat_unique_int(
			job->indexes.ranges, own_max_fold(next, job->target, InvalidSnapshot).columns);
		select_check_columns(next);
		schema_check_branch(plan, next);
	}
	statements_check_predicates(job, strategy_predicates(plan->options));
}

static void
warn_if_next_run_would_fail(RunPlan *plan, Warnings *warnings)
{
	ErrorData *error;

	if (plan->mode == RUN_INCREMENTAL || plan->options->materialized != MATERIALIZED_INCREMENTAL ||
		plan->tracking != NULL)
		return;
	error = attempt_unless_interrupted(rehearse_incremental_run, plan);

	/* It may well be given a var that this run was not. */
	if (error != NULL && error->sqlerrcode != ERRCODE_UNDEFINED_PARAMETER)
		warnings_add(warnings, psprintf("the next incremental run would fail: %s", error->message),
					 error->hint != NULL
						 ? error->hint
						 : "Correct the predicates, or what is under is_incremental().");
}

static void
warn_if_max_is_null(const Reading *reading, Warnings *warnings)
{
	const OwnMax *own_max = &reading->own_max;

	if (own_max->is_null != NULL && (reading->row_count == 0 || own_max->null_is_compared))
		warnings_add(
			warnings,
			psprintf("%s over the target is NULL, so no row that is compared with it is loaded",
					 own_max->is_null),
			"The target is empty, or has only NULLs there. Run "
			"incmodel_full_refresh, give the subquery a default with coalesce(), or use a "
			"watermark.");
}

/* Said when the target is built, not at every run. */
static void
warn_if_late_rows_go_unseen(const Reading *reading, Warnings *warnings)
{
	const RunPlan *plan = reading->plan;

	if (reading->has_foreign_source && plan->watermark.name != NULL &&
		plan->options->lookback == NULL &&
		(plan->mode != RUN_INCREMENTAL || plan->model->progress.adopted))
		warnings_add(warnings,
					 "the watermark cannot wait for transactions that are open on another server",
					 "Set a lookback longer than the foreign source's longest transaction, or of 0 "
					 "if its rows commit in order.");
}

static void
record_windows(const RunPlan *plan, const Reading *reading)
{
	TimestampTz horizon = reading->horizon.instant;
	ListCell *cell;

	/* Where the horizon is unknown, the clock says which windows are over. */
	if (TIMESTAMP_IS_NOBEGIN(horizon))
		horizon = GetCurrentTransactionStartTimestamp();
	foreach(cell, plan->batches.due->members)
		batches_record(plan, ((Slice *) lfirst(cell))->window,
					   bms_is_member(foreach_current_index(cell), reading->awaiting) ? DT_NOBEGIN
																					 : horizon);
}

static void
note_progress(const RunPlan *plan, const Reading *reading, Warnings *warnings)
{
	Progress *progress = &plan->model->progress;
	TupleDesc columns = plan->job.layout->columns;
	List *complete = NIL;

	if (reading->advance != NULL)
		advance_finish(reading->advance, warnings);
	if (!plan->batches.is_bounded)
		advance_horizon(progress, &reading->horizon, reading->upstreams);
	progress->built_key = plan->key_names;
	progress->built_slicing = partitioning_describe(plan);
	progress->keys_are_unique = plan->options->strategy == STRATEGY_MERGE;
	progress->constraints = plan->job.constraints.owned;

	if (plan->batches.reads_windows)
		record_windows(plan, reading);

	for (int i = 0; i < columns->natts; i++)
		if (!list_member_int(plan->incomplete_columns, i))
			complete = lappend(complete, NameStr(TupleDescAttr(columns, i)->attname));
	progress->complete_columns = complete;
}

/*
 * For the graph, which cannot follow a template that runs queries.  One run's vars may mislead it.
 */
static void
note_inputs(const RunPlan *plan, const List *upstreams)
{
	List *inputs = list_copy(plan->renderer->referenced_models);
	ListCell *cell;

	foreach(cell, upstreams)
		inputs = list_append_unique_int(inputs, ((Upstream *) lfirst(cell))->id);
	if (plan->request->vars == NULL || plan->model->progress.inputs == NIL)
		plan->model->progress.inputs = inputs;
}

static RowCounts
materialize_table(RunPlan *plan, const List *views, Warnings *warnings)
{
	WriteJob *job = &plan->job;
	Model *model = plan->model;
	Reading *reading;
	Staged *staged;
	List *set_aside;
	RowCounts counts;
	bool tests_early;

	if (plan->mode == RUN_INITIAL)
	{
		job->target = model->target = target_create_table(
			plan->target_name, plan->table, partitioning_column(plan), job->is_unlogged);
		placement_apply(plan);
		if (list_member_oid(lineage_tables(select_analyze(plan->rendered->sql, NULL)), job->target))
			read_reject_self_reference(plan);
	}
	job->warnings = warnings;
	if (plan->column_changes == NIL)
		warn_if_next_run_would_fail(plan, warnings);

	reading = read_begin(plan);
	note_inputs(plan, reading->upstreams);
	if (plan->watermark.name != NULL)
		reading->advance = advance_begin(&model->progress, plan->watermark, plan->select,
										 &reading->horizon, reading->upstreams);
	if (reading->intake != NULL)
		intake_read(reading->intake, reading->select, warnings);
	staged = write_stage(job, read_rows, read_all_rows, reading);
	tests_early = job->writer == WRITER_SWAP && !tests_may_read_target(plan);
	if (tests_early)
		tests_report(tests_run(plan, write_new_storage(staged), NULL), warnings);

	set_aside = views_set_aside(views);
	counts = write_apply(staged);
	views_restore(set_aside, plan);

	if (!tests_early)
		tests_report(tests_run(plan, job->target, job->written), warnings);
	if (job->written != NULL)
		spool_end(job->written);
	if (plan->column_changes != NIL)
		warn_if_next_run_would_fail(plan, warnings);
	warn_if_max_is_null(reading, warnings);
	warn_if_late_rows_go_unseen(reading, warnings);
	if (reading->timeless_rows > 0)
		warnings_add(
			warnings,
			psprintf(
				"rows with a NULL event_time belong to no batch, and are left out: " INT64_FORMAT,
				reading->timeless_rows),
			"Give them an event time, or filter them out in the SELECT.");

	if (reading->intake != NULL)
		intake_consume(reading->intake, counts);
	note_progress(plan, reading, warnings);
	read_end(reading);
	return counts;
}

static RowCounts
materialize_target(RunPlan *plan, const List *views, Warnings *warnings)
{
	if (plan->options->materialized != MATERIALIZED_VIEW)
		return materialize_table(plan, views, warnings);

	note_inputs(plan, catalog_load_upstreams(lineage_tables(plan->select)));
	if (!plan->options->is_ephemeral &&
		(!OidIsValid(plan->model->target) || !view_is_current(plan->model, plan->select)))
		view_store(plan->model, plan->target_name, plan->select);
	tests_report(tests_run(plan, plan->model->target, NULL), warnings);
	return (RowCounts){0};
}

/* For a target that cannot be changed into what the model has become. */
static RowCounts
replace_target(RunPlan *plan, const List *views, Warnings *warnings)
{
	List *set_aside = views_set_aside(views);
	List *trappings = trappings_save(plan->obsolete_target);
	int64 old_rows = plan_replaces_table(plan) ? target_count_rows(plan->obsolete_target) : 0;
	RowCounts counts;

	target_drop(plan->obsolete_target);
	plan->model->target = InvalidOid;
	counts = materialize_target(plan, NIL, warnings);
	counts.deleted += old_rows;
	if (!plan->options->is_ephemeral)
		trappings_restore(plan->model->target, trappings);

	/* Their ref() must find it. */
	catalog_update_definition(plan->model, false);
	catalog_update_progress(plan->model, false);
	views_restore(set_aside, plan);
	return counts;
}

RowCounts
materialize(RunPlan *plan, Warnings *warnings)
{
	List *views = views_in_the_way(plan);
	RowCounts counts = OidIsValid(plan->obsolete_target)
						   ? replace_target(plan, views, warnings)
						   : materialize_target(plan, views, warnings);

	/* A declared foreign key may have had Citus convert the table. */
	if (plan->job.constraints.adds != NIL && citus_is_installed())
		plan->model->target = get_relname_relid(plan->target_name.name,
												get_namespace_oid(plan->target_name.schema, false));
	schema_warn(plan, warnings);
	plan->model->progress.built_as = options_materialization_name(plan->options->materialized);
	plan->model->progress.adopted = false;
	return counts;
}
