/*
 * history.c
 *	  Keeping a run from throwing away rows that no source can give back.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "catalog/captures.h"
#include "feed/history.h"
#include "query/lineage.h"
#include "target/table.h"

#define HISTORY "history"
#define VERSIONS "snapshot"

static bool
was_built_as(const RunPlan *plan, Materialization materialized)
{
	return text_equal(plan->model->progress.built_as, options_materialization_name(materialized));
}

static bool
has_read_stream(const Model *model)
{
	foreach_ptr(Consumer, consumer,
				model->is_consumer ? catalog_consumers_of_model(model->id) : NIL)
		if (consumer->is_stream && consumer->has_started)
			return true;
	return false;
}

bool
history_is_held(const RunPlan *plan)
{
	const Model *model = plan->model;
	if (OidIsValid(model->target) && (text_equal(model->progress.holds, VERSIONS) ||
									  (model->progress.adopted && plan->options->is_snapshot)))
		return true;
	if (model->progress.adopted)
		return plan->renderer->use.stream && plan->options->strategy == STRATEGY_APPEND &&
			   !target_is_empty(model->target);

	/*
	 * Version 0.1.0 did not store what a target holds.  Until a run does, a stream without
	 * delete_when counts as a history.
	 */
	if (model->progress.holds == NULL)
		return plan->options->delete_when == NULL && has_read_stream(model);
	return text_equal(model->progress.holds, HISTORY) &&
		   (OidIsValid(model->target) || has_read_stream(model));
}

bool
history_is_written(const RunPlan *plan)
{
	ListCell *column;

	foreach(column, plan->job.policy.key)
		foreach_ptr(const StreamInput, input,
					lineage_of_column(plan->select, lfirst_int(column)).stream_inputs)
			if (text_equal(input->column, "_change_id") || text_equal(input->column, "_changed_at"))
				return true;
	return plan->options->strategy == STRATEGY_APPEND;
}

const char *
history_describe(const RunPlan *plan)
{
	return history_is_written(plan) || text_equal(plan->progress.holds, HISTORY) ? HISTORY
																				 : "state";
}

void
history_note_snapshot(const RunPlan *plan, Progress *progress)
{
	if (plan->options->is_snapshot)
		progress->holds = VERSIONS;
}

/* Leaving out unique_key makes a model a view, and that slip must not cost the table's rows. */
static void
check_may_become_view(const RunPlan *plan)
{
	if (plan->options->materialized == MATERIALIZED_VIEW && OidIsValid(plan->obsolete_target) &&
		get_rel_relkind(plan->obsolete_target) != RELKIND_VIEW &&
		!was_built_as(plan, MATERIALIZED_TABLE))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the model is %s, but its target %s is a table",
					   plan->options->is_ephemeral ? "ephemeral" : "a view",
					   sql_relation_name(plan->model->target)),
				errdetail("A model without a unique_key, strategy, watermark or materialized is a "
						  "view."),
				errhint("Register it with those options, or replace the table by a view with "
						"incmodel_full_refresh."));
}

/*
 * Raises if a mere default would turn an incrementally built target into a table or a tracked
 * model, which would lose the rows that its sources no longer have.
 */
static void
check_is_no_default(const ModelOptions *options)
{
	bool is_table = options->materialized == MATERIALIZED_TABLE;

	if ((is_table || options->track_changes) &&
		text_list_contains(options->defaulted, is_table ? "materialized" : "track_changes"))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("a default makes the model %s, but its target was built incrementally",
					   is_table ? "a table" : "tracked"),
				errhint("Register it with %s, or give up its history with incmodel_full_refresh.",
						is_table ? "materialized='incremental'" : "track_changes=false"));
}

void
history_check_rebuild(const RunPlan *plan)
{
	const ModelOptions *options = plan->options;
	bool is_asked_for = plan->request->full_refresh;
	bool stops_accumulating = was_built_as(plan, MATERIALIZED_INCREMENTAL) &&
							  plan->model->progress.tracked_as == NULL &&
							  (options->materialized != MATERIALIZED_INCREMENTAL ||
							   (options->track_changes && !options->is_snapshot));
	bool rebuilds =
		is_asked_for ||
		(!options->is_snapshot && (options->track_changes || options->is_seed ||
								   text_equal(plan->model->progress.holds, VERSIONS))) ||
		(plan->mode != RUN_INCREMENTAL && OidIsValid(plan->model->target));

	if (!options->allow_full_refresh && (is_asked_for || stops_accumulating))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("a full refresh is forbidden by option full_refresh=false"),
			is_asked_for
				? 0
				: errdetail(
					  "The target was built incrementally, and the model is now a table, a view or tracked."),
			errhint("To rebuild the table anyway, register the model without that option."));
	if (plan->keeps_history && rebuilds)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"rebuilding the target would discard its history, which the source cannot give back"),
			is_asked_for ? 0
						 : errdetail("The model's present options or columns call for a rebuild."),
			errhint(
				"To keep the rows under other options, run the model as it was, drop it, and register it with adopt=true. To start again from the source's present rows, call incmodel_full_refresh with discard_history => true."));
	if (is_asked_for)
		return;
	if (stops_accumulating)
		check_is_no_default(options);
	check_may_become_view(plan);
}
