/*
 * direct.c
 *	  The direct writer: index probes and heap writes, with no SQL in between.
 *
 * Candidates come in key order, so the probes walk through the index once.  Each key is visited
 * once, and so never meets a row that this run wrote.  The outcome must be that of statements.c.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "utils/memutils.h"

#include "base/compare.h"
#include "base/list.h"
#include "write/cast.h"
#include "write/direct.h"
#include "write/duplicates.h"
#include "write/leaves.h"

typedef struct DirectWriter
{
	const WriteJob *job;
	RowCounts *counts;
	MemoryContext context;
	MemoryContext row_context;
	Leaves *leaves;
	List *all_columns;
	SortSupportData latest_order;

	/* Windows, and keys with several candidates, are compared all at once, at the end. */
	RowDiff *group_diff;
	Spool *group_rows;
} DirectWriter;

/* The stored rows of one candidate's key, in whichever partition. */
typedef struct KeyRows
{
	const List *leaves;
	TupleTableSlot *candidate;
	int next_leaf;
	Leaf *leaf; /* that of the row last returned */
} KeyRows;

static KeyRows
rows_of_key(DirectWriter *writer, const Candidate *candidate)
{
	return (KeyRows){leaves_for_key(writer->leaves, candidate), candidate->row};
}

static TupleTableSlot *
next_stored(KeyRows *rows)
{
	for (;;)
	{
		TupleTableSlot *stored = rows->leaf != NULL ? probe_next(rows->leaf->probe) : NULL;

		if (stored != NULL || rows->next_leaf == list_length(rows->leaves))
			return stored;
		rows->leaf = list_nth(rows->leaves, rows->next_leaf++);
		probe_seek(leaf_probe(rows->leaf), rows->candidate);
	}
}

static int
stored_index(const Leaf *leaf, int column)
{
	return leaf->job.layout->attnums[column] - 1;
}

static bool
rows_agree(TupleTableSlot *row, const Leaf *leaf, TupleTableSlot *stored, const List *columns)
{
	foreach_int(column, columns)
		if (!compare_identical(row, column, stored, stored_index(leaf, column)))
			return false;
	return true;
}

static void
insert(DirectWriter *writer, TupleTableSlot *row)
{
	heap_writer_insert(leaf_heap(leaves_route(writer->leaves, row)), row);
}

static bool
try_delete(DirectWriter *writer, Leaf *leaf, ItemPointer tid)
{
	return heap_writer_delete(leaf_heap(leaf), tid, leaves_snapshot(writer->leaves));
}

static bool
try_update(DirectWriter *writer, Leaf *leaf, TupleTableSlot *stored, TupleTableSlot *row)
{
	if (leaves_route(writer->leaves, row) == leaf)
		return heap_writer_update(leaf_heap(leaf), stored, row, writer->job->policy.update_columns,
								  leaves_snapshot(writer->leaves));

	/* It moves to another partition, which counts as one update, as it does in SQL. */
	if (!try_delete(writer, leaf, &stored->tts_tid))
		return false;
	insert(writer, row);
	writer->counts->deleted--;
	writer->counts->inserted--;
	writer->counts->updated++;
	return true;
}

/* Returns false if the stored row changed under it. */
static bool
try_merge_into(DirectWriter *writer, const Candidate *candidate, Leaf *leaf, TupleTableSlot *stored)
{
	const WritePolicy *policy = &writer->job->policy;

	if (policy->latest_by != NO_COLUMN &&
		compare_columns(candidate->row, policy->latest_by, stored,
						stored_index(leaf, policy->latest_by), &writer->latest_order) < 0)
		return true;
	if (candidate->removes_key)
		return try_delete(writer, leaf, &stored->tts_tid);
	return rows_agree(candidate->row, leaf, stored, policy->update_columns) ||
		   try_update(writer, leaf, stored, candidate->row);
}

static void
merge(DirectWriter *writer, const Candidate *candidate)
{
	KeyRows rows = rows_of_key(writer, candidate);
	TupleTableSlot *stored;

	Assert(candidate->starts_key && candidate->ends_key);

	/* As UPDATE does under READ COMMITTED, start over from the row's new version. */
	while ((stored = next_stored(&rows)) != NULL &&
		   !try_merge_into(writer, candidate, rows.leaf, stored))
	{
		leaves_catch_up(writer->leaves);
		rows = rows_of_key(writer, candidate);
	}
	if (stored == NULL && !candidate->removes_key)
		insert(writer, candidate->row);

	/* No index keeps others from putting a key into a partitioned table twice. */
	if (stored != NULL && writer->job->is_partitioned && next_stored(&rows) != NULL)
		duplicates_report_key(DUPLICATES_IN_TARGET, candidate->row, writer->job->policy.key);
}

static void
replace_by_one(DirectWriter *writer, const Candidate *candidate)
{
	KeyRows rows = rows_of_key(writer, candidate);
	bool is_settled = candidate->removes_key;
	TupleTableSlot *stored;

	while ((stored = next_stored(&rows)) != NULL)
	{
		if (!is_settled && rows_agree(candidate->row, rows.leaf, stored, writer->all_columns))
			is_settled = true;
		else if (!try_delete(writer, rows.leaf, &stored->tts_tid))
			heap_report_concurrent_change();
		MemoryContextReset(writer->row_context);
	}
	if (!is_settled)
		insert(writer, candidate->row);
}

static void
begin_groups(DirectWriter *writer)
{
	MemoryContext previous = MemoryContextSwitchTo(writer->context);

	writer->group_diff = diff_begin(writer->job->layout->columns, writer->all_columns);
	writer->group_rows = spool_begin(writer->job->layout->columns);
	MemoryContextSwitchTo(previous);
}

/* A window's rows are in the diff already. */
static bool
is_in_windows(const WritePolicy *policy, const Leaf *leaf, TupleTableSlot *stored)
{
	int i = policy->scope == SCOPE_WINDOWS ? stored_index(leaf, policy->window_column) : NO_COLUMN;

	return i != NO_COLUMN &&
		   window_set_contain(policy->windows, stored->tts_values[i], stored->tts_isnull[i]);
}

static void
add_to_group(DirectWriter *writer, const Candidate *candidate)
{
	const WritePolicy *policy = &writer->job->policy;
	KeyRows rows = rows_of_key(writer, candidate);
	bool is_alone = policy->scope == SCOPE_WINDOWS && diff_stored_count(writer->group_diff) == 0;
	TupleTableSlot *stored;

	if (writer->group_diff == NULL)
		begin_groups(writer);
	while (policy->key != NIL && candidate->starts_key && (stored = next_stored(&rows)) != NULL)
	{
		is_alone = false;
		if (!is_in_windows(policy, rows.leaf, stored))
			diff_add_stored(writer->group_diff, stored, rows.leaf->job.layout->attnums,
							diff_place_reference(writer->group_diff,
												 (RowPlace){rows.leaf->oid, stored->tts_tid},
												 true));
	}

	/* A new window has nothing to compare with. */
	if (is_alone)
		insert(writer, candidate->row);
	else if (!diff_take_identical(writer->group_diff, candidate->row))
	{
		diff_add_candidate(writer->group_diff, candidate->row, writer->group_rows->count);
		spool_put(writer->group_rows, candidate->row);
	}
}

static void
replace_groups(DirectWriter *writer)
{
	RowSet *held = row_set_create(writer->group_rows->count);
	Spool *surplus = diff_finish(writer->group_diff, held);
	TupleTableSlot *row;

	spool_rewind(surplus);
	while ((row = spool_next(surplus)) != NULL)
	{
		RowPlace place = diff_place(row, 0);

		MemoryContextSwitchTo(writer->row_context);
		if (!try_delete(writer, leaves_find(writer->leaves, place.table), &place.tid))
			heap_report_concurrent_change();
		MemoryContextSwitchTo(writer->context);
		MemoryContextReset(writer->row_context);
	}
	spool_end(surplus);

	spool_rewind(writer->group_rows);
	for (int64 position = 0; (row = spool_next(writer->group_rows)) != NULL; position++)
		if (!row_set_contains(held, position))
			insert(writer, row);
	spool_end(writer->group_rows);
}

static void
write_candidate(DirectWriter *writer, const Candidate *candidate)
{
	const WritePolicy *policy = &writer->job->policy;

	/* A rebuild comes here only with partitions that are new. */
	if (policy->scope == SCOPE_NOTHING || policy->scope == SCOPE_EVERYTHING)
	{
		if (!candidate->removes_key)
			insert(writer, candidate->row);
	}
	else if (policy->match_columns != NIL)
		merge(writer, candidate);
	else if (policy->scope == SCOPE_KEYS && candidate->starts_key && candidate->ends_key)
		replace_by_one(writer, candidate);
	else
		add_to_group(writer, candidate);
}

void
direct_write(const WriteJob *job, Candidates *candidates, RowCounts *counts)
{
	const WritePolicy *policy = &job->policy;
	TupleDesc columns = job->layout->columns;
	DirectWriter writer = {.job = job,
						   .counts = counts,
						   .context = CurrentMemoryContext,
						   .all_columns = sql_first_columns(columns->natts)};
	const Candidate *candidate;

	if (policy->scope == SCOPE_WINDOWS)
	{
		begin_groups(&writer);
		diff_allow_taking(writer.group_diff);
		diff_add_stored_where(
			writer.group_diff, job->target,
			window_set_condition(policy->windows, sql_column(NULL, columns, policy->window_column)),
			true);
	}
	else if (candidates_collected(candidates) == 0)
		return;

	writer.leaves = leaves_open(job, counts);
	if (policy->latest_by != NO_COLUMN)
		compare_prepare(&writer.latest_order, TupleDescAttr(columns, policy->latest_by));

	writer.row_context =
		AllocSetContextCreate(writer.context, "incmodel row", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(writer.row_context);
	while ((candidate = candidates_next(candidates)) != NULL)
	{
		write_candidate(&writer, candidate);
		MemoryContextReset(writer.row_context);
	}
	MemoryContextSwitchTo(writer.context);

	if (writer.group_diff != NULL)
		replace_groups(&writer);
	leaves_close(writer.leaves);
	MemoryContextDelete(writer.row_context);
}

typedef struct Pipe
{
	HeapWriter *heap;
	Overlap *overlap;
	Candidates *doubtful;
} Pipe;

static void
pipe_row(TupleTableSlot *row, void *state)
{
	Pipe *piping = state;

	if (piping->overlap == NULL || reread_is_new(piping->overlap, row))
		heap_writer_insert(piping->heap, row);
	else
		candidates_add(row, piping->doubtful);
}

Candidates *
direct_pipe(const WriteJob *job, Overlap *overlap, RowSource produce, void *source,
			RowCounts *counts)
{
	Relation target = table_open(job->target, NoLock);
	Pipe piping = {heap_writer_begin(target, NULL, job, 1, counts), overlap, candidates_begin(job)};
	RowSink sink = cast_rows(job, job->layout->columns, (RowSink){pipe_row, &piping});

	produce(source, heap_writer_is_parallel_safe(piping.heap), sink.callback, sink.state);
	heap_writer_end(piping.heap);
	table_close(target, NoLock);
	return piping.doubtful;
}
