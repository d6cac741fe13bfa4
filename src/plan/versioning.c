/*
 * versioning.c
 *	  The strategy of a snapshot: which columns make a new version, and where its times go.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "feed/selects.h"
#include "model/columns.h"
#include "model/snapshot.h"
#include "plan/versioning.h"

static int
meta_column(const RunPlan *plan, const char *name)
{
	return columns_find_exact(plan->select->columns, snapshot_column(plan->options, name));
}

/* A column that differs from run to run would otherwise make a version of every row, each time. */
static List *
checked_columns(const RunPlan *plan, const VersionPolicy *versions)
{
	const List *names = plan->options->snapshot.check_cols;

	if (list_length(names) > 1 || pg_strcasecmp(linitial(names), "all") != 0)
		return selects_listed_columns(plan, names, "check_cols");
	return list_difference_int(
		sql_first_columns(versions->id),
		list_union_int(plan->job.policy.key, selects_volatile_columns(plan, VOLATILITY_CERTAIN)));
}

static void
check_times(const RunPlan *plan, const VersionPolicy *versions)
{
	Oid type = getBaseType(TupleDescAttr(plan->select->columns, versions->valid_from)->atttypid);

	if (type != DATEOID && type != TIMESTAMPOID && type != TIMESTAMPTZOID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("updated_at has type %s, which is no time", format_type_be(type)),
				errhint("Cast it to a date or a timestamp in the query."));
}

/* A renamed column would be added as a new one, and the old versions would have nothing in it. */
static void
check_is_snapshot(const RunPlan *plan)
{
	foreach_ptr(const char, name,
				plan->mode == RUN_INCREMENTAL
					? list_make4("dbt_valid_to", "dbt_valid_from", "dbt_updated_at", "dbt_scd_id")
					: NIL)
		if (columns_find_exact(plan->target.columns, snapshot_column(plan->options, name)) < 0)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the target has no column \"%s\", and so is no snapshot",
					   snapshot_column(plan->options, name)),
				errhint(
					"Set snapshot_meta_column_names to the names that it has, or give the snapshot another table."));
}

static const char *
find_marker(const RunPlan *plan)
{
	const char *marker = snapshot_column(plan->options, "dbt_is_deleted");

	if (columns_find_exact(plan->table, marker) >= 0)
		return marker;
	if (snapshot_marks_deletes(plan->options))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the target has no column \"%s\" to mark deleted rows", marker),
				errhint("Set on_schema_change to append_new_columns, or add it as a text."));
	return NULL;
}

void
versioning_plan(const RunPlan *plan, WriteJob *job)
{
	const ModelOptions *options = plan->options;
	VersionPolicy *versions = palloc(sizeof(VersionPolicy));

	check_is_snapshot(plan);
	*versions = (VersionPolicy){
		.id = meta_column(plan, "dbt_scd_id"),
		.updated_at = meta_column(plan, "dbt_updated_at"),
		.valid_from = meta_column(plan, "dbt_valid_from"),
		.valid_to = meta_column(plan, "dbt_valid_to"),
		.marker = find_marker(plan),
		.open_end = options->snapshot.valid_to_current,
		.id_parts = options->snapshot.key_expressions,
		.is_by_time = options->strategy == STRATEGY_TIMESTAMP,
		.follows_deletes = snapshot_follows_deletes(options),
		.marks_deletes = snapshot_marks_deletes(options),
		.checks_stored = plan->model->progress.adopted,
	};
	foreach_int(column, versions->id_parts == NIL ? job->policy.key : NIL)
		versions->id_parts =
			lappend(versions->id_parts, sql_column(NULL, plan->select->columns, column));
	check_times(plan, versions);
	versions->compared = versions->is_by_time ? list_make1_int(versions->updated_at)
											  : checked_columns(plan, versions);
	job->policy.scope = SCOPE_KEYS;
	job->versions = versions;
}
