/*
 * partitioning.c
 *	  What option partition_by asks of a run: the grouping of rows, and native partitions.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "feed/feed.h"
#include "model/columns.h"
#include "plan/partitioning.h"
#include "target/changes.h"
#include "target/partitions.h"
#include "target/table.h"

#define NATIVE_PHRASE "partition_by a range of "

static char *
resolved_name(const RunPlan *plan, const char *column, const char *option)
{
	return sql_column(NULL, plan->rendered->columns,
					  columns_resolve(plan->rendered->columns, column, option));
}

/* The phrases are stored with the model and compared, so their wording must never change. */
List *
partitioning_describe(const RunPlan *plan)
{
	const ModelOptions *options = plan->options;
	TupleDesc columns = plan->rendered->columns;
	List *by_value = columns_resolve_list(columns, options->partition_columns, "partition_by");
	List *phrases = NIL;

	if (by_value != NIL)
		phrases =
			lappend(phrases, psprintf("partition_by %s", sql_columns(NULL, columns, by_value)));
	if (options->partition_field != NULL)
		phrases =
			lappend(phrases, psprintf(NATIVE_PHRASE "%s by %s",
									  resolved_name(plan, options->partition_field, "partition_by"),
									  options_granularity_name(options->partition_granularity)));
	if (plan->feed->grouping != NULL)
		phrases = lappend(phrases, pstrdup(plan->feed->grouping));
	return phrases;
}

static const char *
in_words(const List *phrases)
{
	return phrases == NIL ? "neither" : text_join(phrases, " and ");
}

void
partitioning_check_unchanged(const RunPlan *plan)
{
	const Progress *progress = &plan->model->progress;
	const char *before = in_words(progress->built_grouping);
	const char *now = in_words(partitioning_describe(plan));

	if (text_equal(progress->built_as, options_materialization_name(MATERIALIZED_INCREMENTAL)) &&
		!text_equal(before, now))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("partition_by, event_time or timezone has changed"),
			errdetail("The table was built with %s, and the model now has %s.", before, now),
			errhint("Rebuild the table with incmodel_full_refresh, or restore the old options."));
}

static const char *
native_phrase(const List *phrases)
{
	ListCell *cell;

	foreach(cell, phrases)
		if (strncmp(lfirst(cell), NATIVE_PHRASE, strlen(NATIVE_PHRASE)) == 0)
			return lfirst(cell);
	return NULL;
}

/* An adopted table stays partitioned as it came, or not, until the option changes. */
static bool
native_option_changed(const RunPlan *plan)
{
	return plan->model->progress.built_as != NULL &&
		   !text_equal(native_phrase(plan->model->progress.built_grouping),
					   native_phrase(partitioning_describe(plan)));
}

const char *
partitioning_column(const RunPlan *plan)
{
	const char *field = plan->options->partition_field;

	return field != NULL ? resolved_name(plan, field, "partition_by") : NULL;
}

static bool
is_partitioned_as_asked(const RunPlan *plan)
{
	AttrNumber column = plan->target.range_column;

	if (plan->options->partition_field == NULL)
		return !plan->target.is_partitioned;
	return column != InvalidAttrNumber &&
		   text_equal(sql_column(NULL, plan->target.columns, column - 1),
					  partitioning_column(plan));
}

bool
partitioning_disturbs_column(const RunPlan *plan, const List *column_changes)
{
	foreach_int(column, changes_disturbed_columns(column_changes))
		if (plan->options->partition_field != NULL &&
			partitions_depend_on(plan->model->target, (AttrNumber) column))
			return true;
	return false;
}

bool
partitioning_needs_new_table(const RunPlan *plan, const List *column_changes)
{
	return partitioning_disturbs_column(plan, column_changes) ||
		   (native_option_changed(plan) && !is_partitioned_as_asked(plan));
}

Calendar
partitioning_calendar(const RunPlan *plan, int *index)
{
	TupleDesc columns = plan->job.layout->columns;

	*index = columns_resolve(columns, plan->options->partition_field, "partition_by");
	return calendar_of_column(TupleDescAttr(columns, *index), plan->options->partition_granularity,
							  "partition_by");
}

static void
check_constraints_include(const RunPlan *plan, int partition_by)
{
	TupleDesc columns = plan->job.layout->columns;

	foreach_ptr(const DeclaredConstraint, constraint, plan->options->declared.constraints)
		if ((constraint->kind == DECLARED_UNIQUE || constraint->kind == DECLARED_PRIMARY_KEY) &&
			!list_member_int(columns_resolve_list(columns, constraint->columns, "constraints"),
							 partition_by))
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a partitioned table cannot have a unique or primary key constraint on (%s)",
					   text_join(constraint->columns, ", ")),
				errhint("Add column %s to the constraint, or use a unique test instead.",
						sql_column(NULL, columns, partition_by)));
}

void
partitioning_plan_partitions(RunPlan *plan)
{
	WriteJob *job = &plan->job;
	const WritePolicy *policy = &job->policy;

	job->is_partitioned =
		job->target_is_new ? plan->options->partition_field != NULL : plan->target.is_partitioned;
	job->has_new_partitions_only = job->is_partitioned && job->target_is_new;
	if (plan->options->partition_field != NULL)
	{
		Calendar calendar = partitioning_calendar(plan, &job->partition_by);

		if (job->target_is_new || is_partitioned_as_asked(plan))
			job->needed_partitions = window_set_create(calendar);
		if (job->needed_partitions != NULL)
			check_constraints_include(plan, job->partition_by);
	}

	/* Only a change of granularity is left, for which the partitions go and the table stays. */
	if (plan->mode == RUN_FULL_REFRESH && job->needed_partitions != NULL &&
		native_option_changed(plan))
		job->has_new_partitions_only = target_may_replace_partitions(job->target);

	/* A unique index would have to include the partition column. */
	if (job->is_partitioned)
		job->indexes.key_is_unique = false;

	/* A window is found through its partition if it is one, and else through an index. */
	if (policy->windows != NULL &&
		!(job->needed_partitions != NULL && job->partition_by == policy->window_column &&
		  job->needed_partitions->calendar.unit <= policy->windows->calendar.unit))
		job->indexes.ranges = list_append_unique_int(job->indexes.ranges,
													 job->layout->attnums[policy->window_column]);
}
