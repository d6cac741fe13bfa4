/*
 * layout.c
 *	  How the query's columns fit the target's.
 */
#include "postgres.h"

#include "base/list.h"
#include "model/columns.h"
#include "target/layout.h"
#include "target/types.h"

RowLayout *
layout_match(TupleDesc query, TupleDesc table)
{
	RowLayout *layout = palloc(sizeof(RowLayout));

	layout->query = query;
	layout->table = table;
	layout->columns = CreateTemplateTupleDesc(query->natts);
	layout->attnums = palloc(sizeof(AttrNumber) * query->natts);
	for (int i = 0; i < query->natts; i++)
	{
		const char *name = NameStr(TupleDescAttr(query, i)->attname);

		layout->attnums[i] = (AttrNumber) (columns_find_exact(table, name) + 1);
		if (layout->attnums[i] == InvalidAttrNumber)
			elog(ERROR, "the target has no column \"%s\"", name);
		TupleDescCopyEntry(layout->columns, (AttrNumber) (i + 1), table, layout->attnums[i]);
	}
	return layout;
}

bool
layout_needs_cast(const RowLayout *layout, int index)
{
	Form_pg_attribute from = TupleDescAttr(layout->query, index);
	Form_pg_attribute to = TupleDescAttr(layout->columns, index);

	return from->atttypid != to->atttypid ||
		   (to->atttypmod >= 0 && from->atttypmod != to->atttypmod);
}

bool
layout_type_differs(const RowLayout *layout, int index)
{
	return !types_equal(TupleDescAttr(layout->query, index), TupleDescAttr(layout->columns, index));
}

List *
layout_attnums(const RowLayout *layout, const List *indexes)
{
	List *attnums = NIL;

	foreach_int(column, indexes)
		attnums = lappend_int(attnums, layout->attnums[column]);
	return attnums;
}

/* NIL if the query does not supply them all. */
List *
layout_indexes(const RowLayout *layout, const List *attnums)
{
	List *indexes = NIL;

	foreach_int(column, attnums)
		for (int i = 0; i < layout->columns->natts; i++)
			if (layout->attnums[i] == column)
				indexes = lappend_int(indexes, i);
	return list_length(indexes) == list_length(attnums) ? indexes : NIL;
}
