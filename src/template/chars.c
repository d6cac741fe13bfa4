/*
 * chars.c
 *	  Python's view of a string, a sequence of code points, over text in the server encoding.
 *
 * In every server encoding an ASCII byte is a whole character, so only other bytes need care.
 * SQL_ASCII says nothing about those; they are taken as UTF-8 wherever they form valid UTF-8.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"

#include "template/chars.h"

#define REPLACEMENT_CHARACTER 0xFFFD

typedef struct CodeRange
{
	pg_wchar first;
	pg_wchar last;
} CodeRange;

/* Unicode's white space, and the four ASCII separators that Python adds. */
static const CodeRange space_ranges[] = {
	{0x09, 0x0D},	  {0x1C, 0x20},		{0x85, 0x85},	  {0xA0, 0xA0},		{0x1680, 0x1680},
	{0x2000, 0x200A}, {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000},
};

/*
 * Controls, formats, separators, private use and noncharacters.  Python also escapes whatever
 * its own version of Unicode leaves unassigned, which no fixed table can follow.
 */
static const CodeRange unprintable_ranges[] = {
	{0x00, 0x1F},		 {0x7F, 0xA0},		 {0xAD, 0xAD},		 {0x600, 0x605},
	{0x61C, 0x61C},		 {0x6DD, 0x6DD},	 {0x70F, 0x70F},	 {0x890, 0x891},
	{0x8E2, 0x8E2},		 {0x1680, 0x1680},	 {0x180E, 0x180E},	 {0x2000, 0x200F},
	{0x2028, 0x202F},	 {0x205F, 0x206F},	 {0x3000, 0x3000},	 {0xD800, 0xF8FF},
	{0xFDD0, 0xFDEF},	 {0xFEFF, 0xFEFF},	 {0xFFF0, 0xFFFB},	 {0xFFFE, 0xFFFF},
	{0x110BD, 0x110BD},	 {0x110CD, 0x110CD}, {0x13430, 0x1343F}, {0x1BCA0, 0x1BCA3},
	{0x1D173, 0x1D17A},	 {0x1FFFE, 0x1FFFF}, {0x2FFFE, 0x2FFFF}, {0x3FFFE, 0xE00FF},
	{0xE01F0, 0x10FFFF},
};

static bool
in_ranges(pg_wchar code, const CodeRange *ranges, int count)
{
	for (int i = 0; i < count && ranges[i].first <= code; i++)
	{
		if (code <= ranges[i].last)
			return true;
	}
	return false;
}

static bool
text_is_utf8(void)
{
	return GetDatabaseEncoding() == PG_UTF8 || GetDatabaseEncoding() == PG_SQL_ASCII;
}

bool
template_is_space(const char *at)
{
	return in_ranges(template_code_point(at), space_ranges, lengthof(space_ranges));
}

int
template_char_length(const char *at)
{
	int length;

	if (!IS_HIGHBIT_SET(*at))
		return 1;

	length = pg_encoding_verifymbchar(text_is_utf8() ? PG_UTF8 : GetDatabaseEncoding(), at,
									  strnlen(at, MAX_MULTIBYTE_CHAR_LEN));
	return Max(length, 1);
}

int
template_string_length(const char *text)
{
	int length = 0;

	for (const char *at = text; *at != '\0'; at += template_char_length(at))
	{
		CHECK_FOR_INTERRUPTS();
		length++;
	}
	return length;
}

const char *
template_skip_chars(const char *at, int64 count)
{
	for (; count > 0 && *at != '\0'; count--)
	{
		CHECK_FOR_INTERRUPTS();
		at += template_char_length(at);
	}
	return at;
}

pg_wchar
template_code_point(const char *at)
{
	unsigned char utf8[MAX_MULTIBYTE_CHAR_LEN * MAX_CONVERSION_GROWTH + 1];
	int length;
	Oid conversion;

	if (!IS_HIGHBIT_SET(*at))
		return (unsigned char) *at;

	length = template_char_length(at);
	if (text_is_utf8())
		return length > 1 ? utf8_to_unicode((const unsigned char *) at) : REPLACEMENT_CHARACTER;

	conversion = FindDefaultConversionProc(GetDatabaseEncoding(), PG_UTF8);
	if (!OidIsValid(conversion) ||
		pg_do_encoding_conversion_buf(conversion, GetDatabaseEncoding(), PG_UTF8,
									  (unsigned char *) at, length, utf8, sizeof(utf8),
									  true) != length)
		return REPLACEMENT_CHARACTER;
	return utf8_to_unicode(utf8);
}

void
template_append_code_point(StringInfo buffer, pg_wchar code)
{
	unsigned char bytes[MAX_UNICODE_EQUIVALENT_STRING + 1] = {0};

	if (text_is_utf8())
		unicode_to_utf8(code, bytes);
	else
		pg_unicode_to_server(code, bytes);
	appendStringInfoString(buffer, (char *) bytes);
}

void
template_append_escape(StringInfo buffer, pg_wchar code)
{
	if (code <= 0xFF)
		appendStringInfo(buffer, "\\x%02x", code);
	else if (code <= 0xFFFF)
		appendStringInfo(buffer, "\\u%04x", code);
	else
		appendStringInfo(buffer, "\\U%08x", code);
}

bool
template_is_printable(pg_wchar code)
{
	return !in_ranges(code, unprintable_ranges, lengthof(unprintable_ranges));
}

const char *
template_skip_space(const char *at)
{
	while (template_is_space(at))
	{
		CHECK_FOR_INTERRUPTS();
		at += template_char_length(at);
	}
	return at;
}

const char *
template_trim_space(const char *start, const char *end)
{
	const char *trimmed = start;

	/* Some encodings cannot be read backward. */
	for (const char *at = start; at < end;)
	{
		bool keep = !template_is_space(at);

		CHECK_FOR_INTERRUPTS();
		at += template_char_length(at);
		if (keep)
			trimmed = at;
	}
	return trimmed;
}

int
template_compare_strings(const char *left, const char *right)
{
	/* UTF-8 sorts by code point as it is. */
	if (text_is_utf8())
		return strcmp(left, right);

	while (*left != '\0')
	{
		int length = template_char_length(left);

		CHECK_FOR_INTERRUPTS();
		if (strncmp(left, right, length) != 0)
			break;
		left += length;
		right += length;
	}
	return (int) template_code_point(left) - (int) template_code_point(right);
}

const char *
template_find_string(const char *haystack, const char *needle)
{
	const char *match = strstr(haystack, needle);

	if (text_is_utf8() || pg_database_encoding_max_length() == 1)
		return match;

	/* In the EUC encodings, bytes can match across the boundary of two characters. */
	while (match != NULL && match != haystack)
	{
		CHECK_FOR_INTERRUPTS();
		haystack += template_char_length(haystack);
		if (haystack > match)
			match = strstr(haystack, needle);
	}
	return match;
}
