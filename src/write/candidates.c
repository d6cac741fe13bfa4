/*
 * candidates.c
 *	  The query's rows, checked and settled among themselves, for any writer.
 *
 * Rows with a key are sorted by it, the deciding row of each key first: the latest, or else one
 * that removes the key.  Looking one row ahead is then enough to settle a key of any size.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"

#include "base/compare.h"
#include "base/list.h"
#include "base/text.h"
#include "write/candidates.h"
#include "write/cast.h"
#include "write/duplicates.h"
#include "write/key.h"

struct Candidates
{
	const WriteJob *job;
	const WritePolicy *policy;
	int column_count;
	TupleDesc desc; /* the columns, then any removal flag */
	MemoryContext context;
	int64 collected;
	int64 kept;
	Candidate current;

	/* Without a key */
	Spool *spool;
	const RowSet *held;

	/* With a key */
	Tuplesortstate *sort;
	bool has_spilled;
	TupleTableSlot *following; /* empty at the end */
	SortSupport key_order;
	SortSupportData latest_order;
	Datum loaded_up_to;
	MemoryContext comparing;
	KeySizes sizes; /* for an overwrite */
	int64 rows_of_key;
};

static void
begin_sort(Candidates *candidates)
{
	const WritePolicy *policy = candidates->policy;
	int latest_by = policy->latest_by != NO_COLUMN ? policy->latest_by : policy->versioned_by;
	List *columns = list_copy(policy->key);
	AttrNumber numbers[INDEX_MAX_KEYS + 1];
	Oid operators[INDEX_MAX_KEYS + 1];
	Oid collations[INDEX_MAX_KEYS + 1];
	bool nulls_first[INDEX_MAX_KEYS + 1] = {false};

	if (latest_by != NO_COLUMN)
	{
		Form_pg_attribute column = TupleDescAttr(candidates->desc, latest_by);

		columns = lappend_int(columns, latest_by);
		compare_prepare(&candidates->latest_order, column);
		if (policy->loaded_up_to != NULL)
			candidates->loaded_up_to = sql_text_value(column->atttypid, policy->loaded_up_to);
	}
	else if (policy->has_removals)
		columns = lappend_int(columns, candidates->column_count);

	candidates->key_order = palloc(sizeof(SortSupportData) * list_length(policy->key));
	foreach_int(index, columns)
	{
		Form_pg_attribute column = TupleDescAttr(candidates->desc, index);
		int i = foreach_current_index(index);
		bool is_key = i < list_length(policy->key);

		numbers[i] = column->attnum;
		operators[i] = is_key || policy->overwrites ? compare_less_operator(column)
													: compare_greater_operator(column);
		collations[i] = column->attcollation;
		if (is_key)
			compare_prepare(&candidates->key_order[i], column);
	}

	candidates->sort =
		tuplesort_begin_heap(candidates->desc, list_length(columns), numbers, operators, collations,
							 nulls_first, work_mem, NULL, TUPLESORT_NONE);
	candidates->current.row = MakeSingleTupleTableSlot(candidates->desc, &TTSOpsMinimalTuple);
	candidates->following = MakeSingleTupleTableSlot(candidates->desc, &TTSOpsMinimalTuple);
	candidates->comparing =
		AllocSetContextCreate(CurrentMemoryContext, "incmodel comparisons", ALLOCSET_SMALL_SIZES);
}

static WindowCount *
window_of(WindowSet *windows, TupleTableSlot *row, int column)
{
	bool isnull;
	Datum value = slot_getattr(row, column + 1, &isnull);

	return window_set_add(windows, value, isnull);
}

void
candidates_add(TupleTableSlot *row, void *state)
{
	Candidates *candidates = state;
	const WriteJob *job = candidates->job;

	if (job->needed_partitions != NULL &&
		!(job->policy.key_is_unique && expiry_has_passed(job->policy.expiry, row)))
		(void) window_of(job->needed_partitions, row, job->partition_by);
	if (job->policy.overwrites && job->policy.scope == SCOPE_WINDOWS)
		window_of(job->policy.windows, row, job->policy.window_column)->rows++;

	if (candidates->sort != NULL)
		tuplesort_puttupleslot(candidates->sort, row);
	else
		spool_put(candidates->spool, row);
	candidates->collected++;
}

static void
look_ahead(Candidates *candidates)
{
	/* The row before it must stay valid, and a sort that reads from disk reuses its memory. */
	MemoryContext previous = MemoryContextSwitchTo(candidates->context);

	CHECK_FOR_INTERRUPTS();
	if (tuplesort_gettupleslot(candidates->sort, true, candidates->has_spilled,
							   candidates->following, NULL))
		slot_getallattrs(candidates->following);
	MemoryContextSwitchTo(previous);
}

Candidates *
candidates_begin(const WriteJob *job)
{
	Candidates *candidates = palloc0(sizeof(Candidates));

	candidates->job = job;
	candidates->policy = &job->policy;
	candidates->column_count = job->layout->columns->natts;
	candidates->desc = job->policy.has_removals
						   ? sql_with_column(job->layout->columns, "removes", BOOLOID)
						   : CreateTupleDescCopy(job->layout->columns);
	candidates->context = CurrentMemoryContext;
	candidates->current.ends_key = true;
	if (job->policy.key != NIL)
		begin_sort(candidates);
	else
		candidates->spool = spool_begin(candidates->desc);
	return candidates;
}

/* A listed partition is a removal, which sorts after the rows of its key and yields to them. */
static void
add_listed_keys(Candidates *candidates)
{
	const WritePolicy *policy = candidates->policy;
	ListCell *key;
	ListCell *value;
	ListCell *column;

	foreach(key, policy->listed_keys)
	{
		List *items = NIL;

		for (int i = 0; i < candidates->column_count; i++)
		{
			char *item = "NULL";

			forboth(value, (List *) lfirst(key), column, policy->listed_columns)
				if (lfirst_int(column) == i)
					item = lfirst(value);
			items = lappend(items, item);
		}
		sql_for_each_row(psprintf("SELECT %s, true", text_join(items, ", ")), candidates_add,
						 candidates);
	}
}

static void
begin_sizes(Candidates *candidates)
{
	const List *key = candidates->policy->key;
	TupleDesc desc = CreateTemplateTupleDesc(list_length(key) + 1);

	foreach_int(column, key)
		TupleDescCopyEntry(desc, (AttrNumber) (foreach_current_index(column) + 1), candidates->desc,
						   (AttrNumber) (column + 1));
	TupleDescInitEntry(desc, (AttrNumber) desc->natts, "incmodel_rows", INT8OID, -1, 0);
	candidates->sizes.rows = spool_begin(desc);
}

static void
note_size(Candidates *candidates)
{
	const Candidate *current = &candidates->current;
	const List *key = candidates->policy->key;
	Datum values[INDEX_MAX_KEYS + 1];
	bool nulls[INDEX_MAX_KEYS + 1] = {false};
	MemoryContext previous;

	candidates->rows_of_key =
		(current->starts_key ? 0 : candidates->rows_of_key) + !current->removes_key;
	if (!current->ends_key)
		return;
	foreach_int(column, key)
		values[foreach_current_index(column)] =
			slot_getattr(current->row, column + 1, &nulls[foreach_current_index(column)]);
	values[list_length(key)] = Int64GetDatum(candidates->rows_of_key);
	spool_put_values(candidates->sizes.rows, values, nulls);

	previous = MemoryContextSwitchTo(candidates->context);
	candidates->sizes.patterns = key_add_pattern(candidates->sizes.patterns, current->row, key);
	MemoryContextSwitchTo(previous);
}

Candidates *
candidates_collect(const WriteJob *job, RowSource produce, void *source)
{
	Candidates *candidates = candidates_begin(job);
	RowSink sink = cast_rows(job, candidates->desc, (RowSink){candidates_add, candidates});

	produce(source, true, sink.callback, sink.state);
	if (candidates->sort != NULL)
	{
		TuplesortInstrumentation statistics;

		add_listed_keys(candidates);
		if (job->policy.overwrites)
			begin_sizes(candidates);
		tuplesort_performsort(candidates->sort);
		tuplesort_get_stats(candidates->sort, &statistics);
		candidates->has_spilled = statistics.spaceType != SORT_SPACE_TYPE_MEMORY;
		look_ahead(candidates);
	}
	return candidates;
}

static bool
following_has_same_key(Candidates *candidates)
{
	if (TTS_EMPTY(candidates->following))
		return false;
	foreach_int(column, candidates->policy->key)
		if (compare_columns(candidates->current.row, column, candidates->following, column,
							&candidates->key_order[foreach_current_index(column)]) != 0)
			return false;
	return true;
}

static bool
is_removal(const Candidates *candidates, TupleTableSlot *row)
{
	return candidates->policy->has_removals &&
		   DatumGetBool(row->tts_values[candidates->column_count]);
}

/*
 * Is the following row, which has the current one's key, an earlier version that has had its turn?
 */
static bool
following_is_outdated(Candidates *candidates)
{
	const WritePolicy *policy = candidates->policy;
	int column = policy->versioned_by;

	return column != NO_COLUMN && !candidates->following->tts_isnull[column] &&
		   compare_columns(candidates->following, column, candidates->current.row, column,
						   &candidates->latest_order) < 0 &&
		   (policy->loaded_up_to == NULL ||
			ApplySortComparator(candidates->following->tts_values[column], false,
								candidates->loaded_up_to, false, &candidates->latest_order) <= 0);
}

/* The following row has the current one's unique key: it must lose, or be the same row. */
static void
check_rival(Candidates *candidates)
{
	TupleTableSlot *winner = candidates->current.row;
	const WritePolicy *policy = candidates->policy;

	if (policy->latest_by == NO_COLUMN)
		duplicates_report_key(DUPLICATES_IN_QUERY, winner, policy->key);
	if (compare_columns(winner, policy->latest_by, candidates->following, policy->latest_by,
						&candidates->latest_order) != 0)
		return;

	/* A removal that was delivered twice says the same both times. */
	if (is_removal(candidates, winner) && is_removal(candidates, candidates->following))
		return;
	for (int i = 0; i < candidates->column_count; i++)
		if (!compare_identical(winner, i, candidates->following, i))
			ereport(
				ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
				errmsg("different rows for one unique_key tie on latest_by"),
				errdetail("Key %s has rows with %s that differ in column %s.",
						  key_describe(winner, policy->key),
						  key_describe(winner, list_make1_int(policy->latest_by)),
						  sql_column(NULL, candidates->desc, i)),
				errhint("Use a latest_by column that always rises, or keep one of the rows with "
						"DISTINCT ON."));
}

static const Candidate *
next_sorted(Candidates *candidates)
{
	Candidate *current = &candidates->current;
	TupleTableSlot *spare = current->row;
	MemoryContext previous;

	if (TTS_EMPTY(candidates->following))
		return NULL;
	current->row = candidates->following;
	candidates->following = spare;
	look_ahead(candidates);

	current->starts_key = current->ends_key;
	current->removes_key = is_removal(candidates, current->row);

	previous = MemoryContextSwitchTo(candidates->comparing);
	for (;;)
	{
		MemoryContextReset(candidates->comparing);
		current->ends_key = !following_has_same_key(candidates);
		if (!current->ends_key && following_is_outdated(candidates))
		{
			look_ahead(candidates);
			continue;
		}
		if (current->ends_key || !(candidates->policy->key_is_unique || current->removes_key ||
								   is_removal(candidates, candidates->following)))
			break;
		if (candidates->policy->key_is_unique)
			check_rival(candidates);
		look_ahead(candidates);
	}
	MemoryContextSwitchTo(previous);

	if (current->starts_key && current->ends_key && !candidates->policy->overwrites)
		current->removes_key |= expiry_has_passed(candidates->policy->expiry, current->row);
	candidates->kept += !current->removes_key;
	if (candidates->sizes.rows != NULL)
		note_size(candidates);
	return current;
}

static const Candidate *
next_spooled(Candidates *candidates)
{
	MemoryContext previous = MemoryContextSwitchTo(candidates->context);
	TupleTableSlot *row;

	if (candidates->kept == 0)
		spool_rewind(candidates->spool);
	while ((row = spool_next(candidates->spool)) != NULL)
	{
		int64 position = candidates->kept++;

		if (candidates->held == NULL || !row_set_contains(candidates->held, position))
			break;
	}
	MemoryContextSwitchTo(previous);

	candidates->current.row = row;
	return row != NULL ? &candidates->current : NULL;
}

const Candidate *
candidates_next(Candidates *candidates)
{
	return candidates->sort != NULL ? next_sorted(candidates) : next_spooled(candidates);
}

Spool *
candidates_spool(Candidates *candidates)
{
	Assert(candidates->sort == NULL);
	return candidates->spool;
}

void
candidates_skip(Candidates *candidates, const RowSet *held)
{
	candidates->held = held;
}

int64
candidates_collected(const Candidates *candidates)
{
	return candidates->collected;
}

int64
candidates_kept(const Candidates *candidates)
{
	return candidates->kept;
}

const KeySizes *
candidates_key_sizes(const Candidates *candidates)
{
	return &candidates->sizes;
}

void
candidates_end(Candidates *candidates)
{
	if (candidates->sizes.rows != NULL)
		spool_end(candidates->sizes.rows);
	if (candidates->sort != NULL)
		tuplesort_end(candidates->sort);
	else
		spool_end(candidates->spool);
}
