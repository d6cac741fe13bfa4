/*
 * groups.c
 *	  Keeping a filter from having a group of stored rows replaced by a part of itself, or from
 *	  changing the values of the rows that it lets through.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/text.h"
#include "feed/group_set.h"
#include "feed/groups.h"
#include "feed/selects.h"
#include "model/columns.h"
#include "query/flatten.h"
#include "query/lineage.h"
#include "query/own_max.h"
#include "query/unique.h"
#include "write/write.h"

#define FILTERED "incmodel_filtered"
#define STORED "incmodel_stored"
#define FULL "incmodel_full"

static bool
is_declared_unique(const RunPlan *plan, const List *key)
{
	TupleDesc columns = plan->select->columns;

	foreach_ptr(const DataTest, test, plan->options->declared.tests)
		if (test->kind == TEST_UNIQUE && test->where == NULL && !test->only_warns &&
			list_member_int(key, columns_find(columns, test->column)))
			return true;
	foreach_ptr(const DeclaredConstraint, constraint, plan->options->declared.constraints)
	{
		bool is_covered =
			constraint->kind == DECLARED_UNIQUE || constraint->kind == DECLARED_PRIMARY_KEY;

		foreach_ptr(const char, name, constraint->columns)
			is_covered &= list_member_int(key, columns_find(columns, name));
		if (is_covered)
			return true;
	}
	return false;
}

bool
groups_have_one_row(const RunPlan *plan, const Select *unfiltered)
{
	const WritePolicy *policy = &plan->job.policy;
	Select *flat;

	if (policy->key_is_unique || policy->scope == SCOPE_NOTHING)
		return true;
	foreach_int(column, policy->key)
		if (layout_type_differs(plan->job.layout, column))
			return false;
	if (policy->scope != SCOPE_KEYS || policy->listed_keys != NIL)
		return false;
	flat = flatten_select(unfiltered);
	return is_declared_unique(plan, policy->key) ||
		   (flat != NULL &&
			unique_is_proven(flat->query, selects_rendered_columns(plan, policy->key)));
}

/*
 * Does the query combine a table's rows, or, with "or_does_without", keep a row whose input is
 * filtered out?
 */
static bool
combines_rows(const RunPlan *plan, const Select *select, bool or_does_without)
{
	Select *flat = flatten_select(select);

	foreach_ptr(const Occurrence, occurrence, flat != NULL ? slicing_trace(flat->query) : NIL)
		if (slicing_is_combined(occurrence) ||
			(or_does_without && occurrence->relation != plan->model->target &&
			 (occurrence->is_outer_joined || occurrence->is_in_subquery ||
			  (occurrence->is_in_set_operation && occurrence->is_filtered))))
			return true;
	return flat == NULL;
}

/*
 * The columns by which a filtered row finds its group in the full query.  Append goes by the
 * query's key.
 */
static List *
group_columns(const RunPlan *plan)
{
	return plan->job.policy.scope == SCOPE_NOTHING
			   ? selects_query_key(plan, flatten_select(plan->rendered))
			   : group_set_columns_of(&plan->job.policy);
}

FilterEffect
groups_filter_effect(const RunPlan *plan, const Select *filtered, const Select *unfiltered,
					 Snapshot snapshot)
{
	const WritePolicy *policy = &plan->job.policy;
	Grouping grouping = {selects_rendered_columns(plan, group_set_columns_of(policy)),
						 policy->scope == SCOPE_WINDOWS ? &policy->windows->calendar : NULL,
						 groups_have_one_row(plan, filtered)};
	FilterEffect effect;

	if (grouping.has_one_row && !combines_rows(plan, filtered, true))
		return FILTER_KEEPS_GROUPS;
	effect = branches_effect(filtered, unfiltered, &grouping, snapshot);
	if (effect >= FILTER_CHANGES_ROWS && group_columns(plan) != NIL &&
		list_intersection_int(group_columns(plan),
							  selects_volatile_columns(plan, VOLATILITY_LIKELY)) == NIL)
		return effect;
	if (policy->scope == SCOPE_NOTHING ||
		(grouping.has_one_row && !combines_rows(plan, filtered, false)))
		return FILTER_KEEPS_GROUPS;
	foreach_int(column, group_set_columns_of(policy))
		if (layout_type_differs(plan->job.layout, column))
			return FILTER_SPLITS_GROUPS;
	return Min(effect, FILTER_SPLITS_GROUPS);
}

bool
groups_builds_on_target(const RunPlan *plan, const Select *select)
{
	Oid target = plan->model->target;

	if (!own_max_fold(select_copy(select), target, InvalidSnapshot).reads_more)
		return false;
	for (int i = 0; i < select->columns->natts; i++)
		foreach_ptr(const LineageInput, input, lineage_of_column(select, i).inputs)
			if (input->relation == target)
				return true;
	return false;
}

typedef struct GuardPlanning
{
	const RunPlan *plan;
	Feed *feed;
} GuardPlanning;

static void
analyze_full_query(void *state)
{
	const GuardPlanning *planning = state;
	Select *full = selects_unbounded(planning->plan, false);

	(void) selects_where(selects_candidate_columns_of(planning->plan, full), full, NULL);
	planning->feed->full = full;
}

void
groups_plan_full_query(const RunPlan *plan, Feed *feed)
{
	if (feed->full == NULL)
		(void) attempt_to_learn(analyze_full_query, &(GuardPlanning){plan, feed});
}

void
groups_plan_guard(const RunPlan *plan, Feed *feed)
{
	const WritePolicy *policy = &plan->job.policy;

	if (plan->mode != RUN_INCREMENTAL || plan->options->as_loaded ||
		(policy->scope == SCOPE_NOTHING && policy->reread_by == NO_COLUMN))
		return;

	/* A merge that adds to its own totals means just that. */
	if (groups_have_one_row(plan, plan->rendered) &&
		(!combines_rows(plan, plan->rendered, true) ||
		 groups_builds_on_target(plan, plan->rendered)))
		return;
	groups_plan_full_query(plan, feed);
	feed->guards_groups = feed->full != NULL;
}

/* The layout's columns by which a stored row is known again. */
static List *
compared_columns(const RunPlan *plan)
{
	return list_union_int(
		list_difference_int(sql_first_columns(plan->select->columns->natts),
							list_union_int(plan->incomplete_columns,
										   selects_volatile_columns(plan, VOLATILITY_LIKELY))),
		group_set_columns_of(&plan->job.policy));
}

static const char *
in_target_types(const RunPlan *plan, const List *columns, TupleDesc from)
{
	List *values = NIL;

	foreach_int(column, columns)
		values = lappend(values,
						 selects_in_type(from, TupleDescAttr(plan->job.layout->columns, column)));
	return text_join(values, ", ");
}

/* A select list of a row's group, and then of the row as text. */
static const char *
group_and_image(const RunPlan *plan, TupleDesc from)
{
	return psprintf("%s, ROW(%s)::pg_catalog.text COLLATE pg_catalog.\"C\" AS incmodel_image",
					group_set_select_list(plan, group_columns(plan), from),
					in_target_types(plan, compared_columns(plan), from));
}

/* SQL for the stored rows that no filtered row equals. */
static const char *
lost_rows(const RunPlan *plan)
{
	return psprintf("TABLE " STORED " EXCEPT ALL SELECT %s FROM " FILTERED " AS " SOURCE_ALIAS,
					group_and_image(plan, plan->select->columns));
}

/*
 * SQL for the filtered rows, with the full query's in their place where that has the group.  A
 * query that builds on its target may know more than the sources still do.  There, the full query
 * must also have one of the rows that would be lost.
 */
static const char *
mended_rows(const RunPlan *plan, TupleDesc columns)
{
	const WritePolicy *policy = &plan->job.policy;
	const char *names = sql_columns(SOURCE_ALIAS, columns, sql_first_columns(columns->natts));
	const char *group = in_target_types(plan, group_columns(plan), columns);
	const char *decides = "true";

	if (policy->scope == SCOPE_WINDOWS)
		group = psprintf("pg_catalog.date_trunc('%s', %s)",
						 options_granularity_name(policy->windows->calendar.unit), group);
	if (groups_builds_on_target(plan, plan->rendered))
		decides = psprintf(
			"ROW(%s)::pg_catalog.text COLLATE pg_catalog.\"C\" IN (SELECT incmodel_image FROM (%s) AS lost)",
			in_target_types(plan, compared_columns(plan), columns), lost_rows(plan));
	return psprintf(
		"SELECT %s FROM (SELECT *, pg_catalog.bool_or(incmodel_decides) OVER (PARTITION BY %s) AS incmodel_is_replaced FROM ("
		"SELECT *, false AS incmodel_is_full, false AS incmodel_decides FROM " FILTERED
		" UNION ALL "
		"SELECT *, true, %s FROM " FULL " AS " SOURCE_ALIAS ") AS " SOURCE_ALIAS
		") AS " SOURCE_ALIAS " WHERE incmodel_is_full OPERATOR(pg_catalog.=) incmodel_is_replaced",
		names, group, decides);
}

static void
read_from_full(const GroupSet *groups, RowSink sink)
{
	const RunPlan *plan = groups->reading->plan;

	group_set_read(groups, plan->feed->full, selects_candidate_columns_of(plan, plan->feed->full),
				   NULL, sink);
}

/* The groups that would lose a row.  The filtered rows must be published. */
static GroupSet *
find_losing(const Reading *reading, const GroupSet *touched, Spool *stored)
{
	const RunPlan *plan = reading->plan;
	const Select *target = group_set_target(plan);
	GroupSet *losing = group_set_create(reading, NIL);

	group_set_read(touched, target, group_and_image(plan, target->columns), NULL,
				   (RowSink){spool_keep_row, stored});
	if (stored->count > 0)
		sql_for_each_row(lost_rows(plan), group_set_add, losing);
	return losing;
}

/*
 * The columns by which to read the groups.  No index finds a surrogate key's row in the source, but
 * one on a column that it is made of does.  NIL stands for the strategy's own groups.
 */
static List *
columns_to_read_by(const RunPlan *plan)
{
	List *columns = list_copy(group_columns(plan));
	List *parts = NIL;

	if (!groups_have_one_row(plan, plan->rendered))
		return NIL;
	foreach_int(column, columns)
		parts = list_concat(parts, lineage_of_column(plan->select, column).inputs);
	for (int i = 0; i < plan->select->columns->natts && list_length(columns) < INDEX_MAX_KEYS; i++)
	{
		List *inputs = lineage_of_column(plan->select, i).inputs;
		const LineageInput *input = list_length(inputs) == 1 ? linitial(inputs) : NULL;

		foreach_ptr(const LineageInput, part, input != NULL && input->is_copied ? parts : NIL)
			if (!part->is_copied && part->relation == input->relation &&
				part->column == input->column)
				columns = list_append_unique_int(columns, i);
	}
	return columns;
}

void
groups_read_guarded(Reading *reading, FilterEffect effect, RowSource produce, RowSink sink)
{
	const RunPlan *plan = reading->plan;
	TupleDesc columns = plan->job.policy.has_removals
							? sql_with_column(plan->select->columns, "incmodel_removes", BOOLOID)
							: plan->select->columns;
	GroupSet *touched =
		group_set_create(reading, effect >= FILTER_CHANGES_ROWS ? columns_to_read_by(plan) : NIL);
	Spool *filtered = spool_begin(columns);
	Spool *stored = spool_begin(
		selects_where(group_and_image(plan, plan->select->columns), plan->select, NULL)->columns);
	Spool *full = spool_begin(columns);
	RowSink collector;
	GroupSet *doubtful;

	group_set_add_listed(touched);
	collector = group_set_collect(touched, (RowSink){spool_keep_row, filtered});
	produce(reading, true, collector.callback, collector.state);

	spool_publish(filtered, FILTERED);
	spool_publish(stored, STORED);
	doubtful = effect >= FILTER_CHANGES_ROWS ? touched : find_losing(reading, touched, stored);
	read_from_full(doubtful, (RowSink){spool_keep_row, full});
	spool_publish(full, FULL);
	sql_for_each_row(effect == FILTER_ADDS_ROWS ? "TABLE " FULL
					 : full->count > 0			? mended_rows(plan, columns)
												: "TABLE " FILTERED,
					 sink.callback, sink.state);
	spool_withdraw(full, FULL);
	spool_withdraw(stored, STORED);
	spool_withdraw(filtered, FILTERED);
	if (doubtful != touched)
		group_set_end(doubtful);
	group_set_end(touched);
}
