/*
 * slice_sets.c
 *	  Computing only the slices of a tracked model that its sources' changes touch.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "capture/values.h"
#include "feed/slice_sets.h"
#include "query/flatten.h"

typedef struct KeyMaker
{
	ExprState *expression;
	Oid type;
	KeySet *keys;
} KeyMaker;

typedef struct Collection
{
	RowDecoder *decoder;
	ExprContext *context;
	List *makers; /* KeyMaker */
	bool has_overflowed;
} Collection;

static SliceSet *
set_for(List **sets, const List *slicing)
{
	SliceSet *set = palloc0(sizeof(SliceSet));
	ListCell *cell;

	foreach(cell, slicing)
		set->columns = lappend_int(set->columns, ((Determinant *) lfirst(cell))->column);
	foreach(cell, *sets)
		if (equal(((SliceSet *) lfirst(cell))->columns, set->columns))
			return lfirst(cell);

	foreach_ptr(Determinant, determinant, slicing)
		set->keys = lappend(set->keys, keys_create(keys_type_of(determinant->key.expression)));
	*sets = lappend(*sets, set);
	return set;
}

static void
collect_row(Collection *collection, const Change *change, Datum logged)
{
	TupleTableSlot *row = ExecClearTuple(collection->context->ecxt_scantuple);

	if (logged == 0 || collection->has_overflowed)
		return;
	values_decode(collection->decoder, change, logged, row->tts_values, row->tts_isnull);
	ExecStoreVirtualTuple(row);
	foreach_ptr(const KeyMaker, maker, collection->makers)
	{
		bool isnull;
		Datum key = ExecEvalExpr(maker->expression, collection->context, &isnull);

		collection->has_overflowed |= !keys_add(maker->keys, maker->type, key, isnull);
	}
}

static void
collect_change(const Change *change, void *collection)
{
	collect_row(collection, change, change->old_row);
	collect_row(collection, change, change->new_row);
}

bool
slice_sets_add_backlog(List **sets, const TrackedSource *source, const Backlog *backlog)
{
	TupleDesc table = sql_table_columns(source->relation);
	EState *state = CreateExecutorState();
	Collection collection = {.context = GetPerTupleExprContext(state)};
	ListCell *slicing;
	ListCell *determinant;
	ListCell *keys;

	collection.context->ecxt_scantuple = MakeSingleTupleTableSlot(table, &TTSOpsVirtual);
	foreach(slicing, source->slicings)
	{
		const SliceSet *set = set_for(sets, lfirst(slicing));

		forboth(determinant, (List *) lfirst(slicing), keys, set->keys)
		{
			Expr *key = ((Determinant *) lfirst(determinant))->key.expression;
			KeyMaker *maker = palloc(sizeof(KeyMaker));

			*maker = (KeyMaker){ExecPrepareExpr(copyObject(key), state), exprType((Node *) key),
								lfirst(keys)};
			collection.makers = lappend(collection.makers, maker);
		}
	}

	collection.decoder = values_begin_decoding(table, source->columns, backlog->column_events);
	backlog_for_each_row(backlog, collect_change, &collection);
	FreeExecutorState(state);
	return !collection.has_overflowed;
}

static char *
set_condition(const RunPlan *plan, const SliceSet *set, const char *alias)
{
	TupleDesc columns = plan->select->columns;
	List *conditions = NIL;
	ListCell *column;
	ListCell *keys;

	forboth(column, set->columns, keys, set->keys)
		conditions = lappend(
			conditions, keys_condition(lfirst(keys), TupleDescAttr(columns, lfirst_int(column)),
									   sql_column(alias, columns, lfirst_int(column))));
	return psprintf("(%s)", text_join(conditions, " AND "));
}

char *
slice_sets_condition(const RunPlan *plan, const List *sets, const char *alias)
{
	List *conditions = NIL;
	ListCell *cell;

	foreach(cell, sets)
		conditions = lappend(conditions, set_condition(plan, lfirst(cell), alias));
	return conditions != NIL ? psprintf("(%s)", text_join(conditions, " OR ")) : "false";
}

static Query *
only_subquery(const Query *query)
{
	return rt_fetch(linitial_node(RangeTblRef, query->jointree->fromlist)->rtindex, query->rtable)
		->subquery;
}

/*
 * The tables' filters are for speed, and the condition on the output decides.  OFFSET keeps the
 * planner from pushing that down too, and counting the same filter twice.
 */
Select *
slice_sets_select(const RunPlan *plan, const List *sets, int number)
{
	const SliceSet *set = list_nth(sets, number);
	Select *select = select_analyze(
		psprintf("SELECT * FROM (SELECT * FROM %s OFFSET 0) AS " SOURCE_ALIAS
				 " WHERE %s AND %s IS NOT TRUE",
				 select_as_subquery(plan->select, SOURCE_ALIAS),
				 set_condition(plan, set, SOURCE_ALIAS),
				 slice_sets_condition(plan, list_truncate(list_copy(sets), number), SOURCE_ALIAS)),
		NULL);
	Query *model = only_subquery(only_subquery(select->query));
	List *occurrences;
	ListCell *column;
	ListCell *keys;

	(void) flatten_ctes(model);
	occurrences = slicing_trace(model);
	forboth(column, set->columns, keys, set->keys)
		slicing_filter(occurrences, lfirst_int(column), lfirst(keys));
	return select;
}
