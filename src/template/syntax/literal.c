/*
 * literal.c
 *	  Reads number and string literals, which are Python's.
 */
#include "postgres.h"

#include "common/int.h"
#include "miscadmin.h"

#include "template/chars.h"
#include "template/operators.h"
#include "template/syntax/lexer.h"

/* The value of a digit in this base, or -1. */
static int
digit_value(char c, int base)
{
	int value = -1;

	if (c >= '0' && c <= '9')
		value = c - '0';
	else if (c >= 'a' && c <= 'f')
		value = c - 'a' + 10;
	else if (c >= 'A' && c <= 'F')
		value = c - 'A' + 10;
	return value < base ? value : -1;
}

/* Skips digits, each of which may have one underscore before it. */
static const char *
skip_digits(const char *at, int base)
{
	for (;;)
	{
		const char *digit = *at == '_' ? at + 1 : at;

		if (digit_value(*digit, base) < 0)
			return at;
		at = digit + 1;
	}
}

/* Skips the fraction and the exponent that follow a float's first digits. */
static const char *
skip_float_tail(const char *at)
{
	if (at[0] == '.' && digit_value(at[1], 10) >= 0)
		at = skip_digits(at + 1, 10);
	if (*at == 'e' || *at == 'E')
	{
		const char *exponent = at[1] == '+' || at[1] == '-' ? at + 2 : at + 1;

		if (digit_value(*exponent, 10) >= 0)
			at = skip_digits(exponent, 10);
	}
	return at;
}

static TemplateValue *
read_float(const char *start, const char *end)
{
	char *text = palloc(end - start + 1);
	int length = 0;

	for (const char *at = start; at < end; at++)
	{
		if (*at != '_')
			text[length++] = *at;
	}
	text[length] = '\0';

	/* Out of range gives infinity or zero, as in Python. */
	return template_float(strtod(text, NULL));
}

static TemplateValue *
read_integer(const char *start, const char *end, int base)
{
	int64 value = 0;

	for (const char *at = start; at < end; at++)
	{
		if (*at != '_' && (pg_mul_s64_overflow(value, base, &value) ||
						   pg_add_s64_overflow(value, digit_value(*at, base), &value)))
			template_integer_range_error();
	}
	return template_int(value);
}

static int
base_of_prefix(const char *at)
{
	if (at[0] != '0')
		return 10;

	switch (pg_ascii_tolower(at[1]))
	{
		case 'b':
			return 2;
		case 'o':
			return 8;
		case 'x':
			return 16;
		default:
			return 10;
	}
}

TemplateValue *
template_scan_number(TemplateLexer *lexer)
{
	const char *start = lexer->next;
	int base = base_of_prefix(start);
	const char *digits_end;
	TemplateValue *value;

	if (base != 10 && (digits_end = skip_digits(start + 2, base)) > start + 2)
	{
		lexer->next = digits_end;
		return read_integer(start + 2, digits_end, base);
	}

	/* After a dot, digits are an index: x.0.1 is x[0][1]. */
	digits_end = skip_digits(start, 10);
	lexer->next = start[-1] == '.' ? digits_end : skip_float_tail(digits_end);
	if (lexer->next > digits_end)
		return read_float(start, lexer->next);

	value = read_integer(start, digits_end, 10);
	if (*start == '0' && value->integer != 0)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("integer with a leading zero in template"),
				errhint("Remove the zero, or write the number as a string."));
	return value;
}

static void
append_escaped_code(StringInfo buffer, pg_wchar code)
{
	if (!is_valid_unicode_codepoint(code) || is_utf16_surrogate_first(code) ||
		is_utf16_surrogate_second(code))
		ereport(ERROR, errcode(ERRCODE_UNTRANSLATABLE_CHARACTER),
				errmsg("U+%04X cannot be part of a template string", code),
				errhint("Text cannot hold NUL or a surrogate. For a backslash, write two."));
	template_append_code_point(buffer, code);
}

/* The escape functions get the place after the backslash, and return the one after the escape. */
static const char *
append_hex_escape(StringInfo buffer, const char *at, int digits)
{
	pg_wchar code = 0;

	for (int i = 1; i <= digits; i++)
	{
		if (digit_value(at[i], 16) < 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_ESCAPE_SEQUENCE),
					errmsg("escape \"\\%c\" needs %d hexadecimal digits", *at, digits),
					errhint("For a backslash, write two."));
		code = code * 16 + digit_value(at[i], 16);
	}
	append_escaped_code(buffer, code);
	return at + 1 + digits;
}

static const char *
append_octal_escape(StringInfo buffer, const char *at)
{
	pg_wchar code = 0;

	for (int i = 0; i < 3 && digit_value(*at, 8) >= 0; i++)
		code = code * 8 + digit_value(*at++, 8);
	append_escaped_code(buffer, code);
	return at;
}

static const char *
append_escape(StringInfo buffer, const char *at)
{
	static const char letters[] = "\\'\"abfnrtv";
	static const char meanings[] = "\\'\"\a\b\f\n\r\t\v";
	const char *letter = strchr(letters, *at);

	switch (*at)
	{
		case '\n':
			return at + 1;
		case 'x':
			return append_hex_escape(buffer, at, 2);
		case 'u':
			return append_hex_escape(buffer, at, 4);
		case 'U':
			return append_hex_escape(buffer, at, 8);
		case 'N':
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("escape \"\\N\" is not supported in templates"),
					errhint("Write the character itself. For a backslash, write two."));
	}
	if (digit_value(*at, 8) >= 0)
		return append_octal_escape(buffer, at);

	if (letter != NULL)
		appendStringInfoChar(buffer, meanings[letter - letters]);
	else if (IS_HIGHBIT_SET(*at))
	{
		/* Jinja leaves the character spelled as an escape; odd, but results must match. */
		template_append_escape(buffer, template_code_point(at));
	}
	else
		appendStringInfo(buffer, "\\%c", *at);
	return at + template_char_length(at);
}

static TemplateValue *
unescape(TemplateLexer *lexer, const char *at, const char *end)
{
	StringInfoData buffer;

	initStringInfo(&buffer);
	while (at < end)
	{
		CHECK_FOR_INTERRUPTS();
		if (*at == '\\')
		{
			lexer->position.offset = template_lexer_offset(lexer, at);
			at = append_escape(&buffer, at + 1);
		}
		else
			appendStringInfoChar(&buffer, *at++);
	}
	return template_finish_string(&buffer);
}

TemplateValue *
template_scan_string(TemplateLexer *lexer)
{
	char quote = *lexer->next;
	const char *start = lexer->next + 1;
	const char *end;

	for (end = start; *end != quote; end++)
	{
		if (*end == '\\')
			end++;
		if (*end == '\0')
			ereport(
				ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("unclosed string in template"),
				errhint("Close it with %c, and write \\%c for a quote inside it.", quote, quote));
	}
	lexer->next = end + 1;
	return unescape(lexer, start, end);
}
