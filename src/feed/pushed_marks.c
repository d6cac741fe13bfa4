/*
 * pushed_marks.c
 *	  Reading the rows from a mark on into the pushdown writer's work table, without their coming
 *	  here.
 *
 * This does in SQL what touched.c does with sets of keys.  Each statement may see later changes
 * than the one before.  So the mark goes by the first alone, and all rows of a key come from one.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"

#include "base/compare.h"
#include "base/list.h"
#include "feed/marks.h"
#include "feed/pushed_marks.h"
#include "feed/reading.h"
#include "feed/selects.h"
#include "feed/stamped.h"
#include "feed/touched.h"
#include "feed/whole.h"
#include "query/scan.h"

/* An expression could fail on a row that the query's filter keeps out. */
static bool
are_plain_columns(const Reading *reading, const List *columns)
{
	const Increment *increment = (const Increment *) reading->plan->feed;

	foreach_ptr(const Stamp, stamp, increment->stamps)
		foreach_ptr(Node, value,
					stamped_values(reading->plan, increment, stamp->occurrence, columns))
			if (!IsA(value, Var) ||
				exprType(value) !=
					TupleDescAttr(reading->job->layout->query,
								  list_nth_int(columns, foreach_current_index(value)))
						->atttypid)
				return false;
	return true;
}

static const char *
keys_obstacle(const Reading *reading)
{
	const Increment *increment = (const Increment *) reading->plan->feed;
	const WriteJob *job = reading->job;
	bool removes = touched_removes_rows(reading->plan, increment);

	/* A join with the keys would have all groups computed, where a list of them is a filter. */
	foreach_ptr(const Occurrence, occurrence, increment->occurrences)
		if (slicing_is_combined(occurrence))
			return "the touched groups of an aggregate or a window function are read by value";
	if ((touched_reads_groups(increment) && !increment->queries_groups) ||
		increment->translates_groups ||
		(increment->scans_groups && !are_plain_columns(reading, job->policy.key)) ||
		(removes && !are_plain_columns(reading, increment->row_key)) ||
		(removes && job->distributed_by != NO_COLUMN &&
		 !list_member_int(increment->row_key, job->distributed_by)))
		return "the touched keys are read by value";
	return NULL;
}

const char *
pushed_marks_obstacle(const Reading *reading)
{
	const Increment *increment = (const Increment *) reading->plan->feed;
	const char *obstacle = whole_why_not_pushed(reading);

	if (obstacle != NULL || increment->column.name == NULL)
		return obstacle;
	if (list_length(increment->sources) > 1)
		return "the branches of a UNION have a mark each";
	if (layout_needs_cast(reading->job->layout, increment->column.index))
		return "the watermark has another type in the target";
	return touched_reads_groups(increment) || touched_removes_rows(reading->plan, increment)
			   ? keys_obstacle(reading)
			   : NULL;
}

/* A Query for each stamped table that tells these columns, of its rows from the bound on. */
static List *
scans_of(const Reading *reading, const List *columns, bool is_unbounded)
{
	const Increment *increment = (const Increment *) reading->plan->feed;
	List *scans = NIL;

	foreach_ptr(const Stamp, stamp, increment->stamps)
	{
		List *values = stamped_values(reading->plan, increment, stamp->occurrence, columns);

		if (values != NIL)
			scans =
				lappend(scans, scan_query(stamp->occurrence, values,
										  is_unbounded ? NULL : marks_condition(increment, stamp)));
	}
	return scans;
}

static Query *
candidates_of(const Reading *reading, const Select *from)
{
	Select *select = select_copy(from);

	reading_fold(reading, select);
	return selects_where(selects_candidate_columns_of(reading->plan, select), select, NULL)->query;
}

static void
read_marked_keys(const Reading *reading, WorkTable *work)
{
	Query *rows = candidates_of(reading, reading->plan->feed->unfiltered);

	foreach_ptr(const char, match, work_table_matches(work, work->job->policy.key))
		work_table_add(work, rows,
					   psprintf("EXISTS (SELECT FROM %s AS " DEST_ALIAS " WHERE " IS_MARKER
								" AND %s)",
								work->name, match));
}

/* The markers get the watermark too, for the mark to go by. */
static void
mark_filtered(const Reading *reading, WorkTable *work)
{
	const RunPlan *plan = reading->plan;
	List *columns = list_union_int(work->job->policy.key,
								   list_make1_int(((const Increment *) plan->feed)->column.index));
	Select *select =
		whole_filtered(plan, sql_columns(SOURCE_ALIAS, plan->select->columns, columns));

	reading_fold(reading, select);
	work_table_add_markers(work, select->query, columns);
}

static void
read_groups(const Reading *reading, WorkTable *work)
{
	const List *key = work->job->policy.key;

	if (((const Increment *) reading->plan->feed)->scans_groups)
		foreach_ptr(const Query, scan, scans_of(reading, key, false))
			work_table_add_markers(work, scan, key);
	if (work->has_markers)
		read_marked_keys(reading, work);
	work_table_discard_markers(work);
}

/* Marks the stored keys that the scan's rows stand for, less those that were read. */
static void
mark_unread(WorkTable *work, const Query *scan, const List *row_key)
{
	const char *key = sql_columns(NULL, work->job->layout->columns, work->job->policy.key);

	foreach_ptr(const char, match, work_table_all_matches(work, row_key))
		work->has_markers |=
			work_table_execute(
				work,
				psprintf("INSERT INTO %s (" IS_MARKER ", %s) SELECT true, %s FROM (SELECT %s, "
						 "true AS " IS_MARKER " FROM %s AS " DEST_ALIAS
						 " WHERE EXISTS (SELECT FROM %s "
						 "WHERE %s) UNION ALL SELECT %s, false FROM %s) AS keys GROUP BY %s "
						 "HAVING pg_catalog.bool_and(" IS_MARKER ")",
						 work->name, key, key, key, sql_relation_name(work->job->target),
						 work_table_source(work, row_key), match, key, work->name, key),
				scan) > 0;
}

/* "from" is an item of a FROM list, which is either SQL's own, or stands for "rows". */
static void
unmark_found(const WorkTable *work, const char *from, const Query *rows)
{
	foreach_ptr(const char, match, work_table_matches(work, work->job->policy.key))
	{
		const char *sql = psprintf("DELETE FROM %s AS " DEST_ALIAS " WHERE " IS_MARKER
								   " AND EXISTS (SELECT FROM %s WHERE %s)",
								   work->name, from, match);

		if (rows != NULL)
			(void) work_table_execute(work, sql, rows);
		else
			sql_execute(sql);
	}
}

/* Leaves a marker for each stored key that has left the query. */
static void
mark_vanished(const Reading *reading, WorkTable *work)
{
	const Increment *increment = (const Increment *) reading->plan->feed;
	List *all_columns = sql_first_columns(work->job->layout->columns->natts);

	foreach_ptr(const Query, scan,
				scans_of(reading, increment->row_key, increment->scans_all_row_keys))
		mark_unread(work, scan, increment->row_key);
	if (!work->has_markers)
		return;
	read_marked_keys(reading, work);
	unmark_found(
		work,
		psprintf("(SELECT * FROM %s WHERE " IS_MARKER " IS NULL) AS " SOURCE_ALIAS, work->name),
		NULL);
	if (increment->feed.full != NULL)
		unmark_found(work, work_table_source(work, all_columns),
					 candidates_of(reading, increment->feed.full));
}

/* As candidates.c does for the other writers. */
static void
discard_outdated(WorkTable *work)
{
	const WritePolicy *policy = &work->job->policy;
	TupleDesc columns = work->job->layout->columns;
	Form_pg_attribute column = TupleDescAttr(columns, policy->versioned_by);
	const char *own = sql_column(SOURCE_ALIAS, columns, policy->versioned_by);
	Oid less = compare_less_operator(column);
	const char *is_unread =
		policy->loaded_up_to != NULL
			? compare_sql(column, sql_cast(quote_literal_cstr(policy->loaded_up_to), column), less,
						  own)
			: "false";

	foreach_ptr(const char, match, work_table_matches(work, policy->key))
		work_table_discard(
			work, psprintf("NOT (%s) AND EXISTS (SELECT FROM %s AS " DEST_ALIAS " WHERE %s AND %s)",
						   is_unread, work->name, match,
						   compare_sql(column, own, less,
									   sql_column(DEST_ALIAS, columns, policy->versioned_by))));
}

void
pushed_marks_read(Reading *reading, WorkTable *work)
{
	const Increment *increment = (const Increment *) reading->plan->feed;

	if (touched_reads_groups(increment))
		mark_filtered(reading, work);
	else
		whole_push(reading, work);
	if (reading->state != NULL && (work->candidates > 0 || work->has_markers))
		marks_watch_table(reading->state, work);
	if (touched_reads_groups(increment))
		read_groups(reading, work);
	if (touched_removes_rows(reading->plan, increment))
		mark_vanished(reading, work);
	if (work->job->policy.versioned_by != NO_COLUMN && work->candidates > 1)
		discard_outdated(work);
}
