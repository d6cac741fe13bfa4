/*
 * refresh.c
 *	  Bringing a model's stages up to date, one after another.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/tableam.h"
#include "nodes/makefuncs.h"
#include "utils/memutils.h"

#include "base/list.h"
#include "query/execute.h"
#include "stage/inputs.h"
#include "stage/refresh.h"
#include "stage/slicing_plan.h"
#include "stage/splitting.h"
#include "stage/storage.h"
#include "stage/sums.h"
#include "write/diff.h"

static void
insert_row(TupleTableSlot *row, void *writer)
{
	heap_writer_insert(((StorageWriter *) writer)->heap, row);
}

static void
load_rows(const Refresh *refresh, const Stage *stage)
{
	StorageWriter *writer = storage_begin_writing(refresh->model_id, stage);

	execute_select(deltas_bind(refresh, copyObject(stage->query)), refresh->snapshot, true,
				   insert_row, writer);
	storage_end_writing(writer);
}

void
refresh_rebuild(Refresh *refresh)
{
	refresh->rebuilds = true;
	storage_drop_all(refresh->model_id);
	foreach_ptr(const Stage, stage, refresh->plan->stages)
	{
		storage_create(refresh->model_id, stage);
		if (stage->is_summed)
			sums_refresh(refresh, stage);
		else
			load_rows(refresh, stage);
		storage_finish(refresh->model_id, stage);
		deltas_see_writes(refresh);
	}
}

/* The slices of one stage, as they are stored and as they are now */
typedef struct Comparison
{
	RowDiff *diff;
	Oid table;
	Spool *unmatched;
} Comparison;

static void
add_stored(TupleTableSlot *row, void *state)
{
	const Comparison *comparison = state;
	bool isnull;
	RowPlace place = {comparison->table, *(ItemPointer) DatumGetPointer(slot_getattr(
											 row, row->tts_tupleDescriptor->natts, &isnull))};

	diff_add_stored(comparison->diff, row, NULL,
					diff_place_reference(comparison->diff, place, true));
}

static void
add_computed(TupleTableSlot *row, void *state)
{
	const Comparison *comparison = state;

	if (diff_take_identical(comparison->diff, row))
		return;
	diff_add_candidate(comparison->diff, row, comparison->unmatched->count);
	spool_put(comparison->unmatched, row);
}

static Select *
stored_select(const Refresh *refresh, const Stage *stage, const char *condition)
{
	Query *query = inputs_parse(
		psprintf("SELECT * FROM " STAGE_INPUT " AS " DEST_ALIAS " WHERE %s", condition),
		stage->columns, NULL);

	linitial(query->rtable) = inputs_entry_for(stage);
	(void) splitting_add_output(
		query, (Expr *) makeVar(1, SelfItemPointerAttributeNumber, TIDOID, -1, InvalidOid, 0));
	return deltas_bind(refresh, query);
}

static void
write_difference(const Refresh *refresh, const Stage *stage, const Comparison *comparison)
{
	const Delta *delta = deltas_of_stage(refresh, stage);
	StorageWriter *writer = storage_begin_writing(refresh->model_id, stage);
	TupleTableSlot *stored = table_slot_create(writer->table, NULL);
	RowSet *held = row_set_create(comparison->unmatched->count);
	Spool *surplus = diff_finish(comparison->diff, held);
	TupleTableSlot *row;

	spool_rewind(surplus);
	while ((row = spool_next(surplus)) != NULL)
	{
		RowPlace place = diff_place(row, 0);

		if (!table_tuple_fetch_row_version(writer->table, &place.tid, refresh->snapshot, stored) ||
			!heap_writer_delete(writer->heap, &place.tid, refresh->snapshot))
			heap_report_concurrent_change();
		spool_put(delta->gone, stored);
	}
	ExecDropSingleTupleTableSlot(stored);
	spool_end(surplus);
	row_set_spool_others(held, comparison->unmatched, delta->came);
	spool_rewind(delta->came);
	while ((row = spool_next(delta->came)) != NULL)
		insert_row(row, writer);
	storage_end_writing(writer);
	deltas_see_writes(refresh);
}

static void
replace_slices(const Refresh *refresh, const Stage *stage, const List *conditions,
			   const List *selects)
{
	Comparison comparison = {diff_begin(stage->columns, sql_first_columns(stage->columns->natts)),
							 storage_find(refresh->model_id, stage->number),
							 spool_begin(stage->columns)};

	diff_allow_taking(comparison.diff);
	foreach_ptr(const char, condition, conditions)
		execute_select(stored_select(refresh, stage, condition), refresh->snapshot, false,
					   add_stored, &comparison);
	foreach_ptr(const Select, select, selects)
		execute_select(select, refresh->snapshot, true, add_computed, &comparison);
	write_difference(refresh, stage, &comparison);
	spool_end(comparison.unmatched);
}

static const char *
apply_to(const Refresh *refresh, const Stage *stage)
{
	const SlicingPlan *slicing;

	if (stage->is_summed)
	{
		sums_refresh(refresh, stage);
		return NULL;
	}
	slicing = slicing_plan_make(refresh, stage);
	if (slicing->is_costly)
		return slicing->why_whole;
	if (slicing->why_whole != NULL)
		replace_slices(refresh, stage, list_make1("true"),
					   list_make1(deltas_bind(refresh, copyObject(stage->query))));
	else if (slicing->selects != NIL)
		replace_slices(refresh, stage, slicing->conditions, slicing->selects);
	return NULL;
}

const char *
refresh_apply(const Refresh *refresh)
{
	foreach_ptr(const Stage, stage, refresh->plan->stages)
	{
		const char *why_whole = deltas_reach(refresh, stage) ? apply_to(refresh, stage) : NULL;

		if (why_whole != NULL)
			return why_whole;
	}
	return NULL;
}

const char *
refresh_foresee(const Refresh *refresh)
{
	foreach_ptr(const Stage, stage, refresh->plan->stages)
	{
		bool can_tell = !stage->is_summed;
		const SlicingPlan *slicing;

		foreach_ptr(const Occurrence, occurrence, stage->occurrences)
			can_tell &= OidIsValid(occurrence->relation);
		slicing = can_tell ? slicing_plan_make(refresh, stage) : NULL;
		if (slicing != NULL && slicing->is_costly)
			return slicing->why_whole;
	}
	return NULL;
}
