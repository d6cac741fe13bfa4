/*
 * text.c
 *	  Small helpers for names and lists of them.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "parser/scansup.h"
#include "utils/formatting.h"
#include "utils/varlena.h"

#include "base/list.h"
#include "base/text.h"

bool
text_equal(const char *left, const char *right)
{
	if (left == NULL || right == NULL)
		return left == right;
	return strcmp(left, right) == 0;
}

bool
text_equal_ignoring_case(const char *left, const char *right)
{
	return strcmp(str_tolower(left, strlen(left), DEFAULT_COLLATION_OID),
				  str_tolower(right, strlen(right), DEFAULT_COLLATION_OID)) == 0;
}

bool
text_list_contains(const List *strings, const char *string)
{
	ListCell *cell;

	foreach(cell, strings)
		if (strcmp(lfirst(cell), string) == 0)
			return true;
	return false;
}

char *
text_trim(const char *string)
{
	size_t length;

	while (scanner_isspace(*string))
		string++;
	length = strlen(string);
	while (length > 0 && scanner_isspace(string[length - 1]))
		length--;
	return pnstrdup(string, length);
}

char *
text_join(const List *strings, const char *separator)
{
	StringInfoData joined;
	ListCell *cell;

	initStringInfo(&joined);
	foreach(cell, strings)
	{
		if (foreach_current_index(cell) > 0)
			appendStringInfoString(&joined, separator);
		appendStringInfoString(&joined, lfirst(cell));
	}
	return joined.data;
}

int
text_compare_cells(const ListCell *left, const ListCell *right)
{
	return strcmp(lfirst(left), lfirst(right));
}

bool
text_is_near(const char *name, const char *known)
{
	int length = (int) strlen(name);
	int tolerance = Min(Max(length / 4, 1), 3);

	return length < NAMEDATALEN && varstr_levenshtein_less_equal(asc_tolower(name, length), length,
																 known, (int) strlen(known), 1, 1,
																 1, tolerance, true) <= tolerance;
}

bool
text_is_word_character(char c)
{
	return isalnum((unsigned char) c) || c == '_' || IS_HIGHBIT_SET(c);
}

bool
text_has_word(const char *text, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = text; *at != '\0'; at++)
		if ((at == text || !text_is_word_character(at[-1])) &&
			pg_strncasecmp(at, word, length) == 0 && !text_is_word_character(at[length]))
			return true;
	return false;
}

bool
text_list_contains_all(const List *strings, const List *wanted)
{
	foreach_ptr(const char, string, wanted)
		if (!text_list_contains(strings, string))
			return false;
	return true;
}

char *
text_copy(const char *string)
{
	return string != NULL ? pstrdup(string) : NULL;
}

char *
text_translate(const char *string, char from, char to)
{
	char *copy = pstrdup(string);

	for (char *at = copy; (at = strchr(at, from)) != NULL;)
		*at++ = to;
	return copy;
}

/*
 * Only UTF-8 has the mark as a character, but a client that declares a single-byte encoding passes
 * its three bytes through.
 */
const char *
text_skip_byte_order_mark(const char *text)
{
	static const char mark[] = "\xEF\xBB\xBF";

	if ((GetDatabaseEncoding() == PG_UTF8 || pg_database_encoding_max_length() == 1) &&
		strncmp(text, mark, strlen(mark)) == 0)
		return text + strlen(mark);
	return text;
}
