/*
 * splitting.c
 *	  Taking one level of a query apart, into a lower query for a stage and an upper one that
 *	  reads it.
 */
#include "postgres.h"

#include "catalog/pg_constraint.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_oper.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "base/compat.h"
#include "base/list.h"
#include "stage/inputs.h"
#include "stage/splitting.h"

/* "depth" is how far below the query's own level the node is. */
static bool
reaches_outside(Node *node, int *depth)
{
	bool reaches;

	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return (int) ((Var *) node)->varlevelsup > *depth;
	if (IsA(node, RangeTblEntry))
		return ((RangeTblEntry *) node)->rtekind == RTE_CTE &&
			   (int) ((RangeTblEntry *) node)->ctelevelsup >= *depth;
	if (!IsA(node, Query))
		return expression_tree_walker(node, reaches_outside, depth);
	++*depth;
	reaches = query_tree_walker((Query *) node, reaches_outside, depth, QTW_EXAMINE_RTES_BEFORE);
	--*depth;
	return reaches;
}

bool
splitting_is_possible(Query *query)
{
	return query->cteList == NIL && !reaches_outside((Node *) query, &(int){-1});
}

static void
number_outputs(Query *query)
{
	foreach_ptr(TargetEntry, output, query->targetList)
		output->resno = (AttrNumber) (foreach_current_index(output) + 1);
}

int
splitting_add_output(Query *query, Expr *value)
{
	int index = ExecCleanTargetListLength(query->targetList);

	query->targetList = list_insert_nth(
		query->targetList, index, makeTargetEntry(value, 0, psprintf("c%d", index + 1), false));
	number_outputs(query);
	return index;
}

Query *
splitting_with_outputs(const Query *query, const List *values)
{
	Query *copy = copyObject(unconstify(Query *, query));

	copy->targetList = NIL;
	foreach_ptr(Expr, value, values)
		(void) splitting_add_output(copy, copyObject(value));
	copy->hasTargetSRFs = expression_returns_set((Node *) copy->targetList);
	return copy;
}

static Var *
column_like(int index, const Node *value, int depth)
{
	return makeVar(1, (AttrNumber) (index + 1), exprType(value), exprTypmod(value),
				   exprCollation(value), depth);
}

/* Groups */

typedef struct Lifting
{
	const Query *query;
	List *keys;
	List *aggregates;
	int depth;
	bool is_impossible;
} Lifting;

static int
position_in(List **values, Node *value)
{
	foreach_ptr(const Node, known, *values)
		if (equal(known, value))
			return foreach_current_index(known);
	*values = lappend(*values, value);
	return list_length(*values) - 1;
}

/* A column may be selected without being grouped by, if its table's primary key is. */
static bool
follows_from_keys(const Lifting *lifting, const Var *column)
{
	const RangeTblEntry *from = rt_fetch(column->varno, lifting->query->rtable);
	List *constraints = NIL;

	return from->rtekind == RTE_RELATION &&
		   check_functional_grouping(from->relid, column->varno, 0, lifting->keys, &constraints);
}

/* Puts the stage's columns in the place of the keys and the aggregates, which it collects. */
static Node *
lift(Node *node, Lifting *lifting)
{
	int depth = lifting->depth;

	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
	{
		lifting->depth++;
		node = (Node *) query_tree_mutator((Query *) node, lift, lifting, 0);
		lifting->depth--;
		return node;
	}
	if (IsA(node, Var) && (int) ((Var *) node)->varlevelsup == depth)
	{
		Var *column = copyObject((Var *) node);

		column->varlevelsup = 0;
		lifting->is_impossible |=
			!list_member(lifting->keys, column) && !follows_from_keys(lifting, column);
		return (Node *) column_like(position_in(&lifting->keys, (Node *) column), node, depth);
	}
	if (depth == 0 && !IsA(node, Const) && list_member(lifting->keys, node))
		return (Node *) column_like(position_in(&lifting->keys, node), node, 0);
	if (IsA(node, Aggref) && (int) ((Aggref *) node)->agglevelsup == depth)
	{
		lifting->is_impossible |= depth > 0;
		return (Node *) column_like(
			list_length(lifting->keys) + position_in(&lifting->aggregates, node), node, 0);
	}
	lifting->is_impossible |= IsA(node, GroupingFunc);
	return expression_tree_mutator(node, lift, lifting);
}

/* The keys that follow from others are grouped by too, which changes no group. */
static bool
group_by_keys(Query *lower, const Query *query, int key_count)
{
	lower->groupClause = NIL;
	for (int i = 0; i < key_count; i++)
	{
		TargetEntry *key = list_nth(lower->targetList, i);
		SortGroupClause *clause = makeNode(SortGroupClause);

		get_sort_group_operators(exprType((Node *) key->expr), false, false, false, &clause->sortop,
								 &clause->eqop, NULL, &clause->hashable);
		if (!OidIsValid(clause->sortop))
			return false;
		clause->tleSortGroupRef = key->ressortgroupref = i + 1;
		lower->groupClause = lappend(lower->groupClause, clause);
	}

	/* An ORDER BY ... USING can have given the grouping another equality. */
	foreach_ptr(const SortGroupClause, clause, query->groupClause)
		if (clause->eqop !=
			list_nth_node(SortGroupClause, lower->groupClause, foreach_current_index(clause))->eqop)
			return false;
	return true;
}

static void
drop_final_clauses(Query *query)
{
	query->havingQual = query->limitCount = query->limitOffset = NULL;
	query->windowClause = query->distinctClause = query->sortClause = NIL;
	query->hasWindowFuncs = query->hasDistinctOn = false;
	query->limitOption = LIMIT_OPTION_COUNT;
}

bool
splitting_at_groups(const Query *original, Split *split)
{
	Query *query = copyObject(unconstify(Query *, original));
	Lifting lifting = {query};

	compat_ungroup(query);
	if (!query->hasAggs && query->groupClause == NIL)
	{
		query->groupClause = query->distinctClause;
		query->distinctClause = NIL;
	}
	lifting.keys = get_sortgrouplist_exprs(query->groupClause, query->targetList);

	/* The aggregates come after the keys, so those must all be known first. */
	(void) lift((Node *) list_make2(query->targetList, query->havingQual), &lifting);
	split->key_count = list_length(lifting.keys);
	split->lower =
		splitting_with_outputs(query, list_concat_copy(lifting.keys, lifting.aggregates));
	drop_final_clauses(split->lower);
	if (lifting.is_impossible || split->lower->targetList == NIL ||
		!group_by_keys(split->lower, query, split->key_count))
		return false;

	split->upper = query;
	query->targetList = (List *) lift((Node *) query->targetList, &lifting);
	query->jointree = makeFromExpr(NIL, lift(query->havingQual, &lifting));
	query->havingQual = NULL;
	query->groupClause = NIL;
	query->hasAggs = false;
	query->hasTargetSRFs = expression_returns_set((Node *) query->targetList);
	return true;
}

Query *
splitting_ungroup(const Split *split, const List *values)
{
	List *keys = get_sortgrouplist_exprs(split->lower->groupClause, split->lower->targetList);
	Query *rows = splitting_with_outputs(split->lower, list_concat(keys, values));

	rows->groupClause = NIL;
	rows->hasAggs = false;
	return rows;
}

/* Limits */

bool
splitting_at_limit(const Query *query, Split *split)
{
	Query *lower = copyObject(unconstify(Query *, query));
	Query *upper = makeNode(Query);

	upper->commandType = CMD_SELECT;
	upper->canSetTag = true;
	upper->jointree = makeFromExpr(NIL, NULL);
	upper->sortClause = copyObject(lower->sortClause);
	upper->limitCount = lower->limitCount;
	upper->limitOffset = lower->limitOffset;
	upper->limitOption = lower->limitOption;
	foreach_ptr(TargetEntry, output, lower->targetList)
	{
		TargetEntry *copy = flatCopyTargetEntry(output);

		copy->expr = (Expr *) column_like(foreach_current_index(output), (Node *) output->expr, 0);
		upper->targetList = lappend(upper->targetList, copy);
		output->resjunk = false;
		output->resname = psprintf("c%d", output->resno);
	}
	lower->limitCount = lower->limitOffset = NULL;
	lower->limitOption = LIMIT_OPTION_COUNT;
	if (!lower->hasDistinctOn)
		lower->sortClause = NIL;
	*split = (Split){upper, lower};
	return !checkExprHasSubLink(upper->limitCount) && !checkExprHasSubLink(upper->limitOffset);
}

void
splitting_join(Query *query, const Split *split, const Stage *stage)
{
	RangeTblRef *reference = makeNode(RangeTblRef);

	reference->rtindex = 1;
	*query = *split->upper;
	compat_clear_permissions(query);
	query->rtable = list_make1(inputs_entry_for(stage));
	query->jointree->fromlist = list_make1(reference);
	query->hasSubLinks =
		checkExprHasSubLink((Node *) list_make2(query->targetList, query->jointree->quals)) ||
		checkExprHasSubLink(query->limitCount) || checkExprHasSubLink(query->limitOffset);
}
