/*
 * own_max.c
 *	  dbt's idiom "(select max(c) from {{ this }})", made fast.
 *
 * Left alone, the subquery's value is unknown while planning, so the planner guesses that a third
 * of the source qualifies and scans all of it.  Running the subquery first, under the same
 * snapshot, and putting its value in its place changes the plan but not the meaning.
 */
#include "postgres.h"

#include "executor/tuptable.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/list.h"
#include "query/conditions.h"
#include "query/execute.h"
#include "query/lineage.h"
#include "query/own_max.h"
#include "query/scope.h"

/* Tells the constants that this file makes from those of the SQL. */
#define FOLDED_LOCATION (-2)

typedef struct Folding
{
	const Select *select;
	Oid target;
	Snapshot snapshot;
	Const *assumed;
	OwnMax result;
	const QueryScope *scope;
} Folding;

/* What one aggregate query holds. */
typedef struct Inspection
{
	bool is_correlated;
	bool has_other_aggregate;
	List *columns;
	Oid target;
} Inspection;

static bool
inspect(Node *node, void *state)
{
	Inspection *inspection = state;

	if (node == NULL)
		return false;
	if (IsA(node, Var) && ((Var *) node)->varlevelsup > 0)
		inspection->is_correlated = true;
	if (IsA(node, Aggref) && !lineage_is_min_or_max((Aggref *) node))
		inspection->has_other_aggregate = true;
	else if (IsA(node, Aggref))
	{
		Aggref *call = (Aggref *) node;
		Var *column = (Var *) linitial_node(TargetEntry, call->args)->expr;

		while (IsA(column, RelabelType))
			column = (Var *) ((RelabelType *) column)->arg;
		if (IsA(column, Var) && column->varlevelsup == 0 && column->varattno > 0)
			inspection->columns = lappend_int(inspection->columns, column->varattno);
	}
	return expression_tree_walker(node, inspect, state);
}

RangeTblEntry *
own_max_sole_input(const Query *query)
{
	if (list_length(query->rtable) != 1 || query->groupClause != NIL ||
		query->groupingSets != NIL || query->havingQual != NULL || query->limitCount != NULL ||
		query->limitOffset != NULL || query->hasTargetSRFs || query->hasSubLinks ||
		query->cteList != NIL)
		return NULL;
	return linitial(query->rtable);
}

static bool
is_own_aggregate(Query *query, Inspection *inspection)
{
	RangeTblEntry *input = own_max_sole_input(query);

	if (!query->hasAggs || input == NULL || input->rtekind != RTE_RELATION ||
		input->relid != inspection->target || input->tablesample != NULL)
		return false;
	(void) query_tree_walker(query, inspect, inspection, 0);
	return !inspection->is_correlated && !inspection->has_other_aggregate &&
		   !contain_volatile_functions((Node *) query);
}

typedef struct ConstantRow
{
	MemoryContext context;
	List *entries; /* TargetEntry */
} ConstantRow;

static void
keep_row(TupleTableSlot *row, void *state)
{
	ConstantRow *constants = state;
	MemoryContext previous = MemoryContextSwitchTo(constants->context);

	slot_getallattrs(row);
	for (int i = 0; i < row->tts_tupleDescriptor->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(row->tts_tupleDescriptor, i);
		Datum value = row->tts_values[i];
		Const *constant;

		if (!row->tts_isnull[i])
			value = column->attlen == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(value))
										 : datumCopy(value, column->attbyval, column->attlen);
		constant = makeConst(column->atttypid, column->atttypmod, column->attcollation,
							 column->attlen, value, row->tts_isnull[i], column->attbyval);
		constant->location = FOLDED_LOCATION;
		constants->entries =
			lappend(constants->entries, makeTargetEntry((Expr *) constant, (AttrNumber) (i + 1),
														pstrdup(NameStr(column->attname)), false));
	}
	MemoryContextSwitchTo(previous);
}

static Node *
with_assumed_row(Node *node, Const *value)
{
	if (node != NULL && IsA(node, Aggref))
		return with_assumed_row((Node *) linitial_node(TargetEntry, ((Aggref *) node)->args)->expr,
								value);
	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, with_assumed_row, value);
	return coerce_to_target_type(NULL, copyObject((Node *) value), value->consttype,
								 getBaseType(exprType(node)), -1, COERCION_EXPLICIT,
								 COERCE_IMPLICIT_CAST, -1);
}

/* Runs an aggregate query, and returns a query that selects its one row as constants. */
static Query *
evaluate(Folding *folding, Query *aggregate)
{
	Select select = {.sql = folding->select->sql, .query = aggregate};
	ConstantRow row = {CurrentMemoryContext, NIL};
	Query *constants = makeNode(Query);

	/* The one row then needs no table.  Citus would give none for one without an aggregate. */
	if (folding->assumed != NULL)
	{
		aggregate->targetList =
			(List *) with_assumed_row((Node *) aggregate->targetList, folding->assumed);
		aggregate->jointree = makeFromExpr(NIL, NULL);
		aggregate->rtable = NIL;
		aggregate->hasAggs = false;
		compat_clear_permissions(aggregate);
	}
	execute_select(&select, folding->snapshot, true, keep_row, &row);
	foreach_ptr(const TargetEntry, entry, row.entries)
		if (folding->result.value == NULL && !((Const *) entry->expr)->constisnull)
			folding->result.value =
				sql_value_text(exprType((Node *) entry->expr), ((Const *) entry->expr)->constvalue);

	constants->commandType = CMD_SELECT;
	constants->canSetTag = true;
	constants->jointree = makeFromExpr(NIL, NULL);
	constants->targetList = row.entries;
	return constants;
}

/* The constant in column "index" of a query that selects one row from nothing, or NULL. */
static Node *
constant_column(const Query *query, int index)
{
	Node *expression;

	if (query->rtable != NIL || query->jointree->quals != NULL || query->havingQual != NULL ||
		query->groupingSets != NIL || query->limitCount != NULL || query->limitOffset != NULL ||
		query->hasTargetSRFs)
		return NULL;
	expression = (Node *) list_nth_node(TargetEntry, query->targetList, index)->expr;
	return IsA(expression, Const) ? expression : NULL;
}

/* The value of a scalar subquery that is folded, or that only picks a folded CTE's column. */
static Node *
constant_subquery(const Folding *folding, Query *query)
{
	RangeTblEntry *input = own_max_sole_input(query);
	Var *column = (Var *) linitial_node(TargetEntry, query->targetList)->expr;
	QueryScope scope = {query, folding->scope};
	const QueryScope *cte_scope;

	if (input == NULL || input->rtekind != RTE_CTE || query->jointree->quals != NULL ||
		!IsA(column, Var) || column->varlevelsup != 0 || column->varattno <= 0)
		return constant_column(query, 0);
	return constant_column(scope_find_cte(&scope, input, &cte_scope), column->varattno - 1);
}

typedef struct Operand
{
	const Folding *folding;
	bool is_folded;
} Operand;

/* Puts in the values that a query's FROM items have been folded to. */
static Node *
resolve_operand(Node *node, Operand *operand)
{
	const Var *var = (const Var *) node;

	if (node != NULL && IsA(node, Var) && var->varlevelsup == 0 && var->varattno > 0)
	{
		const QueryScope *scope = operand->folding->scope;
		const RangeTblEntry *from = rt_fetch(var->varno, scope->query->rtable);
		const Query *input =
			from->rtekind == RTE_CTE ? scope_find_cte(scope, from, &scope) : from->subquery;

		if (input != NULL && constant_column(input, var->varattno - 1) != NULL)
			node = constant_column(input, var->varattno - 1);
	}
	operand->is_folded |=
		node != NULL && IsA(node, Const) && ((Const *) node)->location == FOLDED_LOCATION;
	return expression_tree_mutator(node, resolve_operand, operand);
}

static bool
is_folded_null(const Folding *folding, Node *node)
{
	Operand operand = {folding};

	node = resolve_operand(node, &operand);
	node = operand.is_folded ? eval_const_expressions(NULL, node) : NULL;
	return node != NULL && IsA(node, Const) && ((Const *) node)->constisnull;
}

/* The target has no such row yet, so the model would otherwise never load one. */
static Node *
without_null_bounds(const Folding *folding, Node *condition)
{
	Inequality inequality;
	ListCell *cell;

	if (condition == NULL)
		return NULL;
	foreach(cell, is_andclause(condition) || is_orclause(condition) ? ((BoolExpr *) condition)->args
																	: NIL)
		lfirst(cell) = without_null_bounds(folding, lfirst(cell));
	if (conditions_as_inequality(condition, &inequality) &&
		(is_folded_null(folding, inequality.low) || is_folded_null(folding, inequality.high)))
		return makeBoolConst(true, false);
	return condition;
}

static Node *fold(Node *node, void *state);

static Query *
fold_query(Folding *folding, Query *query)
{
	Inspection inspection = {.target = folding->target};
	QueryScope scope = {query, folding->scope};

	if (is_own_aggregate(query, &inspection))
	{
		folding->result.columns =
			list_concat_unique_int(folding->result.columns, inspection.columns);
		if (folding->snapshot == InvalidSnapshot)
			return query;
		return evaluate(folding, query);
	}

	/* What the query selects from goes first, so that its conditions find that folded. */
	folding->scope = &scope;
	foreach_ptr(CommonTableExpr, cte, query->cteList)
		cte->ctequery = fold(cte->ctequery, folding);
	foreach_ptr(RangeTblEntry, from, query->rtable)
	{
		folding->result.reads_more |=
			from->rtekind == RTE_RELATION && from->relid == folding->target;
		from->subquery = (Query *) fold((Node *) from->subquery, folding);
	}
	query =
		query_tree_mutator(query, fold, folding, QTW_IGNORE_RC_SUBQUERIES | QTW_DONT_COPY_QUERY);
	query->havingQual = without_null_bounds(folding, query->havingQual);
	folding->scope = scope.outer;
	return query;
}

static Node *
fold(Node *node, void *state)
{
	Folding *folding = state;

	if (node == NULL)
		return NULL;
	check_stack_depth();
	if (IsA(node, Query))
		return (Node *) fold_query(folding, (Query *) node);

	node = expression_tree_mutator(node, fold, state);
	if (IsA(node, FromExpr))
		((FromExpr *) node)->quals = without_null_bounds(folding, ((FromExpr *) node)->quals);
	if (IsA(node, JoinExpr))
		((JoinExpr *) node)->quals = without_null_bounds(folding, ((JoinExpr *) node)->quals);

	if (IsA(node, SubLink) && ((SubLink *) node)->subLinkType == EXPR_SUBLINK)
	{
		Node *constant = constant_subquery(folding, (Query *) ((SubLink *) node)->subselect);

		return constant != NULL ? copyObject(constant) : node;
	}
	return node;
}

OwnMax
own_max_fold(Select *select, Oid target, Snapshot snapshot)
{
	Folding folding = {.select = select, .target = target, .snapshot = snapshot};

	select->query = fold_query(&folding, copyObject(select->query));
	select->is_edited = true;
	return folding.result;
}

void
own_max_assume(Select *select, Oid target, Const *value)
{
	select->query = fold_query(&(Folding){select, target, GetActiveSnapshot(), value},
							   copyObject(select->query));
	select->is_edited = true;
}

Node *
own_max_evaluate(const Select *select, const SubLink *link, Snapshot snapshot)
{
	const Query *row =
		evaluate(&(Folding){select, .snapshot = snapshot}, castNode(Query, link->subselect));

	return row->targetList != NIL
			   ? (Node *) linitial_node(TargetEntry, row->targetList)->expr
			   : (Node *) makeNullConst(exprType((const Node *) link), -1, InvalidOid);
}
