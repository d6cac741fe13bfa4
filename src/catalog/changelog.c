/*
 * changelog.c
 *	  The log of the captured sources' changes.
 *
 * A reader remembers which ids it has passed without seeing them, so it must find every one of
 * those in the index.  A writer therefore holds the gate, a lock that no one ever waits for, from
 * taking an id until its row is there; and a reader looks on until those who hold it have let go.
 *
 * Scans use snapshots that are not MVCC.  Those take no predicate locks, with which a SERIALIZABLE
 * run could abort the application's writers.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_subscription_rel.h"
#include "miscadmin.h"
#include "replication/logicalworker.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "catalog/changelog.h"
#include "catalog/counter.h"
#include "catalog/statement.h"

#define GATE_POLL_US 50

enum
{
	LOG_CAPTURE_ID,
	LOG_CHANGE_ID,
	LOG_TRANSACTION,
	LOG_CHANGED_AT,
	LOG_COMMAND,
	LOG_OLD_ROW_COMMAND,
	LOG_KIND,
	LOG_COLUMNS,
	LOG_OLD_ROW,
	LOG_NEW_ROW,
	LOG_PACK, /* these two come with ALTER EXTENSION UPDATE, before any consumer reads packs */
	LOG_PACKED_ROWS,
	LOG_WIDTH
};

static LOCKTAG
gate(void)
{
	LOCKTAG tag;

	/* A weak lock on a relation takes the fast path. */
	SET_LOCKTAG_RELATION(tag, MyDatabaseId, statement_relation("change_gate"));
	return tag;
}

static int64
transaction_of(int64 change_id)
{
	static FullTransactionId current;
	static int64 first_change_id;

	if (!FullTransactionIdEquals(current, GetTopFullTransactionId()))
	{
		current = GetTopFullTransactionId();
		first_change_id = change_id;
	}
	return first_change_id;
}

static HeapTuple
form_tuple(Relation log, const Change *change)
{
	Datum values[LOG_WIDTH] = {
		[LOG_CAPTURE_ID] = Int32GetDatum(change->capture_id),
		[LOG_CHANGE_ID] = Int64GetDatum(change->id),
		[LOG_TRANSACTION] = Int64GetDatum(change->transaction),
		[LOG_CHANGED_AT] = TimestampTzGetDatum(change->changed_at),
		[LOG_COMMAND] = Int32GetDatum(change->command),
		[LOG_OLD_ROW_COMMAND] = Int32GetDatum(change->old_row_command),
		[LOG_KIND] = CharGetDatum((char) change->kind),
		[LOG_COLUMNS] = change->columns,
		[LOG_OLD_ROW] = change->old_row,
		[LOG_NEW_ROW] = change->new_row,
		[LOG_PACK] = change->pack,
		[LOG_PACKED_ROWS] = Int32GetDatum(change->packed_rows),
	};
	bool nulls[LOG_WIDTH] = {false};

	for (int i = LOG_COLUMNS; i < LOG_WIDTH; i++)
		nulls[i] = values[i] == 0;
	return heap_form_tuple(RelationGetDescr(log), values, nulls);
}

static Relation
open_log(LOCKMODE mode)
{
	Relation log = table_open(statement_relation("change_log"), mode);

	if (RelationGetDescr(log)->natts != LOG_WIDTH && RelationGetDescr(log)->natts != LOG_PACK)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("table incmodel.change_log has been altered"));
	return log;
}

bool
changelog_exists(void)
{
	return OidIsValid(get_relname_relid("change_log", get_namespace_oid("incmodel", true)));
}

void
changelog_await_appends(void)
{
	LOCKTAG tag = gate();
	int count;
	VirtualTransactionId *awaited = GetLockConflicts(&tag, ExclusiveLock, &count);

	while (count > 0)
	{
		VirtualTransactionId *holders;
		int holder_count;
		int kept = 0;

		CHECK_FOR_INTERRUPTS();
		pg_usleep(GATE_POLL_US);
		holders = GetLockConflicts(&tag, ExclusiveLock, &holder_count);
		for (int i = 0; i < count; i++)
			for (int j = 0; j < holder_count; j++)
				if (VirtualTransactionIdEquals(awaited[i], holders[j]))
					awaited[kept++] = holders[j];
		count = Min(kept, count);
		pfree(holders);
	}
}

static bool
has_row(Oid table_id, Oid index_id, ScanKey keys, int key_count)
{
	Relation table = table_open(table_id, AccessShareLock);
	SysScanDesc scan =
		systable_beginscan(table, index_id, OidIsValid(index_id), SnapshotSelf, key_count, keys);
	bool found = systable_getnext(scan) != NULL;

	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return found;
}

/* A subscriber to all tables gets the publisher's log, and must not add its own copy. */
static bool
log_is_replicated(void)
{
	ScanKeyData key;

	ScanKeyInit(&key, Anum_pg_subscription_rel_srrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(statement_relation("change_log")));
	return IsLogicalWorker() && has_row(SubscriptionRelRelationId, InvalidOid, &key, 1);
}

bool
changelog_accepts(int32 capture_id, Oid relation)
{
	ScanKeyData keys[2];

	ScanKeyInit(&keys[0], 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relation));
	ScanKeyInit(&keys[1], 2, BTEqualStrategyNumber, F_INT4EQ, Int32GetDatum(capture_id));
	return has_row(statement_relation("capture_member"), statement_relation("capture_member_pkey"),
				   keys, lengthof(keys)) &&
		   !log_is_replicated();
}

typedef struct LogScan
{
	Relation log;
	Relation index;
	IndexScanDesc scan;
	TupleTableSlot *row;
	SnapshotData dirty;
} LogScan;

static void
begin_scan(LogScan *scan, LOCKMODE mode, int32 capture_id, ChangeRange range)
{
	ScanKeyData keys[3];

	ScanKeyInit(&keys[0], LOG_CAPTURE_ID + 1, BTEqualStrategyNumber, F_INT4EQ,
				Int32GetDatum(capture_id));
	ScanKeyInit(&keys[1], LOG_CHANGE_ID + 1, BTGreaterEqualStrategyNumber, F_INT8GE,
				Int64GetDatum(range.first));
	ScanKeyInit(&keys[2], LOG_CHANGE_ID + 1, BTLessEqualStrategyNumber, F_INT8LE,
				Int64GetDatum(range.last));

	InitDirtySnapshot(scan->dirty);
	scan->log = open_log(mode);
	scan->index = index_open(statement_relation("change_log_pkey"), AccessShareLock);
	scan->row = table_slot_create(scan->log, NULL);
	scan->scan = compat_index_beginscan(scan->log, scan->index, &scan->dirty, lengthof(keys));
	index_rescan(scan->scan, keys, lengthof(keys), NULL, 0);
}

static bool
next_change(LogScan *scan, Change *change)
{
	Datum *values = scan->row->tts_values;

	CHECK_FOR_INTERRUPTS();
	if (!index_getnext_slot(scan->scan, ForwardScanDirection, scan->row))
		return false;
	slot_getallattrs(scan->row);
	*change = (Change){
		.capture_id = DatumGetInt32(values[LOG_CAPTURE_ID]),
		.id = DatumGetInt64(values[LOG_CHANGE_ID]),
		.transaction = DatumGetInt64(values[LOG_TRANSACTION]),
		.changed_at = DatumGetTimestampTz(values[LOG_CHANGED_AT]),
		.command = DatumGetInt32(values[LOG_COMMAND]),
		.old_row_command = DatumGetInt32(values[LOG_OLD_ROW_COMMAND]),
		.kind = (ChangeKind) DatumGetChar(values[LOG_KIND]),
		.columns = scan->row->tts_isnull[LOG_COLUMNS] ? 0 : values[LOG_COLUMNS],
		.old_row = scan->row->tts_isnull[LOG_OLD_ROW] ? 0 : values[LOG_OLD_ROW],
		.new_row = scan->row->tts_isnull[LOG_NEW_ROW] ? 0 : values[LOG_NEW_ROW],
		.is_own = TransactionIdIsCurrentTransactionId(
			HeapTupleHeaderGetXmin(ExecFetchSlotHeapTuple(scan->row, false, NULL)->t_data)),
		.is_open = TransactionIdIsValid(scan->dirty.xmin),
	};
	if (change->kind == CHANGE_PACK)
	{
		change->pack = values[LOG_PACK];
		change->packed_rows = DatumGetInt32(values[LOG_PACKED_ROWS]);
	}
	return true;
}

static void
end_scan(LogScan *scan)
{
	index_endscan(scan->scan);
	ExecDropSingleTupleTableSlot(scan->row);
	index_close(scan->index, NoLock);
	table_close(scan->log, NoLock);
}

static int64
highest_position(int32 capture_id)
{
	Relation table = table_open(statement_relation("consumer"), AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;
	int64 highest = 0;
	bool isnull;

	ScanKeyInit(&key, get_attnum(RelationGetRelid(table), "capture_id"), BTEqualStrategyNumber,
				F_INT4EQ, Int32GetDatum(capture_id));
	scan = systable_beginscan(table, InvalidOid, false, SnapshotSelf, 1, &key);
	while ((row = systable_getnext(scan)) != NULL)
	{
		Datum position = heap_getattr(row, get_attnum(RelationGetRelid(table), "position"),
									  RelationGetDescr(table), &isnull);

		highest = Max(highest, DatumGetInt64(position));
	}
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return highest;
}

/*
 * Logical replication copies the log and the positions, but no sequence.  A subscriber that takes
 * over would give out ids that are taken, or that the consumers have passed.
 */
static void
keep_counter_ahead(int32 capture_id)
{
	static List *checked = NIL;
	MemoryContext previous;
	LogScan scan;
	Change change;
	int64 position;
	int64 highest = 0;

	if (list_member_int(checked, capture_id))
		return;

	begin_scan(&scan, AccessShareLock, capture_id, (ChangeRange){counter_last() + 1, PG_INT64_MAX});
	while (next_change(&scan, &change))
		highest = change.id;
	end_scan(&scan);
	position = highest_position(capture_id);
	counter_skip_to(Max(highest, position));

	previous = MemoryContextSwitchTo(TopMemoryContext);
	checked = lappend_int(checked, capture_id);
	MemoryContextSwitchTo(previous);
}

void
changelog_append(Change *change)
{
	Relation log = open_log(RowExclusiveLock);
	CatalogIndexState indexes = CatalogOpenIndexes(log);
	LOCKTAG tag = gate();

	keep_counter_ahead(change->capture_id);
	change->changed_at = GetCurrentTimestamp();
	(void) LockAcquire(&tag, RowShareLock, false, false);
	change->id = counter_next();
	change->transaction = transaction_of(change->id);
	CatalogTupleInsertWithInfo(log, form_tuple(log, change), indexes);
	(void) LockRelease(&tag, RowShareLock, false);

	CatalogCloseIndexes(indexes);
	table_close(log, NoLock);
}

void
changelog_scan(int32 capture_id, ChangeRange range, Snapshot snapshot, ChangeCallback callback,
			   void *state)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "incmodel change", ALLOCSET_DEFAULT_SIZES);
	LogScan scan;
	Change change;

	begin_scan(&scan, AccessShareLock, capture_id, range);
	while (next_change(&scan, &change))
	{
		bool is_visible = table_tuple_satisfies_snapshot(scan.log, scan.row, snapshot);
		MemoryContext previous = MemoryContextSwitchTo(context);

		callback(&change, is_visible, state);
		MemoryContextSwitchTo(previous);
		MemoryContextReset(context);
	}
	end_scan(&scan);
	MemoryContextDelete(context);
}

/* Not if it is uncommitted, or another run is deleting it: that one may yet roll back. */
static bool
try_to_delete(LogScan *scan)
{
	TM_FailureData failure;
	TM_Result result;

	if (TransactionIdIsValid(scan->dirty.xmin) || TransactionIdIsValid(scan->dirty.xmax))
		return false;
	result = table_tuple_delete(scan->log, &scan->row->tts_tid, GetCurrentCommandId(true),
								InvalidSnapshot, InvalidSnapshot, false, &failure, false);
	return result == TM_Ok || result == TM_Deleted;
}

int64
changelog_delete(int32 capture_id, ChangeRange range, ChangeJudge judge, void *state)
{
	int64 empty_to = range.last;
	LogScan scan;
	Change change;

	/* A row that this very command logged could not be deleted. */
	CommandCounterIncrement();
	begin_scan(&scan, RowExclusiveLock, capture_id, range);
	while (next_change(&scan, &change))
	{
		Verdict verdict = judge != NULL ? judge(&change, state) : VERDICT_DELETE;

		if (verdict == VERDICT_LATER || (verdict == VERDICT_DELETE && !try_to_delete(&scan)))
			empty_to = Min(empty_to, change.id - 1);
	}
	end_scan(&scan);
	return empty_to;
}
