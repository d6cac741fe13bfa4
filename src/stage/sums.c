/*
 * sums.c
 *	  Adjusting a summed stage by the changes of its input.
 *
 * The changes are sorted by their keys, and each group is read and written once.  A group whose
 * extreme has left, or the last row that spelled its keys as they are stored, is then asked for
 * again.  That finds one row with the value.  If the value was there before, so that it has ties
 * which nobody has counted, the group's rows are read once more to count them.
 */
#include "postgres.h"

#include "catalog/pg_collation_d.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/tuplesort.h"

#include "base/compare.h"
#include "base/list.h"
#include "base/text.h"
#include "query/execute.h"
#include "query/slice_keys.h"
#include "stage/group_rows.h"
#include "stage/inputs.h"
#include "stage/sums.h"

/* The last column of a sorted change. What came is first, so that no count falls below zero. */
typedef enum Event
{
	ROW_CAME,
	VALUE_CAME, /* to the distinct values of one aggregate */
	VALUE_GONE,
	ROW_GONE,
} Event;

typedef struct Changes
{
	const Stage *stage;
	Tuplesortstate *sort;
	TupleTableSlot *row;
	Event event;
	int aggregate; /* that a value is of */
} Changes;

static void
add_change(TupleTableSlot *row, void *state)
{
	const Changes *changes = state;
	const Stage *stage = changes->stage;
	TupleTableSlot *change = ExecClearTuple(changes->row);
	bool is_row = changes->event == ROW_CAME || changes->event == ROW_GONE;
	int last = stage->columns->natts;

	slot_getallattrs(row);
	memcpy(change->tts_values, row->tts_values, sizeof(Datum) * (is_row ? last : stage->key_count));
	memcpy(change->tts_isnull, row->tts_isnull, sizeof(bool) * (is_row ? last : stage->key_count));
	foreach_ptr(const StageAggregate, aggregate, stage->aggregates)
		if (!is_row || aggregate->values != NULL)
			change->tts_isnull[stage->key_count + foreach_current_index(aggregate)] = true;
	if (!is_row)
	{
		change->tts_values[stage->key_count + changes->aggregate] =
			row->tts_values[stage->key_count];
		change->tts_isnull[stage->key_count + changes->aggregate] =
			row->tts_isnull[stage->key_count];
	}
	change->tts_values[last] = Int32GetDatum(changes->event);
	change->tts_isnull[last] = false;
	tuplesort_puttupleslot(changes->sort, ExecStoreVirtualTuple(change));
}

static Tuplesortstate *
begin_sort(TupleDesc columns, int key_count)
{
	AttrNumber *numbers = palloc(sizeof(AttrNumber) * (key_count + 1));
	Oid *operators = palloc(sizeof(Oid) * (key_count + 1));
	Oid *collations = palloc(sizeof(Oid) * (key_count + 1));

	for (int i = 0; i <= key_count; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i < key_count ? i : columns->natts - 1);

		numbers[i] = column->attnum;
		operators[i] = compare_less_operator(column);

		/* Any order will do that has the same equality. */
		collations[i] =
			OidIsValid(column->attcollation) && get_collation_isdeterministic(column->attcollation)
				? C_COLLATION_OID
				: column->attcollation;
	}
	return tuplesort_begin_heap(columns, key_count + 1, numbers, operators, collations,
								palloc0(sizeof(bool) * (key_count + 1)), work_mem, NULL,
								TUPLESORT_NONE);
}

static Changes
begin_changes(const Stage *stage)
{
	TupleDesc columns =
		sql_with_column(ExecCleanTypeFromTL(stage->query->targetList), "event", INT4OID);

	return (Changes){stage, begin_sort(columns, stage->key_count),
					 MakeSingleTupleTableSlot(columns, &TTSOpsVirtual), ROW_CAME};
}

static void
add_deltas(const Refresh *refresh, Changes *changes)
{
	const Stage *stage = changes->stage;

	for (int is_gone = 0; is_gone <= 1; is_gone++)
	{
		changes->event = is_gone ? ROW_GONE : ROW_CAME;
		deltas_evaluate(refresh, stage->query, is_gone, add_change, changes);
		changes->event = is_gone ? VALUE_GONE : VALUE_CAME;
		foreach_ptr(const StageAggregate, aggregate, stage->aggregates)
		{
			changes->aggregate = foreach_current_index(aggregate);
			if (aggregate->values != NULL)
				deltas_evaluate(refresh, inputs_all_of(aggregate->values), is_gone, add_change,
								changes);
		}
	}
}

static void
apply_change(GroupRows *groups, TupleTableSlot *change)
{
	const Stage *stage = groups->stage;
	Event event = DatumGetInt32(change->tts_values[stage->columns->natts]);
	int sign = event == ROW_CAME || event == VALUE_CAME ? 1 : -1;
	MemoryContext previous = MemoryContextSwitchTo(groups->context);

	if (event == ROW_CAME || event == ROW_GONE)
	{
		accumulators_check_count(groups->rows += sign);
		if (groups->spellers + sign >= 0 && group_rows_is_spelled_as(groups, change))
			groups->spellers += sign;
	}
	for (int column = stage->key_count; column < stage->columns->natts; column++)
		if (!change->tts_isnull[column])
			accumulators_add(&groups->accumulators[column - stage->key_count],
							 change->tts_values[column], sign);
	MemoryContextSwitchTo(previous);
}

/* Groups that must be asked for again */

typedef struct Lost
{
	bool has_any;
	List *keys; /* a KeySet for each key, or NULL if its values cannot be listed */
} Lost;

static Lost
no_lost_groups(const Stage *stage)
{
	Lost lost = {false};

	for (int i = 0; i < stage->key_count; i++)
	{
		Oid type = keys_type(TupleDescAttr(stage->columns, i)->atttypid,
							 TupleDescAttr(stage->columns, i)->attcollation);

		lost.keys = lappend(lost.keys, OidIsValid(type) ? keys_create(type) : NULL);
	}
	return lost;
}

static bool
is_lost(const GroupRows *groups)
{
	bool has_lost = groups->rows > 0 && groups->spellers == 0;

	for (int i = 0; i < list_length(groups->stage->aggregates); i++)
		has_lost |= accumulators_is_lost(&groups->accumulators[i]);
	return has_lost;
}

static void
note_group(const GroupRows *groups, Lost *lost)
{
	const TupleTableSlot *row = groups->row;
	ListCell *cell;

	foreach(cell, lost->keys)
	{
		int i = foreach_current_index(cell);

		if (lfirst(cell) != NULL &&
			!keys_add(lfirst(cell), TupleDescAttr(groups->stage->columns, i)->atttypid,
					  row->tts_values[i], row->tts_isnull[i]))
			lfirst(cell) = NULL;
	}
	lost->has_any = true;
}

static void
close_group(GroupRows *groups, Lost *lost)
{
	if (is_lost(groups))
		note_group(groups, lost);
	group_rows_close(groups);
}

/* To count a group again, all its rows come as changes, without the arguments of its sums. */
static void
open_group(GroupRows *groups, TupleTableSlot *keys, bool counts_again)
{
	MemoryContext previous;

	group_rows_open(groups, keys);
	if (!counts_again)
		return;
	groups->rows = groups->spellers = 0;
	previous = MemoryContextSwitchTo(groups->context);
	for (int i = 0; i < list_length(groups->stage->aggregates); i++)
		if (stage_is_extreme(groups->accumulators[i].kind))
			accumulators_clear(&groups->accumulators[i]);
	MemoryContextSwitchTo(previous);
}

static Lost
apply_changes(const Refresh *refresh, const Changes *changes, bool counts_again)
{
	TupleTableSlot *change =
		MakeSingleTupleTableSlot(changes->row->tts_tupleDescriptor, &TTSOpsMinimalTuple);
	GroupRows *groups = group_rows_begin(refresh, changes->stage);
	Lost lost = no_lost_groups(changes->stage);

	/* Without keys there is one group, even of no rows. */
	bool is_open = changes->stage->key_count == 0;

	tuplesort_performsort(changes->sort);
	if (is_open)
		open_group(groups, NULL, counts_again);
	while (tuplesort_gettupleslot(changes->sort, true, false, change, NULL))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(change);
		if (!is_open || !group_rows_is_open_for(groups, change))
		{
			if (is_open)
				close_group(groups, &lost);
			open_group(groups, change, counts_again);
			is_open = true;
		}
		apply_change(groups, change);
	}
	if (is_open)
		close_group(groups, &lost);
	group_rows_end(groups);
	tuplesort_end(changes->sort);
	return lost;
}

/*
 * Gives the keys and the extremes of the lost groups, and perhaps of some more, with NULL for the
 * other aggregates.  Unless it is to aggregate, it gives each row's arguments instead.
 */
static Select *
lost_groups_select(const Refresh *refresh, const Stage *stage, const Lost *lost, bool aggregates)
{
	TupleDesc columns = ExecCleanTypeFromTL(stage->query->targetList);
	const char *keys = sql_columns(NULL, columns, sql_first_columns(stage->key_count));
	Query *rows = copyObject(stage->query);
	List *occurrences = slicing_trace(rows);
	List *outputs = stage->key_count > 0 ? list_make1(pstrdup(keys)) : NIL;
	List *conditions = list_make1("true");

	foreach_ptr(KeySet, values, lost->keys)
	{
		int i = foreach_current_index(values);

		if (values == NULL)
			continue;
		slicing_filter(occurrences, i, values);
		conditions = lappend(conditions, keys_condition(values, TupleDescAttr(columns, i),
														sql_column(NULL, columns, i)));
	}
	foreach_ptr(const StageAggregate, aggregate, stage->aggregates)
		outputs = lappend(
			outputs,
			!stage_is_extreme(aggregate->kind)
				? "NULL"
				: psprintf("%s(%s)",
						   aggregates
							   ? psprintf("pg_catalog.%s", get_func_name(aggregate->function))
							   : "",
						   sql_column(NULL, columns,
									  stage->key_count + foreach_current_index(aggregate))));
	return deltas_bind(
		refresh, inputs_parse(psprintf("SELECT %s FROM " STAGE_INPUT " WHERE %s %s",
									   text_join(outputs, ", "), text_join(conditions, " AND "),
									   aggregates ? psprintf("GROUP BY (%s)", keys) : ""),
							  columns, rows));
}

typedef struct Restoring
{
	GroupRows *groups;
	Lost tied; /* those that had not lost their value, but only the count of its rows */
} Restoring;

static void
restore_group(TupleTableSlot *row, void *state)
{
	Restoring *restoring = state;
	GroupRows *groups = restoring->groups;
	const Stage *stage = groups->stage;
	bool has_ties = false;
	MemoryContext previous;

	slot_getallattrs(row);
	group_rows_open(groups, row);
	if (!is_lost(groups))
		return;
	if (groups->spellers == 0)
	{
		has_ties = group_rows_is_spelled_as(groups, row);
		group_rows_spell_as(groups, row);
		groups->spellers = 1;
	}
	previous = MemoryContextSwitchTo(groups->context);
	for (int column = stage->key_count; column < stage->columns->natts; column++)
	{
		Accumulator *accumulator = &groups->accumulators[column - stage->key_count];

		if (!accumulators_is_lost(accumulator))
			continue;
		if (row->tts_isnull[column])
			accumulators_report_uncounted();
		has_ties |= accumulators_has_extreme(accumulator, row->tts_values[column]);
		accumulators_restore(accumulator, row->tts_values[column]);
	}
	MemoryContextSwitchTo(previous);
	if (has_ties)
		note_group(groups, &restoring->tied);
	group_rows_close(groups);
}

/* Returns those whose ties are to be counted. */
static Lost
restore_groups(const Refresh *refresh, const Stage *stage, const Lost *lost)
{
	Restoring restoring = {group_rows_begin(refresh, stage), no_lost_groups(stage)};

	execute_select(lost_groups_select(refresh, stage, lost, true), refresh->snapshot, false,
				   restore_group, &restoring);
	group_rows_end(restoring.groups);
	return restoring.tied;
}

void
sums_refresh(const Refresh *refresh, const Stage *stage)
{
	Changes changes = begin_changes(stage);
	Lost lost;

	add_deltas(refresh, &changes);
	lost = apply_changes(refresh, &changes, false);
	if (lost.has_any)
		lost = restore_groups(refresh, stage, &lost);
	if (!lost.has_any)
		return;
	changes = begin_changes(stage);
	execute_select(lost_groups_select(refresh, stage, &lost, false), refresh->snapshot, false,
				   add_change, &changes);
	if (apply_changes(refresh, &changes, true).has_any)
		accumulators_report_uncounted();
}
