/*
 * slice_keys.c
 *	  The values that name slices: how they compare, and sets of them.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "access/transam.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/sortsupport.h"
#include "utils/typcache.h"

#include "base/compare.h"
#include "base/sql.h"
#include "query/slice_keys.h"

#define INITIAL_CAPACITY 256

/* Each row would be compared with each of them. */
#define MAX_UNHASHED_KEYS 200

/* A key is copied into several statements and plans. */
#define BYTES_PER_KEY 64

struct KeySet
{
	TypeCacheEntry *type;
	MemoryContext context;
	SortSupportData order;
	Datum *values;
	int count;
	int sorted_count; /* when the duplicates were last dropped */
	int capacity;
	Size bytes;
	bool has_null;
	ArrayBuildState *in_order;
	Size bytes_in_order;
	int share; /* of the memory, as one in so many */
};

static TypeCacheEntry *
ordering_of(Oid key_type)
{
	return lookup_type_cache(key_type,
							 TYPECACHE_BTREE_OPFAMILY | TYPECACHE_LT_OPR | TYPECACHE_EQ_OPR);
}

Oid
keys_type(Oid type, Oid collation)
{
	/* Planning asks for each column of each join, and most of those are integers. */
	type = type < FirstGenbkiObjectId ? type : getBaseType(type);
	if (type == INT2OID || type == INT4OID || type == INT8OID)
		return INT8OID;
	if (type == VARCHAROID)
		type = TEXTOID;

	if (!OidIsValid(get_array_type(type)) || type_is_rowtype(type) ||
		!OidIsValid(ordering_of(type)->lt_opr) ||
		(type_is_collatable(type) &&
		 !(OidIsValid(collation) && get_collation_isdeterministic(collation))))
		return InvalidOid;
	return type;
}

Oid
keys_type_of(const Expr *expression)
{
	return keys_type(exprType((const Node *) expression), exprCollation((const Node *) expression));
}

bool
keys_are_compared_by(Oid key_type, Oid operator_id)
{
	return OidIsValid(key_type) &&
		   get_op_opfamily_strategy(operator_id, ordering_of(key_type)->btree_opf) ==
			   BTEqualStrategyNumber;
}

bool
keys_are_exact(Oid key_type)
{
	static const Oid exact[] = {BOOLOID, BYTEAOID, DATEOID,		 INT8OID,		TEXTOID,
								TIMEOID, UUIDOID,  TIMESTAMPOID, TIMESTAMPTZOID};

	for (size_t i = 0; i < lengthof(exact); i++)
		if (key_type == exact[i])
			return true;
	return type_is_enum(key_type);
}

bool
keys_are_hashable(Oid key_type)
{
	return op_hashjoinable(ordering_of(key_type)->eq_opr, key_type);
}

KeySet *
keys_create(Oid key_type)
{
	KeySet *keys = palloc0(sizeof(KeySet));

	keys->type = ordering_of(key_type);
	keys->context = keys->order.ssup_cxt = CurrentMemoryContext;
	keys->order.ssup_collation =
		OidIsValid(keys->type->typcollation) ? C_COLLATION_OID : InvalidOid;
	PrepareSortSupportFromOrderingOp(keys->type->lt_opr, &keys->order);
	keys->capacity = INITIAL_CAPACITY;
	keys->values = palloc(sizeof(Datum) * keys->capacity);
	return keys;
}

void
keys_keep_order(KeySet *keys, int siblings)
{
	keys->share = siblings;
	keys->in_order = initArrayResult(keys->type->type_id, keys->context, false);
}

bool
keys_have_null(const KeySet *keys)
{
	return keys->has_null;
}

static int
compare_keys(const void *left, const void *right, void *order)
{
	return ApplySortComparator(*(const Datum *) left, false, *(const Datum *) right, false, order);
}

static Size
size_of(const KeySet *keys, Datum value)
{
	return BYTES_PER_KEY + datumGetSize(value, keys->type->typbyval, keys->type->typlen);
}

static void
drop_duplicates(KeySet *keys)
{
	int kept = 0;

	if (keys->sorted_count == keys->count)
		return;
	qsort_arg(keys->values, keys->count, sizeof(Datum), compare_keys, &keys->order);
	keys->bytes = 0;
	for (int i = 0; i < keys->count; i++)
	{
		if (kept == 0 || compare_keys(&keys->values[kept - 1], &keys->values[i], &keys->order) != 0)
		{
			keys->values[kept++] = keys->values[i];
			keys->bytes += size_of(keys, keys->values[i]);
		}
		else if (!keys->type->typbyval)
			pfree(DatumGetPointer(keys->values[i]));
	}
	keys->count = keys->sorted_count = kept;
}

bool
keys_add(KeySet *keys, Oid type, Datum value, bool isnull)
{
	Size limit = Min((Size) work_mem * 1024, MaxAllocSize / 16);
	MemoryContext previous;

	keys->has_null |= isnull;
	if (isnull)
		return true;
	if (keys->type->type_id == INT8OID && get_typlen(type) != sizeof(int64))
		value = Int64GetDatum(get_typlen(type) == sizeof(int16) ? DatumGetInt16(value)
																: DatumGetInt32(value));

	if (keys->in_order != NULL)
	{
		keys->bytes_in_order += size_of(keys, value);
		if (keys->bytes_in_order > limit / keys->share)
			return false;
		(void) accumArrayResult(keys->in_order, value, false, keys->type->type_id, keys->context);
	}
	if (keys->count == keys->capacity || keys->bytes > limit)
	{
		drop_duplicates(keys);
		if (keys->bytes > limit / 2 ||
			(keys->count > MAX_UNHASHED_KEYS && !keys_are_hashable(keys->type->type_id)))
			return false;
		keys->capacity = Max(keys->capacity, 2 * keys->count);
		keys->values = repalloc(keys->values, sizeof(Datum) * keys->capacity);
	}
	previous = MemoryContextSwitchTo(keys->context);
	if (keys->type->typlen == -1)
		value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(value));
	keys->values[keys->count++] = datumCopy(value, keys->type->typbyval, keys->type->typlen);
	MemoryContextSwitchTo(previous);
	keys->bytes += size_of(keys, value);
	return true;
}

int
keys_count(KeySet *keys)
{
	drop_duplicates(keys);
	return keys->count + keys->has_null;
}

const Datum *
keys_values(KeySet *keys, int *count)
{
	drop_duplicates(keys);
	*count = keys->count;
	return keys->values;
}

/* An integer is compared in its own type: only then does the executor hash a long list. */
static TypeCacheEntry *
operand_type(const KeySet *keys, Oid type)
{
	return keys->type->type_id == INT8OID ? ordering_of(getBaseType(type)) : keys->type;
}

/* Less the integers that are too large for it, and so match nothing. */
static Const *
as_array(KeySet *keys, const TypeCacheEntry *type)
{
	int64 limit = type->type_id == INT2OID ? PG_INT16_MAX : PG_INT32_MAX;
	Datum *elements;
	int count = 0;

	drop_duplicates(keys);
	elements = palloc(sizeof(Datum) * keys->count);
	for (int i = 0; i < keys->count; i++)
	{
		Datum value = keys->values[i];

		if (type == keys->type)
			elements[count++] = value;
		else if (DatumGetInt64(value) <= limit && DatumGetInt64(value) >= -limit - 1)
			elements[count++] = Int32GetDatum((int32) DatumGetInt64(value));
	}
	return makeConst(get_array_type(type->type_id), -1, type->typcollation, -1,
					 PointerGetDatum(construct_array(elements, count, type->type_id, type->typlen,
													 type->typbyval, type->typalign)),
					 false, false);
}

Expr *
keys_filter(KeySet *keys, Expr *expression)
{
	Oid type = exprType((Node *) expression);
	const TypeCacheEntry *operand = operand_type(keys, type);
	ScalarArrayOpExpr *is_listed = makeNode(ScalarArrayOpExpr);
	NullTest *is_null = makeNode(NullTest);

	if (type != operand->type_id)
		expression =
			(Expr *) makeRelabelType(expression, operand->type_id, -1,
									 exprCollation((Node *) expression), COERCE_IMPLICIT_CAST);
	is_listed->opno = operand->eq_opr;
	is_listed->opfuncid = get_opcode(is_listed->opno);
	is_listed->useOr = true;
	is_listed->inputcollid = exprCollation((Node *) expression);
	is_listed->args = list_make2(expression, as_array(keys, operand));
	is_listed->location = is_null->location = -1;
	is_null->arg = copyObject(expression);
	is_null->nulltesttype = IS_NULL;
	return keys->has_null ? make_orclause(list_make2(is_listed, is_null)) : (Expr *) is_listed;
}

static char *
array_sql(Oid type, Datum array)
{
	return psprintf(
		"%s::%s", quote_literal_cstr(sql_value_text(type, array)),
		format_type_extended(type, -1, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
}

char *
keys_in_order(const KeySet *keys)
{
	return array_sql(get_array_type(keys->type->type_id),
					 makeMdArrayResult(keys->in_order, 1, &keys->in_order->nelems, (int[]){1},
									   CurrentMemoryContext, false));
}

char *
keys_condition(KeySet *keys, Form_pg_attribute column, const char *expression)
{
	const TypeCacheEntry *operand = operand_type(keys, column->atttypid);
	Const *array = as_array(keys, operand);

	return psprintf("(%s %s ANY (%s)%s)", compare_operand(column, expression),
					sql_operator(operand->eq_opr), array_sql(array->consttype, array->constvalue),
					keys->has_null ? psprintf(" OR %s IS NULL", expression) : "");
}
