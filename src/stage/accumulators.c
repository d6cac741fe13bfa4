/*
 * accumulators.c
 *	  One aggregate of one group, to which values can be added and from which they can be taken.
 *
 * An extreme's tally says how many values, at least, are that very one.  A sum has as many digits
 * as the longest of its terms, and NaN or an infinity cannot be taken out of it again.  So its
 * tally has a pair for each class of values: their scale or one of the marks below, and how many
 * there are.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"

#include "base/compare.h"
#include "stage/accumulators.h"

enum
{
	CLASS_NAN = -1,
	CLASS_INFINITY = -2,
	CLASS_MINUS_INFINITY = -3,
};

#define TIES 1

/* Some minor releases round to no more. */
#define MAX_SCALE NUMERIC_MAX_RESULT_SCALE

static bool
is_extreme(const Accumulator *accumulator)
{
	return stage_is_extreme(accumulator->kind);
}

void
accumulators_report_uncounted(void)
{
	ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION), errmsg("a row that is gone was never counted"),
			errhint("Is a function declared IMMUTABLE that is not?"));
}

void
accumulators_check_count(int64 count)
{
	if (count < 0)
		accumulators_report_uncounted();
}

bool
accumulators_has_extreme(const Accumulator *accumulator, Datum value)
{
	return datum_image_eq(value, accumulator->value, accumulator->result->attbyval,
						  accumulator->result->attlen);
}

void
accumulators_prepare(Accumulator *accumulator, AggregateKind kind, Form_pg_attribute argument,
					 Form_pg_attribute result)
{
	*accumulator = (Accumulator){kind, result, argument->atttypid};
	if (is_extreme(accumulator))
		compare_prepare(&accumulator->order, argument);
}

void
accumulators_clear(Accumulator *accumulator)
{
	accumulator->count = 0;
	accumulator->value = 0;
	accumulator->tally_length = is_extreme(accumulator) ? 2 : 1;
	accumulator->tally = palloc0(sizeof(int64) * accumulator->tally_length);
}

static Datum
copy_value(const Accumulator *accumulator, Datum value)
{
	if (is_extreme(accumulator) && accumulator->result->attlen != -1)
		return datumCopy(value, accumulator->result->attbyval, accumulator->result->attlen);
	return PointerGetDatum(PG_DETOAST_DATUM_COPY(value));
}

static void
replace_value(Accumulator *accumulator, Datum value)
{
	if (accumulator->value != 0 && !(is_extreme(accumulator) && accumulator->result->attbyval))
		pfree(DatumGetPointer(accumulator->value));
	accumulator->value = value;
}

void
accumulators_load(Accumulator *accumulator, Datum result, Datum tally, Datum total)
{
	const bytea *bytes;

	accumulators_clear(accumulator);
	if (accumulator->kind == AGGREGATE_COUNT)
	{
		accumulator->count = DatumGetInt64(result);
		return;
	}
	bytes = DatumGetByteaPP(tally);
	accumulator->tally =
		memcpy(palloc(VARSIZE_ANY_EXHDR(bytes)), VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
	accumulator->tally_length = (int) (VARSIZE_ANY_EXHDR(bytes) / sizeof(int64));
	accumulator->count = accumulator->tally[0];
	if (accumulator->count > 0)
		accumulator->value = copy_value(accumulator, is_extreme(accumulator) ? result : total);
}

static void
add_extreme(Accumulator *accumulator, Datum value, int sign)
{
	int order = accumulator->count == 0 ? 0
										: ApplySortComparator(value, false, accumulator->value,
															  false, &accumulator->order);

	if (sign > 0 && (accumulator->count == 0 ||
					 (accumulator->kind == AGGREGATE_LOWEST ? order < 0 : order > 0)))
		accumulators_restore(accumulator, value);
	else if (order == 0 && accumulator->tally[TIES] > 0 &&
			 accumulators_has_extreme(accumulator, value))
		accumulator->tally[TIES] += sign;
}

bool
accumulators_is_lost(const Accumulator *accumulator)
{
	return is_extreme(accumulator) && accumulator->count > 0 && accumulator->tally[TIES] == 0;
}

void
accumulators_restore(Accumulator *accumulator, Datum extreme)
{
	replace_value(accumulator, copy_value(accumulator, extreme));
	accumulator->tally[TIES] = 1;
}

static Numeric
zero(void)
{
	return int64_to_numeric(0);
}

static int64
class_of(Numeric number)
{
	if (numeric_is_nan(number))
		return CLASS_NAN;
	if (numeric_is_inf(number))
		return DatumGetFloat8(DirectFunctionCall1(numeric_float8, NumericGetDatum(number))) > 0
				   ? CLASS_INFINITY
				   : CLASS_MINUS_INFINITY;
	return DatumGetInt32(DirectFunctionCall1(numeric_scale, NumericGetDatum(number)));
}

static void
count_in_class(Accumulator *accumulator, int64 class, int sign)
{
	int at = 1;

	while (at < accumulator->tally_length && accumulator->tally[at] != class)
		at += 2;
	if (at == accumulator->tally_length)
	{
		accumulator->tally_length += 2;
		accumulator->tally =
			repalloc(accumulator->tally, sizeof(int64) * accumulator->tally_length);
		accumulator->tally[at] = class;
		accumulator->tally[at + 1] = 0;
	}
	accumulators_check_count(accumulator->tally[at + 1] += sign);
	if (accumulator->tally[at + 1] > 0)
		return;
	accumulator->tally_length -= 2;
	memmove(&accumulator->tally[at], &accumulator->tally[accumulator->tally_length],
			2 * sizeof(int64));
}

static void
add_term(Accumulator *accumulator, Datum value, int sign)
{
	Oid type = accumulator->argument_type;
	Numeric term = type == NUMERICOID ? DatumGetNumeric(value)
									  : int64_to_numeric(type == INT8OID   ? DatumGetInt64(value)
														 : type == INT4OID ? DatumGetInt32(value)
																		   : DatumGetInt16(value));
	int64 class = type == NUMERICOID ? class_of(term) : 0;

	if (class > MAX_SCALE)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("a term of a sum has more than %d decimal places", MAX_SCALE));
	count_in_class(accumulator, class, sign);
	if (accumulator->value == 0)
		accumulator->value = NumericGetDatum(zero());
	if (class >= 0)
		replace_value(accumulator, DirectFunctionCall2(sign > 0 ? numeric_add : numeric_sub,
													   accumulator->value, NumericGetDatum(term)));
	if (NumericGetDatum(term) != value || type != NUMERICOID)
		pfree(term);
}

void
accumulators_add(Accumulator *accumulator, Datum value, int sign)
{
	if (is_extreme(accumulator))
		add_extreme(accumulator, value, sign);
	else if (accumulator->kind != AGGREGATE_COUNT)
		add_term(accumulator, value, sign);
	accumulators_check_count(accumulator->count += sign);
}

/* Also sets the finite part, with the scale that is left. */
static Datum
sum_of(const Accumulator *accumulator, Datum *total)
{
	static const char *const specials[] = {[-CLASS_NAN] = "NaN",
										   [-CLASS_INFINITY] = "Infinity",
										   [-CLASS_MINUS_INFINITY] = "-Infinity"};
	int64 scale = 0;
	Datum sum;

	for (int at = 1; at < accumulator->tally_length; at += 2)
		scale = Max(scale, accumulator->tally[at]);
	sum = *total =
		DirectFunctionCall2(numeric_round, accumulator->value, Int32GetDatum((int32) scale));
	for (int at = 1; at < accumulator->tally_length; at += 2)
		if (accumulator->tally[at] < 0)
			sum = DirectFunctionCall2(
				numeric_add, sum,
				DirectFunctionCall3(numeric_in, CStringGetDatum(specials[-accumulator->tally[at]]),
									ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
	return sum;
}

void
accumulators_store(const Accumulator *accumulator, NullableDatum *result, NullableDatum *tally,
				   NullableDatum *total)
{
	*result = *tally = *total = (NullableDatum){0, true};
	if (accumulator->kind == AGGREGATE_COUNT)
	{
		*result = (NullableDatum){Int64GetDatum(accumulator->count)};
		return;
	}
	accumulator->tally[0] = accumulator->count;
	*tally = (NullableDatum){PointerGetDatum(cstring_to_text_with_len(
		(const char *) accumulator->tally, (int) sizeof(int64) * accumulator->tally_length))};
	if (accumulator->count == 0)
		return;
	*result = (NullableDatum){accumulator->value};
	if (is_extreme(accumulator))
		return;
	total->isnull = false;
	result->value = sum_of(accumulator, &total->value);
	if (accumulator->kind == AGGREGATE_AVERAGE)
		result->value = DirectFunctionCall2(numeric_div, result->value,
											NumericGetDatum(int64_to_numeric(accumulator->count)));
	else if (accumulator->result->atttypid == INT8OID)
		result->value = DirectFunctionCall1(numeric_int8, result->value);
}
