/*
 * inputs.c
 *	  Limiting a query's inputs to a window of time.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/list.h"
#include "base/text.h"
#include "query/inputs.h"
#include "query/lineage.h"

typedef struct Filtering
{
	const InputFilter *filter;
	List *unfiltered; /* Alias: analysis keeps the very node in the range table */
	Query *top;
	Query *query;
} Filtering;

static bool
mark_unfiltered(Node *node, void *state)
{
	Filtering *filtering = state;
	RangeVar *name = (RangeVar *) node;

	if (node == NULL)
		return false;
	if (!IsA(node, RangeVar))
		return raw_expression_tree_walker(node, mark_unfiltered, state);

	foreach_ptr(TimedInput, input, name->catalogname == NULL ? filtering->filter->inputs : NIL)
	{
		if (!text_equal(name->relname, get_rel_name(input->relation)))
			continue;
		if (name->alias == NULL)
			name->alias = makeAlias(name->relname, NIL);
		filtering->unfiltered = lappend(filtering->unfiltered, name->alias);
	}
	return false;
}

List *
inputs_mark_unfiltered(const InputFilter *filter, Node *statement)
{
	Filtering filtering = {filter};

	(void) mark_unfiltered(statement, &filtering);
	return filtering.unfiltered;
}

static Expr *
comparison(const TimedInput *input, int range_index, StrategyNumber strategy, Timestamp point)
{
	Oid type = input->calendar.type;
	Oid bound_type = type == TIMESTAMPTZOID ? TIMESTAMPTZOID : TIMESTAMPOID;
	Oid family = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	Form_pg_attribute time = input->column;
	Expr *column;
	OpExpr *result;

	column = (Expr *) makeVar(range_index, time->attnum, time->atttypid, time->atttypmod,
							  time->attcollation, 0);
	if (time->atttypid != type)
		column = (Expr *) makeRelabelType(column, type, -1, InvalidOid, COERCE_IMPLICIT_CAST);

	result = (OpExpr *) make_opclause(
		get_opfamily_member(family, type, bound_type, (int16) strategy), BOOLOID, false, column,
		(Expr *) makeConst(bound_type, -1, InvalidOid, sizeof(Timestamp), TimestampGetDatum(point),
						   false, FLOAT8PASSBYVAL),
		InvalidOid, InvalidOid);
	set_opfuncid(result);
	return (Expr *) result;
}

/* The mark is a flag that only deparsing reads, and that copies of the tree keep. */
static bool
mark_suppliers(Node *node, List *suppliers)
{
	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, mark_suppliers, suppliers);
	foreach_ptr(RangeTblEntry, from, ((Query *) node)->rtable)
		foreach_ptr(const LineageInput, supplier, suppliers)
			from->inFromCl &= from->rtekind != RTE_RELATION || from->relid != supplier->relation;
	return query_tree_walker((Query *) node, mark_suppliers, suppliers, 0);
}

static void
mark_input(const Filtering *filtering, RangeTblEntry *from, const TimedInput *input)
{
	from->inFromCl = false;
	foreach_ptr(const CommonTableExpr, cte,
				from->rtekind == RTE_CTE ? filtering->top->cteList : NIL)
		if (text_equal(cte->ctename, from->ctename))
			(void) mark_suppliers(cte->ctequery,
								  lineage_of_column(&(Select){.query = (Query *) cte->ctequery},
													input->column->attnum - 1)
									  .inputs);
}

/* A FROM item of its own, with a WHERE, keeps its meaning on either side of an outer join. */
static Node *
filter_reference(const Filtering *filtering, RangeTblRef *reference)
{
	const InputFilter *filter = filtering->filter;
	RangeTblEntry *from = rt_fetch(reference->rtindex, filtering->query->rtable);

	if ((from->rtekind != RTE_RELATION && from->rtekind != RTE_CTE) ||
		list_member_ptr(filtering->unfiltered, from->alias))
		return (Node *) reference;
	foreach_ptr(const TimedInput, input, filter->inputs)
	{
		Window window;

		if (from->rtekind == RTE_CTE ? !text_equal(input->with_query, from->ctename)
									 : input->relation != from->relid)
			continue;

		if (filter->only_marks)
		{
			mark_input(filtering, from, input);
			break;
		}
		window = calendar_translate(filter->calendar, filter->window, input->calendar);

		/* The filter reads the column, whether or not the query does. */
		if (from->rtekind == RTE_RELATION)
			compat_selected_columns(filtering->query, from) =
				bms_add_member(compat_selected_columns(filtering->query, from),
							   input->column->attnum - FirstLowInvalidHeapAttributeNumber);
		return (Node *) makeFromExpr(
			list_make1(reference),
			(Node *) make_andclause(list_make2(
				comparison(input, reference->rtindex, BTGreaterEqualStrategyNumber, window.start),
				comparison(input, reference->rtindex, BTLessStrategyNumber, window.end))));
	}
	return (Node *) reference;
}

static Node *
filter_from_item(const Filtering *filtering, Node *item)
{
	if (IsA(item, RangeTblRef))
		return filter_reference(filtering, (RangeTblRef *) item);
	if (IsA(item, JoinExpr))
	{
		((JoinExpr *) item)->larg = filter_from_item(filtering, ((JoinExpr *) item)->larg);
		((JoinExpr *) item)->rarg = filter_from_item(filtering, ((JoinExpr *) item)->rarg);
	}
	return item;
}

static bool
filter_queries(Node *node, void *state)
{
	Filtering *filtering = state;
	ListCell *cell;

	if (node == NULL)
		return false;
	if (!IsA(node, Query))
		return expression_tree_walker(node, filter_queries, state);

	filtering->query = (Query *) node;
	foreach(cell, filtering->query->jointree->fromlist)
		lfirst(cell) = filter_from_item(filtering, lfirst(cell));
	return query_tree_walker((Query *) node, filter_queries, state, 0);
}

void
inputs_filter(const InputFilter *filter, Query *query, const List *unfiltered)
{
	Filtering filtering = {filter, list_copy(unfiltered), query};

	(void) filter_queries((Node *) query, &filtering);
}
