/*
 * job.c
 *	  Putting together the job that a plan gives its writer.
 */
#include "postgres.h"

#include "access/table.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"

#include "base/compare.h"
#include "base/list.h"
#include "base/text.h"
#include "feed/retention.h"
#include "feed/selects.h"
#include "model/columns.h"
#include "plan/job.h"
#include "plan/partitioning.h"
#include "plan/placement.h"
#include "plan/query_change.h"
#include "plan/strategy.h"
#include "target/changes.h"
#include "target/hook_objects.h"
#include "target/long_values.h"
#include "target/table.h"
#include "write/write.h"

/* Under some strategies the key is unused, and its columns need not exist. */
static List *
key_names(const RunPlan *plan)
{
	TupleDesc columns = plan->select->columns;
	List *names = NIL;
	ListCell *cell;

	foreach(cell, plan->options->unique_key)
	{
		int index = columns_find(columns, lfirst(cell));
		char *name = index >= 0 ? NameStr(TupleDescAttr(columns, index)->attname) : lfirst(cell);

		if (!text_list_contains(names, name))
			names = lappend(names, name);
	}
	list_sort(names, text_compare_cells);
	return names;
}

static void
plan_key(RunPlan *plan)
{
	const ModelOptions *options = plan->options;
	WritePolicy *policy = &plan->job.policy;
	TupleDesc columns = plan->job.layout->columns;

	policy->key = columns_resolve_list(columns, options->unique_key, "unique_key");
	policy->key_is_unique = !strategy_of(options)->allows_duplicate_keys;
	policy->has_removals = options->delete_when != NULL;
	if (options->latest_by != NULL)
		policy->latest_by = columns_resolve(columns, options->latest_by, "latest_by");

	foreach_int(column, policy->key)
		(void) compare_less_operator(TupleDescAttr(columns, column));

	plan->job.indexes.key = layout_attnums(plan->job.layout, policy->key);
	plan->job.indexes.key_is_unique = plan->keeps_keys_unique = strategy_of(options)->merges;
}

/* The stored rows were matched by the old key, and under a new one may be anything. */
static void
check_key_is_unchanged(RunPlan *plan)
{
	const Progress *progress = &plan->model->progress;
	const char *before = text_join(progress->built_key, ", ");
	const char *now = text_join(plan->key_names, ", ");

	if ((plan->options->unique_key == NIL || options_use_key(plan->options)) &&
		text_equal(progress->built_as, options_materialization_name(MATERIALIZED_INCREMENTAL)) &&
		!text_equal(before, now))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("unique_key changed from (%s) to (%s)", before, now),
				errhint("Rebuild the table with incmodel_full_refresh, or restore the old key."));
}

static const ColumnChange *
change_of(const RunPlan *plan, const char *column)
{
	foreach_ptr(ColumnChange, change, plan->column_changes)
		if (text_equal(change->name, column))
			return change;
	return NULL;
}

/* By default, where the full query says what each stored row would have had. */
static bool
fills_old_rows(const RunPlan *plan)
{
	const ModelOptions *options = plan->options;
	const Feed *feed = plan->feed;

	if (options->on_schema_change != ON_SCHEMA_CHANGE_DEFAULT)
		return options->on_schema_change == ON_SCHEMA_CHANGE_BACKFILL;
	return options_use_key(options) && !options->as_loaded && !feed->has_own_filter &&
		   !feed->reads_everything && !feed->is_narrowed_by_vars && !plan->feed_routine->captures &&
		   !plan->target.is_in_citus && !plan->target.has_foreign_partitions;
}

static bool
leaves_old_rows_null(const RunPlan *plan)
{
	bool rewrites_all = plan->feed->reads_everything
							? options_matching_columns(plan->options) != NIL
							: plan->feed_routine->captures && !plan->keeps_history;

	return !rewrites_all && !fills_old_rows(plan);
}

static void
plan_new_columns(RunPlan *plan)
{
	const List *complete = plan->model->progress.complete_columns;
	TupleDesc columns = plan->select->columns;
	BackfillPolicy *backfill = &plan->job.backfill;
	List *added = NIL;

	for (int i = 0; i < columns->natts; i++)
	{
		const char *name = NameStr(TupleDescAttr(columns, i)->attname);
		const ColumnChange *change = change_of(plan, name);

		if (change != NULL && change->stored == NULL)
			added = lappend_int(added, i);
		if (change != NULL || query_change_has_kept(&plan->progress, name) ||
			(complete != NIL && !text_list_contains(complete, name)))
			plan->incomplete_columns = lappend_int(plan->incomplete_columns, i);
		if (change != NULL && change->stored == NULL
				? leaves_old_rows_null(plan)
				: text_list_contains(plan->progress.unfilled_columns, name))
			plan->unfilled_columns = lappend(plan->unfilled_columns, pstrdup(name));
	}
	if (added == NIL || !fills_old_rows(plan))
		return;

	backfill->columns = added;
	backfill->key = columns_resolve_list(columns, plan->options->unique_key, "unique_key");
	backfill->identifying_columns = list_union_int(
		backfill->key, list_difference_int(sql_first_columns(columns->natts),
										   list_union_int(added, selects_volatile_columns(
																	 plan, VOLATILITY_LIKELY))));
	if (list_intersection_int(backfill->key, added) != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot backfill by a key that the old rows lack"),
				errhint("Use incmodel_full_refresh."));
}

static int
count_rejecting(const List *indexes)
{
	int count = 0;

	foreach_ptr(IndexShape, index, indexes)
		count += index->rejects_rows;
	return count;
}

static void
plan_matching(RunPlan *plan, Relation target)
{
	WriteJob *job = &plan->job;
	WritePolicy *policy = &job->policy;
	List *indexes = index_describe_all(target);
	List *referenced = target_referenced_indexes(target);
	IndexShape *key_index = indexes_find_key(indexes, &job->indexes);

	/* Candidates sorted the way the index is make for one pass through it. */
	if (key_index != NULL)
		policy->key = layout_indexes(
			job->layout, list_truncate(list_copy(key_index->columns), list_length(policy->key)));

	/* A rebuild cannot match by a key that the old rows need not obey. */
	if (plan->keeps_keys_unique &&
		(policy->scope == SCOPE_KEYS || (key_index != NULL && job->indexes.key_is_unique)))
		policy->match_columns = policy->key;
	if (policy->scope != SCOPE_EVERYTHING)
		return;

	/* Deleting a row to insert it anew would break, or cascade to, the rows that refer to it. */
	if (list_length(referenced) > 1)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot rebuild a table that foreign keys refer to by different columns"),
				errhint("Make them all refer to one key, or drop them for the rebuild."));

	/* An UPDATE cannot swap two rows' values of another unique column, as deleting first can. */
	if (job->writes_difference && referenced == NIL && !job->is_partitioned &&
		count_rejecting(indexes) > 1)
	{
		policy->match_columns = NIL;
		return;
	}
	foreach_ptr(IndexShape, index, indexes)
		if (referenced != NIL ? index->oid == linitial_oid(referenced)
							  : index->is_primary && policy->match_columns == NIL)
			policy->match_columns = layout_indexes(job->layout, index->columns);
}

/* A unique test looks up each value that a run writes. */
static void
want_indexes_for_tests(RunPlan *plan)
{
	foreach_ptr(const DataTest, test, plan->options->declared.tests)
	{
		int column = test->column ? columns_resolve(plan->table, test->column, "test") : NO_COLUMN;

		if (test->kind == TEST_UNIQUE && plan->options->materialized == MATERIALIZED_INCREMENTAL)
			plan->job.indexes.ranges = list_append_unique_int(plan->job.indexes.ranges, column + 1);
	}
}

void
job_plan_candidates(RunPlan *plan)
{
	plan->job = (WriteJob){
		.layout = layout_match(plan->select->columns, plan->table),
		.policy = {.latest_by = NO_COLUMN, .versioned_by = NO_COLUMN, .reread_by = NO_COLUMN},
	};
	plan->job.policy.expiry = retention_expiry(plan, plan->job.layout->columns);
	if (options_use_key(plan->options))
		plan_key(plan);
}

/*
 * Which stored rows the candidates speak for.  The model's strategy is checked on a first build
 * too.
 */
static void
plan_policy(RunPlan *plan, Feed *feed)
{
	WriteJob *job = &plan->job;
	bool recomputes = plan->feed_routine->recomputes;

	if (plan->mode == RUN_INCREMENTAL)
	{
		check_key_is_unchanged(plan);
		partitioning_check_unchanged(plan);
		plan_new_columns(plan);
	}
	(void) selects_listed_columns(plan, plan->options->volatile_columns, "volatile_columns");
	strategy_of(plan->options)->plan(plan, job);
	plan->feed_routine->plan_writing(plan, feed, job);
	partitioning_plan_partitions(plan);
	placement_plan(plan);
	if (plan->mode != RUN_INCREMENTAL || recomputes)
		strategy_replace.plan(plan, job);
	job->writes_difference = plan->mode == RUN_INCREMENTAL && recomputes;
}

void
job_plan(RunPlan *plan, Feed *feed)
{
	WriteJob *job = &plan->job;
	Relation target = NULL;

	job_plan_candidates(plan);
	plan->key_names = key_names(plan);
	job->column_changes = plan->column_changes;
	job->may_pipe = !contain_volatile_functions((Node *) plan->select->query);
	job->target_is_new = plan->mode == RUN_INITIAL;
	job->is_unlogged = plan->options->unlogged;
	job->identity.allows_null_keys = plan->request->concessions.null_keys;
	if (!job->target_is_new)
	{
		job->target = plan->model->target;
		target = table_open(job->target, NoLock);
		target_check_writable(target);
		if (plan->mode == RUN_FULL_REFRESH || plan->feed_routine->recomputes)
			target_check_nothing_hidden(job->target);
	}

	plan_policy(plan, feed);
	want_indexes_for_tests(plan);
	if (job->policy.expiry != NULL && plan->options->partition_field == NULL &&
		plan->options->materialized == MATERIALIZED_INCREMENTAL)
		job->indexes.ranges = list_append_unique_int(
			job->indexes.ranges, job->layout->attnums[job->policy.expiry->column]);
	long_values_plan(job->target, plan->table, plan->request->concessions.long_values,
					 &job->indexes);
	job->checks_stored_keys = plan->mode == RUN_INCREMENTAL && plan->keeps_keys_unique &&
							  !job->indexes.key_is_unique && !plan->progress.keys_are_unique;
	job->constraints = constraints_plan(plan->renderer, &plan->options->declared, target,
										plan->table, job->indexes.key, plan->progress.constraints);

	if (target != NULL)
		plan_matching(plan, target);
	plan->why_sql_writer = write_choose_writer(job, target, plan->request->concurrently);
	if (target == NULL)
		return;
	table_close(target, NoLock);
	if (job->writer->makes_storage)
		job->hook_drops = hook_objects_drops(job->target, plan->progress.hook_objects);
}
