/*
 * schema.c
 *	  What a run does about the differences between the query's columns and the target's.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "feed/feed.h"
#include "feed/selects.h"
#include "model/columns.h"
#include "plan/partitioning.h"
#include "plan/placement.h"
#include "plan/schema.h"
#include "target/changes.h"
#include "target/contract.h"
#include "target/table.h"
#include "target/types.h"
#include "target/view.h"

List *
schema_without_narrowings(const List *differences)
{
	List *changes = NIL;
	ListCell *cell;

	foreach(cell, differences)
		if (!changes_is_narrowing(lfirst(cell)))
			changes = lappend(changes, lfirst(cell));
	return changes;
}

/* A snapshot's versions allow neither a full refresh nor the loss of a column. */
#define SNAPSHOT_HINT                                                                              \
	"Set on_schema_change to append_new_columns, or select the columns and types that the snapshot has."

static void
reject_changes(const RunPlan *plan, const List *changes, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("the query's columns differ from those of %s",
				   sql_relation_name(plan->model->target)),
			errdetail("%s", changes_describe(changes)),
			errhint("%s", plan->options->is_snapshot ? SNAPSHOT_HINT : hint));
}

/* What becomes of one difference on an incremental run; NULL if the table stays as it is. */
static ColumnChange *
change_to_make(ColumnChange *change, OnSchemaChange mode)
{
	if (change->stored == NULL)
		return mode == ON_SCHEMA_CHANGE_IGNORE ? NULL : change;

	if (mode == ON_SCHEMA_CHANGE_SYNC)
	{
		/* Only the collation is news. */
		if (change->wanted != NULL && types_fit(change->wanted, change->stored))
			return changes_with_collation(change, change->stored, change->wanted->attcollation);
		return change;
	}

	if (change->wanted != NULL && types_is_varchar(change->stored) &&
		types_fit(change->stored, change->wanted) && !types_fit(change->wanted, change->stored))
		return changes_with_collation(change, change->wanted, change->stored->attcollation);
	return NULL;
}

static void
check_may_ignore(const RunPlan *plan, const List *changes)
{
	foreach_ptr(const ColumnChange, change, changes)
	{
		if (change->wanted == NULL)
			reject_changes(
				plan, changes,
				"Set on_schema_change to append_new_columns to keep a removed column, or to "
				"sync_all_columns to drop it; or use incmodel_full_refresh.");
		if (change->stored == NULL && plan->options->declared.is_enforced &&
			plan->options->on_schema_change == ON_SCHEMA_CHANGE_IGNORE)
			reject_changes(plan, changes,
						   "A contract's column cannot be left out. Set on_schema_change to "
						   "append_new_columns, or use incmodel_full_refresh.");
	}
}

static void
plan_incremental_changes(RunPlan *plan, const List *changes)
{
	OnSchemaChange mode = plan->options->on_schema_change;
	ListCell *cell;

	if (mode == ON_SCHEMA_CHANGE_FAIL && changes != NIL)
		reject_changes(
			plan, changes,
			"Use incmodel_full_refresh, or set on_schema_change to another mode than fail.");
	if (mode == ON_SCHEMA_CHANGE_IGNORE || mode == ON_SCHEMA_CHANGE_DEFAULT)
		check_may_ignore(plan, changes);

	foreach(cell, changes)
	{
		ColumnChange *change = change_to_make(lfirst(cell), mode);

		/* A declared type is a promise about the table, which keeping another would break. */
		if (plan->options->declared.is_enforced && changes_retypes(lfirst(cell)))
		{
			if (change == NULL)
				reject_changes(
					plan, changes,
					"To give the table the contract's types, set on_schema_change to sync_all_columns, or use incmodel_full_refresh.");
			change = lfirst(cell);
		}
		if (change != NULL)
			plan->column_changes = lappend(plan->column_changes, change);
	}
}

/* A rebuild takes on the query's columns; a narrower type only where that costs nothing. */
static void
plan_rebuild_changes(RunPlan *plan, Relation target, const List *differences)
{
	bool swaps = !plan->request->concurrently && target_forbids_swap(target) == NULL;

	foreach_ptr(ColumnChange, change, differences)
		if (!changes_is_narrowing(change) || plan->options->declared.is_enforced ||
			(swaps && !target_column_has_dependents(plan->model->target, change->stored->attnum)))
			plan->column_changes = lappend(plan->column_changes, change);
}

/* The columns that the strategy works by, which it cannot do without. */
static List *
steering_columns(const RunPlan *plan)
{
	const ModelOptions *options = plan->options;
	TupleDesc columns = plan->rendered->columns;
	List *indexes = NIL;

	if (options_use_key(options))
		indexes = columns_resolve_list(columns, options->unique_key, "unique_key");
	if (options->latest_by != NULL)
		indexes = lappend_int(indexes, columns_resolve(columns, options->latest_by, "latest_by"));
	indexes = list_concat(
		indexes, columns_resolve_list(columns, options->partition_columns, "partition_by"));
	if (options->partition_field != NULL)
		indexes = lappend_int(indexes,
							  columns_resolve(columns, options->partition_field, "partition_by"));
	if (plan->feed->steering_column != NO_COLUMN)
		indexes = lappend_int(indexes, plan->feed->steering_column);
	return indexes;
}

void
schema_leave_out_new_columns(RunPlan *plan)
{
	TupleDesc table = plan->table;
	TupleDesc columns = plan->rendered->columns;
	List *steering = steering_columns(plan);
	List *kept = NIL;

	for (int i = 0; i < columns->natts; i++)
	{
		const char *name = NameStr(TupleDescAttr(columns, i)->attname);

		if (columns_find_exact(table, name) >= 0)
			kept = lappend_int(kept, i);
		else if (list_member_int(steering, i))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("the model's options need column \"%s\", which the target lacks", name),
					errhint("%s", plan->options->is_snapshot ? SNAPSHOT_HINT
															 : "Use incmodel_full_refresh."));
		else
			plan->left_out = lappend(plan->left_out, sql_column(NULL, columns, i));
	}
	if (plan->left_out == NIL)
		return;

	plan->select = selects_where(sql_columns(NULL, columns, kept), plan->rendered, NULL);
}

/*
 * The table's rows did not come from this model, so nothing says that it could compute them again.
 */
static void
check_adoption_keeps_columns(const RunPlan *plan, const List *changes)
{
	OnSchemaChange mode = plan->options->on_schema_change;
	List *lacking = NIL;

	if (!plan->model->progress.adopted || plan->request->only_reads ||
		(plan->mode == RUN_INCREMENTAL &&
		 (mode == ON_SCHEMA_CHANGE_APPEND || mode == ON_SCHEMA_CHANGE_BACKFILL)))
		return;
	foreach_ptr(ColumnChange, change, changes)
		if (change->wanted == NULL)
			lacking = lappend(lacking, change);
	if (lacking != NIL)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("cannot adopt %s, which has columns that the query lacks",
				   sql_relation_name(plan->model->target)),
			errdetail("%s", changes_describe(lacking)),
			errhint(
				"Select them too, or drop them with ALTER TABLE. An incremental model keeps them if on_schema_change is append_new_columns."));
}

/* A dropped column keeps its number, and only a new table gives those back. */
static bool
runs_out_of_numbers(TupleDesc table, const List *changes)
{
	int count = table->natts;

	foreach_ptr(ColumnChange, change, changes)
		count += change->stored == NULL;
	return count > MaxHeapAttributeNumber;
}

static RunMode
plan_existing_table(RunPlan *plan, TupleDesc wanted)
{
	TupleDesc table = plan->target.columns;
	List *differences = changes_find(wanted, table);
	List *changes =
		plan->options->declared.is_enforced ? differences : schema_without_narrowings(differences);

	/* A missing key column is reported first, since that says more than on_schema_change would. */
	(void) steering_columns(plan);
	check_adoption_keeps_columns(plan, changes);

	if (plan->mode == RUN_INCREMENTAL && changes != NIL &&
		plan->options->on_schema_change == ON_SCHEMA_CHANGE_FULL_REFRESH)
		return RUN_FULL_REFRESH;

	if (plan->mode == RUN_INCREMENTAL)
		plan_incremental_changes(plan, changes);
	else
	{
		Relation target = table_open(plan->model->target, NoLock);

		plan_rebuild_changes(plan, target, differences);
		table_close(target, NoLock);
	}
	if (plan->mode == RUN_INCREMENTAL && partitioning_disturbs_column(plan, plan->column_changes))
		reject_changes(
			plan, changes,
			"The column that the table is partitioned by cannot change in place. Use incmodel_full_refresh.");
	if (plan->mode == RUN_INCREMENTAL && runs_out_of_numbers(table, plan->column_changes))
		reject_changes(plan, changes,
					   "The table has used up its column numbers. Use incmodel_full_refresh.");
	if (plan->mode == RUN_FULL_REFRESH &&
		(runs_out_of_numbers(table, plan->column_changes) ||
		 partitioning_needs_new_table(plan, plan->column_changes) ||
		 placement_needs_new_table(plan)))
		return RUN_INITIAL;
	plan->table = changes_predict(table, plan->column_changes);
	schema_leave_out_new_columns(plan);
	return plan->mode;
}

RunMode
schema_plan(RunPlan *plan)
{
	TupleDesc wanted = contract_columns(&plan->options->declared, plan->rendered->columns);

	if (plan->options->materialized == MATERIALIZED_VIEW)
	{
		plan->table = plan->rendered->columns;
		if (plan->mode != RUN_INITIAL && !view_can_be_replaced(plan->model->target, plan->table))
			plan->obsolete_target = plan->model->target;
	}
	else if (plan->mode == RUN_INITIAL)
		plan->table = wanted;
	else
		return plan_existing_table(plan, wanted);
	return plan->mode;
}

void
schema_check_branch(const RunPlan *plan, const Select *incremental, Warnings *warnings)
{
	const char *hint = "Select the same columns, of the same types, in both branches.";
	OnSchemaChange mode = plan->options->on_schema_change;
	List *changes =
		schema_without_narrowings(changes_find(incremental->columns, plan->rendered->columns));

	foreach_ptr(ColumnChange, change, changes)
	{
		const char *message = psprintf("column \"%s\" depends on is_incremental()", change->name);

		if (mode == ON_SCHEMA_CHANGE_FAIL ||
			(change->wanted == NULL &&
			 (mode == ON_SCHEMA_CHANGE_IGNORE || mode == ON_SCHEMA_CHANGE_DEFAULT)))
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH), errmsg("%s", message),
					errhint("%s", hint));
		if (!changes_retypes(change) || mode == ON_SCHEMA_CHANGE_FULL_REFRESH)
			warnings_add(warnings,
						 psprintf("%s, so the next run will meet a change of schema", message),
						 hint);
	}
}

void
schema_warn(const RunPlan *plan, Warnings *warnings)
{
	List *dropped = NIL;

	if (plan->left_out != NIL)
		warnings_add(
			warnings,
			psprintf("the target lacks these columns of the query, which are left out: %s",
					 text_join(plan->left_out, ", ")),
			plan->options->is_snapshot
				? SNAPSHOT_HINT
				: "To add them, set on_schema_change to append_new_columns or backfill, or use "
				  "incmodel_full_refresh.");

	foreach_ptr(ColumnChange, change, plan->column_changes)
		if (change->wanted == NULL)
			dropped = lappend(dropped, pstrdup(quote_identifier(change->name)));
	if (dropped != NIL)
		warnings_add(
			warnings,
			psprintf("these columns are dropped from the target, with their indexes and "
					 "constraints: %s",
					 text_join(dropped, ", ")),
			"To keep a column's values under a new name, rename it with ALTER TABLE before "
			"the run.");

	if (plan->request->concurrently &&
		(plan->column_changes != NIL || plan->job.constraints.drops != NIL ||
		 plan->job.constraints.adds != NIL))
		warnings_add(
			warnings,
			"the target's columns or constraints change, which blocks its readers until commit",
			"Commit soon.");
	else if (plan->request->concurrently && plan->model->progress.built_as != NULL &&
			 plan->job.has_new_partitions_only)
		warnings_add(warnings,
					 "the target's partitions are replaced, which blocks its readers until commit",
					 "Commit soon.");
}
