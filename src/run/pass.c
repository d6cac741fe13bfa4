/*
 * pass.c
 *	  One pass over a model: planning it, and bringing its target up to date.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/attempt.h"
#include "base/citus.h"
#include "catalog/locks.h"
#include "feed/announce.h"
#include "feed/consumers.h"
#include "feed/kinds.h"
#include "feed/pushing.h"
#include "feed/reading.h"
#include "feed/refusal.h"
#include "feed/retention.h"
#include "feed/selects.h"
#include "feed/watermark.h"
#include "plan/partitioning.h"
#include "plan/placement.h"
#include "plan/planner.h"
#include "plan/schema.h"
#include "plan/strategy.h"
#include "run/hooks.h"
#include "run/pass.h"
#include "run/properties.h"
#include "run/tests.h"
#include "run/views.h"
#include "target/recreate.h"
#include "target/table.h"
#include "target/view.h"
#include "write/statements.h"
#include "write/write.h"

static void
run_pre_hooks(Pass *pass)
{
	Model *model = pass->outcome.model;

	if (pass->plan->moves_to.name != NULL)
	{
		properties_move(pass->plan, model);
		pass->plan = plan_begin(model, pass->plan->request);
	}
	placement_check_progress(pass->plan);
	if (pass->plan->feed_routine->before_hooks != NULL)
		pass->plan->feed_routine->before_hooks(pass->plan, model);
	pass->hook_settings = hooks_run_before(
		pass->plan, model, pass->commits_batches && pass->plan->feed_routine->has_batches);
}

/* What the pass goes on to change starts as a copy of the plan's. */
static void
begin_outcome(Pass *pass)
{
	Progress *progress = &pass->outcome.model->progress;

	*progress = pass->plan->progress;
	pass->outcome.consumers = consumers_copy(pass->plan->feed->consumers);
	pass->job = pass->plan->job;
	pass->job.needed_partitions = window_set_copy(pass->job.needed_partitions);
	pass->job.policy.windows = window_set_copy(pass->job.policy.windows);
	pass->job.warnings = pass->outcome.warnings;
	pass->job.identity.made_not_null = &progress->identity_columns;
}

static bool
is_view(const RunPlan *plan)
{
	return plan->options->materialized == MATERIALIZED_VIEW;
}

/* Analyses the next run, and adds the indexes that it will want to this one. */
static void
rehearse_incremental_run(void *state)
{
	const RunPlan *plan = ((Pass *) state)->plan;
	WriteJob *job = &((Pass *) state)->job;

	render_check_config_is_fixed(plan->renderer);
	if (plan->renderer->use.is_incremental)
	{
		Select *next = selects_unbounded(plan, true);

		job->indexes.ranges = list_union_int(job->indexes.ranges,
											 watermark_aggregated_columns(plan, next, job->target));
		select_check_columns(next);
		schema_check_branch(plan, next, job->warnings);
	}
	statements_check_predicates(job, strategy_predicates(plan->options));
}

static void
warn_if_next_run_would_fail(Pass *pass)
{
	const RunPlan *plan = pass->plan;
	ErrorData *error;

	if (plan->mode == RUN_INCREMENTAL || plan->options->materialized != MATERIALIZED_INCREMENTAL ||
		plan->feed_routine->recomputes)
		return;
	error = attempt_to_learn(rehearse_incremental_run, pass);

	/*
	 * It may well be given a var that this run was not, and its queries will find the target
	 * filled.
	 */
	if (error != NULL && error->sqlerrcode != ERRCODE_UNDEFINED_PARAMETER &&
		!(plan->renderer->asks_database &&
		  ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_DATA_EXCEPTION))
		warnings_add(pass->outcome.warnings,
					 psprintf("the next incremental run would fail: %s", error->message),
					 error->hint != NULL
						 ? error->hint
						 : "Correct the predicates, or what is under is_incremental().");
}

/* Drops a target that cannot be changed into what the model has become, and creates a new table. */
static void
make_room(Pass *pass)
{
	const RunPlan *plan = pass->plan;
	Model *model = pass->outcome.model;

	pass->views = views_in_the_way(plan);
	if (OidIsValid(plan->obsolete_target))
	{
		pass->set_aside = views_set_aside(pass->views);
		pass->views = NIL;
		pass->saved = recreate_save(plan->obsolete_target);
		if (plan_replaces_table(plan))
			pass->outcome.rows.deleted = target_count_rows(plan->obsolete_target);
		target_drop(plan->obsolete_target);
		model->target = InvalidOid;
	}
	if (is_view(plan))
		return;
	if (plan->mode == RUN_INITIAL)
	{
		pass->job.target = model->target = target_create_table(
			plan->target_name, plan->table, partitioning_column(plan), pass->job.is_unlogged);
		placement_apply(plan, model->target);
		if (list_member_oid(lineage_tables(select_analyze(plan->rendered->sql, NULL)),
							model->target))
			reading_reject_self_reference(model->target);
	}
	if (plan->column_changes == NIL)
		warn_if_next_run_would_fail(pass);
}

/*
 * Stores the models that this run read, since the graph cannot follow a template that runs queries.
 * A run with vars may be untypical, so it only fills an empty list.
 */
static void
note_inputs(const Pass *pass, const List *upstreams)
{
	Progress *progress = &pass->outcome.model->progress;
	List *inputs = list_copy(pass->plan->renderer->referenced_models);
	ListCell *cell;

	foreach(cell, upstreams)
		inputs = list_append_unique_int(inputs, ((Upstream *) lfirst(cell))->id);
	if (pass->plan->request->vars == NULL || progress->inputs == NIL)
		progress->inputs = inputs;
}

static void
write_view(Pass *pass)
{
	const RunPlan *plan = pass->plan;
	Model *model = pass->outcome.model;

	if (!plan->options->is_ephemeral &&
		(!OidIsValid(model->target) || !view_is_current(model, plan->select)))
		view_store(model, plan->target_name, plan->select);
	tests_report(tests_run(plan, model->target, NULL), pass->outcome.warnings);
}

/* What the next run must know of the rows that this one has written. */
static void
note_written(const Pass *pass)
{
	const RunPlan *plan = pass->plan;
	Progress *progress = &pass->outcome.model->progress;
	TupleDesc columns = plan->job.layout->columns;

	progress->built_key = plan->key_names;
	progress->built_grouping = partitioning_describe(plan);
	progress->keys_are_unique = plan->keeps_keys_unique;
	progress->constraints = plan->job.constraints.owned;
	progress->unfilled_columns = plan->unfilled_columns;
	progress->complete_columns = NIL;
	for (int i = 0; i < columns->natts; i++)
		if (!list_member_int(plan->incomplete_columns, i))
			progress->complete_columns =
				lappend(progress->complete_columns, NameStr(TupleDescAttr(columns, i)->attname));
}

/* A rule can write rows that no statement returns. */
static bool
has_rules(Oid table)
{
	Relation target = table_open(table, NoLock);
	bool result = target->rd_rules != NULL;

	table_close(target, NoLock);
	return result;
}

/* Only an incremental run is worth narrowing the tests and the followers' rewinds for. */
static bool
needs_written_rows(const RunPlan *plan, Oid target, const List *followers)
{
	return plan->mode == RUN_INCREMENTAL && (followers != NIL || tests_need_written_rows(plan)) &&
		   !has_rules(target);
}

/*
 * What blocks the readers of a target that stays comes as late as it can: the query is read to its
 * end, and new storage is tested, before any view is set aside or any column changed.
 */
static void
write_table(Pass *pass, Reading *reading)
{
	const RunPlan *plan = pass->plan;
	WriteJob *job = &pass->job;
	Warnings *warnings = pass->outcome.warnings;
	List *followers = announce_begin(plan, &pass->outcome);
	Staged *staged;
	List *set_aside;
	int64 written = activity.rows_written;
	bool tests_early;

	activity_enter(PHASE_READING);
	reading_open(reading);
	pushing_read(reading);
	if (needs_written_rows(plan, job->target, followers))
		write_keep_rows(job);
	staged = write_stage(job, reading_rows, reading_all_rows, reading);
	tests_early = job->writer->makes_storage && !tests_may_read_target(plan);
	if (tests_early)
		tests_report(tests_run(plan, write_new_storage(staged), NULL), warnings);

	activity_enter(PHASE_WRITING);
	set_aside = views_set_aside(pass->views);
	catalog_add_counts(&pass->outcome.rows, write_apply(staged));
	if (plan->request->batch == NULL)
		pass->outcome.rows.deleted += retention_expire(plan, job->target);
	activity.rows_written = written + pass->outcome.rows.inserted + pass->outcome.rows.updated;
	views_restore(set_aside, plan);
	if (!tests_early)
		tests_report(tests_run(plan, job->target,
							   tests_need_written_rows(plan) ? write_kept_rows(staged) : NULL),
					 warnings);
	activity_enter(PHASE_FINISHING);
	announce_finish(followers, write_kept_rows(staged));
	write_end(staged);

	if (plan->column_changes != NIL)
		warn_if_next_run_would_fail(pass);
	reading_finish(reading);
	note_written(pass);
}

static void
finish_target(Pass *pass)
{
	const RunPlan *plan = pass->plan;
	Model *model = pass->outcome.model;

	/* A declared foreign key may have had Citus convert the table. */
	if (plan->job.constraints.adds != NIL && citus_is_installed())
		model->target = get_relname_relid(plan->target_name.name,
										  get_namespace_oid(plan->target_name.schema, false));
	if (OidIsValid(plan->obsolete_target))
	{
		if (OidIsValid(model->target))
			recreate_restore(model->target, pass->saved);

		/* The views' ref() must find the new target. */
		catalog_update_definition(model, false);
		catalog_update_progress(model, UPDATE_BY_RUN);
		views_restore(pass->set_aside, plan);
	}
	schema_warn(plan, pass->outcome.warnings);
	model->progress.built_as = options_materialization_name(plan->options->materialized);
	model->progress.adopted = false;
}

/*
 * This function owns the order of a run, between run.c's opening of the model and its post-hooks.
 */
void
pass_run(Pass *pass)
{
	bool writes = pass->explain == NULL;
	bool is_first = writes && pass->plan->request->batch == NULL;
	Outcome *outcome = &pass->outcome;
	Reading *reading;

	Assert(!writes || catalog_holds_model_lock(outcome->model->id, ExclusiveLock) ||
		   catalog_holds_model_lock(outcome->model->id, ShareLock));

	/* 1. The pre-hooks, which may create a source or change the target. */
	if (is_first)
	{
		activity_enter(PHASE_PRE_HOOK);
		run_pre_hooks(pass);
	}
	activity_enter(writes ? PHASE_PLANNING : (Phase) activity.phase);

	/* 2. Lock the target, and plan.  Analysing the SELECT locks the sources. */
	pass->plan = plan_complete(pass->plan, writes);
	if (pass->planned != NULL)
		pass->planned(pass);
	if (writes)
		refusal_raise(pass->plan->feed);
	begin_outcome(pass);

	/* 3. Install any capture, and have a target to write to. */
	if (is_first)
	{
		feed_prepare(pass->plan, outcome);
		properties_prepare(pass->plan, &pass->job);
	}
	if (writes)
		make_room(pass);

	/* 4. Sample the open transactions, take the snapshot, and survey the feed. */
	reading = reading_begin(pass->plan, &pass->job, outcome);
	if (!is_view(pass->plan))
		placement_consider_pushdown(reading);
	if (!writes)
	{
		pass->explain(pass, reading);
		reading_end(reading);
		return;
	}

	/* 5. Read, write and test, and move the progress on. */
	note_inputs(pass, reading->upstreams);
	if (is_view(pass->plan))
		write_view(pass);
	else
		write_table(pass, reading);
	reading_end(reading);
	finish_target(pass);

	/* 6. Indexes and grants.  Leaving a capture blocks its source, and so comes last. */
	if (is_first)
	{
		properties_finish(pass->plan, &pass->job, outcome);
		consumers_warn_of_former(pass->plan, outcome->warnings);
		consumers_leave(pass->plan->feed->former_consumers, InvalidOid);
	}
}
