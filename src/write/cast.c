/*
 * cast.c
 *	  Converting values to the target's types, without loss.
 *
 * A cast rounds 1.75 to 2 and drops a timestamp's time of day.  A value survives if
 * casting it back gives what it was.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/list.h"
#include "target/changes.h"
#include "target/types.h"
#include "write/cast.h"
#include "write/key.h"
#include "write/write.h"

typedef struct ColumnCast
{
	int index;
	Form_pg_attribute from;
	Form_pg_attribute to;
	bool is_stored; /* the values are the target's, not the query's */
	bool is_for_snapshot;
	ExprState *there;
	ExprState *there_and_back; /* NULL if no value can be lost */
	FmgrInfo *equal;		   /* NULL if the values' type has no equality */
} ColumnCast;

typedef struct RowCast
{
	List *columns; /* ColumnCast */
	bool detoasts;
	List *respellings; /* ExprState, for each column of a remote target */
	ExprContext *context;
	TupleTableSlot *output;
	RowSink next;
} RowCast;

/* The explicit cast, or where there is none, the one through text. */
static Node *
convert(Node *value, Oid type, int32 modifier)
{
	Oid from = exprType(value);

	if (!can_coerce_type(1, &from, &type, COERCION_EXPLICIT))
		value = convert(value, TEXTOID, -1);
	return coerce_to_target_type(NULL, value, exprType(value), type, modifier, COERCION_EXPLICIT,
								 COERCE_EXPLICIT_CAST, -1);
}

static ExprState *
prepare(Node *expression)
{
	return ExecInitExpr(expression_planner((Expr *) expression), NULL);
}

/* jsonb keeps a document's meaning, and changes only its spelling. */
bool
cast_may_lose(Form_pg_attribute from, Form_pg_attribute to)
{
	return !types_fit(from, to) &&
		   !(getBaseType(from->atttypid) == JSONOID && to->atttypid == JSONBOID);
}

static ColumnCast *
prepare_column(int index, Form_pg_attribute from, Form_pg_attribute to, bool is_stored)
{
	ColumnCast *cast = palloc0(sizeof(ColumnCast));
	Oid base_type = getBaseType(from->atttypid);
	TypeCacheEntry *type = lookup_type_cache(base_type, TYPECACHE_EQ_OPR_FINFO);
	Var *value = makeVar(1, (AttrNumber) (index + 1), from->atttypid, from->atttypmod,
						 from->attcollation, 0);
	Node *there = convert((Node *) value, to->atttypid, to->atttypmod);

	*cast = (ColumnCast){index, from, to, is_stored, .there = prepare(there)};

	if (cast_may_lose(from, to))
		cast->there_and_back = prepare(convert(there, base_type, -1));
	if (OidIsValid(type->eq_opr))
		cast->equal = &type->eq_opr_finfo;
	return cast;
}

static bool
survives(const ColumnCast *cast, Datum value, ExprContext *context)
{
	bool isnull;
	Datum returned;

	if (cast->there_and_back == NULL)
		return true;
	returned = ExecEvalExpr(cast->there_and_back, context, &isnull);
	if (isnull)
		return false;
	if (cast->equal == NULL)
		return datum_image_eq(value, returned, cast->from->attbyval, cast->from->attlen);
	return DatumGetBool(FunctionCall2Coll(cast->equal, cast->from->attcollation, value, returned));
}

static void
hint_at_column(void *state)
{
	const ColumnCast *cast = state;
	int category = ERRCODE_TO_CATEGORY(geterrcode());

	if (category != ERRCODE_DATA_EXCEPTION && category != ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION)
		return;
	if (cast->is_for_snapshot)
		errhint(
			"A snapshot keeps the type of column \"%s\". Cast it in the SELECT, or widen it with ALTER TABLE.",
			NameStr(cast->to->attname));
	else if (cast->is_stored)
		errhint(
			"The target's old rows do not fit the new type of column \"%s\". Correct them, cast the "
			"column in the SELECT, or use incmodel_full_refresh.",
			NameStr(cast->to->attname));
	else
		errhint(
			"The target keeps the type of column \"%s\". Cast it in the SELECT, set on_schema_change "
			"to sync_all_columns, or use incmodel_full_refresh.",
			NameStr(cast->to->attname));
}

static void
report_loss(const ColumnCast *cast, TupleTableSlot *row)
{
	ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("a value of column \"%s\" would not survive the cast from %s to %s",
				   NameStr(cast->to->attname), sql_describe_type(cast->from),
				   sql_describe_type(cast->to)),
			errdetail("It is %s.", key_describe(row, list_make1_int(cast->index))));
}

void
cast_report_loss(TupleTableSlot *row, int index, Form_pg_attribute to)
{
	ColumnCast cast = {index, TupleDescAttr(row->tts_tupleDescriptor, index), to};
	ErrorContextCallback callback = {error_context_stack, hint_at_column, &cast};

	error_context_stack = &callback;
	report_loss(&cast, row);
	error_context_stack = callback.previous;
}

static NullableDatum
cast_column(ColumnCast *cast, ExprContext *context)
{
	ErrorContextCallback callback = {error_context_stack, hint_at_column, cast};
	TupleTableSlot *row = context->ecxt_scantuple;
	NullableDatum result;

	error_context_stack = &callback;
	result.value = ExecEvalExpr(cast->there, context, &result.isnull);
	if (!row->tts_isnull[cast->index] && !survives(cast, row->tts_values[cast->index], context))
		report_loss(cast, row);
	error_context_stack = callback.previous;
	return result;
}

/* Returns the memory context to switch back to. */
static MemoryContext
begin_row(RowCast *cast, TupleTableSlot *row)
{
	slot_getallattrs(row);
	ResetExprContext(cast->context);
	cast->context->ecxt_scantuple = row;
	return MemoryContextSwitchTo(cast->context->ecxt_per_tuple_memory);
}

/*
 * Values go to other servers as text, and a few come back in other bytes, or even unequal.  Only
 * candidates that have been through text too can be compared with the stored rows.
 */
static List *
prepare_respellings(TupleDesc columns)
{
	List *respellings = NIL;

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		CoerceViaIO *respelling = makeNode(CoerceViaIO);

		respelling->arg = (Expr *) makeVar(1, (AttrNumber) (i + 1), column->atttypid,
										   column->atttypmod, column->attcollation, 0);
		respelling->resulttype = getBaseType(column->atttypid);
		respellings = lappend(respellings, prepare((Node *) respelling));
	}
	return respellings;
}

static void
cast_row(TupleTableSlot *row, void *state)
{
	RowCast *cast = state;
	TupleTableSlot *output = ExecClearTuple(cast->output);
	TupleDesc desc = output->tts_tupleDescriptor;
	MemoryContext previous = begin_row(cast, row);
	ListCell *cell;

	memcpy(output->tts_values, row->tts_values, sizeof(Datum) * desc->natts);
	memcpy(output->tts_isnull, row->tts_isnull, sizeof(bool) * desc->natts);
	foreach_ptr(ColumnCast, column, cast->columns)
	{
		NullableDatum result = cast_column(column, cast->context);

		output->tts_values[column->index] = result.value;
		output->tts_isnull[column->index] = result.isnull;
	}
	for (int i = 0; cast->detoasts && i < desc->natts; i++)
		if (!output->tts_isnull[i] && TupleDescAttr(desc, i)->attlen == -1)
			output->tts_values[i] = PointerGetDatum(
				detoast_external_attr((struct varlena *) DatumGetPointer(output->tts_values[i])));

	cast->context->ecxt_scantuple = ExecStoreVirtualTuple(output);
	foreach(cell, cast->respellings)
		output->tts_values[foreach_current_index(cell)] = ExecEvalExpr(
			lfirst(cell), cast->context, &output->tts_isnull[foreach_current_index(cell)]);
	MemoryContextSwitchTo(previous);

	cast->next.callback(output, cast->next.state);
}

RowSink
cast_rows(const WriteJob *job, TupleDesc output, RowSink next)
{
	const RowLayout *layout = job->layout;
	RowCast *cast = palloc0(sizeof(RowCast));

	for (int i = 0; i < layout->columns->natts; i++)
		if (layout_needs_cast(layout, i))
			cast->columns =
				lappend(cast->columns, prepare_column(i, TupleDescAttr(layout->query, i),
													  TupleDescAttr(layout->columns, i), false));

	foreach_ptr(ColumnCast, column, cast->columns)
		column->is_for_snapshot = job->versions != NULL;

	/* A value read from the target could point into storage that ALTER TABLE is about to drop. */
	cast->detoasts = job->column_changes != NIL && !job->writer->makes_storage;
	if (job->is_remote)
		cast->respellings = prepare_respellings(layout->columns);
	if (cast->columns == NIL && cast->respellings == NIL && !cast->detoasts)
		return next;

	cast->context = CreateStandaloneExprContext();
	cast->output = MakeSingleTupleTableSlot(output, &TTSOpsVirtual);
	cast->next = next;
	return (RowSink){cast_row, cast};
}

static void
check_row(TupleTableSlot *row, void *state)
{
	RowCast *cast = state;
	MemoryContext previous = begin_row(cast, row);
	ListCell *cell;

	foreach(cell, cast->columns)
		(void) cast_column(lfirst(cell), cast->context);
	MemoryContextSwitchTo(previous);
}

RowSink
cast_check_stored(const List *changes)
{
	RowCast *cast = palloc0(sizeof(RowCast));

	foreach_ptr(const ColumnChange, change, changes)
		cast->columns =
			lappend(cast->columns, prepare_column(change->stored->attnum - 1, change->stored,
												  change->wanted, true));
	cast->context = CreateStandaloneExprContext();
	return (RowSink){check_row, cast};
}
