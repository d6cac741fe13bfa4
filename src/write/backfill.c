/*
 * backfill.c
 *	  Filling new columns of the target's old rows from the full query.
 *
 * Rows are found by key.  Where a key has several rows that differ in the new columns, each stored
 * row takes the values of a row that it equals in the old ones; one that equals none stays NULL.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "base/compare.h"
#include "base/list.h"
#include "write/backfill.h"
#include "write/candidates.h"
#include "write/key.h"
#include "write/written.h"

#define FILL "incmodel_fill"
#define PAIRS "incmodel_pairs"

struct Backfill
{
	WriteJob job; /* with the backfill's key */
	TupleDesc columns;
	Spool *by_key; /* one row for each key whose rows agree */
	List *patterns;
	Spool *by_row; /* the rows of all keys that have several, each with its position */
	bool needs_by_row;
};

static void
add_by_row(Backfill *backfill, TupleTableSlot *row)
{
	TupleTableSlot *numbered = ExecClearTuple(backfill->by_row->slot);
	int count = backfill->columns->natts;

	memcpy(numbered->tts_values, row->tts_values, sizeof(Datum) * count);
	memcpy(numbered->tts_isnull, row->tts_isnull, sizeof(bool) * count);
	numbered->tts_values[count] = Int64GetDatum(backfill->by_row->count);
	numbered->tts_isnull[count] = false;
	spool_put_values(backfill->by_row, numbered->tts_values, numbered->tts_isnull);
}

static bool
agree_on_new_columns(const Backfill *backfill, TupleTableSlot *a, TupleTableSlot *b)
{
	foreach_int(column, backfill->job.backfill.columns)
		if (!compare_identical(a, column, b, column))
			return false;
	return true;
}

Backfill *
backfill_collect(const WriteJob *job, RowSource produce, void *source)
{
	Backfill *backfill = palloc0(sizeof(Backfill));
	TupleTableSlot *first = NULL;
	const Candidate *candidate;
	Candidates *candidates;
	bool rows_agree = true;

	backfill->job = *job;
	backfill->job.policy.key = job->backfill.key;
	backfill->job.policy.overwrites = false;
	backfill->job.policy.listed_keys = NIL;
	backfill->job.needed_partitions = NULL;
	backfill->columns = job->layout->columns;
	backfill->by_key = spool_begin(backfill->columns);
	backfill->by_row =
		spool_begin(sql_with_column(backfill->columns, "incmodel_position", INT8OID));

	candidates = candidates_collect(&backfill->job, produce, source);
	while ((candidate = candidates_next(candidates)) != NULL)
	{
		if (candidate->removes_key)
			continue;
		if (first == NULL)
			first =
				MakeSingleTupleTableSlot(candidate->row->tts_tupleDescriptor, &TTSOpsMinimalTuple);
		if (candidate->starts_key)
			slot_getallattrs(ExecCopySlot(first, candidate->row));
		rows_agree = candidate->starts_key ||
					 (rows_agree && agree_on_new_columns(backfill, first, candidate->row));

		if (!candidate->starts_key || !candidate->ends_key)
			add_by_row(backfill, candidate->row);
		backfill->needs_by_row |= !rows_agree;
		if (candidate->ends_key && rows_agree)
		{
			spool_put(backfill->by_key, first);
			backfill->patterns = key_add_pattern(backfill->patterns, first, job->backfill.key);
		}
	}
	candidates_end(candidates);
	return backfill;
}

static int64
fill(const Backfill *backfill, const char *from, const char *condition)
{
	return written_update(&backfill->job, backfill->job.backfill.columns, from, condition);
}

static int64
fill_by_row(const Backfill *backfill)
{
	const WriteJob *job = &backfill->job;
	RowDiff *diff = diff_begin(backfill->columns, job->backfill.identifying_columns);
	Spool *pairs;
	int64 count;

	diff_add_stored_where(diff, job->target, "true", true);
	diff_add_candidates(diff, backfill->by_row);
	pairs = diff_finish_paired(diff);

	spool_publish(backfill->by_row, FILL);
	spool_publish(pairs, PAIRS);
	count = fill(backfill, FILL " AS " SOURCE_ALIAS ", " PAIRS,
				 DIFF_SAME_PLACE " AND incmodel_partner OPERATOR(pg_catalog.=) incmodel_position");
	spool_withdraw(pairs, PAIRS);
	spool_withdraw(backfill->by_row, FILL);
	return count;
}

int64
backfill_write(Backfill *backfill)
{
	int64 count = 0;

	spool_publish(backfill->by_key, FILL);
	foreach_int(pattern, backfill->patterns)
		count += fill(backfill, FILL " AS " SOURCE_ALIAS,
					  key_match_sql(backfill->columns, backfill->job.backfill.key, pattern,
									DEST_ALIAS, SOURCE_ALIAS));
	spool_withdraw(backfill->by_key, FILL);

	if (backfill->needs_by_row)
		return count + fill_by_row(backfill);
	spool_end(backfill->by_row);
	return count;
}
