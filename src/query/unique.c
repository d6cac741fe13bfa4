/*
 * unique.c
 *	  The keys of a query's rows.
 *
 * Keys start at unique indexes, GROUP BY and DISTINCT, and are carried upward.  Within a query, a
 * key is a list of expressions.  The empty key says that there is at most one row.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/index.h"
#include "base/list.h"
#include "query/conditions.h"
#include "query/flatten.h"
#include "query/slice_keys.h"
#include "query/surrogates.h"
#include "query/unique.h"

/* Joins multiply them. */
#define MAX_KEYS 16

typedef struct Search
{
	bool nulls_too;
	bool surrogates_too;
	List *lookups;
} Search;

static List *keys_of_query(Search *search, Query *query);

static List *
keys_of_relation(Search *search, const RangeTblEntry *from)
{
	Relation relation = relation_open(from->relid, AccessShareLock);
	List *keys = NIL;

	if (from->relkind == RELKIND_VIEW)
	{
		Query *view = copyObject(get_view_query(relation));

		keys = flatten_ctes(view) ? keys_of_query(search, view) : NIL;
	}
	/* An inheritance parent's index says nothing of its children. */
	else if (from->relkind == RELKIND_PARTITIONED_TABLE || !from->inh || !has_subclass(from->relid))
		foreach_ptr(const IndexShape, index, index_describe_all(relation))
		{
			List *key = NIL;

			if (!index->is_plain ||
				!(search->nulls_too ? index->nulls_are_unique_too : index->rejects_rows))
				continue;
			foreach_int(number, index->columns)
				key = lappend_int(key, number - 1);
			keys = index->is_primary ? lcons(key, keys) : lappend(keys, key);
		}
	relation_close(relation, NoLock);
	return keys;
}

static Expr *
without_relabeling(Expr *expression)
{
	return IsA(expression, RelabelType) &&
				   keys_type_of(expression) == keys_type_of(((RelabelType *) expression)->arg)
			   ? without_relabeling(((RelabelType *) expression)->arg)
			   : expression;
}

/* The Vars that this file makes have no types. */
static bool
is_same(Expr *left, Expr *right)
{
	const Var *a = (Var *) without_relabeling(left);
	const Var *b = (Var *) without_relabeling(right);

	if (IsA(a, Var) && IsA(b, Var))
		return a->varno == b->varno && a->varattno == b->varattno &&
			   a->varlevelsup == b->varlevelsup;
	return equal(a, b);
}

/* Does a condition equate the expression with one that reads none of these entries? */
static bool
is_pinned(Expr *expression, const List *conditions, Bitmapset *entries)
{
	foreach_ptr(const OpExpr, call, conditions)
		for (int side = 0; side < 2 && IsA(call, OpExpr) && list_length(call->args) == 2; side++)
			if (is_same(expression, list_nth(call->args, side)) &&
				keys_are_compared_by(keys_type_of(list_nth(call->args, side)), call->opno) &&
				!bms_overlap(conditions_entries_in(list_nth(call->args, 1 - side)), entries))
				return true;
	return false;
}

static bool
pins_a_key(const List *keys, const List *conditions, Bitmapset *entries)
{
	foreach_ptr(const List, key, keys)
	{
		bool is_whole = true;

		foreach_ptr(Expr, part, key)
			is_whole &= is_pinned(part, conditions, entries);
		if (is_whole)
			return true;
	}
	return false;
}

/* Notes the entries, and the tables below them whose rows reach them one by one. */
static void
note_lookups(Search *search, const Query *query, Bitmapset *entries)
{
	foreach_ptr(RangeTblEntry, from, query->rtable)
	{
		const Query *inner = from->subquery;

		if (entries != NULL && !bms_is_member(foreach_current_index(from) + 1, entries))
			continue;
		if (from->rtekind == RTE_RELATION)
			search->lookups = lappend(search->lookups, from);
		else if (from->rtekind == RTE_SUBQUERY && !inner->hasAggs && !inner->hasWindowFuncs &&
				 !inner->hasDistinctOn && inner->limitCount == NULL)
			note_lookups(search, inner, NULL);
	}
}

/* A part of a FROM list */
typedef struct Side
{
	Bitmapset *entries;
	List *keys;
} Side;

/* One side's keys outlast a join that finds at most one row of the other for each of its rows. */
static Side
join_sides(Search *search, Query *query, JoinType type, Side left, Side right,
		   const List *conditions)
{
	Side joined = {bms_union(left.entries, right.entries)};

	if ((type == JOIN_INNER || type == JOIN_LEFT) &&
		pins_a_key(right.keys, conditions, right.entries))
	{
		joined.keys = list_copy(left.keys);
		note_lookups(search, query, right.entries);
	}
	if ((type == JOIN_INNER || type == JOIN_RIGHT) &&
		pins_a_key(left.keys, conditions, left.entries))
	{
		joined.keys = list_concat(joined.keys, right.keys);
		note_lookups(search, query, left.entries);
	}
	foreach_ptr(const List, first, joined.keys == NIL && type != JOIN_FULL ? left.keys : NIL)
		foreach_ptr(const List, second, right.keys)
			joined.keys = lappend(joined.keys, list_concat_copy(first, second));
	joined.keys = list_truncate(joined.keys, MAX_KEYS);
	return joined;
}

static List *
as_columns_of(int entry, const List *indexes)
{
	List *key = NIL;

	foreach_int(index, indexes)
		key = lappend(key, makeVar(entry, (AttrNumber) (index + 1), InvalidOid, -1, InvalidOid, 0));
	return key;
}

/* Adds the key that the expressions make in the output, if they are all there. */
static List *
add_output_key(List *keys, const List *outputs, const List *expressions)
{
	List *key = NIL;

	foreach_ptr(Expr, expression, expressions)
	{
		int column = -1;

		foreach_ptr(const TargetEntry, output, outputs)
			if (column < 0 && !output->resjunk && is_same(expression, output->expr))
				column = output->resno - 1;
		if (column < 0)
			return keys;
		key = list_append_unique_int(key, column);
	}
	return lappend(keys, key);
}

/* The window whose row_number() the condition keeps only the first of, or NULL. */
static const WindowClause *
window_cut_to_first(const Query *subquery, int entry, const OpExpr *condition)
{
	const Var *column = IsA(condition, OpExpr) ? linitial(condition->args) : NULL;
	const Const *number = column != NULL ? llast(condition->args) : NULL;
	const WindowFunc *call;

	if (column == NULL || !IsA(column, Var) || column->varno != entry || column->varlevelsup != 0 ||
		column->varattno <= 0 ||
		(condition->opfuncid != F_INT84EQ && condition->opfuncid != F_INT84LE) ||
		!IsA(number, Const) || DatumGetInt32(number->constvalue) != 1)
		return NULL;
	call = (const WindowFunc *) get_tle_by_resno(subquery->targetList, column->varattno)->expr;
	foreach_ptr(const WindowClause, window,
				IsA(call, WindowFunc) && call->winfnoid == F_ROW_NUMBER && !subquery->hasTargetSRFs
					? subquery->windowClause
					: NIL)
		if (window->winref == call->winref)
			return window;
	return NULL;
}

static List *
keys_of_subquery(Search *search, Query *subquery, int entry, const List *where)
{
	List *keys = keys_of_query(search, subquery);

	foreach_ptr(const OpExpr, condition, where)
	{
		const WindowClause *window = window_cut_to_first(subquery, entry, condition);

		if (window != NULL)
			keys = add_output_key(
				keys, subquery->targetList,
				get_sortgrouplist_exprs(window->partitionClause, subquery->targetList));
	}
	return keys;
}

/* "where" holds the conditions of the query's WHERE. */
static Side
side_of_item(Search *search, Query *query, Node *item, const List *where)
{
	const JoinExpr *join = (const JoinExpr *) item;
	const RangeTblEntry *from;
	Side side = {conditions_entries_under(item)};
	int entry;

	check_stack_depth();
	if (IsA(item, JoinExpr))
		return join_sides(
			search, query, join->jointype, side_of_item(search, query, join->larg, where),
			side_of_item(search, query, join->rarg, where), conditions_of(query, join->quals));
	entry = castNode(RangeTblRef, item)->rtindex;
	from = rt_fetch(entry, query->rtable);
	foreach_ptr(const List, key,
				from->rtekind == RTE_RELATION ? keys_of_relation(search, from)
				: from->rtekind == RTE_SUBQUERY
					? keys_of_subquery(search, from->subquery, entry, where)
					: NIL)
		side.keys = lappend(side.keys, as_columns_of(entry, key));
	return side;
}

/* A subquery looks a row up if its WHERE pins a key, or if IN compares with one. */
static bool
search_sublinks(Node *node, Search *search)
{
	const SubLink *link = (const SubLink *) node;
	Query *subquery = node != NULL && IsA(node, SubLink) ? (Query *) link->subselect : NULL;

	if (subquery != NULL && keys_of_query(search, subquery) != NIL &&
		link->subLinkType == ANY_SUBLINK && !subquery->hasAggs && subquery->groupClause == NIL &&
		subquery->distinctClause == NIL)
		note_lookups(search, subquery, NULL);
	return expression_tree_walker(node, search_sublinks, search);
}

static List *
keys_of_from_list(Search *search, Query *query)
{
	List *where = conditions_of(query, query->jointree->quals);
	Side all = {NULL, list_make1(NIL)};

	foreach_ptr(Node, item, query->jointree->fromlist)
	{
		Side side = side_of_item(search, query, item, where);

		all = all.entries == NULL ? side : join_sides(search, query, JOIN_INNER, all, side, where);
	}
	if (all.entries != NULL && pins_a_key(all.keys, where, all.entries))
		note_lookups(search, query, all.entries);
	return all.keys;
}

static List *
keys_of_query(Search *search, Query *query)
{
	List *outputs = (List *) conditions_unaliased(query, query->targetList);
	List *keys = keys_of_from_list(search, query);
	List *found = NIL;

	CHECK_FOR_INTERRUPTS();
	(void) query_tree_walker(query, search_sublinks, search, QTW_IGNORE_RC_SUBQUERIES);
	if (query->setOperations != NULL)
	{
		foreach_ptr(const RangeTblEntry, branch, query->rtable)
			if (branch->rtekind == RTE_SUBQUERY)
				(void) keys_of_query(search, branch->subquery);
		return NIL;
	}
	if (query->groupClause != NIL || query->hasAggs)
		keys = list_make1(get_sortgrouplist_exprs(query->groupClause, outputs));
	if (query->hasTargetSRFs || query->groupingSets != NIL)
		keys = NIL;
	if (query->distinctClause != NIL && !(query->hasDistinctOn && query->hasTargetSRFs))
		keys = lappend(keys, get_sortgrouplist_exprs(query->distinctClause, outputs));
	foreach_ptr(const List, key, keys)
	{
		found = add_output_key(found, outputs, key);
		foreach_ptr(const TargetEntry, output, search->surrogates_too && key != NIL ? outputs : NIL)
			if (!output->resjunk && surrogates_is_made_of(output->expr, key, is_same))
				found = lappend(found, list_make1_int(output->resno - 1));
	}
	return found;
}

List *
unique_keys(Query *query, bool nulls_too)
{
	return keys_of_query(&(Search){nulls_too}, query);
}

static bool
has_key_among(const List *keys, const List *columns)
{
	foreach_ptr(const List, key, keys)
		if (list_difference_int(key, columns) == NIL)
			return true;
	return false;
}

bool
unique_is_proven(Query *query, const List *columns)
{
	return has_key_among(unique_keys(query, true), columns);
}

bool
unique_is_intended(Query *query, const List *columns)
{
	return has_key_among(keys_of_query(&(Search){true, true}, query), columns);
}

List *
unique_lookups(Query *query)
{
	Search search = {false};

	(void) keys_of_query(&search, query);
	return search.lookups;
}
