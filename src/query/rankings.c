/*
 * rankings.c
 *	  How the window functions and DISTINCT ON above a table go through its rows.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "query/rankings.h"

/* The first clause that orders the rows within a partition, or NULL. */
static SortGroupClause *
first_order(const Ranking *ranking)
{
	const Query *query = ranking->query;

	if (ranking->window != NULL)
		return ranking->window->orderClause != NIL ? linitial(ranking->window->orderClause) : NULL;
	foreach_ptr(SortGroupClause, clause, query->sortClause)
		if (get_sortgroupref_clause_noerr(clause->tleSortGroupRef, query->distinctClause) == NULL)
			return clause;
	return NULL;
}

/* "direction" is the name of the operator that sorts that way. */
static bool
is_ordered_by(const List *occurrences, const Ranking *ranking, const Stamp *stamp,
			  const char *direction)
{
	SortGroupClause *clause = first_order(ranking);
	const Stamp *order;

	if (clause == NULL || strcmp(get_opname(clause->sortop), direction) != 0)
		return false;
	order = stamps_find(
		stamps_of_expression(occurrences, ranking->query,
							 get_sortgroupclause_expr(clause, ranking->query->targetList)),
		stamp->occurrence);
	return order != NULL && order->is_exact &&
		   equal(stamps_base((Node *) order->key), stamps_base((Node *) stamp->key));
}

static bool
numbers_rows(const WindowFunc *call)
{
	return call->winfnoid == F_ROW_NUMBER || call->winfnoid == F_RANK_ ||
		   call->winfnoid == F_DENSE_RANK_;
}

static bool
looks_behind(const WindowFunc *call, const WindowClause *window)
{
	const char *name = get_func_name(call->winfnoid);
	Node *offset =
		list_length(call->args) > 1 ? eval_const_expressions(NULL, lsecond(call->args)) : NULL;

	if (numbers_rows(call))
		return true;
	if (!call->winagg && strcmp(name, "lag") == 0)
		return offset == NULL ||
			   (IsA(offset, Const) && DatumGetInt32(((Const *) offset)->constvalue) >= 0);

	/* The other window functions, such as ntile(), take no notice of the frame. */
	return (call->winagg || strstr(name, "_value") != NULL) &&
		   (window->frameOptions &
			(FRAMEOPTION_END_UNBOUNDED_FOLLOWING | FRAMEOPTION_END_OFFSET_FOLLOWING)) == 0;
}

static List *
calls_of(const Ranking *ranking)
{
	List *calls = NIL;

	foreach_ptr(Node, node,
				ranking->window != NULL
					? pull_var_clause((Node *) ranking->query->targetList,
									  PVC_INCLUDE_WINDOWFUNCS | PVC_INCLUDE_AGGREGATES)
					: NIL)
		if (IsA(node, WindowFunc) && ((WindowFunc *) node)->winref == ranking->window->winref)
			calls = lappend(calls, node);
	return calls;
}

bool
rankings_look_only_behind(const List *occurrences, const Stamp *stamp)
{
	foreach_ptr(const Ranking, ranking, stamp->occurrence->rankings)
	{
		if (!is_ordered_by(occurrences, ranking, stamp, "<"))
			return false;
		foreach_ptr(const WindowFunc, call, calls_of(ranking))
			if (!looks_behind(call, ranking->window))
				return false;
	}
	return !stamp->occurrence->is_limited;
}

bool
rankings_only_pick(const Occurrence *occurrence)
{
	foreach_ptr(const Ranking, ranking, occurrence->rankings)
		foreach_ptr(const WindowFunc, call, calls_of(ranking))
			if (!numbers_rows(call))
				return false;
	return !occurrence->is_limited;
}

bool
rankings_put_latest_first(const List *occurrences, const Stamp *stamp)
{
	foreach_ptr(const Ranking, ranking, stamp->occurrence->rankings)
		if (!is_ordered_by(occurrences, ranking, stamp, ">"))
			return false;
	return rankings_only_pick(stamp->occurrence);
}
