/*
 * key.c
 *	  Keys in SQL and in messages.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "base/compare.h"
#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "write/key.h"

#define MAX_SHOWN_BYTES 200

#define MAX_PATTERNS 8

StaticAssertDecl(INDEX_MAX_KEYS <= 32, "a pattern has one bit for each key column");

static bool
is_null_in(int pattern, int position)
{
	return ((uint32) pattern & (1U << position)) != 0;
}

List *
key_add_nulls(List *patterns, const bool *nulls, int count)
{
	uint32 pattern = 0;

	if (list_member_int(patterns, KEY_ANY_NULLS))
		return patterns;
	for (int i = 0; i < count; i++)
		pattern |= (uint32) nulls[i] << i;
	patterns = list_append_unique_int(patterns, (int) pattern);
	return list_length(patterns) > MAX_PATTERNS || (int) pattern == KEY_ANY_NULLS
			   ? list_make1_int(KEY_ANY_NULLS)
			   : patterns;
}

List *
key_add_pattern(List *patterns, TupleTableSlot *row, const List *key)
{
	bool nulls[INDEX_MAX_KEYS];

	foreach_int(column, key)
		nulls[foreach_current_index(column)] = slot_attisnull(row, column + 1);
	return key_add_nulls(patterns, nulls, list_length(key));
}

char *
key_pattern_sql(TupleDesc columns, const List *key, int pattern, const char *alias)
{
	List *conditions = NIL;

	if (pattern == KEY_ANY_NULLS)
		return "true";

	/* Unlike IS NULL, this does not look inside a composite value. */
	foreach_int(column, key)
		conditions = lappend(
			conditions, psprintf("%s IS %sDISTINCT FROM NULL", sql_column(alias, columns, column),
								 is_null_in(pattern, foreach_current_index(column)) ? "NOT " : ""));
	return text_join(conditions, " AND ");
}

char *
key_match_sql(TupleDesc columns, const List *key, int pattern, const char *left, const char *right)
{
	List *conditions = NIL;

	/* The casts keep the parser from comparing the columns one by one. */
	if (pattern == KEY_ANY_NULLS)
		return psprintf(
			"ROW(%s)::pg_catalog.record OPERATOR(pg_catalog.=) ROW(%s)::pg_catalog.record",
			sql_columns(left, columns, key), sql_columns(right, columns, key));
	foreach_int(index, key)
	{
		Form_pg_attribute column = TupleDescAttr(columns, index);
		const char *a = sql_column(left, columns, index);
		const char *b = sql_column(right, columns, index);

		conditions = lappend(
			conditions,
			is_null_in(pattern, foreach_current_index(index))
				? psprintf("%s IS NOT DISTINCT FROM NULL AND %s IS NOT DISTINCT FROM NULL", a, b)
				: compare_sql(column, a, compare_equal_operator(column), b));
	}
	return text_join(conditions, " AND ");
}

char *
key_describe_value(TupleTableSlot *row, int index)
{
	bool isnull;
	Datum value = slot_getattr(row, index + 1, &isnull);
	char *text;
	int length;

	if (isnull)
		return "null";
	text = sql_value_text(TupleDescAttr(row->tts_tupleDescriptor, index)->atttypid, value);
	length = pg_mbcliplen(text, (int) strlen(text), MAX_SHOWN_BYTES);
	return text[length] == '\0' ? text : psprintf("%.*s...", length, text);
}

char *
key_describe(TupleTableSlot *row, const List *key)
{
	List *values = NIL;

	foreach_int(column, key)
		values = lappend(values, key_describe_value(row, column));
	return psprintf("(%s)=(%s)", sql_columns(NULL, row->tts_tupleDescriptor, key),
					text_join(values, ", "));
}
