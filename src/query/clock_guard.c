/*
 * clock_guard.c
 *	  Noticing, while a query runs, that it converts a value such as 'today' to a time.
 *
 * Times are often stored as text, so a query that converts them must not count as reading the
 * clock.  Whether it does depends on the rows, and so each value is looked at on its way.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_func.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/formatting.h"

#include "base/compat.h"
#include "base/sql.h"
#include "query/clock.h"
#include "query/clock_guard.h"

#define MESSAGE "a value that is converted to a time stands for the clock"

/* These separate the values in a document, an array, a range or a row. */
#define SEPARATORS "\"\\,()[]{}<>"

static Node *
guarded(Node *value)
{
	Oid argument = ANYELEMENTOID;
	Oid function = LookupFuncName(list_make2(makeString("incmodel"), makeString("unless_clock")), 1,
								  &argument, false);

	return (Node *) makeFuncExpr(function, exprType(value), list_make1(value), exprCollation(value),
								 exprCollation(value), COERCE_EXPLICIT_CALL);
}

static bool
add_guards(Node *node, void *unused)
{
	Node **input;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, add_guards, NULL, 0);

	/* clock.c has judged the constants, and allows those of a volatile column. */
	input = clock_parsed_input(node);
	if (input != NULL && !IsA(*input, Const))
		*input = guarded(*input);
	return expression_tree_walker(node, add_guards, NULL);
}

void
clock_guard_add(Query *query)
{
	(void) add_guards((Node *) query, NULL);
}

static bool
may_be_in_a_time(char *word)
{
	int kind = UNKNOWN_FIELD;

	(void) compat_decode_zone_abbreviation(word, &kind);
	return kind != UNKNOWN_FIELD || DecodeSpecial(0, word, &kind) != UNKNOWN_FIELD ||
		   pg_tzset(word) != NULL;
}

/* A document may say "buy now" in a field that is no time. */
static bool
has_only_words_of_a_time(const char *text)
{
	for (const char *at = text; *at != '\0';)
	{
		size_t length = 0;

		while (isalpha((unsigned char) at[length]))
			length++;

		/* What has a slash may be any zone's name. */
		if (at[length] == '/')
			length = strcspn(at, " \t\r\n");
		else if (length > 0 && !may_be_in_a_time(asc_tolower(at, length)))
			return false;
		at += Max(length, 1);
	}
	return true;
}

void
clock_guard_check(Oid type, Datum value)
{
	char *spelled = type == TEXTOID ? TextDatumGetCString(value) : sql_value_text(type, value);
	char *rest;

	for (char *part = clock_has_word(spelled) ? strtok_r(spelled, SEPARATORS, &rest) : NULL;
		 part != NULL; part = strtok_r(NULL, SEPARATORS, &rest))
		if (clock_has_word(part) && has_only_words_of_a_time(part))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("%s", MESSAGE));
}

bool
clock_guard_has_fired(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE &&
		   strstr(error->message, MESSAGE) != NULL;
}
