/*
 * scan.c
 *	  Reading one table of a query by itself.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "base/attempt.h"
#include "base/compat.h"
#include "base/list.h"
#include "query/execute.h"
#include "query/scan.h"

typedef struct TableScan
{
	const Occurrence *occurrence;
	List *outputs;
	Expr *condition;
	Snapshot snapshot;
	RowCallback callback;
	void *state;

	/* For going row by row */
	ExprState *test;
	ProjectionInfo *projection;
	bool passes;
} TableScan;

static List *
as_target_list(List *expressions)
{
	List *entries = NIL;

	foreach_ptr(Expr, expression, expressions)
		entries = lappend(
			entries,
			makeTargetEntry(expression, (AttrNumber) (foreach_current_index(expression) + 1),
							psprintf("column%d", foreach_current_index(expression) + 1), false));
	return entries;
}

Query *
scan_query(const Occurrence *occurrence, List *outputs, Expr *condition)
{
	RangeTblEntry *table = copyObject(rt_fetch(occurrence->entry, occurrence->query->rtable));
	RangeTblRef *reference = makeNode(RangeTblRef);
	Query *query = makeNode(Query);

	reference->rtindex = SLICE_KEY_VARNO;
	ChangeVarNodes((Node *) table->securityQuals, (int) occurrence->entry, SLICE_KEY_VARNO, 0);
	if (table->rtekind == RTE_RELATION)
		compat_take_permissions(query, occurrence->query, table);
	query->commandType = CMD_SELECT;
	query->canSetTag = true;
	query->rtable = list_make1(table);
	query->jointree = makeFromExpr(list_make1(reference), (Node *) condition);
	query->targetList = as_target_list(outputs);
	query->hasSubLinks = checkExprHasSubLink((Node *) table->securityQuals);
	return query;
}

static void
execute(const TableScan *scan, bool parallel)
{
	execute_select(&(Select){.sql = "-- one table of a model",
							 .query = scan_query(scan->occurrence, scan->outputs, scan->condition)},
				   scan->snapshot, parallel, scan->callback, scan->state);
}

static void
execute_at_once(void *scan)
{
	execute(scan, true);
}

static void
evaluate_row(void *state)
{
	TableScan *scan = state;

	scan->passes = ExecQual(scan->test, scan->projection->pi_exprContext);
	if (scan->passes)
		(void) ExecProject(scan->projection);
}

static bool
succeeds(AttemptStep step, TableScan *scan)
{
	ErrorData *error = attempt_to_learn(step, scan);

	if (error != NULL && ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_DATA_EXCEPTION &&
		error->sqlerrcode != ERRCODE_RAISE_EXCEPTION &&
		error->sqlerrcode != ERRCODE_CHECK_VIOLATION)
		ReThrowError(error);
	if (error != NULL)
		FreeErrorData(error);
	return error == NULL;
}

static void
try_row(TupleTableSlot *row, void *state)
{
	TableScan *scan = state;
	ExprContext *context = scan->projection->pi_exprContext;

	ResetExprContext(context);
	context->ecxt_scantuple = row;
	if (succeeds(evaluate_row, scan) && scan->passes)
		scan->callback(scan->projection->pi_state.resultslot, scan->state);
}

/*
 * Fetches the columns as they are, each in its place, and evaluates each row in a subtransaction.
 */
static void
execute_row_by_row(TableScan *scan)
{
	List *entries = (List *) expression_planner((Expr *) as_target_list(scan->outputs));
	List *conditions =
		scan->condition != NULL ? list_make1(expression_planner(scan->condition)) : NIL;
	TableScan columns = {scan->occurrence, NIL, NULL, scan->snapshot, try_row, scan};

	foreach_ptr(Var, var, pull_vars_of_level((Node *) list_make2(entries, conditions), 0))
	{
		while (list_length(columns.outputs) < var->varattno)
			columns.outputs = lappend(columns.outputs, makeBoolConst(false, true));
		lfirst(list_nth_cell(columns.outputs, var->varattno - 1)) = var;
	}
	scan->test = ExecInitQual(conditions, NULL);
	scan->projection = ExecBuildProjectionInfo(
		entries, CreateStandaloneExprContext(),
		MakeSingleTupleTableSlot(ExecTypeFromTL(entries), &TTSOpsVirtual), NULL, NULL);
	execute(&columns, false);
}

void
scan_table(const Occurrence *occurrence, List *outputs, Expr *condition, Snapshot snapshot,
		   RowCallback callback, void *state)
{
	TableScan scan = {occurrence, outputs, condition, snapshot, callback, state};

	Assert(!occurrence->is_hidden);
	if (!succeeds(execute_at_once, &scan))
		execute_row_by_row(&scan);
}
