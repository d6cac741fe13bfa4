/*
 * touched.c
 *	  Reading all that the rows beyond a mark can have changed.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "utils/snapmgr.h"

#include "base/list.h"
#include "feed/group_set.h"
#include "feed/groups.h"
#include "feed/marks.h"
#include "feed/old_rows.h"
#include "feed/reading.h"
#include "feed/selects.h"
#include "feed/stamped.h"
#include "feed/touched.h"
#include "feed/whole.h"
#include "model/columns.h"
#include "query/preimage.h"
#include "query/rankings.h"
#include "query/unique.h"

/* Planning */

/* Can the stamped tables be asked directly which values of these columns their new rows have? */
static bool
can_scan(const RunPlan *plan, const Increment *increment, const List *columns)
{
	foreach_ptr(const Stamp, stamp, increment->stamps)
		if (stamp->occurrence->is_hidden ||
			!stamped_determines(stamp->occurrence, selects_rendered_columns(plan, columns)))
			return false;
	return increment->stamps != NIL;
}

/* What the stamped rows meet in the query */
typedef struct Shape
{
	bool spreads; /* one can change output rows that have earlier stamps */
	bool is_combined;
	bool is_filtered;
	bool is_exact;
	bool has_unstamped_twin;
} Shape;

static Shape
shape_of(const RunPlan *plan, const Increment *increment)
{
	Shape shape = {.is_exact = true};

	foreach_ptr(const Stamp, stamp, increment->stamps)
	{
		const Occurrence *occurrence = stamp->occurrence;

		shape.spreads |=
			(occurrence->rankings != NIL || occurrence->is_limited) &&
			slicing_find(occurrence, selects_rendered_column(plan, increment->column.index)) ==
				NULL;
		shape.is_combined |= slicing_is_combined(occurrence);
		shape.is_filtered |= occurrence->is_filtered || occurrence->is_inner_joined;
		shape.is_exact &= stamp->is_exact && !occurrence->is_outer_joined && !occurrence->is_hidden;
		foreach_ptr(const Occurrence, other, increment->occurrences)
			shape.has_unstamped_twin |= other->relation == occurrence->relation &&
										stamps_find(increment->stamps, other) == NULL;
	}
	return shape;
}

/* The columns that the rows are grouped by, or that all windows are partitioned by; or NIL. */
static List *
partition_columns(const RunPlan *plan, const Increment *increment)
{
	List *columns = NIL;

	for (int i = 0; i < plan->select->columns->natts && list_length(columns) < INDEX_MAX_KEYS; i++)
		if (can_scan(plan, increment, list_make1_int(i)) &&
			slicing_find(((Stamp *) linitial(increment->stamps))->occurrence,
						 selects_rendered_column(plan, i))
				->key.is_grouped)
			columns = lappend_int(columns, i);
	return columns;
}

/* Filters each stamped table by its own bound, in place of the output. */
static void
filter_tables(const RunPlan *plan, Increment *increment)
{
	Select *filtered = select_copy(increment->flat);
	List *occurrences = slicing_trace(filtered->query);

	foreach_ptr(const Stamp, stamp,
				stamps_of_column(occurrences, filtered->query,
								 selects_rendered_column(plan, increment->column.index)))
	{
		Expr *condition =
			marks_condition(increment, list_nth(increment->stamps, foreach_current_index(stamp)));

		if (condition != NULL)
			(void) slicing_restrict(stamp->occurrence, condition, false);
	}
	increment->feed.filtered = filtered;
	increment->feed.filter = NULL;
}

/* If a key has a row beyond the bound, its latest row is among those. */
static bool
picks_latest_rows(const RunPlan *plan, const Increment *increment, Shape shape)
{
	const Stamp *stamp = list_length(increment->stamps) == 1 ? linitial(increment->stamps) : NULL;
	const List *key = plan->job.policy.key;

	return stamp != NULL && shape.is_exact && !shape.has_unstamped_twin &&
		   !stamp->occurrence->is_aggregated && can_scan(plan, increment, key) &&
		   !plan->job.policy.overwrites &&
		   rankings_put_latest_first(increment->occurrences, stamp) &&
		   unique_is_proven(increment->flat->query, selects_rendered_columns(plan, key));
}

/* A filter on the output leaves each row as it is, but may let only some of a group's through. */
static bool
output_filter_splits_groups(const RunPlan *plan, const Increment *increment)
{
	const WritePolicy *policy = &plan->job.policy;
	bool is_on_boundaries = policy->scope == SCOPE_KEYS && policy->listed_keys == NIL &&
							list_member_int(policy->key, increment->column.index) &&
							!layout_type_differs(plan->job.layout, increment->column.index);

	return !is_on_boundaries && !groups_have_one_row(plan, increment->feed.unfiltered);
}

static const List *
columns_read_whole(const RunPlan *plan, const Increment *increment)
{
	return increment->group_columns != NIL ? increment->group_columns
										   : group_set_columns_of(&plan->job.policy);
}

/* The planner passes a filter on a day down to the table, but cannot use an index on its time. */
static bool
filters_rounded_time(const RunPlan *plan, const Increment *increment, Shape shape)
{
	return shape.is_exact && list_length(increment->stamps) == 1 && !shape.has_unstamped_twin &&
		   preimage_column(((Stamp *) linitial(increment->stamps))->key) != NULL &&
		   can_scan(plan, increment, list_make1_int(increment->column.index));
}

static void
plan_output_filter(const RunPlan *plan, Increment *increment, Shape shape)
{
	bool has_groups = can_scan(plan, increment, columns_read_whole(plan, increment));
	bool has_several_marks = list_length(increment->sources) > 1;
	bool spreads = shape.spreads && !plan->options->as_loaded;

	if (spreads && picks_latest_rows(plan, increment, shape))
		filter_tables(plan, increment);
	/* Filtering the output would take computing all of it. */
	else if (has_groups && (spreads || (shape.has_unstamped_twin && !plan->options->as_loaded) ||
							(shape.is_combined && (!shape.is_exact || has_several_marks))))
		increment->scans_groups = true;
	else if (spreads)
		increment->feed.filter = NULL;
	else
	{
		increment->queries_groups = output_filter_splits_groups(plan, increment);
		if (has_several_marks && shape.is_exact && !shape.is_combined)
			filter_tables(plan, increment);
		else if (filters_rounded_time(plan, increment, shape))
		{
			const char *filter = increment->feed.filter;

			filter_tables(plan, increment);
			increment->feed.filter = filter;
		}
	}
}

static void
plan_groups(const RunPlan *plan, Increment *increment, Shape shape)
{
	/* No index finds a surrogate key's rows in the source, but one on what it is made of does. */
	if (shape.is_combined && groups_have_one_row(plan, increment->feed.unfiltered))
		increment->group_columns = partition_columns(plan, increment);

	if (increment->idiom == NULL && !plan->renderer->use.watermark)
		plan_output_filter(plan, increment, shape);
	else if (!increment->bound.isnull)
	{
		FilterEffect effect = groups_filter_effect(plan, plan->rendered, increment->feed.unfiltered,
												   GetActiveSnapshot());

		increment->queries_groups = effect != FILTER_KEEPS_GROUPS;
		increment->translates_groups =
			effect == FILTER_CHANGES_ROWS &&
			groups_depend_on_filter(plan, columns_read_whole(plan, increment));
	}

	/* A row that has left the filter changes its group too. */
	if (increment->queries_groups && (shape.is_filtered || shape.has_unstamped_twin) &&
		!plan->options->as_loaded && !increment->feed.is_narrowed_by_vars)
		increment->scans_groups = can_scan(plan, increment, columns_read_whole(plan, increment));
}

/* The columns that say which stored row, or which rows of a key, a source's row has become. */
static List *
identity_columns(const RunPlan *plan, const Increment *increment)
{
	TupleDesc columns = plan->select->columns;
	List *key = NIL;

	if (!plan->job.policy.overwrites)
		return plan->job.policy.key;
	foreach_ptr(const char, name, plan->options->unique_key)
		key = lappend_int(key, columns_find(columns, name));
	if (key == NIL)
		key = selects_query_key(plan, increment->flat);
	return list_member_int(key, -1) ||
				   list_length(key) + list_length(group_set_columns_of(&plan->job.policy)) >
					   INDEX_MAX_KEYS
			   ? NIL
			   : key;
}

bool
touched_needs_row_key(const RunPlan *plan, const Increment *increment)
{
	return !plan->options->as_loaded && plan->job.policy.predicates == NIL &&
		   !increment->feed.is_narrowed_by_vars && identity_columns(plan, increment) != NIL;
}

/* The most of the identity that one stamped table determines. */
static List *
determined_identity(const RunPlan *plan, const Increment *increment, const List *identity)
{
	List *best = NIL;

	foreach_ptr(const Stamp, stamp, increment->stamps)
	{
		List *columns = NIL;
		bool reads_the_row = false;

		foreach_int(column, identity)
		{
			Expr *value = stamped_value(plan, increment, stamp->occurrence, column);

			if (value == NULL)
				continue;
			columns = lappend_int(columns, column);
			reads_the_row |= contain_var_clause((Node *) value);
		}
		if (reads_the_row && list_length(columns) > list_length(best))
			best = columns;
	}
	return best;
}

static void
plan_row_key(const RunPlan *plan, Increment *increment, Shape shape)
{
	const WritePolicy *policy = &plan->job.policy;
	List *identity = identity_columns(plan, increment);
	bool can_move =
		policy->overwrites && list_difference_int(group_set_columns_of(policy), identity) != NIL;

	if (!touched_needs_row_key(plan, increment) || (!shape.is_filtered && !can_move))
		return;
	increment->row_key = determined_identity(plan, increment, identity);
	increment->scans_row_keys = increment->row_key != NIL;
	if (increment->row_key == NIL && can_move)
		increment->row_key = identity;

	/* A change of a joined table can take rows out whose keys it does not tell. */
	foreach_ptr(const Stamp, stamp, increment->stamps)
		increment->scans_all_row_keys |=
			stamp->occurrence->is_filtered &&
			stamped_values(plan, increment, stamp->occurrence, increment->row_key) == NIL;
}

/* Has the watermark's filter been given up, because a window is not partitioned? */
static bool
reads_all_rows(const RunPlan *plan, const Increment *increment)
{
	return !increment->bound.isnull && increment->feed.filter == NULL &&
		   increment->feed.filtered == NULL && increment->idiom == NULL &&
		   !plan->renderer->use.watermark;
}

void
touched_plan(const RunPlan *plan, Increment *increment)
{
	Shape shape = shape_of(plan, increment);

	if (plan->job.policy.scope == SCOPE_NOTHING)
	{
		if (list_length(increment->sources) > 1 && shape.is_exact && !shape.is_combined &&
			!plan->renderer->use.watermark)
			filter_tables(plan, increment);
		return;
	}
	plan_groups(plan, increment, shape);
	increment->spares_old_rows =
		increment->has_old_rows_at_risk && groups_have_one_row(plan, increment->feed.unfiltered) &&
		(touched_reads_groups(increment) ? increment->group_columns != NIL
										 : reads_all_rows(plan, increment));
	if (increment->spares_old_rows)
		old_rows_check(plan, increment);
	plan_row_key(plan, increment, shape);
	if (increment->row_key != NIL && increment->feed.has_own_filter &&
		plan->mode == RUN_INCREMENTAL)
		groups_plan_full_query(plan, &increment->feed);
}

/* Reading */

bool
touched_reads_groups(const Increment *increment)
{
	bool has_bound = false;

	foreach_ptr(const MarkedSource, source, increment->sources)
		has_bound |= !source->bound.isnull;
	return has_bound && (increment->queries_groups || increment->scans_groups);
}

/* Adds the groups of the rows that the filtered query returns. */
static void
add_filtered(GroupSet *set, const Reading *reading)
{
	const RunPlan *plan = reading->plan;
	Select *select =
		whole_filtered(plan, group_set_select_list(plan, set->columns, plan->rendered->columns));

	reading_fold(reading, select);
	execute_select(select, reading->horizon.snapshot, true, group_set_add, set);
}

static void
read_unfiltered(const GroupSet *set, RowSink sink)
{
	const RunPlan *plan = set->reading->plan;
	Select *select = select_copy(plan->feed->unfiltered);

	reading_fold(set->reading, select);
	group_set_read(set, select, selects_candidate_columns_of(plan, select), NULL, sink);
}

/*
 * The filter can give a row another key than it really has, as when a visit is named after its
 * first event.  So the unfiltered query says which groups the new stamps are in.
 */
static void
add_translated(GroupSet *groups, const Increment *increment)
{
	const RunPlan *plan = groups->reading->plan;
	const Select *unfiltered = plan->feed->unfiltered;
	GroupSet *stamps = group_set_create(groups->reading, list_make1_int(increment->column.index));

	add_filtered(stamps, groups->reading);
	group_set_read(stamps, unfiltered,
				   group_set_select_list(plan, groups->columns, unfiltered->columns), NULL,
				   (RowSink){group_set_add, groups});
	group_set_end(stamps);
}

static void
read_groups(Reading *reading, const Increment *increment, RowSink sink)
{
	GroupSet *groups = group_set_create(reading, increment->group_columns);

	/* A listed partition is replaced whether or not it has changed. */
	group_set_add_listed(groups);
	if (increment->queries_groups)
		add_filtered(groups, reading);
	if (increment->translates_groups)
		add_translated(groups, increment);
	if (increment->scans_groups)
		stamped_add_groups(groups, increment, false);
	if (increment->spares_old_rows)
		old_rows_leave_out(reading, groups, sink);
	else
		read_unfiltered(groups, sink);
	group_set_end(groups);
}

/*
 * The identities of the stored rows that new rows of the sources stand for, less those that were
 * read.
 */
static GroupSet *
find_unread(const Reading *reading, const Increment *increment, GroupSet *read)
{
	const RunPlan *plan = reading->plan;
	const Select *target = group_set_target(plan);
	GroupSet *keys = group_set_create(reading, increment->row_key);
	GroupSet *stored = group_set_create(reading, read->columns);
	bool is_whole_identity = equal(keys->columns, read->columns);

	if (increment->scans_row_keys)
		stamped_add_groups(keys, increment, increment->scans_all_row_keys);
	else
		add_filtered(keys, reading);
	if (is_whole_identity)
		group_set_subtract(keys, read);
	group_set_read(keys, target, group_set_select_list(plan, stored->columns, target->columns),
				   NULL, (RowSink){group_set_add, stored});
	if (!is_whole_identity)
		group_set_subtract(stored, read);
	group_set_end(keys);
	return stored;
}

static void
remove_vanished(Reading *reading, const Increment *increment, GroupSet *read, RowSink sink)
{
	const RunPlan *plan = reading->plan;
	const Select *full = plan->feed->full;
	GroupSet *unread = find_unread(reading, increment, read);
	GroupSet *found = group_set_create(reading, unread->columns);

	/*
	 * Such a key may now have other rows.  They are written, unless they are only a part of a
	 * partition.
	 */
	read_unfiltered(
		unread, group_set_collect(
					found, plan->job.policy.scope == SCOPE_KEYS &&
								   list_difference_int(unread->columns, plan->job.policy.key) == NIL
							   ? sink
							   : (RowSink){NULL}));
	if (full != NULL)
		group_set_read(unread, full, group_set_select_list(plan, found->columns, full->columns),
					   NULL, (RowSink){group_set_add, found});
	group_set_subtract(unread, found);
	reading->job->vanished = unread->keys;
	reading->job->vanished_columns = unread->columns;
}

bool
touched_removes_rows(const RunPlan *plan, const Increment *increment)
{
	List *columns = list_union_int(increment->row_key, group_set_columns_of(&plan->job.policy));

	return increment->row_key != NIL && plan->mode == RUN_INCREMENTAL &&
		   (plan->feed->full != NULL || !plan->feed->has_own_filter) &&
		   !selects_adds_any(plan, columns);
}

void
touched_read(void *source, bool parallel, RowCallback sink, void *sink_state)
{
	Reading *reading = source;
	const RunPlan *plan = reading->plan;
	const Increment *increment = (const Increment *) plan->feed;
	GroupSet *read =
		touched_removes_rows(plan, increment)
			? group_set_create(reading, list_union_int(identity_columns(plan, increment),
													   group_set_columns_of(&plan->job.policy)))
			: NULL;
	RowSink next = {sink, sink_state};
	RowSink first = read != NULL ? group_set_collect(read, next) : next;

	if (touched_reads_groups(increment))
		read_groups(reading, increment, first);
	else if (increment->spares_old_rows)
		old_rows_leave_out(reading, NULL, first);
	else
		whole_read_filtered(reading, parallel, first.callback, first.state);
	if (read != NULL)
		remove_vanished(reading, increment, read, next);
}

List *
touched_explain(const RunPlan *plan, const Increment *increment)
{
	TupleDesc columns = plan->select->columns;
	List *lines = NIL;

	if (touched_reads_groups(increment))
		lines =
			list_make1(psprintf("Repaired: all rows of each touched (%s) are read",
								sql_columns(NULL, columns, columns_read_whole(plan, increment))));
	else if (reads_all_rows(plan, increment))
		lines = list_make1("Repaired: all rows are read, since one can change any later one");
	if (increment->spares_old_rows)
		lines = lappend(
			lines,
			"Repaired: old rows stay unless new ones change them, since the source has been purged");
	if (touched_removes_rows(plan, increment))
		lines = lappend(
			lines,
			psprintf(
				"Repaired: a stored row goes if its (%s) is read again and the query no longer has it",
				sql_columns(NULL, columns, increment->row_key)));
	return lines;
}
