/*
 * old_rows.c
 *	  Leaving alone the stored rows that a window function reads only for the sake of new ones.
 *
 * A row that is only added changes no earlier one if the windows look behind.  Otherwise the query
 * is computed with and without the new rows, to see which ones they change.  Neither tells what the
 * former version of an updated row did to the others, so its partition is written whole.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"

#include "base/list.h"
#include "feed/groups.h"
#include "feed/marks.h"
#include "feed/old_rows.h"
#include "feed/selects.h"
#include "feed/touched.h"
#include "query/rankings.h"
#include "write/diff.h"

/* With the stamp in the key, a row that gets another one is a deleted row and a new one. */
static bool
can_be_restamped(const RunPlan *plan, const Increment *increment)
{
	return !list_member_int(plan->job.policy.key, increment->column.index);
}

static List *
key_and_stamp(const RunPlan *plan, const Increment *increment)
{
	return lappend_int(list_copy(plan->job.policy.key), increment->column.index);
}

/* That takes a stored row for each of the table's rows that goes into a window. */
static bool
can_find_restamped(const RunPlan *plan, const Increment *increment, const Occurrence *occurrence)
{
	return !occurrence->is_aggregated && !occurrence->is_filtered_late &&
		   list_length(plan->job.policy.key) < INDEX_MAX_KEYS &&
		   touched_own_values(plan, increment, occurrence, key_and_stamp(plan, increment)) != NIL;
}

void
old_rows_plan(const RunPlan *plan, Increment *increment)
{
	const WritePolicy *policy = &plan->job.policy;
	const Stamp *stamp = list_length(increment->stamps) == 1 ? linitial(increment->stamps) : NULL;
	const Occurrence *occurrence = stamp != NULL ? stamp->occurrence : NULL;

	if (stamp == NULL || increment->bound.isnull || occurrence->rankings == NIL ||
		occurrence->is_hidden || policy->scope != SCOPE_KEYS || policy->overwrites ||
		touched_determines(occurrence, selects_rendered_columns(plan, policy->key)) ||
		!groups_have_one_row(plan, increment->feed.unfiltered))
		return;
	foreach_ptr(const Occurrence, other, increment->occurrences)
		if (other != occurrence && other->relation == occurrence->relation)
			return;
	if (plan->options->as_loaded)
		increment->old_rows = OLD_ROWS_ALL_STAY;
	else if (can_be_restamped(plan, increment) && !can_find_restamped(plan, increment, occurrence))
		return;
	else if (rankings_follow_stamp(increment->occurrences, stamp))
		increment->old_rows = OLD_ROWS_STAY;
	else if (increment->feed.has_own_filter && increment->group_columns != NIL)
		increment->old_rows = OLD_ROWS_ARE_COMPARED;
}

/* The groups by these columns in which a stored row has since got another stamp. */
static GroupSet *
find_restamped(const Reading *reading, const Increment *increment, const List *columns)
{
	const RunPlan *plan = reading->plan;
	const Select *target = group_set_target(plan);
	GroupSet *groups = group_set_create(reading, columns);
	GroupSet *keys;
	GroupSet *stored;
	GroupSet *present;

	if (increment->old_rows == OLD_ROWS_ALL_STAY || !can_be_restamped(plan, increment))
		return groups;
	keys = group_set_create(reading, plan->job.policy.key);
	stored = group_set_create(reading, key_and_stamp(plan, increment));
	present = group_set_create(reading, stored->columns);
	touched_add_scanned(keys, increment, false);
	touched_add_scanned(present, increment, false);
	group_set_read(keys, target, group_set_select_list(plan, stored->columns, target->columns),
				   NULL, (RowSink){group_set_add, stored});
	group_set_subtract(stored, present);
	group_set_read(stored, target, group_set_select_list(plan, groups->columns, target->columns),
				   NULL, (RowSink){group_set_add, groups});
	group_set_end(stored);
	group_set_end(keys);
	return groups;
}

/* The query as it would be without the rows from the bound on. */
static const Select *
without_new_rows(const Increment *increment)
{
	const Stamp *stamp = linitial(increment->stamps);
	Select *select = select_copy(increment->flat);

	foreach_ptr(const Occurrence, occurrence, slicing_trace(select->query))
		if (occurrence->relation == stamp->occurrence->relation)
			(void) slicing_restrict(occurrence, make_notclause(marks_condition(increment, stamp)),
									false);
	return select;
}

static void
add_former(TupleTableSlot *row, void *diff)
{
	diff_add_stored(diff, row, NULL, 0);
}

static void
ignore_pair(int64 reference, int64 position, void *unused)
{
}

static void
read_changed_rows(const GroupSet *groups, const Increment *increment, RowSink sink)
{
	const RunPlan *plan = groups->reading->plan;
	const Select *former = without_new_rows(increment);
	const char *columns = selects_candidate_columns_of(plan, former);
	Spool *rows = spool_begin(selects_where(columns, former, NULL)->columns);
	RowDiff *diff = diff_begin(rows->desc, sql_first_columns(rows->desc->natts));
	TupleTableSlot *row;
	RowSet *unchanged;

	group_set_read(groups, former, columns, NULL, (RowSink){add_former, diff});
	touched_read_unfiltered(groups, NULL, (RowSink){spool_keep_row, rows});
	diff_add_candidates(diff, rows);
	unchanged = row_set_create(rows->count);
	diff_pair(diff, unchanged, ignore_pair, NULL);
	spool_rewind(rows);
	for (int64 position = 0; (row = spool_next(rows)) != NULL; position++)
		if (!row_set_contains(unchanged, position))
			sink.callback(row, sink.state);
	spool_end(rows);
}

void
old_rows_read_groups(GroupSet *groups, const Increment *increment, RowSink sink)
{
	GroupSet *restamped = find_restamped(groups->reading, increment, groups->columns);

	touched_read_unfiltered(restamped, NULL, sink);
	group_set_subtract(groups, restamped);
	if (increment->old_rows == OLD_ROWS_ARE_COMPARED)
		read_changed_rows(groups, increment, sink);
	else
		touched_read_unfiltered(groups, marks_output_condition(groups->reading->plan, increment),
								sink);
}

void
old_rows_read_all(const Reading *reading, const Increment *increment, RowSink sink)
{
	const RunPlan *plan = reading->plan;
	GroupSet *restamped = find_restamped(reading, increment, NIL);

	execute_select(selects_where(selects_candidate_columns(plan), plan->rendered,
								 group_set_is_empty(restamped)
									 ? marks_output_condition(plan, increment)
									 : NULL),
				   reading->horizon.snapshot, true, sink.callback, sink.state);
	group_set_end(restamped);
}
