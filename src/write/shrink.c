/*
 * shrink.c
 *	  Noticing that an overwrite takes much of a partition away.
 *
 * The old sizes are counted afterwards, under an older snapshot, so that a run which deletes
 * nothing need not count at all.  An error undoes the write.
 */
#include "postgres.h"

#include "base/list.h"
#include "query/execute.h"
#include "write/key.h"
#include "write/remote.h"
#include "write/shrink.h"

#define SIZES "incmodel_sizes"

/* A partition this large that loses over half of its rows gets a warning. */
#define NOTABLE_ROWS 100

typedef struct Shrinkage
{
	const WriteJob *job;
	MemoryContext context;
	const char *window; /* the one being counted, if by time */

	int notable_count;
	const char *first_notable;
} Shrinkage;

static bool
is_excessive(const Shrinkage *shrinkage, int64 before, int64 after)
{
	double limit = shrinkage->job->policy.max_shrink;

	return limit >= 0 && (double) (before - after) / (double) Max(before, 1) > limit;
}

static bool
is_notable(int64 before, int64 after)
{
	return before >= NOTABLE_ROWS && after < before - after;
}

static void
note(Shrinkage *shrinkage, const char *partition, int64 before, int64 after)
{
	const char *description =
		psprintf("partition %s shrinks from " INT64_FORMAT " rows to " INT64_FORMAT,
				 shrinkage->job->warnings->hides_details ? "(hidden)" : partition, before, after);

	if (is_excessive(shrinkage, before, after))
		ereport(
			ERROR, errcode(ERRCODE_CHECK_VIOLATION),
			errmsg("%s, which is more than max_shrink=%g allows", description,
				   shrinkage->job->policy.max_shrink),
			errhint(
				"Nothing was changed. Check that the query returns whole partitions, or raise max_shrink."));
	if (shrinkage->notable_count++ == 0)
		shrinkage->first_notable = MemoryContextStrdup(shrinkage->context, description);
}

/* A row of a key's columns if by value, then the new size, then the old one. */
static void
judge(TupleTableSlot *row, void *state)
{
	Shrinkage *shrinkage = state;
	int count = row->tts_tupleDescriptor->natts;
	int64 before;
	int64 after;

	slot_getallattrs(row);
	after = DatumGetInt64(row->tts_values[count - 2]);
	before = DatumGetInt64(row->tts_values[count - 1]);
	if (is_excessive(shrinkage, before, after) ||
		(is_notable(before, after) && shrinkage->notable_count == 0))
		note(shrinkage,
			 shrinkage->window != NULL ? shrinkage->window
									   : key_describe(row, sql_first_columns(count - 2)),
			 before, after);
	else if (is_notable(before, after))
		shrinkage->notable_count++;
}

/* No snapshot reaches back on another server, but the copy of its rows is from before the write. */
static void
count_before(Shrinkage *shrinkage, const char *sql, Spool *sizes, Snapshot before)
{
	if (shrinkage->job->is_remote)
	{
		if (sizes != NULL)
			spool_publish(sizes, SIZES);
		sql_for_each_row(sql, judge, shrinkage);
		spool_unpublish(SIZES);
	}
	else
		execute_select(select_analyze(sql, sizes != NULL ? spool_as_relation(sizes, SIZES) : NULL),
					   before, false, judge, shrinkage);
}

static void
check_values(Shrinkage *shrinkage, const KeySizes *sizes, Snapshot before)
{
	TupleDesc desc = sizes->rows->desc;

	foreach_int(pattern, sizes->patterns)
	{
		const char *sql = psprintf(
			"SELECT *, (SELECT pg_catalog.count(*) FROM %s AS " DEST_ALIAS " WHERE %s) FROM " SIZES,
			remote_stored_rows(shrinkage->job),
			key_match_sql(desc, sql_first_columns(desc->natts - 1), pattern, DEST_ALIAS, SIZES));

		count_before(shrinkage, sql, sizes->rows, before);
	}
}

static void
check_times(Shrinkage *shrinkage, Snapshot before)
{
	const WritePolicy *policy = &shrinkage->job->policy;
	const char *column = sql_column(NULL, shrinkage->job->layout->columns, policy->window_column);

	foreach_ptr(const WindowCount, member, window_set_list(policy->windows))
	{
		const char *sql = psprintf("SELECT " INT64_FORMAT
								   "::pg_catalog.int8, pg_catalog.count(*) FROM %s WHERE %s",
								   member->rows, remote_stored_rows(shrinkage->job),
								   window_set_one_condition(policy->windows, member, column));

		shrinkage->window = psprintf(
			"(%s)=(%s)", column,
			member->is_null ? "null"
							: calendar_format(policy->windows->calendar, member->window.start));
		count_before(shrinkage, sql, NULL, before);
	}
}

void
shrink_check(const WriteJob *job, Candidates *candidates, Snapshot before)
{
	Shrinkage shrinkage = {job, CurrentMemoryContext};

	if (job->policy.scope == SCOPE_WINDOWS)
		check_times(&shrinkage, before);
	else
		check_values(&shrinkage, candidates_key_sizes(candidates), before);

	if (shrinkage.notable_count > 0)
		warnings_add(
			job->warnings,
			shrinkage.notable_count == 1
				? shrinkage.first_notable
				: psprintf("%s, and %d more lose over half of theirs", shrinkage.first_notable,
						   shrinkage.notable_count - 1),
			"Check that the query returns whole partitions. max_shrink makes this an error.");
}
