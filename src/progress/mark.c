/*
 * mark.c
 *	  Values of a watermark column: a timestamp, a date or a number.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/typcache.h"

#include "base/calendar.h"
#include "base/sql.h"
#include "progress/mark.h"

/* How far behind UTC the westernmost zone is, and the most that clocks are ever set back. */
#define WESTERNMOST_OFFSET (12 * USECS_PER_HOUR)
#define LARGEST_CLOCK_CHANGE (2 * USECS_PER_HOUR)

static NullableDatum
mark_of(Datum value)
{
	return (NullableDatum){value, false};
}

bool
mark_is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

bool
mark_is_time(Oid type)
{
	return type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == DATEOID;
}

bool
mark_is_number(Oid type)
{
	return mark_is_integer(type) || type == NUMERICOID || type == FLOAT4OID || type == FLOAT8OID;
}

bool
mark_is_finite(Oid type, Datum value)
{
	switch (type)
	{
		case TIMESTAMPTZOID:
		case TIMESTAMPOID:
			return !TIMESTAMP_NOT_FINITE(DatumGetTimestamp(value));
		case DATEOID:
			return !DATE_NOT_FINITE(DatumGetDateADT(value));
		case FLOAT4OID:
			return isfinite(DatumGetFloat4(value));
		case FLOAT8OID:
			return isfinite(DatumGetFloat8(value));
		case NUMERICOID:
			return !numeric_is_nan(DatumGetNumeric(value)) &&
				   !numeric_is_inf(DatumGetNumeric(value));
		default:
			return true;
	}
}

static int
compare_to_integer(Datum number, int64 integer)
{
	return DatumGetInt32(
		DirectFunctionCall2(numeric_cmp, number, NumericGetDatum(int64_to_numeric(integer))));
}

static NullableDatum
from_numeric(Oid type, Datum number)
{
	if (mark_is_integer(type))
	{
		int64 highest = type == INT2OID	  ? PG_INT16_MAX
						: type == INT4OID ? PG_INT32_MAX
										  : PG_INT64_MAX;

		number = DirectFunctionCall1(numeric_floor, number);
		if (compare_to_integer(number, -highest - 1) < 0)
			return NO_MARK;
		if (compare_to_integer(number, highest) > 0)
			number = NumericGetDatum(int64_to_numeric(highest));
	}
	return mark_of(sql_text_value(type, sql_value_text(NUMERICOID, number)));
}

static Datum
from_local_time(Oid type, Timestamp local)
{
	Datum value = TimestampGetDatum(local);

	return type == DATEOID ? DirectFunctionCall1(timestamp_date, value) : value;
}

NullableDatum
mark_from_text(Oid type, const char *text)
{
	Timestamp as_written;
	Timestamp as_instant;

	if (mark_is_number(type))
		return from_numeric(type, sql_text_value(NUMERICOID, text));
	if (type == TIMESTAMPTZOID)
		return mark_of(sql_text_value(type, text));

	/* They differ if the text names another zone, or a local time that does not exist. */
	as_written = DatumGetTimestamp(sql_text_value(TIMESTAMPOID, text));
	as_instant = calendar_local_time(DatumGetTimestampTz(sql_text_value(TIMESTAMPTZOID, text)));
	return mark_of(from_local_time(type, Min(as_written, as_instant)));
}

NullableDatum
mark_from_stored(Oid type, const char *text)
{
	char *end;

	if (text == NULL)
		return NO_MARK;
	(void) strtod(text, &end);
	return (*end == '\0') == mark_is_number(type) ? mark_from_text(type, text) : NO_MARK;
}

Datum
mark_from_instant(Oid type, TimestampTz instant)
{
	Timestamp now;
	Timestamp after_clock_change;

	if (type == TIMESTAMPTZOID)
		return TimestampTzGetDatum(instant);

	/* When summer time ends, local time goes over the same hour again. */
	now = calendar_local_time(instant);
	after_clock_change = calendar_local_time(instant + LARGEST_CLOCK_CHANGE) - LARGEST_CLOCK_CHANGE;
	return from_local_time(type, Min(now, after_clock_change));
}

Datum
mark_from_instant_anywhere(Oid type, TimestampTz instant)
{
	return from_local_time(type, instant - WESTERNMOST_OFFSET);
}

NullableDatum
mark_subtract(Oid type, Datum value, const char *distance)
{
	Datum interval;

	if (mark_is_number(type))
		return from_numeric(
			type, DirectFunctionCall2(numeric_sub,
									  sql_text_value(NUMERICOID, sql_value_text(type, value)),
									  sql_text_value(NUMERICOID, distance)));

	interval = sql_text_value(INTERVALOID, distance);
	if (type == TIMESTAMPTZOID)
		return mark_of(DirectFunctionCall2(timestamptz_mi_interval, value, interval));
	if (type == DATEOID)
		value = DirectFunctionCall1(date_timestamp, value);
	return mark_of(from_local_time(
		type, DatumGetTimestamp(DirectFunctionCall2(timestamp_mi_interval, value, interval))));
}

Const *
mark_constant(Oid type, NullableDatum value)
{
	return makeConst(type, -1, InvalidOid, get_typlen(type), value.value, value.isnull,
					 get_typbyval(type));
}

char *
mark_literal(Oid type, NullableDatum value)
{
	/* An integer type's own lowest value would overflow as soon as a template subtracts from it. */
	if (value.isnull)
		return psprintf("'-infinity'::%s",
						format_type_be(mark_is_integer(type) ? NUMERICOID : type));
	return psprintf("%s::%s", quote_literal_cstr(sql_value_text(type, value.value)),
					format_type_be(type));
}

NullableDatum
mark_from_number(Oid type, const char *text)
{
	Datum time = TimestampGetDatum(strtoi64(text, NULL, 10));

	if (!mark_is_time(type))
		return mark_from_text(type, text);
	return (NullableDatum){type == DATEOID ? DirectFunctionCall1(timestamp_date, time) : time};
}

int
mark_compare(Oid type, NullableDatum left, NullableDatum right)
{
	if (left.isnull || right.isnull)
		return right.isnull - left.isnull;
	return DatumGetInt32(
		FunctionCall2(&lookup_type_cache(type, TYPECACHE_CMP_PROC_FINFO)->cmp_proc_finfo,
					  left.value, right.value));
}
