/*
 * stream_needs.c
 *	  Which columns of its source a stream needs from the log.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "base/sql.h"
#include "feed/stream_needs.h"
#include "query/flatten.h"
#include "query/lineage.h"
#include "query/prune.h"
#include "query/stream_shape.h"

typedef struct Needs
{
	Oid source;
	List *columns; /* indexes into the source's */
} Needs;

static List *
all_columns(Oid source)
{
	return stream_source_columns(sql_table_columns(source));
}

static void
note_columns(const RangeTblEntry *from, const List *numbers, void *state)
{
	Needs *needs = state;

	foreach_int(column,
				lineage_stream_source(from) == needs->source ? all_columns(needs->source) : NIL)
		if (list_member_int(numbers, 0) ||
			list_member_int(numbers, foreach_current_index(column) + 1))
			needs->columns = list_append_unique_int(needs->columns, column);
}

/* For all of the query but the outputs in "ignored". */
static List *
columns_read(const Select *select, Oid source, const List *ignored)
{
	const Select *flat = flatten_select(select);
	Needs needs = {source};
	List *wanted = NIL;

	if (flat == NULL)
		return all_columns(source);
	foreach_int(output, list_difference_int(sql_first_columns(select->columns->natts), ignored))
		wanted = lappend_int(wanted, output + 1);
	prune_query(flat->query, wanted, note_columns, &needs);
	list_sort(needs.columns, list_int_cmp);
	return needs.columns;
}

/* What is not logged is lost for good, so a template that may read others another time gets all. */
List *
stream_needs_logged(const RunPlan *plan, Oid source)
{
	List *columns = columns_read(plan->rendered, source, NIL);
	List *names = NIL;

	if (plan->renderer->use.is_incremental || plan->renderer->asks_database ||
		equal(columns, all_columns(source)))
		return NIL;
	foreach_int(column, columns)
		names = lappend(names, get_attname(source, (AttrNumber) (column + 1), false));
	return names;
}

/*
 * A value that was not logged is never made up.  Only a mirror can do without it, for a new output
 * that the reloaded rows then overwrite.
 */
DecodedColumns
stream_needs_decoded(const RunPlan *plan, Oid source, bool reloads_mirror)
{
	const Select *select = plan->rendered;
	List *wanted = columns_read(select, source, NIL);
	List *added = NIL;

	for (int i = 0; reloads_mirror && i < select->columns->natts; i++)
		if (get_attnum(plan->model->target, NameStr(TupleDescAttr(select->columns, i)->attname)) ==
			InvalidAttrNumber)
			added = lappend_int(added, i);
	return (DecodedColumns){wanted, added != NIL ? columns_read(select, source, added) : wanted};
}
