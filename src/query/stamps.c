/*
 * stamps.c
 *	  The tables' columns that a time or a number in a query's output comes from.
 *
 * The expression is carried down the query, each column of a subquery giving way to what computes
 * it, until it reads one table alone.  slicing.c goes the other way, and says which output rows a
 * table's row can affect.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "query/conditions.h"
#include "query/stamps.h"

/* A chain of subqueries that each use a column twice doubles the expression at every link. */
#define MAX_SUBSTITUTIONS 1000

typedef struct Tracing
{
	const List *occurrences;
	List *stamps;
	int substitutions;
} Tracing;

static bool
varies(Node *node, void *unused)
{
	return node != NULL && (IsA(node, Var) || IsA(node, Aggref) || IsA(node, WindowFunc) ||
							IsA(node, GroupingFunc) || IsA(node, SubLink) ||
							expression_tree_walker(node, varies, unused));
}

static Node **
only_varying(List *arguments)
{
	Node **found = NULL;
	ListCell *cell;

	foreach(cell, arguments)
	{
		if (!varies(lfirst(cell), NULL))
			continue;
		if (found != NULL)
			return NULL;
		found = (Node **) &lfirst(cell);
	}
	return found;
}

static bool
is_time_or_number(const Node *node)
{
	Oid type = getBaseType(exprType(node));

	return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID ||
		   TypeCategory(type) == TYPCATEGORY_NUMERIC;
}

static bool
is_rising_function(const FuncExpr *call)
{
	static const char *const names[] = {"date",		 "date_bin",	"date_trunc", "floor",
										"timestamp", "timestamptz", "timezone",	  "to_timestamp"};

	if (call->funcid >= FirstNormalObjectId)
		return false;
	for (size_t i = 0; i < lengthof(names); i++)
		if (strcmp(get_func_name(call->funcid), names[i]) == 0)
			return true;
	return call->funcformat == COERCE_EXPLICIT_CAST || call->funcformat == COERCE_IMPLICIT_CAST;
}

static Node **
rising_operand(OpExpr *call)
{
	Node **operand = call->opno < FirstNormalObjectId && list_length(call->args) == 2
						 ? only_varying(call->args)
						 : NULL;
	const char *name = get_opname(call->opno);

	if (operand == NULL)
		return NULL;

	return strcmp(name, "+") == 0 || (strcmp(name, "-") == 0 && *operand == linitial(call->args))
			   ? operand
			   : NULL;
}

Node **
stamps_rising_argument(Node *node)
{
	Node **argument = NULL;

	if (IsA(node, RelabelType))
		argument = (Node **) &((RelabelType *) node)->arg;
	else if (IsA(node, CoerceToDomain))
		argument = (Node **) &((CoerceToDomain *) node)->arg;
	else if (IsA(node, CoalesceExpr))
		argument = only_varying(((CoalesceExpr *) node)->args);
	else if (IsA(node, MinMaxExpr))
		argument = only_varying(((MinMaxExpr *) node)->args);
	else if (IsA(node, OpExpr))
		argument = rising_operand((OpExpr *) node);
	else if (IsA(node, FuncExpr) && is_rising_function((FuncExpr *) node))
		argument = only_varying(((FuncExpr *) node)->args);
	return argument != NULL && is_time_or_number(node) && is_time_or_number(*argument) ? argument
																					   : NULL;
}

static Node **
base_place(Node **place)
{
	for (Node **argument; (argument = stamps_rising_argument(*place)) != NULL;)
		place = argument;
	return place;
}

Node *
stamps_base(Node *expression)
{
	return *base_place(&expression);
}

static bool
is_max(Oid function)
{
	return function < FirstNormalObjectId && strcmp(get_func_name(function), "max") == 0;
}

/* The values that the node is the highest of. */
static List *
contenders(Node *node)
{
	if (IsA(node, MinMaxExpr) && ((MinMaxExpr *) node)->op == IS_GREATEST)
		return ((MinMaxExpr *) node)->args;
	if (IsA(node, Aggref) && is_max(((Aggref *) node)->aggfnoid) &&
		((Aggref *) node)->aggfilter == NULL)
		return list_make1(linitial_node(TargetEntry, ((Aggref *) node)->args)->expr);
	if (IsA(node, WindowFunc) && is_max(((WindowFunc *) node)->winfnoid) &&
		((WindowFunc *) node)->aggfilter == NULL)
		return ((WindowFunc *) node)->args;
	return NIL;
}

/* Does it need more than one row of one FROM item?  A subquery on its own is like a constant. */
static bool
reaches_beyond_row(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varlevelsup != 0 || ((Var *) node)->varattno <= 0;
	if (IsA(node, SubLink) && pull_vars_of_level(((SubLink *) node)->subselect, 1) != NIL)
		return true;
	return IsA(node, Aggref) || IsA(node, WindowFunc) || IsA(node, GroupingFunc) ||
		   expression_tree_walker(node, reaches_beyond_row, unused);
}

typedef struct Substitution
{
	Tracing *tracing;
	Query *subquery;
} Substitution;

static Node *
substitute(Node *node, Substitution *substitution)
{
	const Var *var = (const Var *) node;
	Node *value;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, substitute, substitution);
	substitution->tracing->substitutions++;
	value = conditions_unaliased(
		substitution->subquery,
		copyObject(get_tle_by_resno(substitution->subquery->targetList, var->varattno)->expr));

	/* A branch of a set operation may have a narrower type than the result. */
	return coerce_to_target_type(NULL, value, exprType(value), var->vartype, -1, COERCION_EXPLICIT,
								 COERCE_IMPLICIT_CAST, -1);
}

static void trace(Tracing *tracing, Query *query, Node *expression, bool is_exact);

/* The expression reads only the subquery's output columns. */
static void
trace_into(Tracing *tracing, Query *subquery, Node *expression, bool is_exact)
{
	if (subquery->setOperations == NULL)
	{
		trace(tracing, subquery, substitute(expression, &(Substitution){tracing, subquery}),
			  is_exact);
		return;
	}
	foreach_ptr(const RangeTblEntry, branch, subquery->rtable)
		if (branch->rtekind == RTE_SUBQUERY)
			trace_into(tracing, branch->subquery, expression, is_exact);
}

static void
add_stamp(Tracing *tracing, const Query *query, int entry, Node *expression, bool is_exact)
{
	foreach_ptr(Occurrence, occurrence, tracing->occurrences)
	{
		Stamp *stamp;

		if (occurrence->query != query || occurrence->entry != (Index) entry)
			continue;
		stamp = palloc(sizeof(Stamp));
		*stamp = (Stamp){occurrence, (Expr *) copyObject(expression), is_exact};
		ChangeVarNodes((Node *) stamp->key, entry, SLICE_KEY_VARNO, 0);

		/* A column that was named through a join's alias would be printed as that join's. */
		foreach_ptr(Var, column, pull_var_clause((Node *) stamp->key, 0))
		{
			column->varnosyn = SLICE_KEY_VARNO;
			column->varattnosyn = column->varattno;
		}
		tracing->stamps = lappend(tracing->stamps, stamp);
	}
}

static void
trace(Tracing *tracing, Query *query, Node *expression, bool is_exact)
{
	Node **base;
	int entry;

	check_stack_depth();
	if (tracing->substitutions > MAX_SUBSTITUTIONS)
		return;
	if (!reaches_beyond_row(expression, NULL) &&
		bms_get_singleton_member(conditions_entries_in(expression), &entry))
	{
		if (rt_fetch(entry, query->rtable)->rtekind == RTE_SUBQUERY)
			trace_into(tracing, rt_fetch(entry, query->rtable)->subquery, expression, is_exact);
		else
			add_stamp(tracing, query, entry, expression, is_exact);
		return;
	}
	expression = copyObject(expression);
	base = base_place(&expression);
	foreach_ptr(Node, contender, contenders(*base))
	{
		*base = contender;
		trace(tracing, query, expression, false);
	}
}

List *
stamps_of_expression(const List *occurrences, Query *query, Node *expression)
{
	Tracing tracing = {occurrences};

	trace(&tracing, query, conditions_unaliased(query, expression), true);
	return tracing.substitutions <= MAX_SUBSTITUTIONS ? tracing.stamps : NIL;
}

List *
stamps_of_column(const List *occurrences, Query *query, int column)
{
	Tracing tracing = {occurrences};

	trace_into(&tracing, query,
			   (Node *) makeVarFromTargetEntry(
				   1, get_tle_by_resno(query->targetList, (AttrNumber) (column + 1))),
			   true);
	return tracing.substitutions <= MAX_SUBSTITUTIONS ? tracing.stamps : NIL;
}

Stamp *
stamps_find(const List *stamps, const Occurrence *occurrence)
{
	foreach_ptr(Stamp, stamp, stamps)
		if (stamp->occurrence == occurrence)
			return stamp;
	return NULL;
}

Stamp *
stamps_of_determinant(Occurrence *occurrence, int column)
{
	Stamp *stamp = palloc(sizeof(Stamp));

	*stamp = (Stamp){occurrence, slicing_find(occurrence, column)->key.expression, false};
	return stamp;
}
