/*
 * branches.c
 *	  Whether the filter of a template's is_incremental() branch lets whole groups through.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"

#include "base/compat.h"
#include "base/list.h"
#include "base/sql.h"
#include "query/branches.h"
#include "query/conditions.h"
#include "query/flatten.h"
#include "query/logic.h"
#include "query/own_max.h"
#include "query/preimage.h"
#include "query/rankings.h"
#include "query/stamps.h"
#include "query/unique.h"

typedef struct Extras
{
	List *queries; /* and in each, a condition that the full query lacks */
	List *conditions;

	const Select *select;
	List *occurrences;
	const Grouping *grouping;
	Snapshot snapshot;
} Extras;

/*
 * Takes the extra conditions out of "filtered", and leaves both queries with only the common ones.
 */
static void
take_out_extras(Query *filtered, Query *full, Extras *extras)
{
	List *common = conditions_split(full->jointree->quals);
	List *kept = NIL;
	ListCell *one;
	ListCell *other;

	check_stack_depth();
	foreach_ptr(Node, condition, conditions_split(filtered->jointree->quals))
		if (list_member(common, condition))
			kept = lappend(kept, condition);
		else if (!conditions_is_vacuous(condition))
		{
			extras->queries = lappend(extras->queries, filtered);
			extras->conditions = lappend(extras->conditions, condition);
		}
	filtered->jointree->quals = (Node *) make_ands_explicit(kept);
	full->jointree->quals = (Node *) make_ands_explicit(kept);
	filtered->hasSubLinks = full->hasSubLinks;
	forboth(one, filtered->rtable, other, full->rtable)
	{
		RangeTblEntry *from = lfirst(one);
		const RangeTblEntry *counterpart = lfirst(other);

		if (from->rtekind == RTE_SUBQUERY && counterpart->rtekind == RTE_SUBQUERY)
			take_out_extras(from->subquery, counterpart->subquery, extras);
	}
}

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

/* One row is right if it comes from one row of the table, or is the latest of its key. */
static bool
leaves_rows_whole(const Extras *extras, const Stamp *origin)
{
	Inequality inequality;

	if (!slicing_is_combined(origin->occurrence))
		return true;
	return !origin->occurrence->is_aggregated && !origin->occurrence->is_in_set_operation &&
		   conditions_as_inequality((Node *) origin->key, &inequality) &&
		   !contain_var_clause(inequality.low) &&
		   rankings_put_latest_first(extras->occurrences,
									 &(Stamp){origin->occurrence, (Expr *) inequality.high}) &&
		   list_length(keys_of(origin->occurrence, extras->grouping->columns)) ==
			   list_length(extras->grouping->columns) &&
		   unique_is_proven(extras->select->query, extras->grouping->columns);
}

static bool
keeps_groups_whole(Extras *extras, Query *query, Node *condition)
{
	List *origins = stamps_of_expression(extras->occurrences, query, condition);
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

/* An extra condition may read a column that the full query does not. */
static bool
forget_selected_columns(Node *node, void *unused)
{
	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, forget_selected_columns, unused);
	foreach_ptr(RangeTblEntry, from, ((Query *) node)->rtable)
		if (from->rtekind == RTE_RELATION && compat_has_permissions(from))
			compat_selected_columns((Query *) node, from) = NULL;
	return query_tree_walker((Query *) node, forget_selected_columns, unused, 0);
}

static Query *
without_selected_columns(const Query *query)
{
	Query *copy = copyObject(unconstify(Query *, query));

	(void) forget_selected_columns((Node *) copy, NULL);
	return copy;
}

bool
branches_keep_groups_whole(const Select *filtered, const Select *full, const Grouping *grouping,
						   Snapshot snapshot)
{
	Select *one = flatten_select(filtered);
	Select *other = flatten_select(full);
	Extras extras = {.select = one, .grouping = grouping, .snapshot = snapshot};
	ListCell *query;
	ListCell *condition;

	if (one == NULL || other == NULL)
		return false;
	if (logic_of_rows(one->query, one->text) == logic_of_rows(other->query, other->text))
		return true;
	take_out_extras(one->query, other->query, &extras);
	if (!equal(without_selected_columns(one->query), without_selected_columns(other->query)))
		return false;
	extras.occurrences = extras.conditions != NIL ? slicing_trace(one->query) : NIL;
	forboth(query, extras.queries, condition, extras.conditions)
		if (!keeps_groups_whole(&extras, lfirst(query), lfirst(condition)))
			return false;
	return true;
}
