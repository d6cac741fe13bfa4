/*
 * old_rows.c
 *	  Leaving alone the stored rows that a window function reads only for the sake of new ones.
 *
 * The query is computed with and without the new rows, to see which old ones they change.  That
 * does not tell what the former version of an updated row did to the others, so its partition is
 * written whole.
 */
#include "postgres.h"

#include "base/list.h"
#include "feed/groups.h"
#include "feed/old_rows.h"
#include "feed/purge.h"
#include "feed/refusal.h"
#include "feed/selects.h"
#include "feed/stamped.h"
#include "feed/whole.h"
#include "model/columns.h"
#include "progress/mark.h"
#include "query/conditions.h"
#include "write/diff.h"

bool
old_rows_are_at_risk(const RunPlan *plan, const Increment *increment, Progress *progress)
{
	const Stamp *stamp = list_length(increment->stamps) == 1 ? linitial(increment->stamps) : NULL;
	List *key = NIL;

	if (stamp == NULL || stamp->occurrence->rankings == NIL || increment->bound.isnull ||
		plan->options->strategy == STRATEGY_INSERT_OVERWRITE ||
		selects_adds_any(plan, list_make1_int(increment->column.index)))
		return false;
	foreach_ptr(const Occurrence, other, increment->occurrences)
		if (other != stamp->occurrence && other->relation == stamp->occurrence->relation)
			return false;
	foreach_ptr(const char, name, options_matching_columns(plan->options))
		key = lappend_int(key, columns_find(plan->rendered->columns, name));
	return key != NIL && !stamped_determines(stamp->occurrence, key) &&
		   purge_took_earliest(plan, increment, progress);
}

static List *
version_columns(const RunPlan *plan, const Increment *increment)
{
	return lappend_int(list_copy(plan->job.policy.key), increment->column.index);
}

/*
 * Can a row of the source get a new stamp, and still go into the same stored row?  If not, its
 * update is a deletion and an insertion.
 */
static bool
minds_updates(const RunPlan *plan, const Increment *increment)
{
	const Stamp *stamp = linitial(increment->stamps);

	return !plan->options->as_loaded &&
		   !list_member_int(plan->job.policy.key, increment->column.index) &&
		   (!stamp->occurrence->is_aggregated ||
			groups_depend_on_filter(plan, list_make1_int(increment->column.index)));
}

void
old_rows_check(const RunPlan *plan, Increment *increment)
{
	const Occurrence *occurrence = ((Stamp *) linitial(increment->stamps))->occurrence;
	List *version = version_columns(plan, increment);

	if (minds_updates(plan, increment) &&
		(occurrence->is_aggregated || list_length(version) > INDEX_MAX_KEYS ||
		 stamped_values(plan, increment, occurrence, version) == NIL))
		refusal_note(
			&increment->feed, ERRCODE_INVALID_OBJECT_DEFINITION,
			psprintf("%s has been purged, and a run cannot tell its updated rows from new ones",
					 sql_relation_name(occurrence->relation)),
			"An update can change a window function's old results, and what is left of the source cannot give them all back.",
			"Collect the source's rows in an incremental model of their own, and read that. Or set as_loaded=true if they are never updated.");
}

/* Adds the groups in which a stored row has since got another stamp, as far as its key tells. */
static void
add_restamped(GroupSet *groups, const Increment *increment)
{
	const Reading *reading = groups->reading;
	const RunPlan *plan = reading->plan;
	const Select *target = group_set_target(plan);
	List *version = version_columns(plan, increment);
	GroupSet *keys;
	GroupSet *stored;
	GroupSet *present;

	if (!minds_updates(plan, increment))
		return;
	keys = group_set_create(reading, plan->job.policy.key);
	stored = group_set_create(reading, version);
	present = group_set_create(reading, version);
	stamped_add_groups(keys, increment, false);
	stamped_add_groups(present, increment, false);
	group_set_read(keys, target, group_set_select_list(plan, version, target->columns), NULL,
				   (RowSink){group_set_add, stored});
	group_set_subtract(stored, present);
	group_set_read(stored, target, group_set_select_list(plan, groups->columns, target->columns),
				   NULL, (RowSink){group_set_add, groups});
	group_set_end(stored);
	group_set_end(keys);
}

/* Where the new rows begin: at the bound, or before it if the model's own filter has a margin. */
static Node *
first_new_stamp(const Reading *reading, const Increment *increment)
{
	const RunPlan *plan = reading->plan;
	Oid type = increment->column.type;
	const char *bound = mark_literal(type, increment->bound);
	Select *select;
	Spool *result;
	NullableDatum first;

	select = plan->feed->has_own_filter || plan->renderer->use.watermark
				 ? whole_filtered(plan, psprintf("least(pg_catalog.min(%s), %s)",
												 sql_column(SOURCE_ALIAS, plan->select->columns,
															increment->column.index),
												 bound))
				 : select_analyze(psprintf("SELECT %s", bound), NULL);
	result = spool_begin(select->columns);
	execute_select(select, reading->horizon.snapshot, true, spool_keep_row, result);
	spool_rewind(result);
	first.value = slot_getattr(spool_next(result), 1, &first.isnull);
	return (Node *) mark_constant(type, first);
}

static const Select *
without_new_rows(const Reading *reading, const Increment *increment)
{
	const Stamp *stamp = linitial(increment->stamps);
	Select *select = select_copy(increment->flat);
	Expr *is_old = conditions_compare(copyObject((Node *) stamp->key), "<",
									  first_new_stamp(reading, increment));

	foreach_ptr(const Occurrence, occurrence, slicing_trace(select->query))
		if (occurrence->relation == stamp->occurrence->relation)
			(void) slicing_restrict(occurrence, is_old, false);
	return select;
}

static void
read_candidates(const Reading *reading, const GroupSet *groups, const Select *from, RowSink sink)
{
	const char *columns = selects_candidate_columns_of(reading->plan, from);

	if (groups != NULL)
		group_set_read(groups, from, columns, NULL, sink);
	else
		execute_select(selects_where(columns, from, NULL), reading->horizon.snapshot, true,
					   sink.callback, sink.state);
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
read_changed_rows(const Reading *reading, const GroupSet *groups, RowSink sink)
{
	const RunPlan *plan = reading->plan;
	const Increment *increment = (const Increment *) plan->feed;
	Spool *rows = spool_begin(
		selects_where(selects_candidate_columns_of(plan, increment->flat), increment->flat, NULL)
			->columns);
	RowDiff *diff = diff_begin(rows->desc, sql_first_columns(rows->desc->natts));
	TupleTableSlot *row;
	RowSet *unchanged;

	read_candidates(reading, groups, without_new_rows(reading, increment),
					(RowSink){add_former, diff});
	read_candidates(reading, groups, increment->flat, (RowSink){spool_keep_row, rows});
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
old_rows_leave_out(const Reading *reading, GroupSet *groups, RowSink sink)
{
	const Increment *increment = (const Increment *) reading->plan->feed;
	GroupSet *restamped = group_set_create(reading, groups != NULL ? groups->columns : NIL);
	add_restamped(restamped, increment);
	if (groups != NULL)
	{
		read_candidates(reading, restamped, increment->flat, sink);
		group_set_subtract(groups, restamped);
		read_changed_rows(reading, groups, sink);
		return;
	}
	if (group_set_is_empty(restamped))
		read_changed_rows(reading, NULL, sink);
	else
		read_candidates(reading, NULL, increment->flat, sink);
	group_set_end(restamped);
}
