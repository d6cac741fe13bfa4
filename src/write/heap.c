/*
 * heap.c
 *	  Writing rows to a heap table without SQL, honouring its constraints and indexes.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/tupconvert.h"
#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/list.h"
#include "capture/trigger.h"
#include "target/table.h"
#include "write/heap.h"
#include "write/index_entries.h"

/* As COPY has them. */
#define MAX_BUFFERED_ROWS 1000
#define MAX_BUFFERED_BYTES 65536

/* For all partitions together. */
#define MAX_BUFFERED_ROWS_IN_ALL 32000

#define BULK_BYTES (UINT64CONST(8) * 1024 * 1024)

struct HeapWriter
{
	Relation target;
	Relation storage;
	const RowLayout *layout;
	RowCounts *counts;
	EState *estate;
	ResultRelInfo *result;
	IndexEntries *indexes; /* NULL for new storage that has none */
	CommandId command;
	int insert_options;
	BulkInsertState bulk;
	Spool *written;
	TupleConversionMap *written_map; /* from a partition's columns to the target's */
	TupleTableSlot *written_row;
	TupleTableSlot *deleted; /* only if the target's changes may be captured */
	bool checks_constraints;
	bool checked_update;
	bool checked_delete;

	TupleDesc desc; /* the target's, copied so that slots need not pin it */
	bool takes_rows_as_they_are;
	Datum *values;
	bool *nulls;
	TupleTableSlot *updated;

	MemoryContext buffer_context;
	TupleTableSlot *buffer[MAX_BUFFERED_ROWS];
	int buffer_limit;
	int buffered_rows;
	Size buffered_bytes;
	uint64 written_bytes;
};

static bool
has_same_shape(const RowLayout *layout, TupleDesc table)
{
	/* A source's row may end early, which the target would read as its own columns' defaults. */
	for (int i = 0; i < table->natts; i++)
		if (i >= layout->columns->natts || layout->attnums[i] != i + 1 ||
			TupleDescAttr(table, i)->atthasmissing)
			return false;
	return true;
}

/*
 * Appended rows tend to be in order already.  A tracked model's come out of joins and hash tables.
 */
static AttrNumber
order_of_rows(const WriteJob *job, int siblings)
{
	if (siblings > 1)
		return InvalidAttrNumber;
	if (job->policy.key != NIL)
		return job->layout->attnums[linitial_int(job->policy.key)];
	return job->writes_difference ? SORTED_BY_NOTHING : InvalidAttrNumber;
}

HeapWriter *
heap_writer_begin(Relation target, Relation new_storage, const WriteJob *job, int siblings,
				  RowCounts *counts)
{
	const RowLayout *layout = job->layout;
	HeapWriter *writer = palloc0(sizeof(HeapWriter));

	writer->checks_constraints = target != NULL;
	if (target == NULL)
		target = new_storage;
	if (target == NULL)
		elog(ERROR, "a heap writer needs a table");
	writer->target = target;
	writer->storage = new_storage != NULL ? new_storage : target;
	writer->layout = layout;
	writer->counts = counts;
	writer->written = job->written;
	if (job->written != NULL && RelationGetRelid(target) != job->target)
		writer->written_map = convert_tuples_by_name(RelationGetDescr(target), job->written->desc);
	if (writer->written_map != NULL)
		writer->written_row =
			MakeSingleTupleTableSlot(writer->written_map->outdesc, &TTSOpsVirtual);
	writer->buffer_limit = Max(Min(MAX_BUFFERED_ROWS, MAX_BUFFERED_ROWS_IN_ALL / siblings), 1);
	writer->command = GetCurrentCommandId(true);
	writer->estate = CreateExecutorState();
	writer->estate->es_output_cid = writer->command;
	writer->result = makeNode(ResultRelInfo);
	InitResultRelInfo(writer->result, target, 0, NULL, 0);

	/* A parallel plan may feed us, and no transaction ID can be assigned under one. */
	(void) GetCurrentTransactionId();

	/*
	 * Frozen rows stay visible after a rollback, so they may go only into storage that a rollback
	 * drops.
	 */
	Assert(new_storage == NULL || new_storage->rd_createSubid != InvalidSubTransactionId);
	Assert(CheckRelationLockedByMe(writer->storage, RowExclusiveLock, true));
	if (new_storage != NULL)
		writer->insert_options = TABLE_INSERT_FROZEN | TABLE_INSERT_SKIP_FSM;

	/* A new partition has its parent's indexes from the start. */
	if (new_storage == NULL || new_storage->rd_rel->relhasindex)
		writer->indexes =
			index_entries_begin(writer->result, writer->estate, order_of_rows(job, siblings));

	writer->desc = CreateTupleDescCopyConstr(RelationGetDescr(target));
	writer->takes_rows_as_they_are = has_same_shape(layout, writer->desc);
	writer->values = palloc0(sizeof(Datum) * writer->desc->natts);
	writer->nulls = palloc(sizeof(bool) * writer->desc->natts);
	memset(writer->nulls, true, sizeof(bool) * writer->desc->natts);
	writer->updated = MakeSingleTupleTableSlot(writer->desc, &TTSOpsVirtual);
	if (new_storage == NULL && target->trigdesc != NULL && target->trigdesc->trig_insert_after_row)
		writer->deleted = table_slot_create(target, &writer->estate->es_tupleTable);
	writer->buffer_context =
		AllocSetContextCreate(CurrentMemoryContext, "incmodel inserts", ALLOCSET_DEFAULT_SIZES);
	return writer;
}

bool
heap_writer_is_parallel_safe(const HeapWriter *writer)
{
	return writer->deleted == NULL &&
		   (writer->desc->constr == NULL || writer->desc->constr->num_check == 0) &&
		   (writer->indexes == NULL || !index_entries_run_expressions(writer->indexes));
}

static void
check_constraints(HeapWriter *writer, TupleTableSlot *slot)
{
	slot->tts_tableOid = RelationGetRelid(writer->target);
	if (writer->desc->constr == NULL || !writer->checks_constraints)
		return;
	ExecConstraints(writer->result, slot, writer->estate);
	ResetPerTupleExprContext(writer->estate);
}

/* The direct writer fires no trigger, so it does the work of a capture's itself. */
static void
log_change(HeapWriter *writer, TupleTableSlot *old_row, TupleTableSlot *new_row)
{
	MemoryContext previous;

	if (writer->deleted == NULL)
		return;
	previous = MemoryContextSwitchTo(GetPerTupleMemoryContext(writer->estate));
	trigger_log_written(writer->target, old_row, new_row, writer->command);
	MemoryContextSwitchTo(previous);
	ResetPerTupleExprContext(writer->estate);
}

/* Past a few rows, reusing a ring of buffers is faster, and leaves the cache to others. */
static void
limit_buffer_use(HeapWriter *writer)
{
	MemoryContext previous;

	writer->written_bytes += writer->buffered_bytes;
	if (writer->bulk != NULL || writer->written_bytes < BULK_BYTES)
		return;
	previous = MemoryContextSwitchTo(writer->estate->es_query_cxt);
	writer->bulk = GetBulkInsertState();
	MemoryContextSwitchTo(previous);
}

static void
flush(HeapWriter *writer)
{
	MemoryContext previous = MemoryContextSwitchTo(writer->buffer_context);

	limit_buffer_use(writer);
	table_multi_insert(writer->storage, writer->buffer, writer->buffered_rows, writer->command,
					   writer->insert_options, writer->bulk);
	for (int i = 0; i < writer->buffered_rows; i++)
	{
		if (writer->indexes != NULL)
			index_entries_add(writer->indexes, writer->buffer[i], NULL, COMPAT_UPDATE_ALL_INDEXES);
		log_change(writer, NULL, writer->buffer[i]);
		ExecClearTuple(writer->buffer[i]);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextReset(writer->buffer_context);

	writer->counts->inserted += writer->buffered_rows;
	activity_count(&activity.rows_written, writer->buffered_rows);
	writer->buffered_rows = 0;
	writer->buffered_bytes = 0;
}

static void
keep_written(HeapWriter *writer, TupleTableSlot *row)
{
	if (writer->written_map != NULL)
		row = execute_attr_map_slot(writer->written_map->attrMap, row, writer->written_row);
	if (writer->written != NULL)
		spool_put(writer->written, row);
}

static HeapTuple
form_tuple(HeapWriter *writer, TupleTableSlot *row)
{
	int count = writer->layout->columns->natts;

	if (writer->takes_rows_as_they_are && row->tts_tupleDescriptor->natts == count)
		return ExecCopySlotHeapTuple(row);

	slot_getsomeattrs(row, count);
	for (int i = 0; i < count; i++)
	{
		writer->values[writer->layout->attnums[i] - 1] = row->tts_values[i];
		writer->nulls[writer->layout->attnums[i] - 1] = row->tts_isnull[i];
	}
	return heap_form_tuple(writer->desc, writer->values, writer->nulls);
}

void
heap_writer_insert(HeapWriter *writer, TupleTableSlot *row)
{
	TupleTableSlot **slot = &writer->buffer[writer->buffered_rows];
	MemoryContext previous = MemoryContextSwitchTo(writer->estate->es_query_cxt);
	HeapTuple tuple;

	if (*slot == NULL)
		*slot = MakeSingleTupleTableSlot(writer->desc, &TTSOpsHeapTuple);
	MemoryContextSwitchTo(writer->buffer_context);
	tuple = form_tuple(writer, row);
	MemoryContextSwitchTo(previous);

	/* A slot that does not own its tuple would copy it again when it is inserted. */
	check_constraints(writer, ExecStoreHeapTuple(tuple, *slot, true));
	keep_written(writer, *slot);
	writer->buffered_rows++;
	writer->buffered_bytes += tuple->t_len;

	/* Toasted values are all fetched at once by the insert, so never buffer many. */
	if (writer->buffered_rows == writer->buffer_limit ||
		writer->buffered_bytes >= MAX_BUFFERED_BYTES || HeapTupleHasExternal(tuple))
		flush(writer);
}

void
heap_report_concurrent_change(void)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access due to a concurrent change of the target"),
			errhint("Retry the run."));
}

static bool
succeeded(TM_Result result)
{
	if (result == TM_Ok)
		return true;
	if (result != TM_Updated && result != TM_Deleted)
		elog(ERROR, "unexpected status %d of a row in the target", result);
	if (IsolationUsesXactSnapshot())
		heap_report_concurrent_change();
	return false;
}

bool
heap_writer_update(HeapWriter *writer, TupleTableSlot *stored, TupleTableSlot *row,
				   const List *columns, Snapshot snapshot)
{
	TupleTableSlot *updated = ExecClearTuple(writer->updated);
	CompatUpdateIndexes which_indexes;
	TM_FailureData failure;
	LockTupleMode lock_mode;

	Assert(writer->storage == writer->target && stored->tts_nvalid == writer->desc->natts);
	if (!writer->checked_update)
		CheckCmdReplicaIdentity(writer->target, CMD_UPDATE);
	writer->checked_update = true;

	for (int i = 0; i < writer->desc->natts; i++)
	{
		updated->tts_values[i] = stored->tts_values[i];
		updated->tts_isnull[i] =
			stored->tts_isnull[i] || TupleDescAttr(writer->desc, i)->attisdropped;
	}
	foreach_int(i, columns)
	{
		updated->tts_values[writer->layout->attnums[i] - 1] = row->tts_values[i];
		updated->tts_isnull[writer->layout->attnums[i] - 1] = row->tts_isnull[i];
	}
	check_constraints(writer, ExecStoreVirtualTuple(updated));

	if (!succeeded(table_tuple_update(writer->target, &stored->tts_tid, updated, writer->command,
									  snapshot, InvalidSnapshot, true, &failure, &lock_mode,
									  &which_indexes)))
		return false;
	index_entries_add(writer->indexes, updated, stored, which_indexes);
	log_change(writer, stored, updated);
	keep_written(writer, updated);
	writer->counts->updated++;
	activity_count(&activity.rows_written, 1);
	return true;
}

bool
heap_writer_delete(HeapWriter *writer, ItemPointer tid, Snapshot snapshot)
{
	TM_FailureData failure;

	if (!writer->checked_delete)
		CheckCmdReplicaIdentity(writer->target, CMD_DELETE);
	writer->checked_delete = true;

	if (!succeeded(table_tuple_delete(writer->target, tid, writer->command, snapshot,
									  InvalidSnapshot, true, &failure, false)))
		return false;
	if (writer->deleted != NULL &&
		table_tuple_fetch_row_version(writer->target, tid, SnapshotAny, writer->deleted))
		log_change(writer, writer->deleted, NULL);
	writer->counts->deleted++;
	return true;
}

void
heap_writer_end(HeapWriter *writer)
{
	if (writer->buffered_rows > 0)
		flush(writer);
	if (writer->bulk != NULL)
		FreeBulkInsertState(writer->bulk);
	table_finish_bulk_insert(writer->storage, writer->insert_options);
	if (writer->indexes != NULL)
		index_entries_end(writer->indexes);
	ExecResetTupleTable(writer->estate->es_tupleTable, false);
	FreeExecutorState(writer->estate);
	MemoryContextDelete(writer->buffer_context);
}

static void
check_stored_row(TupleTableSlot *row, void *writer)
{
	check_constraints(writer, row);
}

void
heap_check_stored_rows(Oid table)
{
	Relation target = table_open(table, NoLock);
	HeapWriter checker = {
		.target = target,
		.desc = RelationGetDescr(target),
		.checks_constraints = true,
		.estate = CreateExecutorState(),
		.result = makeNode(ResultRelInfo),
	};

	InitResultRelInfo(checker.result, target, 0, NULL, 0);
	if (checker.desc->constr != NULL)
		(void) target_for_each_row(target, check_stored_row, &checker);
	FreeExecutorState(checker.estate);
	table_close(target, NoLock);
}
