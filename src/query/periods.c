/*
 * periods.c
 *	  Slice keys that round a time column down, such as its date or its month.
 *
 * The bounds are local times, and generous: the key's own filter follows.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "query/periods.h"

/* Each is an index scan of its own, and a test of every row. */
#define MAX_RANGES 32

/* The most that any zone has put its clocks forward or back. */
#define CLOCK_CHANGE USECS_PER_DAY

/* How far the column can be from the key. */
typedef struct Reach
{
	int64 before;
	int64 after;
} Reach;

/* 0 if it is not a known unit. */
static int
longest_days(const Node *unit)
{
	static const struct
	{
		const char *name;
		int days;
	} units[] = {{"minute", 1}, {"hour", 1},	 {"day", 1},   {"week", 7},
				 {"month", 31}, {"quarter", 92}, {"year", 366}};
	const Const *name = (const Const *) unit;

	for (size_t i = 0; i < lengthof(units) && IsA(unit, Const) && !name->constisnull; i++)
		if (pg_strcasecmp(TextDatumGetCString(name->constvalue), units[i].name) == 0)
			return units[i].days;
	return 0;
}

static Var *
find_column(const Node *node, Reach *reach)
{
	const FuncExpr *call = (const FuncExpr *) node;

	check_stack_depth();
	if (exprType(node) == TIMESTAMPTZOID)
		*reach = (Reach){reach->before + CLOCK_CHANGE, reach->after + CLOCK_CHANGE};
	if (IsA(node, Var))
		return getBaseType(exprType(node)) == exprType(node) ? (Var *) node : NULL;

	switch (IsA(node, FuncExpr) ? call->funcid : InvalidOid)
	{
		case F_DATE_TIMESTAMP:
		case F_DATE_TIMESTAMPTZ:
			reach->after += USECS_PER_DAY;
			break;
		case F_DATE_TRUNC_TEXT_TIMESTAMP:
		case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
			if (longest_days(linitial(call->args)) == 0)
				return NULL;
			reach->after += longest_days(linitial(call->args)) * USECS_PER_DAY;
			break;
		case F_TIMESTAMP_DATE:
		case F_TIMESTAMP_TIMESTAMPTZ:
		case F_TIMESTAMPTZ_DATE:
		case F_TIMESTAMPTZ_TIMESTAMP:
			break;
		default:
			return NULL;
	}
	return find_column(llast(call->args), reach);
}

Var *
periods_column(const Expr *key)
{
	return IsA(key, FuncExpr) ? find_column((const Node *) key, &(Reach){0}) : NULL;
}

/* Infinite if it is out of range. */
static Timestamp
local_time(Datum value, Oid type)
{
	int overflow;

	if (type == DATEOID)
		return date2timestamp_opt_overflow(DatumGetDateADT(value), &overflow);
	return DatumGetTimestamp(
		type == TIMESTAMPTZOID ? DirectFunctionCall1(timestamptz_timestamp, value) : value);
}

static Expr *
compare_with(const Var *column, StrategyNumber strategy, Timestamp bound)
{
	Oid family = lookup_type_cache(TIMESTAMPOID, TYPECACHE_BTREE_OPFAMILY)->btree_opf;

	return make_opclause(
		get_opfamily_member(family, column->vartype, TIMESTAMPOID, (int16) strategy), BOOLOID,
		false, copyObject((Expr *) column),
		(Expr *) makeConst(TIMESTAMPOID, -1, InvalidOid, sizeof(Timestamp),
						   TimestampGetDatum(bound), false, FLOAT8PASSBYVAL),
		InvalidOid, InvalidOid);
}

static int
compare_times(const void *left, const void *right)
{
	return timestamp_cmp_internal(*(const Timestamp *) left, *(const Timestamp *) right);
}

/* One range for each run of times that are at most "gap" apart.  NIL if those are too many. */
static List *
make_ranges(const Var *column, Reach reach, const Timestamp *times, int count, uint64 gap)
{
	List *ranges = NIL;

	for (int first = 0, last = 0; last < count; last++)
	{
		if (last + 1 < count && (uint64) times[last + 1] - (uint64) times[last] <= gap)
			continue;
		if (list_length(ranges) == MAX_RANGES)
			return NIL;
		ranges = lappend(
			ranges,
			make_andclause(list_make2(
				compare_with(column, BTGreaterEqualStrategyNumber, times[first] - reach.before),
				compare_with(column, BTLessStrategyNumber, times[last] + reach.after))));
		first = last + 1;
	}
	return ranges;
}

Expr *
periods_filter(KeySet *keys, const Expr *key)
{
	Reach reach = {0, 1};
	Var *column = IsA(key, FuncExpr) ? find_column((const Node *) key, &reach) : NULL;
	List *ranges = NIL;
	const Datum *values;
	Timestamp *times;
	int count;

	if (column == NULL || keys_count(keys) == 0)
		return NULL;
	values = keys_values(keys, &count);
	times = palloc(sizeof(Timestamp) * count);
	for (int i = 0; i < count; i++)
	{
		times[i] = local_time(values[i], exprType((const Node *) key));
		if (times[i] < MIN_TIMESTAMP + reach.before || times[i] >= END_TIMESTAMP - reach.after)
			return NULL;
	}
	qsort(times, count, sizeof(Timestamp), compare_times);
	for (uint64 gap = reach.before + reach.after; count > 0 && ranges == NIL; gap *= 2)
		ranges = make_ranges(column, reach, times, count, gap);

	if (keys_count(keys) > count)
	{
		NullTest *is_null = makeNode(NullTest);

		is_null->arg = copyObject((Expr *) column);
		is_null->nulltesttype = IS_NULL;
		is_null->location = -1;
		ranges = lappend(ranges, is_null);
	}
	return make_orclause(ranges);
}
