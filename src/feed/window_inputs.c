/*
 * window_inputs.c
 *	  The inputs of a microbatch model: which have an event time, and whether a window can do with
 *	  a part of each.
 *
 * dbt filters each such input to the window, whatever that does to the result.  Here a filter never
 * changes the result (narrowing.c).  A query for which that makes a difference could mean either.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"

#include "base/list.h"
#include "base/text.h"
#include "feed/refusal.h"
#include "feed/window_inputs.h"
#include "model/columns.h"
#include "query/flatten.h"
#include "query/lineage.h"
#include "query/rankings.h"
#include "query/unique.h"

/* NULL for an ephemeral model that this branch of the template has not come to read. */
static TupleDesc
columns_of_input(const Select *select, const DeclaredInput *input)
{
	if (input->with_query == NULL)
		return sql_table_columns(input->relation);
	foreach_ptr(const CommonTableExpr, query, select->analyzed->cteList)
		if (text_equal(query->ctename, input->with_query))
			return ExecCleanTypeFromTL(castNode(Query, query->ctequery)->targetList);
	return NULL;
}

List *
window_inputs_declared(const RunPlan *plan, const Select *select)
{
	List *inputs = NIL;

	foreach_ptr(const DeclaredInput, declared, plan->renderer->declared_inputs)
	{
		TupleDesc columns = columns_of_input(select, declared);
		int index;
		TimedInput *input = palloc(sizeof(TimedInput));

		if (columns == NULL)
			continue;
		index = columns_find(columns, declared->event_time);
		if (index < 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("input %s has no event_time column \"%s\"",
						   declared->with_query != NULL ? declared->with_query
														: sql_relation_name(declared->relation),
						   declared->event_time),
					errhint("Correct the event_time of that model or source."));
		*input =
			(TimedInput){declared->relation, declared->with_query, TupleDescAttr(columns, index),
						 calendar_of_column(TupleDescAttr(columns, index),
											plan->options->batch_size, "an input's event_time")};
		inputs = lappend(inputs, input);
	}
	return inputs;
}

static void
refuse(Feed *feed, Oid relation, bool is_declared)
{
	refusal_note(
		feed, ERRCODE_INVALID_OBJECT_DEFINITION,
		psprintf("the query combines rows of %s across windows", sql_relation_name(relation)),
		"A window's rows depend on rows with other event times, as with lag(), a running total, min() by another column, or a join that is not by a unique key.",
		psprintf(
			"%sSet as_loaded=true to compute each batch by itself, as dbt does. Or use track_changes=true, to follow every change.",
			is_declared ? "Add .render() to that input to read all its rows for each batch. "
						: ""));
}

/* Views are not expanded here: what one does inside is the input's own business. */
static void
check_declared(const Select *select, Feed *feed, const List *inputs, int column)
{
	Query *query = select_analyze_filtered(
					   select->sql, &(InputFilter){list_copy(inputs), .only_marks = true}, false)
					   ->analyzed;
	bool is_flat = flatten_ctes(query);
	List *lookups = is_flat ? unique_lookups(query) : NIL;

	if (!is_flat)
		refusal_note(feed, ERRCODE_STATEMENT_TOO_COMPLEX,
					 "the query's WITH queries read each other too often to be followed", NULL,
					 "Set as_loaded=true to compute each batch by itself, as dbt does.");
	foreach_ptr(const Occurrence, occurrence, is_flat ? slicing_trace(query) : NIL)
	{
		RangeTblEntry *table = rt_fetch(occurrence->entry, occurrence->query->rtable);

		if (inputs_is_marked(table) && slicing_find(occurrence, column) == NULL &&
			!list_member_ptr(lookups, table))
			refuse(feed, occurrence->relation, true);
	}
}

/*
 * A table that is never filtered gives right rows, but its later rows must not change a done
 * window.
 */
static bool
changes_earlier_windows(const RunPlan *plan, const List *occurrences, const Occurrence *occurrence,
						const Stamp *stamp)
{
	bool has_key = options_use_key(plan->options);

	if (!slicing_is_combined(occurrence))
		return false;
	if (stamp == NULL || (!stamp->is_exact && !has_key))
		return true;
	return !rankings_look_only_behind(occurrences, stamp) &&
		   !(has_key && rankings_only_pick(occurrence));
}

List *
window_inputs_check(const RunPlan *plan, Feed *feed, const Select *select, const List *inputs)
{
	int column = feed->steering_column;
	Select *flat = flatten_select(select);
	List *occurrences = flat != NULL ? slicing_trace(flat->query) : NIL;
	List *stamps = flat != NULL ? stamps_of_column(occurrences, flat->query, column) : NIL;
	if (inputs != NIL)
		check_declared(select, feed, inputs, column);

	foreach_ptr(const LineageInput, supplier,
				plan->renderer->asks_for_all_rows ? NIL : lineage_of_column(select, column).inputs)
		foreach_ptr(const Occurrence, occurrence, occurrences)
			if (occurrence->relation == supplier->relation &&
				occurrence->relation != plan->model->target &&
				slicing_find(occurrence, column) == NULL &&
				changes_earlier_windows(plan, occurrences, occurrence,
										stamps_find(stamps, occurrence)))
				refuse(feed, occurrence->relation, false);

	/* A table that is joined by the event time supplies it as well. */
	foreach_ptr(Occurrence, occurrence, occurrences)
		if (stamps_find(stamps, occurrence) == NULL && slicing_find(occurrence, column) != NULL &&
			contain_var_clause((Node *) slicing_find(occurrence, column)->key.expression))
			stamps = lappend(stamps, stamps_of_determinant(occurrence, column));
	return stamps;
}
