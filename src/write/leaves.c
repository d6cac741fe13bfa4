/*
 * leaves.c
 *	  The tables that the direct writer writes to: the target itself, or its partitions.
 *
 * A partition is locked only once it is used, so a small run needs few locks however many there
 * are.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "executor/execPartition.h"
#include "executor/executor.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/list.h"
#include "target/partitions.h"
#include "target/table.h"
#include "write/leaves.h"

struct Leaves
{
	const WriteJob *job;
	RowCounts *counts;
	MemoryContext context;
	Snapshot snapshot;
	List *all;	  /* by OID */
	Leaf *latest; /* the one last found */

	/* For a partitioned target */
	Relation root;
	ModifyTableState *routing_state;
	PartitionTupleRouting *routing;
	TupleTableSlot *root_row;
	bool key_tells_leaf;
};

/* The executor's routing expects to be part of an INSERT; logical replication fakes it alike. */
static void
begin_routing(Leaves *leaves)
{
	EState *estate = CreateExecutorState();
	ResultRelInfo *result = makeNode(ResultRelInfo);
	ModifyTableState *state = makeNode(ModifyTableState);

	leaves->root = table_open(leaves->job->target, NoLock);
	InitResultRelInfo(result, leaves->root, 0, NULL, 0);
	state->ps.state = estate;
	state->operation = CMD_INSERT;
	state->resultRelInfo = state->rootResultRelInfo = result;
	leaves->routing_state = state;
	leaves->routing = ExecSetupPartitionTupleRouting(estate, leaves->root);
	leaves->root_row =
		ExecInitExtraTupleSlot(estate, RelationGetDescr(leaves->root), &TTSOpsVirtual);
}

/* Rows with equal keys are in one partition if the only column that divides them is in the key. */
static bool
key_tells_leaf(const Leaves *leaves)
{
	const WriteJob *job = leaves->job;
	AttrNumber column = partitions_range_column(job->target);

	return list_member_int(layout_attnums(job->layout, job->policy.key), column) &&
		   !type_is_collatable(get_atttype(job->target, column)) &&
		   list_length(find_all_inheritors(job->target, NoLock, NULL)) ==
			   list_length(leaves->all) + 1;
}

Leaves *
leaves_open(const WriteJob *job, RowCounts *counts)
{
	Leaves *leaves = palloc0(sizeof(Leaves));
	List *oids = partitions_leaves(job->target, NoLock);

	leaves->job = job;
	leaves->counts = counts;
	leaves->context = CurrentMemoryContext;
	leaves->snapshot = RegisterSnapshot(GetTransactionSnapshot());
	list_sort(oids, list_oid_cmp);
	foreach_oid(oid, oids)
	{
		Leaf *leaf = palloc0(sizeof(Leaf));

		leaf->leaves = leaves;
		leaf->oid = oid;
		leaf->alone = list_make1(leaf);
		leaves->all = lappend(leaves->all, leaf);
	}
	if (partitions_divide(job->target))
	{
		begin_routing(leaves);
		leaves->key_tells_leaf = key_tells_leaf(leaves);
	}
	return leaves;
}

List *
leaves_all(const Leaves *leaves)
{
	return leaves->all;
}

Leaf *
leaves_find(Leaves *leaves, Oid oid)
{
	int low = 0;
	int high = list_length(leaves->all) - 1;

	while (leaves->latest == NULL || leaves->latest->oid != oid)
	{
		int middle = low + (high - low) / 2;

		if (low > high)
			heap_report_concurrent_change();
		leaves->latest = list_nth(leaves->all, middle);
		if (leaves->latest->oid < oid)
			low = middle + 1;
		else
			high = middle - 1;
	}
	return leaves->latest;
}

Leaf *
leaves_route(Leaves *leaves, TupleTableSlot *row)
{
	const RowLayout *layout = leaves->job->layout;
	ModifyTableState *state = leaves->routing_state;
	TupleTableSlot *root_row;
	ResultRelInfo *partition;

	if (leaves->routing == NULL)
		return linitial(leaves->all);

	root_row = ExecClearTuple(leaves->root_row);
	memset(root_row->tts_isnull, true, sizeof(bool) * root_row->tts_tupleDescriptor->natts);
	slot_getsomeattrs(row, layout->columns->natts);
	for (int i = 0; i < layout->columns->natts; i++)
	{
		root_row->tts_values[layout->attnums[i] - 1] = row->tts_values[i];
		root_row->tts_isnull[layout->attnums[i] - 1] = row->tts_isnull[i];
	}
	ResetPerTupleExprContext(state->ps.state);
	partition = ExecFindPartition(state, state->resultRelInfo, leaves->routing,
								  ExecStoreVirtualTuple(root_row), state->ps.state);
	return leaves_find(leaves, RelationGetRelid(partition->ri_RelationDesc));
}

/* A key that is to be removed need not have a partition to be routed to. */
List *
leaves_for_key(Leaves *leaves, const Candidate *candidate)
{
	return leaves->key_tells_leaf && !candidate->removes_key
			   ? leaves_route(leaves, candidate->row)->alone
			   : leaves->all;
}

static void
open_leaf(Leaf *leaf)
{
	const WriteJob *job = leaf->leaves->job;

	if (leaf->table != NULL)
		return;
	leaf->table = try_table_open(leaf->oid, RowExclusiveLock);
	if (leaf->table == NULL)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("a partition of the target was dropped during the run"),
				errhint("Retry the run."));
	leaf->job = *job;
	if (leaf->oid == job->target)
		return;

	/* It was not locked when the writer was chosen, and may have got a trigger since. */
	if (!job->target_is_new && !job->has_new_partitions_only &&
		target_leaf_needs_sql(leaf->table, true) != NULL)
		heap_report_concurrent_change();

	/* A partition may number its columns differently. */
	leaf->job.layout = layout_match(job->layout->columns, RelationGetDescr(leaf->table));
	leaf->job.layout->table = job->layout->table;
	leaf->job.indexes.key = layout_attnums(leaf->job.layout, job->policy.key);
}

HeapWriter *
leaf_heap(Leaf *leaf)
{
	if (leaf->heap == NULL)
	{
		Leaves *leaves = leaf->leaves;
		MemoryContext previous = MemoryContextSwitchTo(leaves->context);

		open_leaf(leaf);
		leaf->heap = heap_writer_begin(leaf->table,
									   leaves->job->has_new_partitions_only ? leaf->table : NULL,
									   &leaf->job, list_length(leaves->all), leaves->counts);
		MemoryContextSwitchTo(previous);
	}
	return leaf->heap;
}

Probe *
leaf_probe(Leaf *leaf)
{
	if (leaf->probe == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(leaf->leaves->context);

		open_leaf(leaf);
		leaf->probe = probe_begin(&leaf->job, leaf->table, leaf->leaves->snapshot);
		MemoryContextSwitchTo(previous);
	}
	return leaf->probe;
}

Snapshot
leaves_snapshot(const Leaves *leaves)
{
	return leaves->snapshot;
}

void
leaves_catch_up(Leaves *leaves)
{
	foreach_ptr(Leaf, leaf, leaves->all)
	{
		if (leaf->probe != NULL)
			probe_end(leaf->probe);
		leaf->probe = NULL;
	}
	UnregisterSnapshot(leaves->snapshot);
	leaves->snapshot = RegisterSnapshot(GetTransactionSnapshot());
}

void
leaves_close(Leaves *leaves)
{
	foreach_ptr(Leaf, leaf, leaves->all)
	{
		if (leaf->probe != NULL)
			probe_end(leaf->probe);
		if (leaf->heap != NULL)
			heap_writer_end(leaf->heap);
		if (leaf->table != NULL)
			table_close(leaf->table, NoLock);
	}
	UnregisterSnapshot(leaves->snapshot);

	if (leaves->routing != NULL)
	{
		EState *estate = leaves->routing_state->ps.state;

		ExecResetTupleTable(estate->es_tupleTable, false);
		ExecCleanupTupleRouting(leaves->routing_state, leaves->routing);
		FreeExecutorState(estate);
		table_close(leaves->root, NoLock);
	}
}
