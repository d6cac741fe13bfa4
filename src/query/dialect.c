/*
 * dialect.c
 *	  Hints for SQL that was written for another warehouse.
 *
 * This runs while an error is being reported, where the server's lexer must not raise another,
 * so it searches the plain text.  At worst a word in a comment adds a needless hint.
 */
#include "postgres.h"

#include <ctype.h>

#include "mb/pg_wchar.h"
#include "parser/scansup.h"

#include "base/text.h"
#include "query/dialect.h"

static const struct
{
	const char *word;
	const char *followed_by; /* ignoring white space */
	bool is_function;		 /* so its arguments, or it, can also be "undefined" */
	const char *hint;
} foreign_forms[] = {
	{"dateadd", "(", true, "For dateadd(day, -3, x), write x + interval '-3 days'."},
	{"date_add", "(", true, "For date_add(x, interval 3 day), write x + interval '3 days'."},
	{"date_sub", "(", true, "For date_sub(x, interval 3 day), write x - interval '3 days'."},
	{"datediff", "(", true, "For datediff(day, a, b), write b::date - a::date."},
	{"current_date", "()", false, "Write current_date without parentheses."},
	{"current_timestamp", "()", false, "Write current_timestamp without parentheses, or now()."},
	{"qualify", "", false,
	 "For QUALIFY, compute the window function in a subquery and filter it with WHERE, or use "
	 "DISTINCT ON."},
};

static bool
continues_with(const char *text, const char *punctuation)
{
	for (; *punctuation != '\0'; punctuation++, text++)
	{
		while (scanner_isspace(*text))
			text++;
		if (*text != *punctuation)
			return false;
	}
	return true;
}

static bool
contains_form(const char *sql, const char *word, const char *followed_by)
{
	size_t length = strlen(word);

	for (const char *c = sql; *c != '\0'; c++)
		if ((c == sql || !text_is_word_character(c[-1])) && pg_strncasecmp(c, word, length) == 0 &&
			!text_is_word_character(c[length]) && continues_with(c + length, followed_by))
			return true;
	return false;
}

const char *
dialect_hint(const char *sql, int sqlerrcode)
{
	bool undefined =
		sqlerrcode == ERRCODE_UNDEFINED_FUNCTION || sqlerrcode == ERRCODE_UNDEFINED_COLUMN;
	List *hints = NIL;

	/* The scanner takes it for a letter, so the error is about a word that looks right. */
	if (sqlerrcode == ERRCODE_SYNTAX_ERROR && GetDatabaseEncoding() == PG_UTF8 &&
		strstr(sql, "\xC2\xA0") != NULL)
		hints =
			lappend(hints, "The SQL has a no-break space (U+00A0). Replace it with a plain space.");

	for (size_t i = 0; i < lengthof(foreign_forms); i++)
		if ((sqlerrcode == ERRCODE_SYNTAX_ERROR || (undefined && foreign_forms[i].is_function)) &&
			contains_form(sql, foreign_forms[i].word, foreign_forms[i].followed_by))
			hints = lappend(hints, pstrdup(foreign_forms[i].hint));
	return hints == NIL ? NULL : text_join(hints, " ");
}
