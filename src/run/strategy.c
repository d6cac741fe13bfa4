/*
 * strategy.c
 *	  Turning a model's strategy and options into a job for a writer.
 */
#include "postgres.h"

#include "access/table.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"

#include "base/compare.h"
#include "base/text.h"
#include "model/columns.h"
#include "query/unique.h"
#include "run/partitioning.h"
#include "run/placement.h"
#include "run/strategy.h"
#include "run/tests.h"
#include "run/tracking.h"
#include "target/changes.h"
#include "target/hook_objects.h"
#include "target/long_values.h"
#include "target/table.h"
#include "target/types.h"
#include "write/write.h"

List *
strategy_predicates(const ModelOptions *options)
{
	List *predicates = NIL;
	ListCell *cell;

	foreach(cell, options->predicates)
		predicates = lappend(predicates, select_condition(lfirst(cell), "incremental_predicates"));
	return predicates;
}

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
	ListCell *cell;

	policy->key = columns_resolve_list(columns, options->unique_key, "unique_key");
	policy->key_is_unique = options->strategy != STRATEGY_DELETE_INSERT;
	policy->has_removals = options->delete_when != NULL;
	if (options->latest_by != NULL)
		policy->latest_by = columns_resolve(columns, options->latest_by, "latest_by");

	foreach(cell, policy->key)
		(void) compare_less_operator(TupleDescAttr(columns, lfirst_int(cell)));

	plan->job.indexes.key = layout_attnums(plan->job.layout, policy->key);
	plan->job.indexes.key_is_unique = options->strategy == STRATEGY_MERGE;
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

/* An option may name a column that the run leaves out. */
static List *
listed_columns(const RunPlan *plan, const List *names, const char *option)
{
	TupleDesc rendered = plan->rendered->columns;
	List *indexes = NIL;
	ListCell *cell;

	foreach(cell, columns_resolve_list(rendered, names, option))
	{
		int index = columns_find_exact(plan->select->columns,
									   NameStr(TupleDescAttr(rendered, lfirst_int(cell))->attname));

		if (index >= 0)
			indexes = lappend_int(indexes, index);
	}
	return indexes;
}

static List *
update_columns(const RunPlan *plan)
{
	const ModelOptions *options = plan->options;
	List *columns;

	if (options->merge_update_columns != NIL)
		columns = listed_columns(plan, options->merge_update_columns, "merge_update_columns");
	else
		columns = list_difference_int(
			sql_first_columns(plan->select->columns->natts),
			listed_columns(plan, options->merge_exclude_columns, "merge_exclude_columns"));

	/* The stored version is what keeps an older one from overwriting the row later. */
	return options->latest_by != NULL ? list_append_unique_int(columns, plan->job.policy.latest_by)
									  : columns;
}

List *
strategy_volatile_columns(const RunPlan *plan, Volatility least)
{
	List *listed = listed_columns(plan, plan->options->volatile_columns, "volatile_columns");
	List *columns = NIL;

	for (int i = 0; i < plan->select->columns->natts; i++)
		if (list_member_int(listed, i) || lineage_of_column(plan->select, i).volatility >= least)
			columns = lappend_int(columns, i);
	return columns;
}

/* Ever longer lists of the columns in which a row that is read again may differ from its copy. */
static List *
overlooked_columns(const RunPlan *plan)
{
	List *possible = strategy_volatile_columns(plan, VOLATILITY_POSSIBLE);
	List *likely = possible != NIL ? strategy_volatile_columns(plan, VOLATILITY_LIKELY) : NIL;
	List *lists = NIL;
	ListCell *cell;

	if (list_member_int(likely, plan->watermark.index) &&
		list_member_int(strategy_volatile_columns(plan, VOLATILITY_CERTAIN), plan->watermark.index))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("watermark column \"%s\" is volatile", plan->watermark.name),
				errdetail("A row that is read again would get a new value, and be appended again."),
				errhint("Use a column that the source stores, or merge by a unique_key."));

	foreach(cell, list_make4(likely, possible, list_union_int(likely, plan->incomplete_columns),
							 list_union_int(possible, plan->incomplete_columns)))
	{
		List *columns = list_difference_int(lfirst(cell), list_make1_int(plan->watermark.index));

		if (columns != NIL)
			lists = list_append_unique(lists, columns);
	}
	return lists;
}

/* Could the watermark's filter let through only some of a key's rows? */
static bool
filter_may_split_groups(const RunPlan *plan)
{
	const List *key = plan->job.policy.key;
	ListCell *cell;

	/* A template may filter anything, such as the rows that are summed into one. */
	if (plan->mode == RUN_INCREMENTAL && plan->watermark.name != NULL &&
		(plan->renderer->use.watermark || plan->renderer->use.is_incremental))
		return true;
	if (plan->bound.isnull)
		return false;
	if (key == NIL || plan->job.policy.listed_keys != NIL)
		return true;
	foreach(cell, key)
		if (layout_type_differs(plan->job.layout, lfirst_int(cell)))
			return true;
	return !list_member_int(key, plan->watermark.index) && !unique_is_proven(plan->select, key);
}

/*
 * A removed key leaves no version in the target that a latecomer could lose against, so the
 * removals of each changed key are read again.  For a stream, mirror.c sees to that.
 */
static bool
may_revive_keys(const RunPlan *plan)
{
	TemplateUse use = plan->renderer->use;

	return plan->options->latest_by != NULL && plan->options->delete_when != NULL && !use.stream &&
		   (filter_may_split_groups(plan) ||
			(plan->mode == RUN_INCREMENTAL && use.is_incremental && !plan->takes_first_branch));
}

static const ColumnChange *
change_of(const RunPlan *plan, const char *column)
{
	ListCell *cell;

	foreach(cell, plan->column_changes)
		if (text_equal(((ColumnChange *) lfirst(cell))->name, column))
			return lfirst(cell);
	return NULL;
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
		if (change != NULL || (complete != NIL && !text_list_contains(complete, name)))
			plan->incomplete_columns = lappend_int(plan->incomplete_columns, i);

		/* It alone can never be overlooked, and a converted value need not equal a fresh one. */
		if (plan->options->strategy == STRATEGY_APPEND && text_equal(name, plan->watermark.name) &&
			change != NULL &&
			(change->stored == NULL || !types_fit(change->stored, change->wanted)))
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg(
					"append cannot tell which rows it holds after a change of watermark column \"%s\"",
					name),
				errhint("Use incmodel_full_refresh."));
	}
	if (added == NIL || plan->options->on_schema_change != ON_SCHEMA_CHANGE_BACKFILL)
		return;

	backfill->columns = added;
	backfill->key = columns_resolve_list(columns, plan->options->unique_key, "unique_key");
	backfill->identifying_columns = list_union_int(
		backfill->key, list_difference_int(sql_first_columns(columns->natts),
										   list_union_int(added, strategy_volatile_columns(
																	 plan, VOLATILITY_LIKELY))));
	if (list_intersection_int(backfill->key, added) != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot backfill by a key that the old rows lack"),
				errhint("Use incmodel_full_refresh."));
}

/* What the strategy does on an incremental run.  Worked out for a first build too, to check it. */
static void
plan_incremental(RunPlan *plan)
{
	const ModelOptions *options = plan->options;
	WriteJob *job = &plan->job;
	WritePolicy *policy = &job->policy;

	(void) listed_columns(plan, options->volatile_columns, "volatile_columns");
	if (options->strategy == STRATEGY_MERGE || options->strategy == STRATEGY_DELETE_INSERT)
	{
		policy->scope = SCOPE_KEYS;
		policy->predicates = strategy_predicates(options);
	}

	if (options->strategy == STRATEGY_MERGE)
	{
		policy->update_columns = update_columns(plan);
		plan->completes_groups = plan->recalls_removals = may_revive_keys(plan);
	}
	else if (options->strategy == STRATEGY_DELETE_INSERT)
		plan->completes_groups = filter_may_split_groups(plan);
	else if (options->strategy == STRATEGY_INSERT_OVERWRITE)
	{
		partitioning_plan_overwrite(plan);
		plan->completes_groups = filter_may_split_groups(plan);
	}
	else if (options->strategy == STRATEGY_MICROBATCH)
	{
		policy->scope = SCOPE_SLICES;
		policy->slice_by = plan->batches.column;
		policy->slices = plan->batches.reads_windows ? plan->batches.due
													 : slices_create(plan->batches.due->calendar);
	}
	else if (plan->watermark.name != NULL)
	{
		policy->reread_by = plan->watermark.index;
		policy->overlooked = overlooked_columns(plan);
		job->indexes.ranges = list_make1_int(job->layout->attnums[policy->reread_by]);
	}
}

static void
plan_rebuild(RunPlan *plan)
{
	WritePolicy *policy = &plan->job.policy;

	policy->scope = SCOPE_EVERYTHING;
	policy->predicates = NIL;
	policy->overwrites = false;
	policy->reread_by = NO_COLUMN;
	policy->update_columns = sql_first_columns(plan->job.layout->columns->natts);
}

static int
count_rejecting(const List *indexes)
{
	int count = 0;
	ListCell *cell;

	foreach(cell, indexes)
		count += ((IndexShape *) lfirst(cell))->rejects_rows;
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
	ListCell *cell;

	/* Candidates sorted the way the index is make for one pass through it. */
	if (key_index != NULL)
		policy->key = layout_indexes(
			job->layout, list_truncate(list_copy(key_index->columns), list_length(policy->key)));

	/* A rebuild cannot match by a key that the old rows need not obey. */
	if (plan->options->strategy == STRATEGY_MERGE &&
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
	if (job->is_tracked && referenced == NIL && !job->is_partitioned &&
		count_rejecting(indexes) > 1)
	{
		policy->match_columns = NIL;
		return;
	}
	foreach(cell, indexes)
	{
		IndexShape *index = lfirst(cell);

		if (referenced != NIL ? index->oid == linitial_oid(referenced)
							  : index->is_primary && policy->match_columns == NIL)
			policy->match_columns = layout_indexes(job->layout, index->columns);
	}
}

void
strategy_plan_candidates(RunPlan *plan)
{
	plan->job = (WriteJob){
		.layout = layout_match(plan->select->columns, plan->table),
		.policy = {.latest_by = NO_COLUMN, .reread_by = NO_COLUMN},
	};
	if (options_use_key(plan->options))
		plan_key(plan);
}

void
strategy_plan(RunPlan *plan)
{
	WriteJob *job = &plan->job;
	Relation target = NULL;

	strategy_plan_candidates(plan);
	plan->key_names = key_names(plan);
	job->column_changes = plan->column_changes;
	job->may_stream = !contain_volatile_functions((Node *) plan->select->query);
	job->target_is_new = plan->mode == RUN_INITIAL;
	job->is_unlogged = plan->options->unlogged;
	if (!job->target_is_new)
	{
		job->target = plan->model->target;
		target = table_open(job->target, NoLock);
		target_check_writable(target);
		if (plan->mode == RUN_FULL_REFRESH || plan->options->track_changes)
			target_check_nothing_hidden(job->target);
	}

	if (plan->mode == RUN_INCREMENTAL)
	{
		check_key_is_unchanged(plan);
		partitioning_check_unchanged(plan);
		plan_new_columns(plan);
	}
	plan_incremental(plan);
	partitioning_plan_partitions(plan);
	placement_plan(plan);
	if (plan->options->track_changes)
		plan->tracking = tracking_plan(plan);
	tests_plan(plan);
	long_values_plan(job->target, plan->table, plan->request->concessions.long_values,
					 &job->indexes);
	job->identity = (IdentityPolicy){plan->request->concessions.null_keys,
									 &plan->model->progress.identity_columns};
	job->checks_stored_keys = !job->indexes.key_is_unique && plan->mode == RUN_INCREMENTAL &&
							  plan->options->strategy == STRATEGY_MERGE &&
							  !plan->model->progress.keys_are_unique;
	if (plan->mode != RUN_INCREMENTAL || plan->tracking != NULL)
		plan_rebuild(plan);
	job->is_tracked = plan->mode == RUN_INCREMENTAL && plan->tracking != NULL;

	job->constraints =
		constraints_plan(plan->renderer, &plan->options->declared, target, plan->table,
						 job->indexes.key, plan->model->progress.constraints);
	if (target != NULL)
		plan_matching(plan, target);
	plan->why_sql_writer = write_choose_writer(job, target, plan->request->concurrently);
	if (target != NULL)
		table_close(target, NoLock);
	if (job->writer == WRITER_SWAP && !job->target_is_new)
		job->hook_drops = hook_objects_drops(job->target, plan->model->progress.hook_objects);
}
