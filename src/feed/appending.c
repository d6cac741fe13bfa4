/*
 * appending.c
 *	  How append knows the rows that it reads a second time.
 */
#include "postgres.h"

#include "base/list.h"
#include "base/text.h"
#include "feed/appending.h"
#include "feed/selects.h"
#include "model/columns.h"
#include "progress/mark.h"
#include "target/changes.h"
#include "target/types.h"

/* The lists in "lists" get longer and longer, and never have the watermark. */
static List *
add_overlooked(List *lists, const List *columns, const Increment *increment)
{
	List *overlooked = list_difference_int(columns, list_make1_int(increment->column.index));

	return overlooked != NIL ? list_append_unique(lists, overlooked) : lists;
}

static List *
volatile_lists(const RunPlan *plan, const Increment *increment)
{
	List *possible = selects_volatile_columns(plan, VOLATILITY_POSSIBLE);
	List *likely = possible != NIL ? selects_volatile_columns(plan, VOLATILITY_LIKELY) : NIL;
	List *lists = NIL;

	if (list_member_int(likely, increment->column.index) &&
		list_member_int(selects_volatile_columns(plan, VOLATILITY_CERTAIN),
						increment->column.index))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("watermark column \"%s\" is volatile", increment->column.name),
				errdetail("A row that is read again would get a new value, and be appended again."),
				errhint("Use a column that the source stores, or merge by a unique_key."));
	foreach_ptr(const List, columns,
				list_make4(likely, possible, list_union_int(likely, plan->incomplete_columns),
						   list_union_int(possible, plan->incomplete_columns)))
		lists = add_overlooked(lists, columns, increment);
	return lists;
}

/* The columns that can change while the stamped row stays as it is. */
static List *
joined_columns(const RunPlan *plan, const Increment *increment)
{
	List *columns = NIL;

	for (int i = 0; i < plan->select->columns->natts; i++)
	{
		bool is_own = increment->stamps != NIL;

		foreach_ptr(const Stamp, stamp, increment->stamps)
			is_own &= slicing_find(stamp->occurrence, selects_rendered_column(plan, i)) != NULL;
		if (!is_own)
			columns = lappend_int(columns, i);
	}
	return columns;
}

/* The query's key, or NIL. */
static List *
key_columns(const RunPlan *plan, const Increment *increment)
{
	List *key = selects_query_key(plan, increment->flat);

	return list_intersection_int(key, plan->incomplete_columns) != NIL ? NIL : key;
}

/* Append finds the rows that it holds by their watermark, so their old values must still match. */
static void
check_column_is_unchanged(const RunPlan *plan, const char *name)
{
	foreach_ptr(const ColumnChange, change,
				plan->mode == RUN_INCREMENTAL ? plan->column_changes : NIL)
		if (text_equal(change->name, name) &&
			(change->stored == NULL || !types_fit(change->stored, change->wanted)))
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg(
					"append cannot tell which rows it holds after a change of watermark column \"%s\"",
					name),
				errhint("Use incmodel_full_refresh."));
}

/*
 * The branches of a UNION may be at different points, so their rows arrive in no order.  With no
 * mark, max() has its index already, or else reads all rows anyway.
 */
void
appending_want_index(const Increment *increment, WriteJob *job)
{
	AttrNumber column = job->layout->attnums[increment->column.index];

	if (list_length(increment->sources) > 1)
		job->indexes.ranges = list_append_unique_int(job->indexes.ranges, column);
	else if (increment->sources != NIL)
		job->indexes.rising = column;
}

/*
 * A row that has changed keeps its stored version under as_loaded, and where the model's own ">"
 * would not have read it again.  Without a key, a changed row looks like one that went and another
 * that came.
 */
void
appending_plan(const RunPlan *plan, Increment *increment, WriteJob *job)
{
	WritePolicy *policy = &job->policy;
	List *all = sql_first_columns(plan->select->columns->natts);
	List *key = key_columns(plan, increment);
	bool was_skipped =
		increment->idiom != NULL && increment->idiom->is_strict && plan->options->watermark == NULL;

	check_column_is_unchanged(plan, increment->column.name);
	policy->reread_by = increment->column.index;
	if (plan->progress.mark != NULL)
		policy->reread_mark = mark_literal(
			increment->column.type, mark_from_stored(increment->column.type, plan->progress.mark));
	appending_want_index(increment, job);
	policy->overlooked = volatile_lists(plan, increment);
	if (plan->options->as_loaded || increment->feed.has_own_filter)
		policy->overlooked = add_overlooked(
			policy->overlooked,
			list_difference_int(
				list_union_int(joined_columns(plan, increment),
							   policy->overlooked != NIL ? llast(policy->overlooked) : NIL),
				key),
			increment);

	if (!plan->options->as_loaded && !was_skipped)
		policy->same_row = list_append_unique_int(key, increment->column.index);
	else if (key != NIL || was_skipped)
		policy->overlooked = add_overlooked(
			add_overlooked(policy->overlooked,
						   list_difference_int(all, key != NIL ? key : list_make1_int(0)),
						   increment),
			list_difference_int(all, key), increment);
}

void
appending_plan_unmarked(const RunPlan *plan, const Increment *increment, WriteJob *job)
{
	Idiom idiom = *increment->unmarked_idiom;
	Increment as_marked = {increment->feed,
						   {idiom.column, columns_find_exact(plan->select->columns, idiom.column)},
						   &idiom,
						   .flat = idiom.lifted,
						   .stamps = idiom.stamps};

	/* A total that has changed must be an error, so no column is overlooked for it. */
	foreach_ptr(const Stamp, stamp, idiom.stamps)
		if (stamp->occurrence->is_aggregated)
			as_marked.feed.has_own_filter = idiom.is_strict = false;
	appending_plan(plan, &as_marked, job);
}

List *
appending_explain(const RunPlan *plan, const Increment *increment)
{
	List *lists = volatile_lists(plan, increment);

	return lists != NIL
			   ? list_make1(psprintf("Overlooked in a row read again: %s",
									 sql_columns(NULL, plan->select->columns, llast(lists))))
			   : NIL;
}
