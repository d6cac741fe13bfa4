/*
 * versions.c
 *	  Writing a snapshot: ending the versions that no longer hold, and adding new ones.
 *
 * One join of the source's rows with the open versions gives the changes.  Each is a row as it is
 * to be stored, and the version before it ends where it begins.  It begins at its updated_at, or
 * now if it has none or that would make it overlap the version before it.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "base/compare.h"
#include "base/list.h"
#include "base/text.h"
#include "target/table.h"
#include "write/duplicates.h"
#include "write/key.h"
#include "write/probe.h"
#include "write/versions.h"
#include "write/written.h"

#define ROWS "incmodel_rows"
#define CHANGES "incmodel_changes"
#define EARLIEST "incmodel_earliest"
#define IS_IN_SOURCE SOURCE_ALIAS ".incmodel_found"
#define IS_STORED DEST_ALIAS ".incmodel_found"

static char *
column_of(const WriteJob *job, const char *alias, int column)
{
	return sql_column(alias, job->layout->columns, column);
}

static char *
is_marker(const WriteJob *job)
{
	return job->versions->marker == NULL
			   ? "false"
			   : psprintf("(" DEST_ALIAS ".%s OPERATOR(pg_catalog.=) 'True') IS TRUE",
						  quote_identifier(job->versions->marker));
}

char *
versions_open(const WriteJob *job)
{
	const char *end = column_of(job, DEST_ALIAS, job->versions->valid_to);

	return job->versions->open_end == NULL
			   ? psprintf("%s IS NULL", end)
			   : psprintf("(%s IS NULL OR %s OPERATOR(pg_catalog.=) (%s\n))", end, end,
						  job->versions->open_end);
}

char *
versions_present(const WriteJob *job)
{
	return psprintf("%s AND NOT %s", versions_open(job), is_marker(job));
}

static char *
is_in_scope(const WriteJob *job)
{
	return psprintf("%s AND %s", versions_open(job),
					job->policy.condition != NULL ? job->policy.condition : "true");
}

/*
 * A NULL that is on one side only finds no partner by "=" either, and rightly so.  But a deleted
 * row's version must be found again to be ended.
 */
static char *
same_key(const WriteJob *job, bool has_null_key)
{
	const List *key = job->policy.key;
	TupleDesc columns = job->layout->columns;
	bool has_nulls =
		(has_null_key || job->versions->follows_deletes) &&
		sql_execute(psprintf("SELECT FROM %s AS " DEST_ALIAS " WHERE %s AND NOT (%s) LIMIT 1",
							 sql_relation_name(job->target), is_in_scope(job),
							 key_pattern_sql(columns, key, KEY_NO_NULLS, DEST_ALIAS))) > 0;

	return key_match_sql(columns, key, has_nulls ? KEY_ANY_NULLS : KEY_NO_NULLS, DEST_ALIAS,
						 SOURCE_ALIAS);
}

static char *
has_changed(const WriteJob *job)
{
	List *conditions = list_make1(is_marker(job));

	foreach_int(index, job->versions->compared)
	{
		const char *new = column_of(job, SOURCE_ALIAS, index);
		const char *old = column_of(job, DEST_ALIAS, index);
		Oid type = TupleDescAttr(job->layout->columns, index)->atttypid;

		if (job->versions->is_by_time)
			conditions =
				lappend(conditions,
						psprintf("%s OPERATOR(pg_catalog.>) coalesce(%s, '-infinity')", new, old));
		else if (OidIsValid(lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr))
			conditions = lappend(conditions, psprintf("%s IS DISTINCT FROM %s", new, old));
		else
			conditions = lappend(conditions, pstrdup(written_differs(job, list_make1_int(index))));
	}
	return text_join(conditions, " OR ");
}

/*
 * The layout's columns; when the open version began, and whether there is one; and whether the row
 * is in the source.
 */
static char *
differences_sql(const WriteJob *job, const char *keys_match)
{
	const VersionPolicy *versions = job->versions;
	List *outputs = NIL;

	for (int i = 0; i < job->layout->columns->natts; i++)
		outputs = lappend(outputs,
						  i == versions->valid_from
							  ? column_of(job, SOURCE_ALIAS, i)
							  : psprintf("CASE WHEN " IS_IN_SOURCE " THEN %s ELSE %s END AS %s",
										 column_of(job, SOURCE_ALIAS, i),
										 column_of(job, DEST_ALIAS, i), column_of(job, NULL, i)));
	return psprintf("SELECT %s, %s AS incmodel_began, " IS_STORED
					" IS NOT NULL AS incmodel_ends, " IS_IN_SOURCE
					" IS NOT NULL AS incmodel_is_present "
					"FROM (SELECT *, true AS incmodel_found FROM " ROWS ") AS " SOURCE_ALIAS
					" %s JOIN (SELECT *, true AS incmodel_found FROM %s AS " DEST_ALIAS
					" WHERE %s) AS " DEST_ALIAS " ON %s WHERE CASE WHEN " IS_IN_SOURCE
					" IS NULL THEN NOT %s ELSE " IS_STORED " IS NULL OR %s END OFFSET 0",
					text_join(outputs, ", "), column_of(job, DEST_ALIAS, versions->valid_from),
					versions->follows_deletes ? "FULL" : "LEFT", sql_relation_name(job->target),
					is_in_scope(job), keys_match, is_marker(job), has_changed(job));
}

/* Adds the earliest that each new version can begin.  A row with no open one may be coming back. */
static char *
with_earliest_start(const WriteJob *job, const char *differences, bool has_null_key)
{
	TupleDesc columns = job->layout->columns;
	const char *key = sql_columns(SOURCE_ALIAS, columns, job->policy.key);
	const char *end = column_of(job, DEST_ALIAS, job->versions->valid_to);

	if (target_is_empty(job->target))
		return psprintf("SELECT *, incmodel_began AS " EARLIEST " FROM (%s) AS " SOURCE_ALIAS,
						differences);
	return psprintf(
		"SELECT DISTINCT ON (%s) " SOURCE_ALIAS ".*, coalesce(incmodel_began, %s) AS " EARLIEST
		" FROM (%s) AS " SOURCE_ALIAS " LEFT JOIN %s AS " DEST_ALIAS
		" ON NOT incmodel_ends AND %s ORDER BY %s, %s DESC",
		key, end, differences, sql_relation_name(job->target),
		key_match_sql(columns, job->policy.key, has_null_key ? KEY_ANY_NULLS : KEY_NO_NULLS,
					  DEST_ALIAS, SOURCE_ALIAS),
		key, end);
}

static char *
start_of_version(const WriteJob *job, const char *now)
{
	const char *own = column_of(job, NULL, job->versions->valid_from);

	return psprintf("CASE WHEN %s IS NULL OR %s OPERATOR(pg_catalog.<) " EARLIEST
					" THEN greatest(%s, " EARLIEST ") ELSE %s END",
					own, own, now, own);
}

/* As dbt computes it, unless the version before began at the same time and may have that id. */
static char *
version_id(const WriteJob *job, const char *start)
{
	List *parts = NIL;

	foreach_ptr(const char, part, lappend(list_copy(job->versions->id_parts), pstrdup(start)))
		parts = lappend(parts, psprintf("coalesce((%s\n)::pg_catalog.varchar, '')", part));
	return psprintf(
		"pg_catalog.md5(pg_catalog.concat_ws('|', %s, CASE WHEN %s OPERATOR(pg_catalog.=) " EARLIEST
		" THEN pg_catalog.clock_timestamp() END))",
		text_join(parts, ", "), start);
}

static const char *
stored_value(const WriteJob *job, int index, const char *now)
{
	const VersionPolicy *versions = job->versions;
	const char *own = column_of(job, NULL, index);
	const char *start = start_of_version(job, now);

	if (index == versions->id)
		return version_id(job, start);
	if (index == versions->valid_from)
		return start;
	if (index == versions->updated_at)
		return versions->is_by_time
				   ? psprintf("CASE WHEN incmodel_is_present THEN %s ELSE %s END", own, start)
				   : start;
	if (index == versions->valid_to)
		return versions->open_end != NULL ? psprintf("(%s\n)", versions->open_end) : "NULL";
	if (text_equal(NameStr(TupleDescAttr(job->layout->columns, index)->attname), versions->marker))
		return "CASE WHEN incmodel_is_present THEN 'False' ELSE 'True' END";
	return own;
}

static Spool *
find_changes(const WriteJob *job, const char *differences, const char *now)
{
	TupleDesc columns = job->layout->columns;
	List *outputs = NIL;

	for (int i = 0; i < columns->natts; i++)
		outputs = lappend(outputs, sql_cast(stored_value(job, i, now), TupleDescAttr(columns, i)));
	return spool_query(
		sql_with_column(sql_with_column(columns, "incmodel_ends", BOOLOID), "incmodel_is_present",
						BOOLOID),
		psprintf("SELECT %s, incmodel_ends, incmodel_is_present FROM (%s) AS differences",
				 text_join(outputs, ", "), differences));
}

static void
report_late_end(TupleTableSlot *row, void *key)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("a stored version ends in the far future, but not at dbt_valid_to_current"),
			errdetail("It has key %s.", key_describe(row, key)),
			errhint("Restore that option, or update the open versions to its new value."));
}

static void
check_ends(const WriteJob *job, const char *keys_match, const char *now)
{
	const char *end = column_of(job, DEST_ALIAS, job->versions->valid_to);

	sql_for_each_row(psprintf("SELECT * FROM " CHANGES " AS " SOURCE_ALIAS
							  " WHERE NOT incmodel_ends AND %s > %s + interval '1 year' "
							  "AND EXISTS (SELECT FROM %s AS " DEST_ALIAS
							  " WHERE %s AND %s = %s AND %s > %s)",
							  column_of(job, SOURCE_ALIAS, job->versions->valid_from), now,
							  sql_relation_name(job->target), keys_match, end,
							  column_of(job, SOURCE_ALIAS, job->versions->valid_from), end,
							  column_of(job, DEST_ALIAS, job->versions->valid_from)),
					 report_late_end, job->policy.key);
}

/* Where all rows are read, most have not changed.  The join needs those only to find deletions. */
static bool
may_pass_over_unchanged(const WriteJob *job, Relation target)
{
	return job->policy.scope == SCOPE_KEYS && !job->versions->follows_deletes &&
		   job->versions->marker == NULL && job->versions->open_end == NULL &&
		   !job->is_partitioned && job->indexes.long_columns == NIL &&
		   target_needs_sql(target, true) == NULL;
}

static bool
is_unchanged(const WriteJob *job, Probe *probe, TupleTableSlot *row)
{
	const AttrNumber *attnums = job->layout->attnums;
	TupleTableSlot *stored;

	probe_seek(probe, row);
	while ((stored = probe_next(probe)) != NULL)
	{
		bool is_same = stored->tts_isnull[attnums[job->versions->valid_to] - 1];

		foreach_int(column, job->versions->compared)
			is_same = is_same && compare_identical(row, column, stored, attnums[column] - 1);
		if (is_same)
			return true;
	}
	return false;
}

/* The candidates that may have changed.  Sets "has_null_key" if one of them has. */
static Spool *
spool_candidates(const WriteJob *job, Candidates *candidates, bool *has_null_key)
{
	Spool *rows = spool_begin(job->layout->columns);
	Relation target = table_open(job->target, NoLock);
	Snapshot snapshot = RegisterSnapshot(GetTransactionSnapshot());
	Probe *probe = may_pass_over_unchanged(job, target) ? probe_begin(job, target, snapshot) : NULL;
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "incmodel row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	const Candidate *candidate;

	while ((candidate = candidates_next(candidates)) != NULL)
	{
		if (probe == NULL || !is_unchanged(job, probe, candidate->row))
		{
			foreach_int(column, job->policy.key)
				*has_null_key |= slot_attisnull(candidate->row, column + 1);
			spool_put(rows, candidate->row);
		}
		MemoryContextReset(context);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
	if (probe != NULL)
		probe_end(probe);
	UnregisterSnapshot(snapshot);
	table_close(target, NoLock);
	return rows;
}

void
versions_write(const WriteJob *job, Candidates *candidates, RowCounts *counts)
{
	const VersionPolicy *versions = job->versions;
	TupleDesc columns = job->layout->columns;
	const char *now =
		sql_cast(psprintf("%s::pg_catalog.timestamptz",
						  quote_literal_cstr(sql_value_text(
							  TIMESTAMPTZOID, TimestampTzGetDatum(GetCurrentTimestamp())))),
				 TupleDescAttr(columns, versions->valid_from));
	bool has_null_key = false;
	Spool *rows = spool_candidates(job, candidates, &has_null_key);
	const char *keys_match;
	Spool *changes;
	if (job->policy.scope == SCOPE_EVERYTHING && !job->writes_difference)
		counts->deleted +=
			(int64) sql_execute(psprintf("DELETE FROM %s", sql_relation_name(job->target)));
	if (versions->checks_stored)
		duplicates_check_stored(job, sql_relation_name(job->target), versions_open(job));

	keys_match = same_key(job, has_null_key);
	spool_publish(rows, ROWS);
	changes = find_changes(
		job, with_earliest_start(job, differences_sql(job, keys_match), has_null_key), now);
	spool_withdraw(rows, ROWS);

	spool_publish(changes, CHANGES);
	counts->unchanged += candidates_kept(candidates) -
						 (int64) sql_execute("SELECT FROM " CHANGES " WHERE incmodel_is_present");
	if (changes->count > 0)
	{
		check_ends(job, keys_match, now);
		counts->updated += written_update(job, list_make1_int(versions->valid_to),
										  psprintf("(SELECT %s, %s AS %s FROM " CHANGES
												   " WHERE incmodel_ends) AS " SOURCE_ALIAS,
												   sql_columns(NULL, columns, job->policy.key),
												   column_of(job, NULL, versions->valid_from),
												   column_of(job, NULL, versions->valid_to)),
										  psprintf("%s AND %s", keys_match, versions_open(job)));
		counts->inserted +=
			written_insert(job, CHANGES " AS " SOURCE_ALIAS,
						   versions->marks_deletes ? "true" : "incmodel_is_present");
	}
	spool_withdraw(changes, CHANGES);
}
