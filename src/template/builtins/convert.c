/*
 * convert.c
 *	  The filters that take any one value: defaults, numbers and dbt's conversions.
 */
#include "postgres.h"

#include <math.h>

#include "common/int.h"

#include "template/builtins/builtins.h"
#include "template/chars.h"
#include "template/letters.h"

#define MAX_BASE 36

/* No double has a digit beyond this many places, or before them. */
#define MAX_DECIMAL_PLACES 330

static TemplateValue *
filter_default(const BuiltinCall *call)
{
	if (call->self->kind != TEMPLATE_UNDEFINED &&
		(template_is_true(call->self) || !template_flag_argument(call, 1)))
		return call->self;
	return call->arguments[0] != NULL ? call->arguments[0] : template_string("");
}

/* dbt's as_bool and so on convert only in YAML files. */
static TemplateValue *
filter_unchanged(const BuiltinCall *call)
{
	return call->self;
}

static TemplateValue *
filter_attr(const BuiltinCall *call)
{
	TemplateEvaluator *evaluator = call->written->evaluator;
	TemplateValue *name = template_string(template_string_argument(call, 0, NULL));
	TemplateValue *found = template_own_attribute(evaluator, call->self, name);

	if (found != NULL)
		return found;
	return template_undefined_because(evaluator, psprintf("%s has no attribute \"%s\"",
														  template_kind_name(call->self),
														  template_quotable(name->string)));
}

/* The number's whole part. */
int64
template_truncate(const TemplateValue *number)
{
	if (number->kind != TEMPLATE_FLOAT)
		return template_as_integer(number);
	if (isnan(number->real) || !FLOAT8_FITS_IN_INT64(number->real))
		template_integer_range_error();
	return (int64) number->real;
}

static int
digit_value(char c)
{
	c = pg_ascii_tolower(c);
	return c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'z' ? c - 'a' + 10 : MAX_BASE;
}

/* The text without white space around it.  Raises if it may have digits of another script. */
static char *
numeral_of(const TemplateValue *value)
{
	const char *start = template_skip_space(value->string);

	for (const char *at = start; *at != '\0'; at += template_char_length(at))
		(void) template_char_class(at);

	/* Python does not count these as white space here. */
	if (strpbrk(value->string, "\x1c\x1d\x1e\x1f") != NULL)
		return pstrdup("");
	return pnstrdup(start, template_trim_space(start, start + strlen(start)) - start);
}

/* As Python's int(), with NULL for its errors.  Base 0 goes by the prefix. */
static TemplateValue *
parse_integer(const char *at, int64 base)
{
	int sign = *at == '-' ? -1 : 1;
	int prefix_base = 0;
	int64 value = 0;
	bool overflow = false;

	at += *at == '-' || *at == '+';
	if (at[0] == '0')
		prefix_base = pg_ascii_tolower(at[1]) == 'x'   ? 16
					  : pg_ascii_tolower(at[1]) == 'o' ? 8
					  : pg_ascii_tolower(at[1]) == 'b' ? 2
													   : 0;
	if (prefix_base != 0 && (base == 0 || base == prefix_base))
	{
		base = prefix_base;
		at += at[2] == '_' ? 3 : 2;
	}
	else if (base == 0 && at[0] != '0')
		base = 10;
	if (base < 2 || base > MAX_BASE)
		return NULL;

	do
	{
		if (digit_value(*at) >= base)
			return NULL;
		overflow |= pg_mul_s64_overflow(value, base, &value) ||
					pg_add_s64_overflow(value, sign * digit_value(*at), &value);
		at += at[1] == '_' && at[2] != '\0' ? 2 : 1;
	} while (*at != '\0');

	if (overflow)
		template_integer_range_error();
	return template_int(value);
}

/* As Python's float(), with NULL for its errors. */
static TemplateValue *
parse_float(const char *text)
{
	char *plain = palloc(strlen(text) + 1);
	char *end = plain;
	double value;

	for (const char *at = text; *at != '\0'; at++)
	{
		if (*at != '_' || at == text || digit_value(at[-1]) >= 10 || digit_value(at[1]) >= 10)
			*end++ = *at;
	}
	*end = '\0';

	/* The C library also reads hexadecimal numbers, and nan(...). */
	value = strtod(plain, &end);
	return end == plain || *end != '\0' || strpbrk(plain, "xX(") != NULL ? NULL
																		 : template_float(value);
}

static TemplateValue *
to_float(const TemplateValue *value)
{
	if (template_is_number(value))
		return template_float(template_as_float(value));
	return value->kind == TEMPLATE_STRING || value->kind == TEMPLATE_OBJECT
			   ? parse_float(numeral_of(value))
			   : NULL;
}

static TemplateValue *
filter_float(const BuiltinCall *call)
{
	TemplateValue *value = to_float(call->self);

	return value != NULL				? value
		   : call->arguments[0] != NULL ? call->arguments[0]
										: template_float(0);
}

static TemplateValue *
filter_int(const BuiltinCall *call)
{
	const TemplateValue *value = template_is_integer(call->self) ? call->self : NULL;

	if (call->self->kind == TEMPLATE_STRING || call->self->kind == TEMPLATE_OBJECT)
		value = parse_integer(numeral_of(call->self), template_integer_argument(call, 1, 10));
	if (value == NULL)
		value = to_float(call->self);
	if (value != NULL && !isnan(template_as_float(value)))
		return template_int(template_truncate(value));
	return call->arguments[0] != NULL ? call->arguments[0] : template_int(0);
}

static TemplateValue *
filter_abs(const BuiltinCall *call)
{
	if (!template_is_number(call->self))
		template_type_error(call, call->self, "a number");
	return template_unary(signbit(template_as_float(call->self)) ? OPERATOR_MINUS : OPERATOR_PLUS,
						  call->self);
}

/* Halves go to the even neighbour. */
static TemplateValue *
round_integer(int64 value, int64 places)
{
	uint64 magnitude = value < 0 ? -(uint64) value : (uint64) value;
	uint64 unit = 1;
	uint64 rest;

	if (places >= 0)
		return template_int(value);
	if (places < -19)
		return template_int(0);
	for (; places < 0; places++)
		unit *= 10;

	rest = magnitude % unit;
	magnitude -= rest;
	if (rest > unit / 2 || (rest == unit / 2 && magnitude / unit % 2 == 1))
		magnitude += unit;
	if (magnitude > PG_INT64_MAX)
		template_integer_range_error();
	return template_int(value < 0 ? -(int64) magnitude : (int64) magnitude);
}

/* Through decimal text, which rounds the double's exact value: 2.675 is less than it looks. */
static double
round_magnitude(double value, int64 places)
{
	int exponent;

	if (!isfinite(value) || places > MAX_DECIMAL_PLACES)
		return value;
	if (places >= 0)
		return strtod(psprintf("%.*f", (int) places, value), NULL);

	exponent = strlen(psprintf("%.0f", floor(value))) - 1;
	if (exponent + places >= 0)
		return strtod(psprintf("%.*e", (int) (exponent + places), value), NULL);
	if (exponent + places == -1 && value > strtod(psprintf("5e%d", exponent), NULL))
		return strtod(psprintf("1e%d", exponent + 1), NULL);
	return 0;
}

static TemplateValue *
round_toward(const TemplateValue *value, int64 places, double (*direction)(double))
{
	TemplateValue *scale =
		template_arithmetic(OPERATOR_POWER, template_int(10), template_int(places));
	TemplateValue *scaled = template_arithmetic(OPERATOR_MULTIPLY, value, scale);

	if (scaled->kind == TEMPLATE_FLOAT)
		scaled = template_int(template_truncate(template_float(direction(scaled->real))));
	return template_arithmetic(OPERATOR_DIVIDE, scaled, scale);
}

static TemplateValue *
filter_round(const BuiltinCall *call)
{
	const TemplateValue *value = call->self;
	int64 places = template_integer_argument(call, 0, 0);
	const char *method = template_string_argument(call, 1, "common");

	if (!template_is_number(value))
		template_type_error(call, value, "a number");
	if (strcmp(method, "ceil") == 0 || strcmp(method, "floor") == 0)
		return round_toward(value, places, method[0] == 'c' ? ceil : floor);
	if (strcmp(method, "common") != 0)
		template_argument_error(call, "the method is unknown", "Use 'common', 'ceil' or 'floor'.");

	if (value->kind != TEMPLATE_FLOAT)
		return round_integer(template_as_integer(value), places);
	return template_float(copysign(round_magnitude(fabs(value->real), places), value->real));
}

const TemplateBuiltin template_value_filters[] = {
	{"abs", filter_abs},
	{"as_bool", filter_unchanged, .flags = TAKES_UNDEFINED},
	{"as_native", filter_unchanged, .flags = TAKES_UNDEFINED},
	{"as_number", filter_unchanged, .flags = TAKES_UNDEFINED},
	{"as_text", filter_unchanged, .flags = TAKES_UNDEFINED},
	{"attr", filter_attr, 1, {"name"}},
	{"d", filter_default, 0, {"default_value", "boolean"}, TAKES_UNDEFINED},
	{"default", filter_default, 0, {"default_value", "boolean"}, TAKES_UNDEFINED},
	{"float", filter_float, 0, {"default"}},
	{"int", filter_int, 0, {"default", "base"}},
	{"round", filter_round, 0, {"precision", "method"}},
	{"tojson", template_filter_tojson, 0, {"indent"}},
	{NULL},
};
