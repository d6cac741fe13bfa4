/*
 * difference.c
 *	  The direct writer's way with a tracked model, most of whose rows are right already.
 *
 * Stored rows are paired with candidates by their key, or without one by all their columns.  A row
 * that has no partner is deleted or inserted.  The outcome must be that of statements.c.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "base/compare.h"
#include "base/list.h"
#include "write/diff.h"
#include "write/difference.h"
#include "write/duplicates.h"
#include "write/leaves.h"

typedef struct Difference
{
	const WriteJob *job;
	Candidates *candidates;
	Leaves *leaves;
	RowDiff *diff;
	MemoryContext row_context;
} Difference;

/* With a key the target is a single table, whose unique index finds the partner. */
static void
update_partner(const Difference *difference, TupleTableSlot *row)
{
	const List *columns = difference->job->policy.update_columns;
	Leaf *leaf = linitial(leaves_all(difference->leaves));
	TupleTableSlot *stored;

	slot_getallattrs(row);
	probe_seek(leaf_probe(leaf), row);
	stored = probe_next(leaf->probe);
	if (stored == NULL)
		heap_report_concurrent_change();
	foreach_int(column, columns)
	{
		if (compare_identical(row, column, stored, leaf->job.layout->attnums[column] - 1))
			continue;
		if (!heap_writer_update(leaf_heap(leaf), stored, row, columns,
								leaves_snapshot(difference->leaves)))
			heap_report_concurrent_change();
		return;
	}
}

static void
write_row(const Difference *difference, TupleTableSlot *row, bool has_partner)
{
	MemoryContext previous = MemoryContextSwitchTo(difference->row_context);

	if (!has_partner)
		heap_writer_insert(leaf_heap(leaves_route(difference->leaves, row)), row);
	else if (difference->job->policy.match_columns != NIL)
		update_partner(difference, row);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(difference->row_context);
}

static void
delete_rows(const Difference *difference, Spool *places)
{
	TupleTableSlot *row;

	for (spool_rewind(places); (row = spool_next(places)) != NULL;)
	{
		MemoryContext previous = MemoryContextSwitchTo(difference->row_context);
		RowPlace place = diff_place(row, 0);

		if (!heap_writer_delete(leaf_heap(leaves_find(difference->leaves, place.table)), &place.tid,
								leaves_snapshot(difference->leaves)))
			heap_report_concurrent_change();
		MemoryContextSwitchTo(previous);
		MemoryContextReset(difference->row_context);
	}
	spool_end(places);
}

static void
write_rows(const void *state)
{
	const Difference *difference = state;
	Spool *undecided = spool_begin(difference->job->layout->columns);
	const Candidate *candidate;
	TupleTableSlot *row;
	RowSet *paired;

	while ((candidate = candidates_next(difference->candidates)) != NULL)
		if (diff_take_identical(difference->diff, candidate->row))
			write_row(difference, candidate->row, true);
		else
		{
			diff_add_candidate(difference->diff, candidate->row, undecided->count);
			spool_put(undecided, candidate->row);
		}
	paired = row_set_create(undecided->count);
	delete_rows(difference, diff_finish(difference->diff, paired));
	spool_rewind(undecided);
	for (int64 position = 0; (row = spool_next(undecided)) != NULL; position++)
		write_row(difference, row, row_set_contains(paired, position));
	spool_end(undecided);
	leaves_close(difference->leaves);
}

void
difference_write(const WriteJob *job, Candidates *candidates, RowCounts *counts)
{
	const WritePolicy *policy = &job->policy;
	TupleDesc columns = job->layout->columns;
	Difference difference = {job, candidates,
							 .diff = diff_begin(columns, policy->match_columns != NIL
															 ? policy->match_columns
															 : sql_first_columns(columns->natts)),
							 .row_context = AllocSetContextCreate(
								 CurrentMemoryContext, "incmodel row", ALLOCSET_DEFAULT_SIZES)};

	diff_allow_taking(difference.diff);
	foreach_ptr(const char, condition,
				policy->condition != NULL ? policy->slices : list_make1("true"))
		diff_add_stored_where(difference.diff, job->target, condition, true);
	difference.leaves = leaves_open(job, counts);

	/* The rows outside the slices are the query's too. */
	duplicates_guard(job, DUPLICATES_IN_QUERY, write_rows, &difference);
	MemoryContextDelete(difference.row_context);
}
