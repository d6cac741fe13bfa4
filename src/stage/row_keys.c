/*
 * row_keys.c
 *	  Giving a stage's query the columns that name its slices best, which the model need not select.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "query/prune.h"
#include "query/slice_keys.h"
#include "stage/inputs.h"
#include "stage/merit.h"
#include "stage/row_keys.h"
#include "stage/splitting.h"

/* Leaves room for the stage's own. */
#define MAX_OUTPUTS 400

/* Those that no outer join can make NULL. */
static List *
preserved_entries(const Node *item)
{
	const JoinExpr *join = (const JoinExpr *) item;

	check_stack_depth();
	if (IsA(item, RangeTblRef))
		return list_make1_int(((const RangeTblRef *) item)->rtindex);
	return list_concat(
		join->jointype == JOIN_INNER || join->jointype == JOIN_LEFT ? preserved_entries(join->larg)
																	: NIL,
		join->jointype == JOIN_INNER || join->jointype == JOIN_RIGHT ? preserved_entries(join->rarg)
																	 : NIL);
}

/* A key that is not logged yet would need a lock on the source. */
static List *
columns_of_table(const StageSource *source, int entry)
{
	TupleDesc table = sql_table_columns(source->relation);
	List *columns = NIL;

	foreach_int(number, list_union_int(merit_indexed_columns(source->relation), source->columns))
	{
		Form_pg_attribute column = TupleDescAttr(table, number - 1);

		if (source->logged == NIL || text_list_contains(source->logged, NameStr(column->attname)))
			columns = lappend(columns, makeVar(entry, column->attnum, column->atttypid,
											   column->atttypmod, column->attcollation, 0));
	}
	return columns;
}

static List *
columns_of_entry(const StagePlan *plan, Query *query, int entry)
{
	RangeTblEntry *from = rt_fetch(entry, query->rtable);
	List *columns = NIL;

	if (from->rtekind == RTE_RELATION)
		return columns_of_table(inputs_source(plan, from->relid), entry);
	foreach_oid(type, from->rtekind == RTE_NAMEDTUPLESTORE ? from->coltypes : NIL)
		columns =
			lappend(columns, makeVar(entry, (AttrNumber) (list_length(columns) + 1), type,
									 list_nth_int(from->coltypmods, list_length(columns)),
									 list_nth_oid(from->colcollations, list_length(columns)), 0));
	if (from->rtekind != RTE_SUBQUERY)
		return columns;

	/* A whole row must keep its columns. */
	if (!list_member_int(prune_columns_read(query, entry), 0))
		row_keys_offer(plan, from->subquery);
	foreach_ptr(TargetEntry, output, from->subquery->targetList)
	{
		if (!output->resjunk && output->resno > list_length(from->eref->colnames))
			from->eref->colnames = lappend(from->eref->colnames, makeString(output->resname));
		if (!output->resjunk && !IsA(output->expr, Const))
			columns = lappend(columns, makeVarFromTargetEntry(entry, output));
	}
	return columns;
}

static bool
has_output(const Query *query, const Expr *value)
{
	foreach_ptr(const TargetEntry, output, query->targetList)
		if (!output->resjunk && equal(output->expr, value))
			return true;
	return false;
}

static void
offer(Query *query, const List *values)
{
	foreach_ptr(Expr, value, values)
		if (OidIsValid(keys_type_of(value)) && !has_output(query, value) &&
			list_length(query->targetList) < MAX_OUTPUTS && !checkExprHasSubLink((Node *) value) &&
			!expression_returns_set((Node *) value))
			(void) splitting_add_output(query, copyObject(value));
}

void
row_keys_offer(const StagePlan *plan, Query *query)
{
	check_stack_depth();
	if (query->setOperations != NULL || query->groupingSets != NIL ||
		(query->distinctClause != NIL && !query->hasDistinctOn))
		return;
	if (query->hasAggs || query->groupClause != NIL || query->havingQual != NULL)
	{
		offer(query, get_sortgrouplist_exprs(query->groupClause, query->targetList));
		return;
	}
	foreach_ptr(const Node, item, query->jointree->fromlist)
		foreach_int(entry, preserved_entries(item))
			offer(query, columns_of_entry(plan, query, entry));
}

void
row_keys_keep_chosen(Stage *stage, int width)
{
	List *offered = list_copy_tail(stage->query->targetList, width);
	List *chosen = NIL;

	foreach_ptr(const Anchor, anchor, stage->anchors)
		chosen = list_concat(chosen, anchor->columns);
	stage->query->targetList = list_truncate(stage->query->targetList, width);
	foreach_ptr(const TargetEntry, output, offered)
		if (list_member_int(chosen, output->resno - 1))
			(void) splitting_add_output(stage->query, output->expr);
}
