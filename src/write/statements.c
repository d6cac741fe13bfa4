/*
 * statements.c
 *	  The SQL writer: ordinary DELETE, UPDATE and INSERT over the spooled candidates.
 *
 * It is the reference for the direct writer, and the only one that honours triggers, rules,
 * policies and foreign keys.  Deletes come first, then updates, then inserts.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/compare.h"
#include "base/list.h"
#include "base/text.h"
#include "query/select.h"
#include "write/duplicates.h"
#include "write/heap.h"
#include "write/key.h"
#include "write/statements.h"
#include "write/written.h"

#define KEPT "incmodel_kept"
#define KEPT_SOURCE KEPT " AS " SOURCE_ALIAS
#define REMOVED "incmodel_removed"
#define SURPLUS "incmodel_surplus"

/* Candidates that SQL can read. */
typedef struct Portion
{
	const char *name;
	Spool *rows;
	List *patterns; /* of NULLs in the key: see key.h */
} Portion;

typedef struct SqlWriter
{
	const WriteJob *job;
	const WritePolicy *policy;
	TupleDesc columns;
	List *all_columns;
	const List *key;
	const char *target; /* for a remote one, the copy of its rows */
	Remote *remote;
	RowCounts *counts;
	Portion kept;
	Portion removed;
} SqlWriter;

static char *
same_key(const SqlWriter *writer, int pattern)
{
	return key_match_sql(writer->columns, writer->key, pattern, DEST_ALIAS, SOURCE_ALIAS);
}

static char *
candidate_exists(const Portion *portion, const char *condition)
{
	return psprintf("EXISTS (SELECT FROM %s AS " SOURCE_ALIAS " WHERE %s)", portion->name,
					condition);
}

/* For SCOPE_EVERYTHING */
static const char *
in_scope(const SqlWriter *writer)
{
	return writer->policy->condition != NULL ? writer->policy->condition : "true";
}

static void
insert_rows(SqlWriter *writer, const char *condition)
{
	writer->counts->inserted += writer->remote != NULL
									? remote_insert(writer->remote, KEPT_SOURCE, condition)
									: written_insert(writer->job, KEPT_SOURCE, condition);
}

/* Merging */

static void
report_hidden_key(TupleTableSlot *row, void *state)
{
	ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg("a predicate hides a key that the target holds"),
			errdetail("Key %s is in the target, but does not satisfy incremental_predicates.",
					  key_describe(row, ((SqlWriter *) state)->key)),
			errhint("Widen the predicates, or remove them: the key's index already keeps a merge "
					"fast."));
}

static void
check_for_hidden_keys(SqlWriter *writer, const Portion *portion)
{
	foreach_int(pattern, writer->policy->predicates != NIL ? portion->patterns : NIL)
		sql_for_each_row(psprintf("SELECT " SOURCE_ALIAS ".* FROM %s AS " SOURCE_ALIAS
								  " JOIN %s AS " DEST_ALIAS " ON %s WHERE (%s) IS NOT TRUE",
								  portion->name, writer->target, same_key(writer, pattern),
								  text_join(writer->policy->predicates, " AND ")),
						 report_hidden_key, writer);
}

static void
report_key_in_other_window(TupleTableSlot *row, void *key)
{
	duplicates_report_key(DUPLICATES_IN_QUERY, row, key);
}

/* The rows outside the scope are the query's too: UPDATE would overwrite one, INSERT double it. */
static void
check_keys_are_in_scope(SqlWriter *writer, const List *key, const List *patterns)
{
	foreach_int(pattern, writer->policy->condition != NULL ? patterns : NIL)
		sql_for_each_row(
			psprintf("SELECT " SOURCE_ALIAS ".* FROM " KEPT " AS " SOURCE_ALIAS
					 " JOIN %s AS " DEST_ALIAS " ON %s WHERE %s IS NOT TRUE",
					 writer->target,
					 key_match_sql(writer->columns, key, pattern, DEST_ALIAS, SOURCE_ALIAS),
					 writer->policy->condition),
			report_key_in_other_window, list_copy(key));
}

/* Without a unique index here, nothing keeps others from putting a key into the table twice. */
static void
check_stored_keys(SqlWriter *writer, const Portion *portion)
{
	if ((writer->job->indexes.key_is_unique && !writer->job->is_remote) ||
		writer->policy->scope == SCOPE_EVERYTHING)
		return;
	foreach_int(pattern, portion->patterns)
		duplicates_check_stored(writer->job, writer->target,
								candidate_exists(portion, same_key(writer, pattern)));
}

/* "This candidate may overrule this stored row." */
static char *
candidate_wins(const SqlWriter *writer, int pattern)
{
	int latest = writer->policy->latest_by;
	Form_pg_attribute column;
	const char *stored;

	if (latest == NO_COLUMN || writer->policy->scope == SCOPE_EVERYTHING)
		return same_key(writer, pattern);
	column = TupleDescAttr(writer->columns, latest);
	stored = sql_column(DEST_ALIAS, writer->columns, latest);
	return psprintf("%s AND (%s IS NOT DISTINCT FROM NULL OR NOT %s)", same_key(writer, pattern),
					stored,
					compare_sql(column, sql_column(SOURCE_ALIAS, writer->columns, latest),
								compare_less_operator(column), stored));
}

static void
delete_rows(SqlWriter *writer, const char *condition)
{
	if (writer->remote != NULL)
		remote_delete(writer->remote, condition, writer->counts);
	else
		writer->counts->deleted += (int64) sql_execute(
			psprintf("DELETE FROM %s AS " DEST_ALIAS " WHERE %s", writer->target, condition));
}

static void
update_rows(SqlWriter *writer, int pattern)
{
	const char *condition = candidate_wins(writer, pattern);

	writer->counts->updated +=
		writer->remote != NULL
			? remote_update(writer->remote, KEPT_SOURCE, same_key(writer, pattern), condition)
			: written_update(writer->job, writer->policy->update_columns, KEPT_SOURCE, condition);
}

static void
delete_keys_not_kept(SqlWriter *writer)
{
	List *conditions = list_make1(pstrdup(in_scope(writer)));

	foreach_int(pattern, writer->kept.patterns)
		conditions =
			lappend(conditions, candidate_exists(&writer->kept, same_key(writer, pattern)));
	delete_rows(writer, text_join(conditions, " AND NOT "));
}

static void
merge_rows(SqlWriter *writer)
{
	ListCell *pattern;

	duplicates_check_matches(writer->job, KEPT);
	check_keys_are_in_scope(writer, writer->key, writer->kept.patterns);
	check_stored_keys(writer, &writer->removed);
	check_stored_keys(writer, &writer->kept);
	check_for_hidden_keys(writer, &writer->removed);
	check_for_hidden_keys(writer, &writer->kept);

	if (writer->policy->scope == SCOPE_EVERYTHING)
		delete_keys_not_kept(writer);
	foreach(pattern, writer->removed.patterns)
		delete_rows(writer, candidate_exists(&writer->removed,
											 candidate_wins(writer, lfirst_int(pattern))));
	foreach(pattern, writer->kept.patterns)
		update_rows(writer, lfirst_int(pattern));
	foreach(pattern, writer->kept.patterns)
		insert_rows(writer,
					psprintf("%s AND NOT EXISTS (SELECT FROM %s AS " DEST_ALIAS " WHERE %s)",
							 key_pattern_sql(writer->columns, writer->key, lfirst_int(pattern),
											 SOURCE_ALIAS),
							 writer->target, same_key(writer, lfirst_int(pattern))));
}

/* Replacing */

/*
 * The predicates that do, or do not, name the source, as one condition.  The latter must stay
 * outside the subquery on the candidates, so that bare column names mean the target's, as in dbt.
 */
static char *
predicates(const SqlWriter *writer, bool naming_source)
{
	List *conditions = NIL;
	ListCell *cell;

	foreach(cell, writer->policy->predicates)
		if (select_condition_mentions(lfirst(cell), SOURCE_ALIAS) == naming_source)
			conditions = lappend(conditions, lfirst(cell));
	return conditions == NIL ? "true" : text_join(conditions, " AND ");
}

static void
add_rows_of_keys(SqlWriter *writer, RowDiff *diff, const Portion *portion)
{
	const char *on_target = predicates(writer, false);

	foreach_int(pattern, portion->patterns)
	{
		const char *key = same_key(writer, pattern);
		const char *has_key = candidate_exists(portion, key);
		const char *satisfies =
			candidate_exists(portion, psprintf("%s AND %s", key, predicates(writer, true)));

		diff_add_named_where(diff, writer->target, psprintf("%s AND %s", on_target, satisfies),
							 true);
		if (writer->policy->predicates == NIL)
			continue;

		/* Rows that a predicate protects stay, but reading them again must not double them. */
		diff_add_named_where(diff, writer->target,
							 psprintf("%s AND (%s) IS NOT TRUE", has_key, on_target), false);
		diff_add_named_where(diff, writer->target,
							 psprintf("%s AND %s AND NOT %s", has_key, on_target, satisfies),
							 false);
	}
}

static void
add_rows_of_windows(SqlWriter *writer, RowDiff *diff)
{
	const char *in_windows =
		window_set_condition(writer->policy->windows, sql_column(DEST_ALIAS, writer->columns,
																 writer->policy->window_column));

	diff_add_named_where(diff, writer->target, in_windows, true);

	/* A key whose time has moved leaves its old window. */
	foreach_int(pattern, writer->key != NIL ? writer->kept.patterns : NIL)
		diff_add_named_where(diff, writer->target,
							 psprintf("%s IS NOT TRUE AND %s", in_windows,
									  candidate_exists(&writer->kept, same_key(writer, pattern))),
							 true);
}

static void
delete_surplus(SqlWriter *writer, Spool *surplus)
{
	const char *condition = "EXISTS (SELECT FROM " SURPLUS " WHERE " DIFF_SAME_PLACE ")";
	int64 expected = writer->counts->deleted + surplus->count;

	spool_publish(surplus, SURPLUS);
	if (surplus->count > 0)
		delete_rows(writer, condition);

	/* A row that is neither deleted nor spared by a trigger has moved out of our reach. */
	if (writer->counts->deleted < expected &&
		writer->counts->deleted +
				pg_strtoint64(sql_first_value(
					psprintf("SELECT pg_catalog.count(*) FROM %s AS " DEST_ALIAS " WHERE %s",
							 writer->target, condition))) <
			expected)
		heap_report_concurrent_change();
	spool_withdraw(surplus, SURPLUS);
}

static void
replace_rows(SqlWriter *writer)
{
	RowDiff *diff = diff_begin(writer->columns, writer->all_columns);
	Spool *kept = writer->kept.rows;
	RowSet *held = row_set_create(kept->count);
	Spool *missing = spool_begin(writer->columns);

	if (writer->policy->scope == SCOPE_EVERYTHING)
		diff_add_named_where(diff, writer->target, in_scope(writer), true);
	else if (writer->policy->scope == SCOPE_WINDOWS)
		add_rows_of_windows(writer, diff);
	else
	{
		add_rows_of_keys(writer, diff, &writer->kept);
		add_rows_of_keys(writer, diff, &writer->removed);
	}

	diff_add_candidates(diff, kept);
	delete_surplus(writer, diff_finish(diff, held));

	row_set_spool_others(held, kept, missing);
	spool_withdraw(kept, KEPT);
	writer->kept.rows = missing;
	spool_publish(missing, KEPT);
	if (missing->count > 0)
		insert_rows(writer, "true");
}

void
statements_write(const WriteJob *job, Remote *remote, Candidates *candidates, RowCounts *counts)
{
	const WritePolicy *policy = &job->policy;
	TupleDesc columns = job->layout->columns;
	SqlWriter writer = {
		.job = job,
		.policy = policy,
		.columns = columns,
		.all_columns = sql_first_columns(columns->natts),
		.key = policy->match_columns != NIL ? policy->match_columns : policy->key,
		.target = remote_stored_rows(job),
		.remote = remote,
		.counts = counts,
		.kept = {KEPT, spool_begin(columns)},
		.removed = {REMOVED, spool_begin(columns)},
	};
	bool key_lacks_index = policy->key_is_unique && !job->indexes.key_is_unique;
	List *unindexed_patterns = NIL;
	const Candidate *candidate;

	statements_check_predicates(job, policy->predicates);
	while ((candidate = candidates_next(candidates)) != NULL)
	{
		Portion *portion = candidate->removes_key ? &writer.removed : &writer.kept;

		if (candidate->removes_key && policy->scope == SCOPE_EVERYTHING)
			continue;
		spool_put(portion->rows, candidate->row);
		portion->patterns = key_add_pattern(portion->patterns, candidate->row, writer.key);
		if (key_lacks_index && policy->condition != NULL)
			unindexed_patterns = key_add_pattern(unindexed_patterns, candidate->row, policy->key);
	}
	spool_publish(writer.kept.rows, KEPT);
	spool_publish(writer.removed.rows, REMOVED);
	if (remote != NULL)
		remote_copy_scope(remote, "(TABLE " KEPT " UNION ALL TABLE " REMOVED ") AS " SOURCE_ALIAS,
						  writer.key);

	check_keys_are_in_scope(&writer, policy->key, unindexed_patterns);
	if (policy->match_columns != NIL)
		merge_rows(&writer);
	else if (policy->scope != SCOPE_NOTHING)
		replace_rows(&writer);
	else if (writer.kept.rows->count > 0)
		insert_rows(&writer, "true");

	spool_withdraw(writer.kept.rows, KEPT);
	spool_withdraw(writer.removed.rows, REMOVED);
}

void
statements_check_predicates(const WriteJob *job, const List *predicates)
{
	const char *target = sql_relation_name(job->target);
	ListCell *cell;

	foreach(cell, predicates)
	{
		bool has_source =
			job->policy.key_is_unique || select_condition_mentions(lfirst(cell), SOURCE_ALIAS);

		(void) select_analyze(psprintf("SELECT FROM %s AS " DEST_ALIAS "%s WHERE %s", target,
									   has_source ? psprintf(", %s AS " SOURCE_ALIAS, target) : "",
									   (char *) lfirst(cell)),
							  NULL);
	}
}
