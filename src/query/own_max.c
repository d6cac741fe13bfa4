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
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "query/execute.h"
#include "query/lineage.h"
#include "query/own_max.h"
#include "query/scope.h"

typedef struct Folding
{
	const Select *select;
	Oid target;
	Snapshot snapshot;
	OwnMax result;
	const QueryScope *scope;
	int null_guards; /* enclosing expressions, such as COALESCE, that deal with a NULL */
	bool null_is_caught;
	bool null_is_used;
} Folding;

/* What one aggregate query holds. */
typedef struct Inspection
{
	bool is_correlated;
	bool has_other_aggregate;
	List *columns;
	const char *first_call;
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
		{
			inspection->columns = lappend_int(inspection->columns, column->varattno);
			if (inspection->first_call == NULL)
				inspection->first_call =
					psprintf("%s(%s)", get_func_name(call->aggfnoid),
							 get_attname(inspection->target, column->varattno, false));
		}
	}
	return expression_tree_walker(node, inspect, state);
}

/* The FROM item of a query that has one, and no clause that could add or drop output rows. */
static RangeTblEntry *
sole_input(const Query *query)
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
	RangeTblEntry *input = sole_input(query);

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
		constants->entries =
			lappend(constants->entries, makeTargetEntry((Expr *) constant, (AttrNumber) (i + 1),
														pstrdup(NameStr(column->attname)), false));
	}
	MemoryContextSwitchTo(previous);
}

static void
note_value(Folding *folding, const Const *constant, const char *call)
{
	if (constant->constisnull && folding->null_guards == 0)
		folding->result.is_null = call != NULL ? call : "an aggregate";
	if (!constant->constisnull && folding->result.value == NULL)
		folding->result.value = sql_value_text(constant->consttype, constant->constvalue);
}

/* Runs an aggregate query, and returns a query that selects its one row as constants. */
static Query *
evaluate(Folding *folding, Query *aggregate, const char *call)
{
	Select select = {.sql = folding->select->sql, .query = aggregate};
	ConstantRow row = {CurrentMemoryContext, NIL};
	Query *constants = makeNode(Query);

	execute_select(&select, folding->snapshot, true, keep_row, &row);
	if (row.entries != NIL)
		note_value(folding, (Const *) linitial_node(TargetEntry, row.entries)->expr, call);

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
	RangeTblEntry *input = sole_input(query);
	Var *column = (Var *) linitial_node(TargetEntry, query->targetList)->expr;
	QueryScope scope = {query, folding->scope};
	const QueryScope *cte_scope;

	if (input == NULL || input->rtekind != RTE_CTE || query->jointree->quals != NULL ||
		!IsA(column, Var) || column->varlevelsup != 0 || column->varattno <= 0)
		return constant_column(query, 0);
	return constant_column(scope_find_cte(&scope, input, &cte_scope), column->varattno - 1);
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
		return evaluate(folding, query, inspection.first_call);
	}

	/* CTEs go first, so that the subqueries that read them find them folded. */
	folding->scope = &scope;
	foreach_ptr(CommonTableExpr, cte, query->cteList)
		cte->ctequery = fold(cte->ctequery, folding);
	query =
		query_tree_mutator(query, fold, folding, QTW_IGNORE_CTE_SUBQUERIES | QTW_DONT_COPY_QUERY);
	folding->scope = scope.outer;
	return query;
}

static Node *
fold(Node *node, void *state)
{
	Folding *folding = state;
	bool guards;

	if (node == NULL)
		return NULL;
	check_stack_depth();
	if (IsA(node, Query))
		return (Node *) fold_query(folding, (Query *) node);

	guards = IsA(node, CoalesceExpr) || IsA(node, NullTest) || IsA(node, CaseExpr) ||
			 IsA(node, MinMaxExpr);
	folding->null_guards += guards;
	node = expression_tree_mutator(node, fold, state);
	folding->null_guards -= guards;

	if (IsA(node, SubLink) && ((SubLink *) node)->subLinkType == EXPR_SUBLINK)
	{
		Node *constant = constant_subquery(folding, (Query *) ((SubLink *) node)->subselect);

		if (constant == NULL)
			return node;
		folding->null_is_caught |= ((Const *) constant)->constisnull && folding->null_guards > 0;
		folding->null_is_used |= ((Const *) constant)->constisnull && folding->null_guards == 0;
		return copyObject(constant);
	}
	return node;
}

OwnMax
own_max_fold(Select *select, Oid target, Snapshot snapshot)
{
	Folding folding = {.select = select, .target = target, .snapshot = snapshot};

	select->query = fold_query(&folding, copyObject(select->query));
	folding.result.null_is_compared = folding.null_is_used && !folding.null_is_caught;
	return folding.result;
}
