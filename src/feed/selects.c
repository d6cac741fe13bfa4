/*
 * selects.c
 *	  The statements that feeds make of a model's SELECT.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "feed/selects.h"
#include "model/columns.h"
#include "query/unique.h"

Select *
selects_render(const RunPlan *plan, Feed *feed, bool is_incremental, const char *watermark)
{
	feed->is_incremental_branch = is_incremental;
	feed->printed_watermark = watermark;
	feed->sql = render_select(plan->renderer, is_incremental, watermark);
	return select_analyze(feed->sql, NULL);
}

Select *
selects_unbounded(const RunPlan *plan, bool is_incremental)
{
	return select_analyze(
		render_select(plan->renderer, is_incremental, plan->feed->lowest_watermark), NULL);
}

typedef struct OtherBranch
{
	const RunPlan *plan;
	const Feed *feed;
	const char *sql;
} OtherBranch;

static void
render_other_branch(void *state)
{
	OtherBranch *other = state;
	Renderer *quiet = render_apart_from_run(other->plan->renderer, true);

	quiet->request.invocation = other->plan->renderer->request.invocation;
	other->sql =
		render_select(quiet, !other->feed->is_incremental_branch, other->feed->printed_watermark);
}

const char *
selects_other_branch(const RunPlan *plan, const Feed *feed)
{
	OtherBranch other = {plan, feed, feed->sql};

	return plan->renderer->use.is_incremental &&
				   attempt_to_learn(render_other_branch, &other) != NULL
			   ? ""
			   : other.sql;
}

char *
selects_in_type(TupleDesc from, Form_pg_attribute wanted)
{
	int index = columns_find_exact(from, NameStr(wanted->attname));
	char *value = psprintf(SOURCE_ALIAS ".%s", quote_identifier(NameStr(wanted->attname)));
	Form_pg_attribute column = index >= 0 ? TupleDescAttr(from, index) : wanted;

	if (column->atttypid == wanted->atttypid && column->atttypmod == wanted->atttypmod &&
		column->attcollation == wanted->attcollation)
		return value;
	return sql_cast(value, wanted);
}

const char *
selects_candidate_columns_of(const RunPlan *plan, const Select *from)
{
	TupleDesc columns = plan->select->columns;
	List *items = NIL;

	for (int i = 0; i < columns->natts; i++)
		items = lappend(items, selects_in_type(from->columns, TupleDescAttr(columns, i)));
	if (plan->options->delete_when != NULL)
		items = lappend(items, psprintf("%s IS TRUE", select_condition(plan->options->delete_when,
																	   "delete_when")));
	else if (plan->job.policy.has_removals)
		items = lappend(items, "false");
	return text_join(items, ", ");
}

const char *
selects_candidate_columns(const RunPlan *plan)
{
	return selects_candidate_columns_of(plan, plan->rendered);
}

Select *
selects_where(const char *columns, const Select *select, const char *condition)
{
	return select_analyze_around(psprintf("SELECT %s FROM %s WHERE %s", columns,
										  select_as_subquery(select, SOURCE_ALIAS),
										  condition != NULL ? condition : "true"),
								 select, SOURCE_ALIAS, NULL);
}

int
selects_rendered_column(const RunPlan *plan, int column)
{
	return plan->left_out == NIL
			   ? column
			   : columns_find_exact(plan->rendered->columns,
									NameStr(TupleDescAttr(plan->select->columns, column)->attname));
}

List *
selects_rendered_columns(const RunPlan *plan, const List *columns)
{
	List *indexes = NIL;

	foreach_int(column, columns)
		indexes = lappend_int(indexes, selects_rendered_column(plan, column));
	return indexes;
}

bool
selects_adds_any(const RunPlan *plan, const List *columns)
{
	foreach_int(column, columns)
		if (columns_find_exact(plan->target.columns,
							   NameStr(TupleDescAttr(plan->select->columns, column)->attname)) < 0)
			return true;
	return false;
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
		if (list_member_int(listed, i) ||
			text_list_contains(plan->feed->printed_columns,
							   NameStr(TupleDescAttr(plan->select->columns, i)->attname)) ||
			lineage_of_column(plan->select, i).volatility >= least)
			columns = lappend_int(columns, i);
	return columns;
}

List *
selects_query_key(const RunPlan *plan, const Select *flat)
{
	List *keys = flat != NULL ? unique_keys(flat->query, true) : NIL;
	List *key = NIL;

	foreach_int(column, keys != NIL ? (List *) linitial(keys) : NIL)
		key = lappend_int(
			key,
			columns_find_exact(plan->select->columns,
							   NameStr(TupleDescAttr(plan->rendered->columns, column)->attname)));
	return list_member_int(key, -1) ? NIL : key;
}
