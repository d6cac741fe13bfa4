/*
 * sums.c
 *	  Adjusting a summed stage by the changes of its input.
 *
 * The changes are sorted by their keys, and each group is read and written once.  A group whose
 * extreme has left, or the last row that spelled its keys as they are stored, is then asked for
 * again.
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

static Tuplesortstate *
sort_changes(const Refresh *refresh, const Stage *stage, TupleDesc columns)
{
	Changes changes = {stage, begin_sort(columns, stage->key_count),
					   MakeSingleTupleTableSlot(columns, &TTSOpsVirtual)};

	for (int is_gone = 0; is_gone <= 1; is_gone++)
	{
		changes.event = is_gone ? ROW_GONE : ROW_CAME;
		deltas_evaluate(refresh, stage->query, is_gone, add_change, &changes);
		changes.event = is_gone ? VALUE_GONE : VALUE_CAME;
		foreach_ptr(const StageAggregate, aggregate, stage->aggregates)
		{
			changes.aggregate = foreach_current_index(aggregate);
			if (aggregate->values != NULL)
				deltas_evaluate(refresh, inputs_all_of(aggregate->values), is_gone, add_change,
								&changes);
		}
	}
	tuplesort_performsort(changes.sort);
	return changes.sort;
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
close_group(GroupRows *groups, Lost *lost)
{
	const TupleTableSlot *row = groups->row;
	ListCell *cell;

	foreach(cell, is_lost(groups) ? lost->keys : NIL)
	{
		int i = foreach_current_index(cell);

		if (lfirst(cell) != NULL &&
			!keys_add(lfirst(cell), TupleDescAttr(groups->stage->columns, i)->atttypid,
					  row->tts_values[i], row->tts_isnull[i]))
			lfirst(cell) = NULL;
	}
	lost->has_any |= is_lost(groups);
	group_rows_close(groups);
}

/* Gives the stage's columns, but only its extremes, for the lost groups and perhaps some more. */
static Select *
lost_groups_select(const Refresh *refresh, const Stage *stage, const Lost *lost)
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
			aggregate->kind < AGGREGATE_LOWEST
				? "NULL"
				: psprintf("pg_catalog.%s(%s)", get_func_name(aggregate->function),
						   sql_column(NULL, columns,
									  stage->key_count + foreach_current_index(aggregate))));
	return deltas_bind(
		refresh,
		inputs_parse(psprintf("SELECT %s FROM " STAGE_INPUT " WHERE %s GROUP BY (%s)",
							  text_join(outputs, ", "), text_join(conditions, " AND "), keys),
					 columns, rows));
}

static void
restore_group(TupleTableSlot *row, void *state)
{
	GroupRows *groups = state;
	const Stage *stage = groups->stage;
	MemoryContext previous;

	slot_getallattrs(row);
	group_rows_open(groups, row);
	if (!is_lost(groups))
		return;
	if (groups->spellers == 0)
	{
		group_rows_spell_as(groups, row);
		groups->spellers = 1;
	}
	previous = MemoryContextSwitchTo(groups->context);
	for (int column = stage->key_count; column < stage->columns->natts; column++)
	{
		Accumulator *accumulator = &groups->accumulators[column - stage->key_count];

		if (!accumulators_is_lost(accumulator))
			continue;
		accumulators_check_count(row->tts_isnull[column] ? -1 : 0);
		accumulators_restore(accumulator, row->tts_values[column]);
	}
	MemoryContextSwitchTo(previous);
	group_rows_close(groups);
}

void
sums_refresh(const Refresh *refresh, const Stage *stage)
{
	TupleDesc columns =
		sql_with_column(ExecCleanTypeFromTL(stage->query->targetList), "event", INT4OID);
	TupleTableSlot *change = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
	Tuplesortstate *sort = sort_changes(refresh, stage, columns);
	GroupRows *groups = group_rows_begin(refresh, stage);
	Lost lost = no_lost_groups(stage);

	/* Without keys there is one group, even of no rows. */
	bool is_open = stage->key_count == 0;

	if (is_open)
		group_rows_open(groups, NULL);
	while (tuplesort_gettupleslot(sort, true, false, change, NULL))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(change);
		if (!is_open || !group_rows_is_open_for(groups, change))
		{
			if (is_open)
				close_group(groups, &lost);
			group_rows_open(groups, change);
			is_open = true;
		}
		apply_change(groups, change);
	}
	if (is_open)
		close_group(groups, &lost);
	group_rows_end(groups);
	tuplesort_end(sort);
	if (!lost.has_any)
		return;
	groups = group_rows_begin(refresh, stage);
	execute_select(lost_groups_select(refresh, stage, &lost), refresh->snapshot, false,
				   restore_group, groups);
	group_rows_end(groups);
}
