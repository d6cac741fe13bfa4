/*
 * duplicates.c
 *	  One error for a duplicate key, whether a sort or an index build finds it.
 */
#include "postgres.h"

#include "base/sql.h"
#include "base/text.h"
#include "write/duplicates.h"
#include "write/key.h"

static void
report(DuplicatesPlace place, const char *detail)
{
	if (place == DUPLICATES_IN_TARGET)
		ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
				errmsg("the target holds duplicate rows for one unique_key"),
				errdetail_internal("%s", detail),
				errhint("Rebuild it with incmodel_full_refresh, or use strategy delete+insert."));
	ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg("the query returns duplicate rows for one unique_key"),
			errdetail_internal("%s", detail),
			errhint("Return one row per key; or use strategy merge with latest_by to choose one, "
					"or delete+insert to keep them all."));
}

static bool
guards_the_key(const WriteJob *job, const IndexShape *key_index, const char *name)
{
	return job->indexes.key_is_unique &&
		   (indexes_is_own_key(name) || text_equal(name, job->constraints.key_name) ||
			(key_index != NULL && text_equal(name, key_index->name)));
}

void
duplicates_guard(const WriteJob *job, DuplicatesPlace place, void (*step)(const void *state),
				 const void *state)
{
	MemoryContext context = CurrentMemoryContext;
	const IndexShape *key_index = indexes_find_key(indexes_existing(job->target), &job->indexes);

	PG_TRY();
	{
		step(state);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		if (error->sqlerrcode != ERRCODE_UNIQUE_VIOLATION || error->constraint_name == NULL ||
			error->detail == NULL || !guards_the_key(job, key_index, error->constraint_name))
			PG_RE_THROW();
		FlushErrorState();
		report(place, error->detail);
	}
	PG_END_TRY();
}

void
duplicates_report_key(DuplicatesPlace place, TupleTableSlot *row, const List *key)
{
	report(place, psprintf("Key %s is duplicated.", key_describe(row, key)));
}

static void
report_repeated(TupleTableSlot *row, void *place)
{
	duplicates_report_key(*(DuplicatesPlace *) place, row,
						  sql_first_columns(row->tts_tupleDescriptor->natts));
}

static void
report_repeated_match(TupleTableSlot *row, void *unused)
{
	ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg("the query returns duplicate rows for a key of the target"),
			errdetail("Key %s is duplicated.",
					  key_describe(row, sql_first_columns(row->tts_tupleDescriptor->natts))),
			errhint("Correct the query, or drop the constraint."));
}

/* Calls back with a value of the columns that two rows have, if there is one. */
static void
find_repeated(const WriteJob *job, const List *columns, const char *from, RowCallback callback,
			  DuplicatesPlace place)
{
	const char *key = sql_columns(NULL, job->layout->columns, columns);

	sql_for_each_row(
		psprintf(
			"SELECT %s FROM %s GROUP BY %s HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 1",
			key, from, key),
		callback, &place);
}

void
duplicates_check_stored(const WriteJob *job, const char *stored, const char *condition)
{
	find_repeated(job, job->policy.key,
				  psprintf("%s AS " DEST_ALIAS " WHERE %s", stored, condition), report_repeated,
				  DUPLICATES_IN_TARGET);
}

void
duplicates_check_candidates(const WriteJob *job, const char *from)
{
	find_repeated(job, job->policy.key, from, report_repeated, DUPLICATES_IN_QUERY);
}

/* UPDATE would silently take either of two rows for one key. */
void
duplicates_check_matches(const WriteJob *job, const char *from)
{
	const WritePolicy *policy = &job->policy;

	if (policy->match_columns != NIL &&
		(!policy->key_is_unique || !equal(policy->match_columns, policy->key)))
		find_repeated(job, policy->match_columns, from, report_repeated_match, DUPLICATES_IN_QUERY);
}
