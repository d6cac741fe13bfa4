/*
 * index_entries.c
 *	  Adding index entries for rows that were written without SQL.
 *
 * Rows that arrive in the order of the model's key are in no order at all to any other index.  A
 * B-tree takes sorted entries several times faster, and packs them better, so those that cannot be
 * rejected are held back and sorted.  Nobody can miss them meanwhile: their rows are visible to no
 * snapshot until the command ends.
 */
#include "postgres.h"

#include "access/itup.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/fmgrprotos.h"
#include "utils/rel.h"
#include "utils/tuplesort.h"

#include "base/compare.h"
#include "write/extremes.h"
#include "write/index_entries.h"

#define MIN_SORT_KILOBYTES 64
#define UPDATES_PER_DEAD_ROW 4

/* A B-tree on plain columns of all rows, which needs none of the executor. */
typedef struct SimpleIndex
{
	Relation relation;
	IndexInfo *info;
	bool needs_sorting;
	Tuplesortstate *held_back; /* NULL until there is an entry */
} SimpleIndex;

struct IndexEntries
{
	ResultRelInfo *result;
	EState *estate;
	List *simple;	/* SimpleIndex */
	List *extremes; /* Extremes, for the BRIN indexes */
	int64 updates;
	int64 dead_rows; /* the table's, as estimated at the first update */
};

static bool
is_simple(Relation index, const IndexInfo *info)
{
	return index->rd_rel->relam == BTREE_AM_OID && info->ii_ReadyForInserts &&
		   info->ii_Expressions == NIL && info->ii_Predicate == NIL &&
		   info->ii_ExclusionOps == NULL && index->rd_index->indimmediate;
}

IndexEntries *
index_entries_begin(ResultRelInfo *result, EState *estate, AttrNumber sorted_by)
{
	IndexEntries *entries = palloc0(sizeof(IndexEntries));

	entries->result = result;
	entries->estate = estate;
	ExecOpenIndices(result, false);

	for (int i = 0; i < result->ri_NumIndices; i++)
	{
		SimpleIndex *index = palloc0(sizeof(SimpleIndex));
		Extremes *extremes;

		index->relation = result->ri_IndexRelationDescs[i];
		index->info = result->ri_IndexRelationInfo[i];
		extremes = extremes_begin(result->ri_RelationDesc, index->relation, index->info);
		if (extremes != NULL)
			entries->extremes = lappend(entries->extremes, extremes);
		else if (is_simple(index->relation, index->info))
			entries->simple = lappend(entries->simple, index);
		else
			continue;
		index->needs_sorting = sorted_by != InvalidAttrNumber && !index->info->ii_Unique &&
							   index->info->ii_IndexAttrNumbers[0] != sorted_by;

		/* This makes the executor pass over it. */
		index->info->ii_ReadyForInserts = false;
	}
	return entries;
}

/*
 * Told that an entry is only a new version, a B-tree looks for dead ones before it splits a page.
 * That keeps it from bloating, but is wasted if nearly all old versions are this run's own.
 */
static bool
may_find_dead_versions(const IndexEntries *entries)
{
	return !pgstat_track_counts || entries->updates <= entries->dead_rows * UPDATES_PER_DEAD_ROW;
}

static void
insert_entry(IndexEntries *entries, SimpleIndex *index, Datum *values, bool *nulls, ItemPointer tid,
			 bool is_unchanged)
{
	/* A row that keeps its value has been the only one with it all along. */
	(void) index_insert(index->relation, values, nulls, tid, entries->result->ri_RelationDesc,
						index->info->ii_Unique && !is_unchanged ? UNIQUE_CHECK_YES
																: UNIQUE_CHECK_NO,
						is_unchanged && may_find_dead_versions(entries), index->info);
}

static void
hold_back(IndexEntries *entries, SimpleIndex *index, Datum *values, bool *nulls, ItemPointer tid)
{
	if (index->held_back == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(entries->estate->es_query_cxt);

		index->held_back = tuplesort_begin_index_btree(
			entries->result->ri_RelationDesc, index->relation, false, false,
			Max(work_mem / list_length(entries->simple), MIN_SORT_KILOBYTES), NULL, TUPLESORT_NONE);
		MemoryContextSwitchTo(previous);
	}
	tuplesort_putindextuplevalues(index->held_back, index->relation, tid, values, nulls);
}

static void
add_to_simple(IndexEntries *entries, SimpleIndex *index, TupleTableSlot *row,
			  TupleTableSlot *replaced)
{
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
	bool is_unchanged = replaced != NULL;

	for (int i = 0; i < index->info->ii_NumIndexAttrs; i++)
	{
		AttrNumber number = index->info->ii_IndexAttrNumbers[i];

		values[i] = slot_getattr(row, number, &nulls[i]);
		is_unchanged = is_unchanged && compare_identical(row, number - 1, replaced, number - 1);
	}

	if (!index->needs_sorting || is_unchanged)
		insert_entry(entries, index, values, nulls, &row->tts_tid, is_unchanged);
	else
		hold_back(entries, index, values, nulls, &row->tts_tid);
}

bool
index_entries_run_expressions(const IndexEntries *entries)
{
	return list_length(entries->simple) + list_length(entries->extremes) <
		   entries->result->ri_NumIndices;
}

void
index_entries_add(IndexEntries *entries, TupleTableSlot *row, TupleTableSlot *replaced,
				  CompatUpdateIndexes which)
{
	MemoryContext previous;
	ListCell *cell;

	if (which == COMPAT_UPDATE_NO_INDEXES)
		return;
	if (replaced != NULL && entries->updates++ == 0)
		entries->dead_rows = DatumGetInt64(DirectFunctionCall1(
			pg_stat_get_dead_tuples,
			ObjectIdGetDatum(RelationGetRelid(entries->result->ri_RelationDesc))));

	previous = MemoryContextSwitchTo(GetPerTupleMemoryContext(entries->estate));
	foreach(cell, which == COMPAT_UPDATE_ALL_INDEXES ? entries->simple : NIL)
		add_to_simple(entries, lfirst(cell), row, replaced);
	foreach(cell, entries->extremes)
		extremes_add(lfirst(cell), row);
	if (index_entries_run_expressions(entries))
		(void) compat_insert_index_tuples(entries->result, row, entries->estate, replaced != NULL,
										  which);
	MemoryContextSwitchTo(previous);
	ResetPerTupleExprContext(entries->estate);
}

static void
insert_held_back(IndexEntries *entries, SimpleIndex *index)
{
	MemoryContext previous;
	IndexTuple entry;

	tuplesort_performsort(index->held_back);
	previous = MemoryContextSwitchTo(GetPerTupleMemoryContext(entries->estate));
	while ((entry = tuplesort_getindextuple(index->held_back, true)) != NULL)
	{
		Datum values[INDEX_MAX_KEYS];
		bool nulls[INDEX_MAX_KEYS];

		CHECK_FOR_INTERRUPTS();
		index_deform_tuple(entry, RelationGetDescr(index->relation), values, nulls);
		insert_entry(entries, index, values, nulls, &entry->t_tid, false);
		ResetPerTupleExprContext(entries->estate);
	}
	MemoryContextSwitchTo(previous);
	tuplesort_end(index->held_back);
}

void
index_entries_end(IndexEntries *entries)
{
	ListCell *cell;

	foreach(cell, entries->simple)
		if (((SimpleIndex *) lfirst(cell))->held_back != NULL)
			insert_held_back(entries, lfirst(cell));
	foreach(cell, entries->extremes)
		extremes_flush(lfirst(cell));
	ExecCloseIndices(entries->result);
}
