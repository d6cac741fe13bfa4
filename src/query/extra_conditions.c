/*
 * extra_conditions.c
 *	  The conditions that a template's is_incremental() branch has, and its full query lacks.
 *
 * The two trees are walked side by side.  Where their shapes differ, the walk may pair the wrong
 * parts, but then the trees also differ at the end.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"

#include "base/compat.h"
#include "base/list.h"
#include "query/conditions.h"
#include "query/extra_conditions.h"

/* One level of both queries. */
typedef struct Pair
{
	Query *filtered;
	Query *full;
	ExtraConditions *extras;
} Pair;

static void take_from_queries(Pair pair, bool is_buried);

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

static bool
are_alike(Node *one, Node *other)
{
	List *copies = list_make2(copyObject(one), copyObject(other));

	(void) forget_selected_columns((Node *) copies, NULL);
	return equal(linitial(copies), lsecond(copies));
}

static bool
find_subqueries(Node *node, List **found)
{
	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, find_subqueries, found);
	*found = lappend(*found, node);
	return false;
}

static void
take_from_subqueries(Node *filtered, Node *full, ExtraConditions *extras)
{
	List *own = NIL;
	List *others = NIL;
	ListCell *one;
	ListCell *other;

	(void) find_subqueries(filtered, &own);
	(void) find_subqueries(full, &others);
	forboth(one, own, other, others)
		take_from_queries((Pair){lfirst(one), lfirst(other), extras}, true);
}

/*
 * The one of "others" that is the same condition but for a filter inside its subquery, or NULL.  A
 * filter inside a plain IN or EXISTS only lets fewer rows through, and so counts as a new
 * condition.
 */
static Node *
find_twin(Node *condition, const List *others)
{
	foreach_ptr(Node, other, IsA(condition, SubLink) ? NIL : others)
	{
		Node *own = copyObject(condition);
		Node *theirs = copyObject(other);

		take_from_subqueries(own, theirs, &(ExtraConditions){NIL});
		if (are_alike(own, theirs))
			return other;
	}
	return NULL;
}

static void
take_from_conditions(Pair pair, Node **filtered, Node **full, bool is_buried)
{
	List *others = conditions_split(*full);
	List *common = NIL;

	foreach_ptr(Node, condition, conditions_split(*filtered))
	{
		Node *twin = list_member(others, condition) ? condition : find_twin(condition, others);
		ExtraCondition *extra = palloc(sizeof(ExtraCondition));

		*extra = (ExtraCondition){pair.filtered, condition};
		others = list_delete(others, twin);
		if (twin == condition)
			common = lappend(common, condition);
		else if (!conditions_is_vacuous(condition))
		{
			pair.extras->all = lappend(pair.extras->all, extra);
			pair.extras->is_buried |= is_buried || twin != NULL;
		}
	}
	foreach_ptr(Node, condition, others)
		pair.extras->is_mutual |= !conditions_is_vacuous(condition);
	*filtered = *full = (Node *) make_ands_explicit(common);
}

/* For two items of a FROM list, or two sides of a set operation. */
static void
take_from_items(Pair pair, Node *filtered, Node *full, bool is_buried)
{
	check_stack_depth();
	if (IsA(filtered, JoinExpr) && IsA(full, JoinExpr))
	{
		JoinExpr *one = (JoinExpr *) filtered;
		JoinExpr *other = (JoinExpr *) full;
		JoinType type = one->jointype;

		take_from_conditions(pair, &one->quals, &other->quals, is_buried || type != JOIN_INNER);
		take_from_items(pair, one->larg, other->larg,
						is_buried || type == JOIN_RIGHT || type == JOIN_FULL);
		take_from_items(pair, one->rarg, other->rarg,
						is_buried || type == JOIN_LEFT || type == JOIN_FULL);
	}
	else if (IsA(filtered, SetOperationStmt) && IsA(full, SetOperationStmt))
	{
		SetOperationStmt *one = (SetOperationStmt *) filtered;
		SetOperationStmt *other = (SetOperationStmt *) full;

		take_from_items(pair, one->larg, other->larg, is_buried);
		take_from_items(pair, one->rarg, other->rarg, is_buried || one->op == SETOP_EXCEPT);
	}
	else if (IsA(filtered, RangeTblRef) && IsA(full, RangeTblRef))
	{
		Query *one = rt_fetch(((RangeTblRef *) filtered)->rtindex, pair.filtered->rtable)->subquery;
		Query *other = rt_fetch(((RangeTblRef *) full)->rtindex, pair.full->rtable)->subquery;

		if (one != NULL && other != NULL)
			take_from_queries((Pair){one, other, pair.extras}, is_buried);
	}
}

static void
take_from_queries(Pair pair, bool is_buried)
{
	ListCell *one;
	ListCell *other;

	take_from_conditions(pair, &pair.filtered->jointree->quals, &pair.full->jointree->quals,
						 is_buried);
	pair.filtered->hasSubLinks = pair.full->hasSubLinks;
	forboth(one, pair.filtered->jointree->fromlist, other, pair.full->jointree->fromlist)
		take_from_items(pair, lfirst(one), lfirst(other), is_buried);
	if (pair.filtered->setOperations != NULL && pair.full->setOperations != NULL)
		take_from_items(pair, pair.filtered->setOperations, pair.full->setOperations, is_buried);
	take_from_subqueries((Node *) pair.filtered->targetList, (Node *) pair.full->targetList,
						 pair.extras);
}

ExtraConditions
extra_conditions_take(Query *filtered, Query *full)
{
	ExtraConditions extras = {NIL};

	take_from_queries((Pair){filtered, full, &extras}, false);
	extras.differs_more = !are_alike((Node *) filtered, (Node *) full);
	return extras;
}
