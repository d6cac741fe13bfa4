/*
 * witness.c
 *	  Checking that a target still has a row as late as its mark, without an index on that column.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "base/attempt.h"
#include "base/compare.h"
#include "base/list.h"
#include "base/role.h"
#include "base/sql.h"
#include "model/columns.h"
#include "progress/mark.h"
#include "progress/witness.h"

struct Witness
{
	TupleDesc columns;
	const List *key;
	MemoryContext context;
	bool is_kept;
	Datum values[INDEX_MAX_KEYS];
};

static List *
find_columns(TupleDesc columns, const List *names)
{
	List *indexes = NIL;

	foreach_ptr(const char, name, names)
		if (columns_find(columns, name) >= 0)
			indexes = lappend_int(indexes, columns_find(columns, name));
	return indexes;
}

Witness *
witness_begin(TupleDesc columns, const List *key_names)
{
	Witness *witness = palloc(sizeof(Witness));
	List *key = find_columns(columns, key_names);

	*witness = (Witness){
		columns, key,
		AllocSetContextCreate(CurrentMemoryContext, "incmodel witness", ALLOCSET_SMALL_SIZES)};
	return witness;
}

void
witness_keep(Witness *witness, TupleTableSlot *row)
{
	MemoryContext previous = MemoryContextSwitchTo(witness->context);

	MemoryContextReset(witness->context);
	witness->is_kept = true;
	foreach_int(index, witness->key)
	{
		Form_pg_attribute column = TupleDescAttr(witness->columns, index);
		bool isnull;
		Datum value = slot_getattr(row, index + 1, &isnull);

		witness->is_kept &= !isnull;
		if (!isnull)
			witness->values[foreach_current_index(index)] =
				datumCopy(value, column->attbyval, column->attlen);
	}
	MemoryContextSwitchTo(previous);
}

List *
witness_as_texts(const Witness *witness)
{
	List *texts = NIL;

	foreach_int(index, witness->is_kept ? witness->key : NIL)
	{
		Form_pg_attribute column = TupleDescAttr(witness->columns, index);

		texts = list_concat(
			texts, list_make2(NameStr(column->attname),
							  sql_value_text(column->atttypid,
											 witness->values[foreach_current_index(index)])));
	}
	return texts;
}

typedef struct Lookup
{
	char *sql;
	bool is_found;
} Lookup;

static void
look_up(void *state)
{
	Lookup *lookup = state;
	RoleSwitch previous = role_prefer_indexes();

	lookup->is_found = sql_query(lookup->sql) > 0;
	role_leave(previous);
}

/* Its values may no longer fit the columns' types. */
static bool
is_still_there(Oid target, TupleDesc columns, WatermarkColumn column, NullableDatum mark,
			   const List *witness)
{
	Lookup lookup = {psprintf("SELECT FROM %s WHERE %s OPERATOR(pg_catalog.>=) %s",
							  sql_relation_name(target), quote_identifier(column.name),
							  mark_literal(column.type, mark))};

	for (int i = 0; i + 1 < list_length(witness); i += 2)
	{
		int index = columns_find_exact(columns, list_nth(witness, i));
		Form_pg_attribute key;

		if (index < 0)
			return false;
		key = TupleDescAttr(columns, index);
		lookup.sql =
			psprintf("%s AND %s", lookup.sql,
					 compare_sql(key, sql_column(NULL, columns, index), compare_equal_operator(key),
								 sql_cast(quote_literal_cstr(list_nth(witness, i + 1)), key)));
	}
	lookup.sql = psprintf("%s LIMIT 1", lookup.sql);
	return attempt_to_learn(look_up, &lookup) == NULL && lookup.is_found;
}

NullableDatum
witness_find_highest(Oid target, WatermarkColumn column, NullableDatum mark, List **witness,
					 const List *key_names)
{
	TupleDesc columns = sql_table_columns(target);
	const char *name = quote_identifier(column.name);
	List *selected =
		lcons_int(columns_find_exact(columns, column.name), find_columns(columns, key_names));

	if ((*witness != NIL || key_names == NIL) &&
		is_still_there(target, columns, column, mark, *witness))
		return mark;
	*witness = NIL;
	if (sql_query(psprintf("SELECT %s FROM %s WHERE %s IS NOT NULL ORDER BY 1 DESC LIMIT 1",
						   sql_columns(NULL, columns, selected), sql_relation_name(target),
						   name)) == 0)
		return NO_MARK;
	for (int i = 1; i < list_length(selected); i++)
		if (sql_result(0, i) != NULL)
			*witness = list_concat(
				*witness,
				list_make2(NameStr(TupleDescAttr(columns, list_nth_int(selected, i))->attname),
						   sql_result(0, i)));
	return mark_from_stored(column.type, sql_result(0, 0));
}
