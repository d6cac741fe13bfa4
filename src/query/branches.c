/*
 * branches.c
 *	  What the filter of a template's is_incremental() branch does to the rows of its full query.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"

#include "base/list.h"
#include "base/sql.h"
#include "query/branches.h"
#include "query/conditions.h"
#include "query/extra_conditions.h"
#include "query/flatten.h"
#include "query/logic.h"
#include "query/own_max.h"
#include "query/preimage.h"
#include "query/rankings.h"
#include "query/slice_keys.h"
#include "query/stamps.h"
#include "query/unique.h"

typedef struct Extras
{
	const Select *select; /* the filtered query, without its extra conditions */
	List *occurrences;
	const Grouping *grouping;
	Snapshot snapshot;
} Extras;

/* A list of the expressions over the table that the columns are. */
static List *
keys_of(const Occurrence *occurrence, const List *columns)
{
	List *keys = NIL;

	foreach_int(column, columns)
		if (slicing_find(occurrence, column) != NULL &&
			slicing_find(occurrence, column)->key.is_exact)
			keys = lappend(keys, slicing_find(occurrence, column)->key.expression);
	return keys;
}

static bool
reads_more_than(Node *node, List *keys)
{
	return node != NULL && !list_member(keys, node) &&
		   (IsA(node, Var) || expression_tree_walker(node, reads_more_than, keys));
}

/* "depth" is how far below the subquery's own level the node is. */
static bool
reads_outer_query(Node *node, int *depth)
{
	bool reads;

	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return (int) ((Var *) node)->varlevelsup > *depth;
	if (IsA(node, RangeTblEntry))
		return ((RangeTblEntry *) node)->rtekind == RTE_CTE;
	if (!IsA(node, Query))
		return expression_tree_walker(node, reads_outer_query, depth);
	++*depth;
	reads = query_tree_walker((Query *) node, reads_outer_query, depth, QTW_EXAMINE_RTES_BEFORE);
	--*depth;
	return reads;
}

static Node *
with_subqueries_run(Node *node, Extras *extras)
{
	const SubLink *link = (const SubLink *) node;

	if (node == NULL || !IsA(node, SubLink) || link->subLinkType != EXPR_SUBLINK ||
		contain_volatile_functions(link->subselect) ||
		reads_outer_query(link->subselect, &(int){-1}))
		return expression_tree_mutator(node, with_subqueries_run, extras);
	return own_max_evaluate(extras->select, link, extras->snapshot);
}

/*
 * The condition is over one table: it reads only the keys, or cuts time where one of them changes.
 */
static bool
falls_on_boundaries(Extras *extras, const Stamp *origin)
{
	const Calendar *calendar = extras->grouping->calendar;
	/* Where each group has one row, any column's boundaries will do. */
	List *keys = keys_of(origin->occurrence, extras->grouping->has_one_row && calendar == NULL
												 ? sql_first_columns(extras->select->columns->natts)
												 : extras->grouping->columns);
	Node *condition = NULL;

	if (calendar == NULL && !reads_more_than((Node *) origin->key, keys))
		return true;
	foreach_ptr(const Expr, key, keys)
	{
		if (!list_member(pull_vars_of_level((Node *) origin->key, 0),
						 stamps_base(unconstify(Node *, (const Node *) key))))
			continue;
		if (condition == NULL)
			condition = with_subqueries_run((Node *) origin->key, extras);
		if (preimage_is_cut_cleanly(condition, key, calendar))
			return true;
	}
	return false;
}

/* If any of the rows that are ranked together gets through, the one that comes first does. */
static bool
picks_latest(const Extras *extras, const Stamp *origin)
{
	Inequality inequality;

	return !origin->occurrence->is_aggregated &&
		   conditions_as_inequality((Node *) origin->key, &inequality) &&
		   !contain_var_clause(inequality.low) &&
		   rankings_put_latest_first(extras->occurrences,
									 &(Stamp){origin->occurrence, (Expr *) inequality.high});
}

/* One row is right if it comes from one row of the table, or is the latest of its key. */
static bool
leaves_rows_whole(const Extras *extras, const Stamp *origin)
{
	if (!slicing_is_combined(origin->occurrence))
		return true;
	return picks_latest(extras, origin) && !origin->occurrence->is_in_set_operation &&
		   list_length(keys_of(origin->occurrence, extras->grouping->columns)) ==
			   list_length(extras->grouping->columns) &&
		   unique_is_proven(extras->select->query, extras->grouping->columns);
}

static bool
keeps_groups_whole(Extras *extras, const List *origins)
{
	bool needs_all_branches = false;

	foreach_ptr(const Stamp, origin, origins)
	{
		if (origin->occurrence->is_outer_joined)
			return false;
		if (extras->grouping->has_one_row && leaves_rows_whole(extras, origin))
			continue;
		if (!falls_on_boundaries(extras, origin))
			return false;
		needs_all_branches |= origin->occurrence->is_in_set_operation;
	}

	/* A branch that it does not filter could add rows to a group that it has left out. */
	foreach_ptr(const Occurrence, occurrence, needs_all_branches ? extras->occurrences : NIL)
		if (occurrence->is_in_set_operation && stamps_find(origins, occurrence) == NULL)
			return false;
	return origins != NIL;
}

/*
 * Can the table's rows go into another group than their own?  A LIMIT, and totals that are
 * appended, are meant for just the rows of one run.
 */
static bool
reaches_other_groups(const Extras *extras, const Occurrence *occurrence)
{
	const List *columns = extras->grouping->columns;
	bool reaches = columns == NIL && !occurrence->is_aggregated;

	foreach_int(column, columns)
		reaches |= slicing_find(occurrence, column) == NULL;
	return reaches && slicing_is_combined(occurrence) && !occurrence->is_limited;
}

/* A condition with no origins, as one on two tables, may filter any of them. */
static FilterEffect
effect_of(Extras *extras, const ExtraCondition *extra)
{
	List *origins = stamps_of_expression(extras->occurrences, extra->query, extra->condition);
	bool splits = !extras->grouping->has_one_row;

	if (keeps_groups_whole(extras, origins))
		return FILTER_KEEPS_GROUPS;
	foreach_ptr(const Occurrence, occurrence, extras->occurrences)
	{
		const Stamp *origin = stamps_find(origins, occurrence);

		if ((origins == NIL || (origin != NULL && !picks_latest(extras, origin))) &&
			reaches_other_groups(extras, occurrence))
			return FILTER_CHANGES_ROWS;
		splits |= slicing_is_combined(occurrence);
	}
	return splits ? FILTER_SPLITS_GROUPS : FILTER_KEEPS_GROUPS;
}

/*
 * A row may then have another key under the filter, as a visit that is named after its first event
 * has.
 */
static bool
may_change_keys(const List *occurrences)
{
	foreach_ptr(const Occurrence, occurrence, occurrences)
		if (slicing_is_combined(occurrence) || occurrence->is_outer_joined)
			return true;
	return false;
}

FilterEffect
branches_effect(const Select *filtered, const Select *full, const Grouping *grouping,
				Snapshot snapshot)
{
	Select *one = flatten_select(filtered);
	Select *other = flatten_select(full);
	Extras extras = {.select = one, .grouping = grouping, .snapshot = snapshot};
	FilterEffect effect = FILTER_KEEPS_GROUPS;
	ExtraConditions conditions;
	bool has_same_rows;

	if (one == NULL || other == NULL)
		return FILTER_SPLITS_GROUPS;
	has_same_rows =
		logic_of_rows(one->query, one->text) == logic_of_rows(other->query, other->text);
	conditions = extra_conditions_take(one->query, other->query);
	if (conditions.differs_more)
		return has_same_rows ? FILTER_KEEPS_GROUPS : FILTER_SPLITS_GROUPS;

	extras.occurrences = conditions.all != NIL ? slicing_trace(one->query) : NIL;
	if (conditions.is_buried)
		return conditions.is_mutual || may_change_keys(extras.occurrences) ? FILTER_CHANGES_ROWS
																		   : FILTER_ADDS_ROWS;
	foreach_ptr(const ExtraCondition, extra, has_same_rows ? NIL : conditions.all)
	{
		FilterEffect own = effect_of(&extras, extra);

		effect = Max(effect, own);
	}
	return effect;
}

/*
 * The first output column that can be sorted among those that decide a condition on one table; or
 * -1.
 */
static int
deciding_column(const Select *select, const List *occurrences, const Stamp *origin)
{
	List *tested = pull_vars_of_level((Node *) origin->key, 0);
	List *keys = NIL;
	int column = -1;

	for (int i = select->columns->natts - 1; i >= 0; i--)
	{
		const Stamp *output =
			stamps_find(stamps_of_column(occurrences, select->query, i), origin->occurrence);

		if (output == NULL || !output->is_exact)
			continue;
		keys = lappend(keys, output->key);
		if (list_intersection(pull_vars_of_level((Node *) output->key, 0), tested) != NIL &&
			OidIsValid(keys_type_of(output->key)))
			column = i;
	}
	return reads_more_than((Node *) origin->key, keys) ? -1 : column;
}

int
branches_filtered_column(const Select *filtered, const Select *full)
{
	Select *one = flatten_select(filtered);
	Select *other = flatten_select(full);
	ExtraConditions conditions = {.differs_more = true};
	List *occurrences;
	int column = -1;

	if (one != NULL && other != NULL)
		conditions = extra_conditions_take(one->query, other->query);
	if (conditions.differs_more)
		return -1;
	occurrences = slicing_trace(one->query);
	foreach_ptr(const ExtraCondition, extra, conditions.all)
	{
		List *origins = stamps_of_expression(occurrences, extra->query, extra->condition);

		foreach_ptr(const Stamp, origin, origins)
			if ((column = deciding_column(one, occurrences, origin)) < 0)
				return -1;
		if (origins == NIL)
			return -1;
	}
	return column;
}
