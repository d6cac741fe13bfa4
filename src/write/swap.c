/*
 * swap.c
 *	  The swap writer: loads new storage in bulk, then makes it the target's.
 *
 * 1. Load.  The caller's lock keeps the target's writers out, while its readers go on.
 * 2. Swap, and build the indexes, under AccessExclusiveLock.  The table keeps its OID, and so its
 *	  views, grants and all else that hangs on it.
 *
 * If columns change, the new storage gets the change before the load, and the target at the swap,
 * once it is emptied.  Both go through the same ALTER TABLE, and so end up with the same layout.
 *
 * The rows are written frozen.  A snapshot from before the swap can no longer reach the old rows,
 * and would otherwise see an empty table.  A new target is its own new storage.
 */
#include "postgres.h"

#include "access/multixact.h"
#include "access/table.h"
#include "access/xact.h"
#include "commands/cluster.h"
#include "commands/tablecmds.h"
#include "pgstat.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "target/changes.h"
#include "target/table.h"
#include "write/candidates.h"
#include "write/cast.h"
#include "write/duplicates.h"
#include "write/heap.h"
#include "write/swap.h"

typedef struct Swap
{
	const WriteJob *job;
	Oid storage;
	int64 row_count;
} Swap;

/* Then the target's present constraints cannot judge the new rows, which are checked afterwards. */
static bool
changes_definition(const WriteJob *job)
{
	return job->column_changes != NIL || job->constraints.drops != NIL || job->hook_drops != NIL;
}

static void
insert_row(TupleTableSlot *row, void *writer)
{
	heap_writer_insert(writer, row);
}

static void
load(const WriteJob *job, Oid storage_id, RowSource produce, void *source, RowCounts *counts)
{
	Relation target = table_open(job->target, NoLock);
	Relation storage = table_open(storage_id, AccessExclusiveLock);
	HeapWriter *writer =
		heap_writer_begin(changes_definition(job) ? NULL : target, storage, job, 1, counts);

	if (job->policy.latest_by != NO_COLUMN || job->policy.has_removals ||
		job->policy.key_is_unique != job->indexes.key_is_unique)
	{
		Candidates *candidates = candidates_collect(job, produce, source);
		const Candidate *candidate;

		while ((candidate = candidates_next(candidates)) != NULL)
			if (!candidate->removes_key)
				heap_writer_insert(writer, candidate->row);
		candidates_end(candidates);
	}
	else
	{
		/* There is nothing to settle, and building the key's index finds any duplicate. */
		RowSink sink = cast_rows(job, job->layout->columns, (RowSink){insert_row, writer});

		produce(source, heap_writer_is_parallel_safe(writer), sink.callback, sink.state);
	}

	heap_writer_end(writer);
	table_close(storage, NoLock);
	table_close(target, NoLock);
	CommandCounterIncrement();
}

static Oid
create_storage(const WriteJob *job, RowCounts *counts)
{
	Relation target = table_open(job->target, NoLock);
	Oid storage;

	Assert(CheckRelationLockedByMe(target, ShareRowExclusiveLock, true));
	CheckTableNotInUse(target, "rebuild");
	counts->deleted = target_for_each_row(target, NULL, NULL);
	storage = make_new_heap(job->target, target->rd_rel->reltablespace, target->rd_rel->relam,
							job->is_unlogged ? RELPERSISTENCE_UNLOGGED : RELPERSISTENCE_PERMANENT,
							ShareRowExclusiveLock);
	table_close(target, NoLock);

	if (job->column_changes != NIL)
	{
		/* The target's own ALTER TABLE will want the name that the storage has now. */
		RenameRelationInternal(storage, psprintf("pg_temp_%u_new", job->target), true, false);
		CommandCounterIncrement();
		sql_execute(changes_statement(storage, job->column_changes));
	}
	return storage;
}

Oid
swap_load(const WriteJob *job, RowSource produce, void *source, RowCounts *counts)
{
	Oid storage = job->target_is_new ? job->target : create_storage(job, counts);

	Assert(job->policy.scope == SCOPE_EVERYTHING && !job->is_partitioned && !job->is_remote);
	load(job, storage, produce, source, counts);
	return storage;
}

static void
exchange_storage(const Swap *swap)
{
	const WriteJob *job = swap->job;
	Relation target;

	LockRelationOid(job->target, AccessExclusiveLock);
	sql_execute_all(job->hook_drops);
	constraints_execute(job->target, job->constraints.drops);
	indexes_drop_obsolete(job->target, &job->indexes, true);
	if (job->column_changes != NIL)
	{
		sql_execute(psprintf("TRUNCATE %s", sql_relation_name(job->target)));
		sql_execute(changes_statement(job->target, job->column_changes));
	}

	/* To SERIALIZABLE readers and to the statistics, this is a TRUNCATE and a reload. */
	target = table_open(job->target, NoLock);
	CheckTableForSerializableConflictIn(target);
	TransferPredicateLocksToHeapRelation(target);
	pgstat_count_truncate(target);
	pgstat_count_heap_insert(target, swap->row_count);
	table_close(target, NoLock);

	finish_heap_swap(job->target, swap->storage, false, false, true, true, RecentXmin,
					 ReadNextMultiXactId(), get_rel_persistence(swap->storage));
	CommandCounterIncrement();
	if (changes_definition(job))
		heap_check_stored_rows(job->target);
}

static void
put_in_place(const void *state)
{
	const Swap *swap = state;
	const WriteJob *job = swap->job;

	if (!job->target_is_new)
		exchange_storage(swap);

	/* First, since a primary key can serve as the key's index. */
	constraints_execute(job->target, job->constraints.adds);
	indexes_create_missing(job->target, &job->indexes);
}

void
swap_finish(const WriteJob *job, Oid storage, const RowCounts *counts)
{
	Swap swap = {job, storage, counts->inserted};

	duplicates_guard(job, DUPLICATES_IN_QUERY, put_in_place, &swap);
}
