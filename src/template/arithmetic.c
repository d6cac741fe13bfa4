/*
 * arithmetic.c
 *	  The arithmetic operators, on numbers and, for "*", on sequences.
 *
 * Adding sequences is left to the evaluator, which can join a whole chain of them in one pass.
 */
#include "postgres.h"

#include <math.h>

#include "common/int.h"
#include "miscadmin.h"

#include "template/operators.h"

static void
check_divisor(double divisor)
{
	if (divisor == 0)
		ereport(ERROR, errcode(ERRCODE_DIVISION_BY_ZERO), errmsg("division by zero in template"),
				errhint("Test the divisor with {%% if %%} first."));
}

static double
float_power(double base, double exponent)
{
	double result = pow(base, exponent);

	if (!isfinite(base) || !isfinite(exponent))
		return result;

	if (exponent < 0)
		check_divisor(base);
	if (isnan(result))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("complex numbers are not supported in templates"),
				errhint("Raise a negative number only to a whole power."));
	if (isinf(result))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("float out of range in template"),
				errhint("Compute the power in SQL, as a numeric."));
	return result;
}

/* The remainder takes the sign of the divisor, even when it is zero. */
static double
float_modulo(double dividend, double divisor)
{
	double remainder = fmod(dividend, divisor);

	if (remainder == 0)
		return copysign(0, divisor);
	return (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

/* Agrees with the remainder, which floor(dividend / divisor) would not: 1 // 0.1 is 9. */
static double
float_floor_divide(double dividend, double divisor)
{
	double remainder = fmod(dividend, divisor);
	double quotient = (dividend - remainder) / divisor;
	double whole;

	if (remainder != 0 && (remainder < 0) != (divisor < 0))
		quotient -= 1;
	if (quotient == 0)
		return copysign(0, dividend / divisor);

	/* The division can fall just short of the whole number that it stands for. */
	whole = floor(quotient);
	return quotient - whole > 0.5 ? whole + 1 : whole;
}

static double
float_arithmetic(TemplateOperator op, double left, double right)
{
	switch (op)
	{
		case OPERATOR_PLUS:
			return left + right;
		case OPERATOR_MINUS:
			return left - right;
		case OPERATOR_MULTIPLY:
			return left * right;
		case OPERATOR_DIVIDE:
			return left / right;
		case OPERATOR_FLOOR_DIVIDE:
			return float_floor_divide(left, right);
		case OPERATOR_MODULO:
			return float_modulo(left, right);
		case OPERATOR_POWER:
			return float_power(left, right);
		default:
			elog(ERROR, "unrecognized arithmetic operator: %d", (int) op);
	}
}

static uint64
magnitude(int64 value)
{
	return value < 0 ? -(uint64) value : (uint64) value;
}

/*
 * Converting large operands to double first would round twice.  So divide bit by bit until the
 * quotient has more bits than a double, and let its last bit stand for the remainder.
 */
static double
integer_divide(int64 dividend, int64 divisor)
{
	uint64 denominator = magnitude(divisor);
	uint64 quotient = magnitude(dividend) / denominator;
	uint64 remainder = magnitude(dividend) % denominator;
	int exponent = 0;
	double result;

	while (remainder != 0 && quotient < UINT64CONST(1) << 62)
	{
		remainder *= 2;
		quotient = quotient * 2 + remainder / denominator;
		remainder %= denominator;
		exponent--;
	}
	result = ldexp((double) (quotient | (remainder != 0)), exponent);
	return (dividend < 0) != (divisor < 0) ? -result : result;
}

static int64
integer_modulo(int64 dividend, int64 divisor)
{
	/* The smallest integer % -1 traps on some processors. */
	int64 remainder = divisor == -1 ? 0 : dividend % divisor;

	return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

/* These two return true on overflow, like the functions of common/int.h. */
static bool
integer_floor_divide_overflow(int64 dividend, int64 divisor, int64 *result)
{
	if (divisor == -1)
		return pg_sub_s64_overflow(0, dividend, result);

	*result = dividend / divisor;
	if (dividend % divisor != 0 && (dividend < 0) != (divisor < 0))
		(*result)--;
	return false;
}

static bool
integer_power_overflow(int64 base, int64 exponent, int64 *result)
{
	*result = 1;
	for (; exponent > 0; exponent /= 2)
	{
		if (exponent % 2 == 1 && pg_mul_s64_overflow(*result, base, result))
			return true;
		if (exponent > 1 && pg_mul_s64_overflow(base, base, &base))
			return true;
	}
	return false;
}

static TemplateValue *
integer_arithmetic(TemplateOperator op, int64 left, int64 right)
{
	int64 result;
	bool overflow;

	switch (op)
	{
		case OPERATOR_PLUS:
			overflow = pg_add_s64_overflow(left, right, &result);
			break;
		case OPERATOR_MINUS:
			overflow = pg_sub_s64_overflow(left, right, &result);
			break;
		case OPERATOR_MULTIPLY:
			overflow = pg_mul_s64_overflow(left, right, &result);
			break;
		case OPERATOR_DIVIDE:
			return template_float(integer_divide(left, right));
		case OPERATOR_FLOOR_DIVIDE:
			overflow = integer_floor_divide_overflow(left, right, &result);
			break;
		case OPERATOR_MODULO:
			return template_int(integer_modulo(left, right));
		case OPERATOR_POWER:
			if (right < 0)
				return template_float(float_power(left, right));
			overflow = integer_power_overflow(left, right, &result);
			break;
		default:
			elog(ERROR, "unrecognized arithmetic operator: %d", (int) op);
	}

	if (overflow)
		template_integer_range_error();
	return template_int(result);
}

static TemplateValue *
repeat_string(const char *string, int64 count)
{
	size_t length = strlen(string);
	char *result = palloc(length * count + 1);

	for (int64 i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		memcpy(result + i * length, string, length);
	}
	result[length * count] = '\0';
	return template_string(result);
}

static TemplateValue *
repeat_sequence(const TemplateValue *sequence, int64 count)
{
	Size size = template_value_size(sequence);
	List *items = NIL;

	if (count < 0 || size == 0)
		count = 0;
	template_check_size((double) size * count);

	if (sequence->kind == TEMPLATE_STRING)
		return template_inherit_markup(sequence, repeat_string(sequence->string, count));

	for (int64 i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		items = list_concat(items, sequence->items);
	}
	return sequence->kind == TEMPLATE_LIST ? template_list(items) : template_tuple(items);
}

TemplateValue *
template_arithmetic(TemplateOperator op, const TemplateValue *left, const TemplateValue *right)
{
	TemplateValue *result = template_operate(op, left, right);

	if (result != NULL)
		return result;
	if (op == OPERATOR_MULTIPLY && template_is_sequence(left) && template_is_integer(right))
		return repeat_sequence(left, template_as_integer(right));
	if (op == OPERATOR_MULTIPLY && template_is_integer(left) && template_is_sequence(right))
		return repeat_sequence(right, template_as_integer(left));
	if (op == OPERATOR_MODULO && left->kind == TEMPLATE_STRING)
		return template_percent_format(left, right);
	if (!template_is_number(left) || !template_is_number(right))
		template_operand_error(op, left, right);

	if (op == OPERATOR_DIVIDE || op == OPERATOR_FLOOR_DIVIDE || op == OPERATOR_MODULO)
		check_divisor(template_as_float(right));
	if (template_is_integer(left) && template_is_integer(right))
		return integer_arithmetic(op, template_as_integer(left), template_as_integer(right));
	return template_float(float_arithmetic(op, template_as_float(left), template_as_float(right)));
}

TemplateValue *
template_unary(TemplateOperator op, const TemplateValue *operand)
{
	if (op == OPERATOR_NOT)
		return template_bool(!template_is_true(operand));
	template_check_defined(operand);
	if (template_operate(op, NULL, operand) != NULL)
		return template_operate(op, NULL, operand);
	if (!template_is_number(operand))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("operator \"%s\" cannot be applied to %s", template_operator_name(op),
					   template_kind_name(operand)),
				errhint("Only a number takes a sign."));

	if (operand->kind == TEMPLATE_FLOAT)
		return template_float(op == OPERATOR_MINUS ? -operand->real : operand->real);
	return integer_arithmetic(op, 0, template_as_integer(operand));
}
