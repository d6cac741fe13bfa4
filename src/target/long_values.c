/*
 * long_values.c
 *	  Indexing a column whose values are too long for a B-tree.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "base/sql.h"
#include "target/long_values.h"

#define HASH_LABEL "incmodel_hash"

/* A B-tree's entry must fit a third of a page. */
#define LONG_BYTES (BLCKSZ / 4)

bool
long_values_overflowed(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_PROGRAM_LIMIT_EXCEEDED && error->message_id != NULL &&
		   strstr(error->message_id, "index row") == error->message_id;
}

static List *
hashed_columns(Oid target)
{
	List *columns = NIL;

	foreach_ptr(IndexShape, index, OidIsValid(target) ? indexes_existing(target) : NIL)
		if (strstr(index->name, "_" HASH_LABEL) != NULL)
			columns = list_concat(columns, index->columns);
	return columns;
}

void
long_values_plan(Oid target, TupleDesc columns, bool has_overflowed, WantedIndexes *wanted)
{
	List *suspects = NIL;

	foreach_int(index, indexes_searched_columns(wanted))
	{
		Form_pg_attribute column = TupleDescAttr(columns, index - 1);

		if (column->attlen == -1 && getBaseType(column->atttypid) != NUMERICOID)
			suspects = list_append_unique_int(suspects, index);
	}
	if (suspects != NIL)
		wanted->long_columns =
			has_overflowed ? suspects : list_intersection_int(suspects, hashed_columns(target));
	if (list_intersection_int(wanted->key, wanted->long_columns) != NIL)
		wanted->key_is_unique = false;
}

static int64
longest_value(Oid target, const char *column)
{
	return pg_strtoint64(sql_first_value(psprintf(
		"SELECT coalesce(pg_catalog.max(pg_catalog.octet_length(%s::pg_catalog.text)), 0) FROM %s",
		quote_identifier(column), sql_relation_name(target))));
}

void
long_values_index(Oid target, const WantedIndexes *wanted)
{
	List *hashed = hashed_columns(target);
	List *long_ones = NIL;
	int64 most = -1;
	int longest = InvalidAttrNumber;
	ListCell *cell;

	/* Several columns of a key may be too long only together. */
	foreach_int(index, wanted->long_columns)
	{
		int64 length = longest_value(target, get_attname(target, (AttrNumber) index, false));

		if (length > LONG_BYTES)
			long_ones = lappend_int(long_ones, index);
		if (length > most && list_member_int(wanted->key, index))
		{
			most = length;
			longest = index;
		}
	}
	if (long_ones == NIL && longest != InvalidAttrNumber)
		long_ones = list_make1_int(longest);
	foreach(cell, list_difference_int(long_ones, hashed))
	{
		const char *column = get_attname(target, (AttrNumber) lfirst_int(cell), false);

		sql_execute(
			psprintf("CREATE INDEX %s ON %s USING hash (%s)",
					 quote_identifier(ChooseRelationName(get_rel_name(target), column, HASH_LABEL,
														 get_rel_namespace(target), false)),
					 sql_relation_name(target), quote_identifier(column)));
	}
}
