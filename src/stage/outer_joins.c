/*
 * outer_joins.c
 *	  Taking an outer join apart, into the rows that have a partner and those that have none.
 *
 * In "regions LEFT JOIN sales", a change of one sale has all sales of its region for a slice.  The
 * inner join can be sliced by the sale, and whether a region has none is told by its first.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/list.h"
#include "query/conditions.h"
#include "query/unique.h"
#include "stage/merit.h"
#include "stage/outer_joins.h"
#include "stage/summable.h"

typedef struct OuterJoin
{
	Query *query;
	JoinExpr *join;
} OuterJoin;

/* Of JOIN_LEFT and JOIN_RIGHT, those whose rows without a partner the join keeps. */
static List *
kept_sides(const JoinExpr *join)
{
	return join->jointype == JOIN_FULL	  ? list_make2_int(JOIN_LEFT, JOIN_RIGHT)
		   : join->jointype == JOIN_INNER ? NIL
										  : list_make1_int(join->jointype);
}

static Node *
partners_of(const JoinExpr *join, JoinType side)
{
	return side == JOIN_LEFT ? join->rarg : join->larg;
}

/* A column of the partner that is NULL just where there is no partner; NULL if none is known. */
static const Var *
telling_column(const JoinExpr *join, JoinType side)
{
	Bitmapset *entries = conditions_entries_under(partners_of(join, side));

	foreach_ptr(const OpExpr, condition, conditions_split(join->quals))
		foreach_ptr(const Expr, argument,
					IsA(condition, OpExpr) && op_strict(condition->opno) ? condition->args : NIL)
		{
			const Var *column = merit_plain_column(argument);

			if (column != NULL && column->varlevelsup == 0 && column->varattno > 0 &&
				bms_is_member(column->varno, entries))
				return column;
		}
	return NULL;
}

static List *joins_in_query(Query *query);

/* Only those count whose rows go to the output one by one, and are never replaced by NULLs. */
static List *
joins_in_item(Query *query, Node *item)
{
	JoinExpr *join = (JoinExpr *) item;
	List *found = NIL;
	bool can_tell = true;

	check_stack_depth();
	if (IsA(item, RangeTblRef))
	{
		const RangeTblEntry *from = rt_fetch(((RangeTblRef *) item)->rtindex, query->rtable);

		return from->rtekind == RTE_SUBQUERY ? joins_in_query(from->subquery) : NIL;
	}
	if (join->jointype == JOIN_INNER || join->jointype == JOIN_LEFT)
		found = joins_in_item(query, join->larg);
	if (join->jointype == JOIN_INNER || join->jointype == JOIN_RIGHT)
		found = list_concat(found, joins_in_item(query, join->rarg));
	foreach_int(side, kept_sides(join))
		can_tell &= telling_column(join, side) != NULL;
	if (join->jointype == JOIN_INNER || !can_tell)
		return found;
	found = lappend(found, palloc(sizeof(OuterJoin)));
	*(OuterJoin *) llast(found) = (OuterJoin){query, join};
	return found;
}

static List *
joins_in_query(Query *query)
{
	List *found = NIL;

	foreach_ptr(Node, item, summable_combines_rows(query) ? NIL : query->jointree->fromlist)
		found = list_concat(found, joins_in_item(query, item));
	return found;
}

static bool
has_table_besides(const RangeTblEntry *from, const List *lookups)
{
	check_stack_depth();
	foreach_ptr(const RangeTblEntry, inner,
				from->rtekind == RTE_SUBQUERY ? from->subquery->rtable : NIL)
		if (has_table_besides(inner, lookups))
			return true;
	return from->rtekind == RTE_RELATION && from->relkind != RELKIND_VIEW &&
		   !list_member_ptr(lookups, from);
}

List *
outer_joins_find(Query *query)
{
	List *joins = joins_in_query(query);
	List *lookups = joins != NIL ? unique_lookups(query) : NIL;
	List *numbers = NIL;

	foreach_ptr(const OuterJoin, outer, joins)
	{
		const Var *column = telling_column(outer->join, linitial_int(kept_sides(outer->join)));

		if (has_table_besides(rt_fetch(column->varno, outer->query->rtable), lookups))
			numbers = lappend_int(numbers, foreach_current_index(outer));
	}
	return numbers;
}

/* The query with an inner join, or with only one side's rows that have no partner. */
static Query *
part_of(const Query *whole, int number, JoinType side)
{
	Query *part = copyObject(unconstify(Query *, whole));
	const OuterJoin *outer = list_nth(joins_in_query(part), number);
	Query *query = outer->query;
	JoinExpr *join = outer->join;

	if (side != JOIN_INNER)
	{
		Var *column = copyObject(unconstify(Var *, telling_column(join, side)));

		compat_mark_nullable(column, join);
		query->jointree->quals =
			make_and_qual(query->jointree->quals, (Node *) conditions_is_null((Expr *) column));
	}
	join->jointype = rt_fetch(join->rtindex, query->rtable)->jointype = side;
	compat_keep_nullable(query, join, side != JOIN_INNER ? partners_of(join, side) : NULL);
	return part;
}

List *
outer_joins_take_apart(const Query *query, int number)
{
	const OuterJoin *outer = list_nth(joins_in_query(unconstify(Query *, query)), number);
	List *parts = NIL;

	foreach_int(side, lcons_int(JOIN_INNER, kept_sides(outer->join)))
		parts = lappend(parts, part_of(query, number, side));
	return parts;
}
