/*
 * changes.c
 *	  Differences between the columns that a model wants and those that its table has.
 */
#include "postgres.h"

#include "parser/parse_coerce.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "model/columns.h"
#include "target/changes.h"
#include "target/types.h"

static ColumnChange *
new_change(Form_pg_attribute stored, Form_pg_attribute wanted)
{
	ColumnChange *change = palloc(sizeof(ColumnChange));

	*change = (ColumnChange){NameStr((stored != NULL ? stored : wanted)->attname), stored, wanted};
	return change;
}

List *
changes_find(TupleDesc wanted, TupleDesc table)
{
	List *changes = NIL;

	for (int i = 0; i < table->natts; i++)
	{
		Form_pg_attribute stored = TupleDescAttr(table, i);
		int index =
			stored->attisdropped ? -1 : columns_find_exact(wanted, NameStr(stored->attname));

		if (index >= 0 && stored->attgenerated != '\0')
			ereport(ERROR, errcode(ERRCODE_GENERATED_ALWAYS),
					errmsg("column \"%s\" of the target is generated", NameStr(stored->attname)),
					errhint("Leave it out of the SELECT, or use ALTER TABLE ... DROP EXPRESSION."));
		if (stored->attisdropped || stored->attgenerated != '\0')
			continue;
		if (index < 0)
			changes = lappend(changes, new_change(stored, NULL));
		else if (!types_equal(stored, TupleDescAttr(wanted, index)))
			changes = lappend(changes, new_change(stored, TupleDescAttr(wanted, index)));
	}
	for (int i = 0; i < wanted->natts; i++)
		if (columns_find_exact(table, NameStr(TupleDescAttr(wanted, i)->attname)) < 0)
			changes = lappend(changes, new_change(NULL, TupleDescAttr(wanted, i)));
	return changes;
}

bool
changes_is_narrowing(const ColumnChange *change)
{
	return changes_retypes(change) && types_fit(change->wanted, change->stored) &&
		   change->wanted->attcollation == change->stored->attcollation;
}

ColumnChange *
changes_with_collation(const ColumnChange *change, Form_pg_attribute type, Oid collation)
{
	Form_pg_attribute wanted = palloc0(sizeof(FormData_pg_attribute));

	memcpy(wanted, type, ATTRIBUTE_FIXED_PART_SIZE);
	wanted->attcollation = collation;
	return new_change(change->stored, wanted);
}

static char *
describe(const ColumnChange *change)
{
	if (change->stored == NULL)
		return psprintf("Column \"%s\" was added.", change->name);
	if (change->wanted == NULL)
		return psprintf("Column \"%s\" was removed.", change->name);
	return psprintf("Column \"%s\" changed from %s to %s.", change->name,
					sql_describe_type(change->stored), sql_describe_type(change->wanted));
}

char *
changes_describe(const List *changes)
{
	List *sentences = NIL;
	ListCell *cell;

	foreach(cell, changes)
		sentences = lappend(sentences, describe(lfirst(cell)));
	return text_join(sentences, " ");
}

/* The conversion must be the one that write/cast.c checks. */
static const char *
using_clause(const ColumnChange *change)
{
	const char *column = quote_identifier(change->name);

	if (types_fit(change->stored, change->wanted))
		return "";
	if (!can_coerce_type(1, &change->stored->atttypid, &change->wanted->atttypid,
						 COERCION_EXPLICIT))
		column = psprintf("%s::pg_catalog.text", column);
	return psprintf(" USING %s", sql_cast(column, change->wanted));
}

static char *
clause(const ColumnChange *change)
{
	const char *column = quote_identifier(change->name);

	if (change->stored == NULL)
		return psprintf("ADD COLUMN %s %s", column, sql_column_type(change->wanted));
	if (change->wanted == NULL)
		return psprintf("DROP COLUMN %s", column);
	return psprintf("ALTER COLUMN %s TYPE %s%s", column, sql_column_type(change->wanted),
					using_clause(change));
}

char *
changes_statement(Oid table, const List *changes)
{
	List *clauses = NIL;
	ListCell *cell;

	foreach(cell, changes)
		clauses = lappend(clauses, clause(lfirst(cell)));
	return psprintf("ALTER TABLE %s %s", sql_relation_name(table), text_join(clauses, ", "));
}

static void
set_column(TupleDesc desc, int number, const ColumnChange *change)
{
	TupleDescInitEntry(desc, (AttrNumber) number, change->name, change->wanted->atttypid,
					   change->wanted->atttypmod, 0);
	TupleDescInitEntryCollation(desc, (AttrNumber) number, change->wanted->attcollation);
}

TupleDesc
changes_predict(TupleDesc table, const List *changes)
{
	int count = table->natts;
	TupleDesc after;
	ListCell *cell;

	foreach(cell, changes)
		count += ((ColumnChange *) lfirst(cell))->stored == NULL;
	after = CreateTemplateTupleDesc(count);
	for (count = 0; count < table->natts; count++)
		TupleDescCopyEntry(after, (AttrNumber) (count + 1), table, (AttrNumber) (count + 1));

	foreach_ptr(ColumnChange, change, changes)
	{
		if (change->stored == NULL)
			set_column(after, ++count, change);
		else if (change->wanted == NULL)
			compat_mark_dropped(after, change->stored->attnum - 1);
		else
			set_column(after, change->stored->attnum, change);
	}
	return after;
}

List *
changes_disturbed_columns(const List *changes)
{
	List *attnums = NIL;

	foreach_ptr(ColumnChange, change, changes)
		if (change->stored != NULL)
			attnums = lappend_int(attnums, change->stored->attnum);
	return attnums;
}
