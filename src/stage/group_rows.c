/*
 * group_rows.c
 *	  Reading and writing a summed stage's table, one group at a time.
 *
 * A group is found by a hash of its keys, since those may be NULL, or too long for an index.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "base/compare.h"
#include "base/compat.h"
#include "base/list.h"
#include "base/sql.h"
#include "stage/group_rows.h"

GroupRows *
group_rows_begin(const Refresh *refresh, const Stage *stage)
{
	GroupRows *groups = palloc(sizeof(GroupRows));
	TupleDesc arguments = ExecCleanTypeFromTL(stage->query->targetList);
	Relation table;

	*groups = (GroupRows){
		refresh,
		stage,
		palloc(sizeof(SortSupportData) * stage->key_count),
		AllocSetContextCreate(CurrentMemoryContext, "incmodel group", ALLOCSET_DEFAULT_SIZES),
		.accumulators = palloc(sizeof(Accumulator) * list_length(stage->aggregates)),
		.writer = storage_begin_writing(refresh->model_id, stage),
		.hash_functions = palloc(sizeof(FmgrInfo *) * stage->key_count)};
	table = groups->writer->table;
	groups->row =
		MakeSingleTupleTableSlot(CreateTupleDescCopy(RelationGetDescr(table)), &TTSOpsVirtual);
	groups->stored = table_slot_create(table, NULL);
	for (int i = 0; i < stage->key_count; i++)
	{
		compare_prepare(&groups->key_order[i], TupleDescAttr(stage->columns, i));
		groups->hash_functions[i] = &lookup_type_cache(TupleDescAttr(stage->columns, i)->atttypid,
													   TYPECACHE_HASH_PROC_FINFO)
										 ->hash_proc_finfo;
	}
	foreach_ptr(const StageAggregate, aggregate, stage->aggregates)
	{
		int column = stage->key_count + foreach_current_index(aggregate);

		accumulators_prepare(&groups->accumulators[foreach_current_index(aggregate)],
							 aggregate->kind, TupleDescAttr(arguments, column),
							 TupleDescAttr(stage->columns, column));
	}
	if (!refresh->rebuilds)
	{
		groups->index = index_open(storage_hash_index(table), AccessShareLock);
		groups->scan = compat_index_beginscan(table, groups->index, refresh->snapshot, 1);
	}
	return groups;
}

void
group_rows_end(GroupRows *groups)
{
	ExecDropSingleTupleTableSlot(groups->stored);
	if (groups->scan != NULL)
	{
		index_endscan(groups->scan);
		index_close(groups->index, NoLock);
	}
	storage_end_writing(groups->writer);
	deltas_see_writes(groups->refresh);
	MemoryContextDelete(groups->context);
}

bool
group_rows_is_open_for(const GroupRows *groups, TupleTableSlot *keys)
{
	for (int i = 0; i < groups->stage->key_count; i++)
		if (compare_columns(groups->row, i, keys, i, &groups->key_order[i]) != 0)
			return false;
	return true;
}

static bool
are_identical(TupleTableSlot *left, TupleTableSlot *right, int count)
{
	for (int i = 0; i < count; i++)
		if (!compare_identical(left, i, right, i))
			return false;
	return true;
}

bool
group_rows_is_spelled_as(const GroupRows *groups, TupleTableSlot *keys)
{
	return are_identical(groups->row, keys, groups->stage->key_count);
}

void
group_rows_spell_as(GroupRows *groups, TupleTableSlot *keys)
{
	MemoryContext previous = MemoryContextSwitchTo(groups->context);

	for (int i = 0; i < groups->stage->key_count; i++)
	{
		Form_pg_attribute column = TupleDescAttr(groups->stage->columns, i);

		groups->row->tts_isnull[i] = keys->tts_isnull[i];
		groups->row->tts_values[i] =
			keys->tts_isnull[i] ? 0
								: datumCopy(keys->tts_values[i], column->attbyval, column->attlen);
	}
	MemoryContextSwitchTo(previous);
}

static Datum
hash_of_keys(const GroupRows *groups)
{
	uint32 hash = 0;

	for (int i = 0; i < groups->stage->key_count; i++)
		hash = hash_combine(murmurhash32(hash),
							groups->row->tts_isnull[i]
								? 0
								: DatumGetUInt32(FunctionCall1Coll(
									  groups->hash_functions[i],
									  TupleDescAttr(groups->stage->columns, i)->attcollation,
									  groups->row->tts_values[i])));
	return Int32GetDatum((int32) hash);
}

static bool
find_stored(GroupRows *groups, Datum hash)
{
	ScanKeyData key;

	ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_INT4EQ, hash);
	index_rescan(groups->scan, &key, 1, NULL, 0);
	while (index_getnext_slot(groups->scan, ForwardScanDirection, groups->stored))
	{
		slot_getallattrs(groups->stored);
		if (group_rows_is_open_for(groups, groups->stored))
			return true;
	}
	return false;
}

void
group_rows_open(GroupRows *groups, TupleTableSlot *keys)
{
	const Stage *stage = groups->stage;
	const Datum *stored = groups->stored->tts_values;
	MemoryContext previous;

	MemoryContextReset(groups->context);
	group_rows_spell_as(groups, keys);
	previous = MemoryContextSwitchTo(groups->context);
	groups->row->tts_values[STORAGE_COLUMN(stage, STORAGE_HASH)] = hash_of_keys(groups);

	/* An index scan keeps what it allocates for its next search. */
	MemoryContextSwitchTo(previous);
	groups->is_stored =
		groups->scan != NULL &&
		find_stored(groups, groups->row->tts_values[STORAGE_COLUMN(stage, STORAGE_HASH)]);
	MemoryContextSwitchTo(groups->context);
	groups->rows =
		groups->is_stored ? DatumGetInt64(stored[STORAGE_COLUMN(stage, STORAGE_ROWS)]) : 0;
	groups->spellers =
		groups->is_stored ? DatumGetInt64(stored[STORAGE_COLUMN(stage, STORAGE_SPELLERS)]) : 0;
	if (groups->is_stored)
		group_rows_spell_as(groups, groups->stored);
	for (int i = 0; i < list_length(stage->aggregates); i++)
		if (groups->is_stored)
			accumulators_load(&groups->accumulators[i], stored[stage->key_count + i],
							  stored[STORAGE_AGGREGATE_COLUMN(stage, i, STORAGE_TALLY)],
							  stored[STORAGE_AGGREGATE_COLUMN(stage, i, STORAGE_TOTAL)]);
		else
			accumulators_clear(&groups->accumulators[i]);
	MemoryContextSwitchTo(previous);
}

static void
set_value(TupleTableSlot *row, int column, NullableDatum value)
{
	row->tts_values[column] = value.value;
	row->tts_isnull[column] = value.isnull;
}

static void
fill_row(GroupRows *groups)
{
	const Stage *stage = groups->stage;
	TupleTableSlot *row = ExecClearTuple(groups->row);

	row->tts_isnull[STORAGE_COLUMN(stage, STORAGE_HASH)] = false;
	set_value(row, STORAGE_COLUMN(stage, STORAGE_ROWS),
			  (NullableDatum){Int64GetDatum(groups->rows)});
	set_value(row, STORAGE_COLUMN(stage, STORAGE_SPELLERS),
			  (NullableDatum){Int64GetDatum(groups->spellers)});
	for (int i = 0; i < list_length(stage->aggregates); i++)
	{
		NullableDatum result;
		NullableDatum tally;
		NullableDatum total;

		accumulators_store(&groups->accumulators[i], &result, &tally, &total);
		set_value(row, stage->key_count + i, result);
		set_value(row, STORAGE_AGGREGATE_COLUMN(stage, i, STORAGE_TALLY), tally);
		set_value(row, STORAGE_AGGREGATE_COLUMN(stage, i, STORAGE_TOTAL), total);
	}
	ExecStoreVirtualTuple(row);
}

void
group_rows_close(GroupRows *groups)
{
	const Refresh *refresh = groups->refresh;
	const Delta *delta = deltas_of_stage(refresh, groups->stage);
	HeapWriter *heap = groups->writer->heap;
	int width = groups->row->tts_tupleDescriptor->natts;
	bool stays = groups->rows > 0 || groups->stage->key_count == 0;
	MemoryContext previous = MemoryContextSwitchTo(groups->context);
	bool is_written = true;

	fill_row(groups);
	if (!refresh->rebuilds &&
		!(stays && groups->is_stored &&
		  are_identical(groups->row, groups->stored, groups->stage->columns->natts)))
	{
		if (groups->is_stored)
			spool_put(delta->gone, groups->stored);
		if (stays)
			spool_put(delta->came, groups->row);
	}
	if (stays && !groups->is_stored)
		heap_writer_insert(heap, groups->row);
	else if (stays && !are_identical(groups->row, groups->stored, width))
		is_written = heap_writer_update(heap, groups->stored, groups->row, sql_first_columns(width),
										refresh->snapshot);
	else if (!stays && groups->is_stored)
		is_written = heap_writer_delete(heap, &groups->stored->tts_tid, refresh->snapshot);
	if (!is_written)
		heap_report_concurrent_change();
	MemoryContextSwitchTo(previous);
}
