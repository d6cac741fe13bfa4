/*
 * unique.c
 *	  Proving that a query has one row per key.
 *
 * The proof follows plain column references down through queries with one FROM item, to a GROUP
 * BY, a DISTINCT or a unique index.  Failing to find one costs time, never correctness.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/index.h"
#include "base/list.h"
#include "query/scope.h"
#include "query/unique.h"

static bool
table_is_unique(const RangeTblEntry *from, const List *columns)
{
	Relation table = table_open(from->relid, NoLock);
	bool proven = false;

	/* An inheritance parent's index says nothing of its children. */
	if (from->relkind == RELKIND_PARTITIONED_TABLE || !from->inh || !has_subclass(from->relid))
	{
		foreach_ptr(IndexShape, index, index_describe_all(table))
			proven |= index->is_plain && index->nulls_are_unique_too &&
					  list_difference_int(index->columns, columns) == NIL;
	}
	table_close(table, NoLock);
	return proven;
}

static bool
covers_clause(const Query *query, List *clause, const List *columns)
{
	ListCell *cell;

	foreach(cell, clause)
		if (!list_member_int(columns,
							 get_sortgroupclause_tle(lfirst(cell), query->targetList)->resno))
			return false;
	return clause != NIL;
}

/* "columns" holds attribute numbers. */
static bool
query_is_unique(const QueryScope *outer, Query *query, const List *columns)
{
	QueryScope scope = {query, outer};
	List *inner_columns = NIL;
	const QueryScope *defined_in;
	RangeTblEntry *from;

	check_stack_depth();
	if (query->setOperations != NULL || query->hasTargetSRFs || query->groupingSets != NIL)
		return false;
	if (covers_clause(query, query->distinctClause, columns) ||
		covers_clause(query, query->groupClause, columns))
		return true;
	if (query->groupClause != NIL || query->hasAggs ||
		list_length(query->jointree->fromlist) != 1 ||
		!IsA(linitial(query->jointree->fromlist), RangeTblRef))
		return false;

	foreach_int(column, columns)
	{
		Var *var = (Var *) get_tle_by_resno(query->targetList, (AttrNumber) column)->expr;

		if (IsA(var, Var) && var->varlevelsup == 0 && var->varattno > 0)
			inner_columns = lappend_int(inner_columns, var->varattno);
	}

	from = rt_fetch(linitial_node(RangeTblRef, query->jointree->fromlist)->rtindex, query->rtable);
	if (from->rtekind == RTE_RELATION)
		return table_is_unique(from, inner_columns);
	if (from->rtekind == RTE_SUBQUERY)
		return query_is_unique(&scope, from->subquery, inner_columns);
	if (from->rtekind != RTE_CTE || from->self_reference)
		return false;
	query = scope_find_cte(&scope, from, &defined_in);
	return query_is_unique(defined_in, query, inner_columns);
}

bool
unique_is_proven(const Select *select, const List *indexes)
{
	List *columns = NIL;

	foreach_int(column, indexes)
		columns = lappend_int(columns, column + 1);
	return query_is_unique(NULL, select->query, columns);
}
