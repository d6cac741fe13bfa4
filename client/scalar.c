/*
 * scalar.c
 *	  Typing an unquoted YAML scalar as PyYAML's safe loader does, since dbt uses that.
 */
#include <errno.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"
#include "scalar.h"

#define INT_PATTERN "^[-+]?(0b[01_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*|0x[0-9a-fA-F_]+)$"
#define FLOAT_PATTERN                                                                              \
	"^(([-+]?[0-9][0-9_]*\\.|\\.[0-9])[0-9_]*([eE][-+][0-9]+)?|"                                   \
	"[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\\.[0-9_]*)$"

/* Python refuses a longer integer too. */
#define MAX_NUMBER_LENGTH 4300

static const char *const nulls[] = {"", "~", "null", "Null", "NULL", NULL};
static const char *const trues[] = {"yes",	"Yes", "YES", "true", "True",
									"TRUE", "on",  "On",  "ON",	  NULL};
static const char *const falses[] = {"no",	  "No",	 "NO",	"false", "False",
									 "FALSE", "off", "Off", "OFF",	 NULL};

static ScalarType
number_type(const char *text)
{
	static regex_t ints;
	static regex_t floats;
	static bool is_compiled;

	if (!is_compiled && (regcomp(&ints, INT_PATTERN, REG_EXTENDED | REG_NOSUB) != 0 ||
						 regcomp(&floats, FLOAT_PATTERN, REG_EXTENDED | REG_NOSUB) != 0))
		output_fatal("could not compile the patterns of YAML's numbers");
	is_compiled = true;
	if (regexec(&ints, text, 0, NULL, 0) == 0)
		return SCALAR_INT;
	return regexec(&floats, text, 0, NULL, 0) == 0 ? SCALAR_FLOAT : SCALAR_STRING;
}

ScalarType
scalar_type(const char *text)
{
	if (text_is_among(text, nulls))
		return SCALAR_NULL;
	if (text_is_among(text, trues) || text_is_among(text, falses))
		return SCALAR_BOOL;
	if (strchr("+-.0123456789", text[0]) == NULL || strlen(text) > MAX_NUMBER_LENGTH)
		return SCALAR_STRING;
	return number_type(text);
}

static char *
int_literal(const char *sign, const char *digits)
{
	unsigned long long value;
	char *end;

	/* A decimal needs no conversion, so it may be of any size. */
	if (digits[0] != '0' && strchr(digits, ':') == NULL)
		return text_format("%s%s", sign, digits);

	errno = 0;
	value =
		text_starts_with(digits, "0b") ? strtoull(digits + 2, &end, 2) : strtoull(digits, &end, 0);

	/* YAML 1.1 reads 1:30 in base 60. */
	while (*end == ':')
	{
		if (value >= ULLONG_MAX / 60)
			return NULL;
		value = value * 60 + strtoull(end + 1, &end, 10);
	}
	return errno == 0 ? text_format("%s%llu", value > 0 ? sign : "", value) : NULL;
}

static char *
float_literal(const char *sign, const char *digits)
{
	char shortest[32];
	char *end;
	double value = strtod(digits, &end);

	while (*end == ':')
		value = value * 60 + strtod(end + 1, &end);
	if (!isfinite(value))
		return NULL;
	for (int precision = DBL_DIG; precision <= DBL_DECIMAL_DIG; precision++)
	{
		snprintf(shortest, sizeof(shortest), "%.*g", precision, value);
		if (strtod(shortest, NULL) == value)
			break;
	}

	/* A template prints 1.0 and 1 differently, and SQL divides by them differently. */
	return text_format("%s%s%s", sign, shortest, strpbrk(shortest, ".e") == NULL ? ".0" : "");
}

char *
scalar_literal(const char *text, ScalarType type)
{
	const char *sign = text[0] == '-' ? "-" : "";
	char *digits;
	char *literal;
	size_t length = 0;

	if (type == SCALAR_NULL)
		return text_format("null");
	if (type == SCALAR_BOOL)
		return text_format("%s", text_is_among(text, trues) ? "true" : "false");

	digits = allocate(strlen(text) + 1);
	for (const char *c = text + strspn(text, "+-"); *c != '\0'; c++)
	{
		if (*c != '_')
			digits[length++] = *c;
	}
	literal = type == SCALAR_INT ? int_literal(sign, digits) : float_literal(sign, digits);
	free(digits);
	return literal;
}
