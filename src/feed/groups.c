/*
 * groups.c
 *	  Finding out whether a filter would have a group of stored rows replaced by a part of itself,
 *	  or would change the values of the rows that it lets through.  mending.c repairs that.
 */
#include "postgres.h"

#include "base/attempt.h"
#include "base/list.h"
#include "feed/group_set.h"
#include "feed/groups.h"
#include "feed/selects.h"
#include "model/columns.h"
#include "query/flatten.h"
#include "query/lineage.h"
#include "query/own_max.h"
#include "query/unique.h"

bool
groups_are_declared_unique(const RunPlan *plan, const List *key)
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
	return groups_are_declared_unique(plan, policy->key) ||
		   (flat != NULL &&
			unique_is_intended(flat->query, selects_rendered_columns(plan, policy->key)));
}

/* What a filter on a table can do to the query's rows, from the least to the most */
typedef enum Dependence
{
	ROWS_STAND_ALONE,	 /* it can only take some away */
	ROWS_OUTLAST_INPUTS, /* one can stay with other values, as under an outer join */
	ROWS_ARE_COMBINED,	 /* by an aggregate, a window function or a LIMIT */
} Dependence;

static Dependence
dependence_of(const RunPlan *plan, const Select *select)
{
	Select *flat = flatten_select(select);
	Dependence dependence = ROWS_STAND_ALONE;

	if (flat == NULL)
		return ROWS_ARE_COMBINED;
	foreach_ptr(const Occurrence, occurrence, slicing_trace(flat->query))
		if (slicing_is_combined(occurrence))
			return ROWS_ARE_COMBINED;
		else if (occurrence->relation != plan->model->target &&
				 (occurrence->is_outer_joined || occurrence->is_in_subquery ||
				  (occurrence->is_in_set_operation && occurrence->is_filtered)))
			dependence = ROWS_OUTLAST_INPUTS;
	return dependence;
}

bool
groups_depend_on_filter(const RunPlan *plan, const List *columns)
{
	foreach_int(column, columns)
		if (lineage_of_column(plan->select, column).combines_rows)
			return true;
	return false;
}

List *
groups_columns(const RunPlan *plan)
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
	Dependence dependence = dependence_of(plan, filtered);
	FilterEffect effect;

	if (grouping.has_one_row && dependence == ROWS_STAND_ALONE)
		return FILTER_KEEPS_GROUPS;
	effect = branches_effect(filtered, unfiltered, &grouping, snapshot);
	if (effect >= FILTER_CHANGES_ROWS && groups_columns(plan) != NIL &&
		list_intersection_int(groups_columns(plan),
							  selects_volatile_columns(plan, VOLATILITY_LIKELY)) == NIL)
		return effect;
	if (policy->scope == SCOPE_NOTHING || (grouping.has_one_row && dependence != ROWS_ARE_COMBINED))
		return FILTER_KEEPS_GROUPS;

	/* The cast to the target's type may put several of the query's groups into one. */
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
		(dependence_of(plan, plan->rendered) == ROWS_STAND_ALONE ||
		 groups_builds_on_target(plan, plan->rendered)))
		return;
	groups_plan_full_query(plan, feed);
	feed->guards_groups = feed->full != NULL;
}
