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

StaticAssertDecl(INDEX_MAX_KEYS <= 32, "a pattern has one bit for each key column");

static bool
is_null_in(int pattern, int position)
{
	return ((uint32) pattern & (1U << position)) != 0;
}

List *
key_add_pattern(List *patterns, TupleTableSlot *row, const List *key)
{
	uint32 pattern = 0;

	foreach_int(column, key)
		if (slot_attisnull(row, column + 1))
			pattern |= 1U << foreach_current_index(column);
	return list_append_unique_int(patterns, (int) pattern);
}

char *
key_pattern_sql(TupleDesc columns, const List *key, int pattern, const char *alias)
{
	List *conditions = NIL;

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

static char *
describe_value(TupleTableSlot *row, int index)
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
		values = lappend(values, describe_value(row, column));
	return psprintf("(%s)=(%s)", sql_columns(NULL, row->tts_tupleDescriptor, key),
					text_join(values, ", "));
}
