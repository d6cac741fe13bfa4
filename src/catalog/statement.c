/*
 * statement.c
 *	  Prepared statements on the extension's tables.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/role.h"
#include "catalog/statement.h"

#define MAX_ARGUMENTS 48

static Oid
catalog_owner(void)
{
	HeapTuple tuple = SearchSysCache1(NAMESPACENAME, CStringGetDatum("incmodel"));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_SCHEMA),
				errmsg("schema \"incmodel\" does not exist"),
				errhint("If the extension's schema was renamed, give it its name back."));
	owner = ((Form_pg_namespace) GETSTRUCT(tuple))->nspowner;
	ReleaseSysCache(tuple);
	return owner;
}

Oid
statement_relation(const char *name)
{
	Oid relation = get_relname_relid(name, get_namespace_oid("incmodel", false));

	if (!OidIsValid(relation))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation \"incmodel.%s\" does not exist", name),
				errhint("If it was renamed, give it its name back."));
	return relation;
}

/* The last statement's result. */
static TupleDesc result_columns;
static HeapTuple *result_rows;

/*
 * SPI would keep 8 kB or more for each statement until the call ends.  In the caller's context, the
 * rows are freed with that, and count against any limit on it.
 */
static void
take_result(void)
{
	if (SPI_tuptable == NULL)
		return;
	result_columns = SPI_processed > 0 ? CreateTupleDescCopy(SPI_tuptable->tupdesc) : NULL;
	result_rows = palloc(sizeof(HeapTuple) * SPI_processed);
	for (uint64 row = 0; row < SPI_processed; row++)
		result_rows[row] = heap_copytuple(SPI_tuptable->vals[row]);
	SPI_freetuptable(SPI_tuptable);
}

uint64
statement_execute(Statement *statement, Snapshot snapshot, const Argument *arguments, int count)
{
	RoleSwitch previous = role_enter_catalog(catalog_owner());
	Oid types[MAX_ARGUMENTS];
	Datum values[MAX_ARGUMENTS];
	char nulls[MAX_ARGUMENTS];
	MemoryContext callers_context = CurrentMemoryContext;
	MemoryContext subtransaction_context = CurTransactionContext;
	int result;

	Assert(count <= MAX_ARGUMENTS);
	for (int i = 0; i < count; i++)
	{
		types[i] = arguments[i].type;
		values[i] = arguments[i].value;
		nulls[i] = arguments[i].isnull ? 'n' : ' ';
	}

	/*
	 * A plan made while the tables are small is kept while they grow.  A bitmap scan neither stops
	 * at a LIMIT nor marks dead index entries, so it would visit every row that a run ever left.
	 */
	if (statement->plan == NULL || !SPI_plan_is_valid(statement->plan))
	{
		role_set("enable_seqscan", "off", ERROR);
		role_set("enable_bitmapscan", "off", ERROR);
		role_set("jit", "off", ERROR);
	}
	if (statement->plan == NULL)
	{
		SPIPlanPtr plan = SPI_prepare_cursor(statement->sql, count, types, CURSOR_OPT_GENERIC_PLAN);

		if (plan == NULL || SPI_keepplan(plan) != 0)
			elog(ERROR, "could not prepare \"%s\"", statement->sql);
		statement->plan = plan;
	}

	if (snapshot == InvalidSnapshot)
		snapshot = GetLatestSnapshot();

	/*
	 * To fire a table's guard, the server briefly allocates in CurTransactionContext.  Once used,
	 * a subtransaction's is kept to the end: 8 kB for each run or batch.  An abort restores this.
	 */
	CurTransactionContext = TopTransactionContext;
	result = SPI_execute_snapshot(statement->plan, values, nulls, snapshot, InvalidSnapshot, false,
								  true, 0);
	CurTransactionContext = subtransaction_context;
	if (result < 0)
		elog(ERROR, "could not execute \"%s\": %s", statement->sql, SPI_result_code_string(result));

	role_leave(previous);
	MemoryContextSwitchTo(callers_context);
	take_result();
	return SPI_processed;
}

Argument
argument_bool(bool value)
{
	return (Argument){BOOLOID, BoolGetDatum(value), false};
}

Argument
argument_int(int64 value)
{
	return (Argument){INT8OID, Int64GetDatum(value), false};
}

Argument
argument_ints(const int64 *values, int count)
{
	ArrayBuildState *array = initArrayResult(INT8OID, CurrentMemoryContext, false);

	for (int i = 0; i < count; i++)
		accumArrayResult(array, Int64GetDatum(values[i]), false, INT8OID, CurrentMemoryContext);
	return (Argument){INT8ARRAYOID, makeArrayResult(array, CurrentMemoryContext), count == 0};
}

Argument
argument_oid(Oid value)
{
	return (Argument){OIDOID, ObjectIdGetDatum(value), !OidIsValid(value)};
}

Argument
argument_oids(const List *values)
{
	ArrayBuildState *array = initArrayResult(OIDOID, CurrentMemoryContext, false);
	ListCell *cell;

	foreach(cell, values)
		accumArrayResult(array, ObjectIdGetDatum(lfirst_oid(cell)), false, OIDOID,
						 CurrentMemoryContext);
	return (Argument){OIDARRAYOID, makeArrayResult(array, CurrentMemoryContext), values == NIL};
}

Argument
argument_text(const char *value)
{
	return (Argument){TEXTOID, value ? CStringGetTextDatum(value) : (Datum) 0, value == NULL};
}

Argument
argument_texts(const List *values)
{
	ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ListCell *cell;

	foreach(cell, values)
		accumArrayResult(array, CStringGetTextDatum(lfirst(cell)), false, TEXTOID,
						 CurrentMemoryContext);
	return (Argument){TEXTARRAYOID, makeArrayResult(array, CurrentMemoryContext), values == NIL};
}

Argument
argument_jsonb(const Jsonb *value)
{
	return (Argument){JSONBOID, PointerGetDatum(value), value == NULL};
}

Argument
argument_time(TimestampTz value)
{
	return (Argument){TIMESTAMPTZOID, TimestampTzGetDatum(value), TIMESTAMP_IS_NOBEGIN(value)};
}

static NullableDatum
result_value(uint64 row, const char *column)
{
	int number = SPI_fnumber(result_columns, column);
	NullableDatum result;

	if (number <= 0)
		elog(ERROR, "catalog query has no column \"%s\"", column);
	result.value = SPI_getbinval(result_rows[row], result_columns, number, &result.isnull);
	return result;
}

bool
result_bool(uint64 row, const char *column)
{
	return DatumGetBool(result_value(row, column).value);
}

int32
result_int32(uint64 row, const char *column)
{
	return DatumGetInt32(result_value(row, column).value);
}

int64
result_int64(uint64 row, const char *column)
{
	return DatumGetInt64(result_value(row, column).value);
}

int64 *
result_ints(uint64 row, const char *column, int *count)
{
	NullableDatum result = result_value(row, column);
	ArrayType *array = result.isnull ? NULL : DatumGetArrayTypePCopy(result.value);

	*count = array != NULL ? ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) : 0;
	return array != NULL ? (int64 *) ARR_DATA_PTR(array) : NULL;
}

Oid
result_oid(uint64 row, const char *column)
{
	NullableDatum result = result_value(row, column);

	return result.isnull ? InvalidOid : DatumGetObjectId(result.value);
}

char *
result_text(uint64 row, const char *column)
{
	NullableDatum result = result_value(row, column);

	return result.isnull ? NULL : TextDatumGetCString(result.value);
}

List *
result_texts(uint64 row, const char *column)
{
	NullableDatum result = result_value(row, column);
	List *texts = NIL;
	Datum *elements;
	int count;

	if (result.isnull)
		return NIL;
	deconstruct_array(DatumGetArrayTypeP(result.value), TEXTOID, -1, false, TYPALIGN_INT, &elements,
					  NULL, &count);
	for (int i = 0; i < count; i++)
		texts = lappend(texts, TextDatumGetCString(elements[i]));
	return texts;
}

Jsonb *
result_jsonb(uint64 row, const char *column)
{
	NullableDatum result = result_value(row, column);

	return result.isnull ? NULL : DatumGetJsonbPCopy(result.value);
}

TimestampTz
result_time(uint64 row, const char *column)
{
	NullableDatum result = result_value(row, column);

	return result.isnull ? DT_NOBEGIN : DatumGetTimestampTz(result.value);
}
