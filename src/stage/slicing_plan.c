/*
 * slicing_plan.c
 *	  The queries that compute the changed slices of a stage or of the target.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"

#include "base/list.h"
#include "base/row_count.h"
#include "base/text.h"
#include "query/execute.h"
#include "stage/inputs.h"
#include "stage/merit.h"
#include "stage/slicing_plan.h"
#include "stage/storage.h"
#include "write/job.h"

/*
 * In the planner's units. Below the first, planning the whole query to compare with costs more than
 * it can save.
 */
#define NEGLIGIBLE_COST 1000.0
#define LEAST_COST_OF_A_ROW 0.005
#define COST_OF_STORING_A_ROW 1.0

/* Giving the stages up means rebuilding them later. */
#define TOLERANCE_OF_A_STAGE 3.0

static bool
is_composite(const Refresh *refresh, const Stage *stage, const SliceSet *set)
{
	foreach_ptr(const KeySet, keys, set->keys)
		if (keys_have_null(keys))
			return false;
	return set->anchor->is_composite && list_length(set->columns) > 1 &&
		   (stage->number > 0 || !refresh->has_remote_target);
}

/* The combinations of the values that were met, and no others. */
static char *
composite_condition(const SliceSet *set, const char *columns)
{
	List *arrays = NIL;

	foreach_ptr(const KeySet, keys, set->keys)
		arrays = lappend(arrays, psprintf("pg_catalog.unnest(%s)", keys_in_order(keys)));
	return psprintf("(%s) OPERATOR(pg_catalog.=) ANY (SELECT %s)", columns,
					text_join(arrays, ", "));
}

static char *
set_condition(const Refresh *refresh, const Stage *stage, const SliceSet *set)
{
	List *conditions = NIL;

	if (is_composite(refresh, stage, set))
		return composite_condition(set, sql_columns(DEST_ALIAS, stage->columns, set->columns));
	foreach_int(column, set->columns)
		conditions =
			lappend(conditions, keys_condition(list_nth(set->keys, foreach_current_index(column)),
											   TupleDescAttr(stage->columns, column),
											   sql_column(DEST_ALIAS, stage->columns, column)));
	return text_join(conditions, " AND ");
}

/* Returns false unless the anchor's columns are the occurrence's own. */
static bool
restrict_to_composite(const Occurrence *occurrence, const SliceSet *set)
{
	TupleDesc columns = slicing_columns(occurrence);
	List *indexes = NIL;

	foreach_int(column, set->columns)
	{
		const Determinant *determinant = slicing_find(occurrence, column);

		if (determinant == NULL || merit_plain_column(determinant->key.expression) == NULL)
			return false;
		indexes =
			lappend_int(indexes, merit_plain_column(determinant->key.expression)->varattno - 1);
	}
	return slicing_restrict(
		occurrence,
		(Expr *) inputs_parse(
			psprintf("SELECT FROM " STAGE_INPUT " WHERE %s",
					 composite_condition(set, sql_columns(NULL, columns, indexes))),
			columns, NULL)
			->jointree->quals,
		false);
}

/*
 * Each branch of a UNION gets the filter once. The joins take it to the rest, except into a
 * subquery's groups.
 */
static void
filter_by_composite(const List *occurrences, const SliceSet *set)
{
	List *others = NIL;
	bool is_filtered = false;

	foreach_ptr(Occurrence, occurrence, occurrences)
	{
		bool is_afar = false;

		foreach_ptr(const Determinant, determinant, occurrence->determinants)
			is_afar |= determinant->key.is_joined_from_afar &&
					   list_member_int(set->columns, determinant->column);
		if ((!is_filtered || is_afar || occurrence->is_in_set_operation) &&
			restrict_to_composite(occurrence, set))
			is_filtered = true;
		else if (is_afar || occurrence->is_in_set_operation)
			others = lappend(others, occurrence);
	}
	foreach_int(column, set->columns)
		slicing_filter(others, column, list_nth(set->keys, foreach_current_index(column)));
}

/*
 * The tables' filters are for speed, and the condition on the output decides.  OFFSET keeps the
 * planner from pushing that down too, and counting the same filter twice.  IS TRUE makes it a hash
 * table, where a join could become a loop.
 */
static Select *
set_select(const Refresh *refresh, const Stage *stage, const SliceSet *set, const char *condition)
{
	Query *query = copyObject(stage->query);
	List *occurrences = slicing_trace(query);

	if (is_composite(refresh, stage, set))
		filter_by_composite(occurrences, set);
	else
		foreach_int(column, set->columns)
			slicing_filter(occurrences, column, list_nth(set->keys, foreach_current_index(column)));
	return deltas_bind(refresh,
					   inputs_parse(psprintf("SELECT * FROM (SELECT * FROM " STAGE_INPUT
											 " OFFSET 0) AS " DEST_ALIAS " WHERE (%s) IS TRUE",
											 condition),
									stage->columns, query));
}

static double
input_rows(const Refresh *refresh, const Stage *stage)
{
	double rows = 0;

	foreach_ptr(const Occurrence, occurrence, stage->occurrences)
		rows += row_count_estimate(
			OidIsValid(occurrence->relation)
				? occurrence->relation
				: storage_find(refresh->model_id,
							   inputs_stage_of(refresh->plan, occurrence)->number));
	return rows;
}

static Cost
whole_cost(const Refresh *refresh, const Stage *stage)
{
	return execute_cost(deltas_bind(refresh, copyObject(stage->query)), refresh->snapshot);
}

/* The condition on the output repeats the tables' filters, so the rows are counted below it. */
static double
rows_in_slices(const Select *select)
{
	const Plan *plan = select->plan->planTree;

	return IsA(plan, SubqueryScan) ? ((const SubqueryScan *) plan)->subplan->plan_rows
								   : plan->plan_rows;
}

static bool
cost_more_than_whole(const Refresh *refresh, const Stage *stage, const SlicingPlan *slicing)
{
	Cost cost = 0;

	foreach_ptr(Select, select, slicing->selects)
	{
		cost += execute_cost(select, refresh->snapshot);
		if (stage->number > 0)
			cost += COST_OF_STORING_A_ROW * rows_in_slices(select);
	}
	if (stage->number > 0)
		cost /= TOLERANCE_OF_A_STAGE;
	return cost > NEGLIGIBLE_COST && cost > LEAST_COST_OF_A_ROW * input_rows(refresh, stage) &&
		   cost > whole_cost(refresh, stage);
}

/* So it is with a few totals, which nearly any changes all alter. */
static bool
reads_mostly_changed_stages(const Refresh *refresh, const Stage *stage)
{
	int64 changed = 0;

	if (inputs_have_source(stage->occurrences))
		return false;
	foreach_ptr(const Occurrence, occurrence, stage->occurrences)
		changed += deltas_size(deltas_of(refresh, occurrence));
	return 2.0 * (double) changed >= input_rows(refresh, stage);
}

SlicingPlan *
slicing_plan_make(const Refresh *refresh, const Stage *stage)
{
	SlicingPlan *slicing = palloc0(sizeof(SlicingPlan));
	const char *earlier = "";

	if (!deltas_reach(refresh, stage))
		return slicing;
	slicing->why_whole = reads_mostly_changed_stages(refresh, stage)
							 ? "most of its state has changed"
							 : lookups_find_slices(refresh, stage, &slicing->sets);
	foreach_ptr(const SliceSet, set, slicing->sets)
	{
		const char *own = set_condition(refresh, stage, set);

		slicing->conditions = lappend(slicing->conditions, psprintf("%s%s", own, earlier));
		slicing->selects =
			lappend(slicing->selects, set_select(refresh, stage, set, llast(slicing->conditions)));
		earlier = psprintf("%s AND (%s) IS NOT TRUE", earlier, own);
	}
	if (cost_more_than_whole(refresh, stage, slicing))
		*slicing = (SlicingPlan){"the changed slices would cost more"};
	slicing->is_costly = slicing->why_whole != NULL && stage->number > 0 &&
						 inputs_have_source(stage->occurrences) &&
						 whole_cost(refresh, stage) > NEGLIGIBLE_COST;
	return slicing;
}
