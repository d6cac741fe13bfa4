/*
 * selects.c
 *	  The statements that feeds make of a model's SELECT.
 */
#include "postgres.h"

#include "base/sql.h"
#include "feed/selects.h"
#include "model/columns.h"

Select *
selects_render(const RunPlan *plan, Feed *feed, bool is_incremental, const char *watermark)
{
	feed->sql = render_select(plan->renderer, is_incremental, watermark);
	return select_analyze(feed->sql, NULL);
}

Select *
selects_unbounded(const RunPlan *plan, bool is_incremental)
{
	return select_analyze(
		render_select(plan->renderer, is_incremental, plan->feed->lowest_watermark), NULL);
}

const char *
selects_candidate_columns(const RunPlan *plan)
{
	TupleDesc columns = plan->select->columns;
	const char *list = sql_columns(SOURCE_ALIAS, columns, sql_first_columns(columns->natts));

	if (plan->options->delete_when == NULL)
		return plan->job.policy.has_removals ? psprintf("%s, false", list) : list;
	return psprintf("%s, %s IS TRUE", list,
					select_condition(plan->options->delete_when, "delete_when"));
}

Select *
selects_where(const char *columns, const Select *select, const char *condition)
{
	return select_analyze(psprintf("SELECT %s FROM %s WHERE %s", columns,
								   select_as_subquery(select, SOURCE_ALIAS),
								   condition != NULL ? condition : "true"),
						  NULL);
}

void
selects_check_same_types(const Select *other, const Select *filtered)
{
	for (int i = 0; i < filtered->columns->natts; i++)
	{
		Form_pg_attribute expected = TupleDescAttr(filtered->columns, i);
		Form_pg_attribute column = TupleDescAttr(other->columns, i);

		if (column->atttypid != expected->atttypid || column->atttypmod != expected->atttypmod)
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("the type of column \"%s\" depends on the template's branch",
						   NameStr(expected->attname)),
					errhint("Cast it to one type in the SELECT."));
	}
}

List *
selects_listed_columns(const RunPlan *plan, const List *names, const char *option)
{
	TupleDesc rendered = plan->rendered->columns;
	List *indexes = NIL;
	ListCell *cell;

	foreach(cell, columns_resolve_list(rendered, names, option))
	{
		int index = columns_find_exact(plan->select->columns,
									   NameStr(TupleDescAttr(rendered, lfirst_int(cell))->attname));

		if (index >= 0)
			indexes = lappend_int(indexes, index);
	}
	return indexes;
}

List *
selects_volatile_columns(const RunPlan *plan, Volatility least)
{
	List *listed =
		selects_listed_columns(plan, plan->options->volatile_columns, "volatile_columns");
	List *columns = NIL;

	for (int i = 0; i < plan->select->columns->natts; i++)
		if (list_member_int(listed, i) || lineage_of_column(plan->select, i).volatility >= least)
			columns = lappend_int(columns, i);
	return columns;
}
