/*
 * pushdown.c
 *	  The pushdown writer: statements between a work table and the target, which Citus's workers
 *	  execute, each on its own shards.
 *
 * Citus does so only if every join, group and window includes the distribution column.  Candidates
 * that need no write are deleted from the work table, which thus ends up as the written rows.
 */
#include "postgres.h"

#include "access/table.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "base/citus.h"
#include "base/compare.h"
#include "base/compat.h"
#include "base/list.h"
#include "base/literals.h"
#include "base/role.h"
#include "base/text.h"
#include "query/slice_keys.h"
#include "write/cast.h"
#include "write/duplicates.h"
#include "write/heap.h"
#include "write/pushdown.h"
#include "write/written.h"

/* The rows of a table that meet a condition on DEST_ALIAS. */
typedef struct Rows
{
	const char *table;
	const char *condition;
} Rows;

/* What it leaves to the SQL writer */

static const char *
policy_obstacle(const WriteJob *job)
{
	const WritePolicy *policy = &job->policy;

	if (job->versions != NULL)
		return "the model is a snapshot";
	if (policy->overwrites)
		return "the strategy is insert_overwrite";
	if (policy->predicates != NIL || policy->latest_by != NO_COLUMN || policy->has_removals)
		return "the model has predicates, latest_by or delete_when";
	if (policy->refuses_held_rows)
		return "nothing filters the rows that are appended";
	if (job->backfill.columns != NIL)
		return "new columns are to be backfilled";
	if (job->distributed_by != NO_COLUMN && policy->key != NIL &&
		!list_member_int(policy->key, job->distributed_by))
		return "the key lacks the distribution column";
	if (policy->match_columns != NIL && policy->scope == SCOPE_KEYS &&
		(!job->indexes.key_is_unique || job->indexes.long_columns != NIL))
		return "no index keeps the key unique";
	return NULL;
}

static bool
can_cast(Oid from, Oid to)
{
	return can_coerce_type(1, &from, &to, COERCION_EXPLICIT);
}

static const char *
column_obstacle(const WriteJob *job, int index)
{
	const WritePolicy *policy = &job->policy;
	Form_pg_attribute from = TupleDescAttr(job->layout->query, index);
	Form_pg_attribute to = TupleDescAttr(job->layout->columns, index);
	bool finds_rows = index == job->distributed_by || index == policy->reread_by ||
					  list_member_int(policy->key, index) ||
					  (policy->windows != NULL && index == policy->window_column);

	/* A marker's NULLs could break its constraints. */
	if (getBaseType(to->atttypid) != to->atttypid ||
		(layout_needs_cast(job->layout, index) && getBaseType(from->atttypid) != from->atttypid))
		return "has a domain type";
	if (finds_rows && layout_type_differs(job->layout, index))
		return "has another type in the target";

	/* Citus would not update 1.0 to 1.00 there. */
	if (index == job->distributed_by && !keys_are_exact(keys_type(to->atttypid, to->attcollation)))
		return "has a type whose equal values can differ";
	if (layout_needs_cast(job->layout, index) &&
		(!can_cast(from->atttypid, to->atttypid) ||
		 (cast_may_lose(from, to) &&
		  (!can_cast(to->atttypid, from->atttypid) ||
		   !OidIsValid(lookup_type_cache(from->atttypid, TYPECACHE_LT_OPR)->lt_opr)))))
		return "needs a cast that SQL cannot check";
	return NULL;
}

/* The work table must be able to stand for the rows as the target has them. */
static const char *
target_obstacle(const WriteJob *job)
{
	Relation target = table_open(job->target, NoLock);
	const TriggerDesc *triggers = target->trigdesc;
	const char *obstacle = NULL;

	if (target->rd_rules != NULL || target->rd_rel->relrowsecurity ||
		(triggers != NULL &&
		 (triggers->trig_insert_before_row || triggers->trig_update_before_row ||
		  triggers->trig_delete_before_row)))
		obstacle = "the target has rules, row security or BEFORE triggers";
	else if (compat_schema_aclcheck(RelationGetNamespace(target), GetUserId(), ACL_CREATE) !=
			 ACLCHECK_OK)
		obstacle = "the owner may not create a table in the target's schema";
	table_close(target, NoLock);
	return obstacle;
}

const char *
pushdown_obstacle(const WriteJob *job)
{
	const RowLayout *layout = job->layout;
	const char *obstacle = policy_obstacle(job);

	if (obstacle != NULL)
		return obstacle;
	if (job->is_partitioned)
		return "the target is partitioned";
	for (int i = 0; i < layout->table->natts; i++)
		if (!TupleDescAttr(layout->table, i)->attisdropped &&
			layout_indexes(layout, list_make1_int(i + 1)) == NIL)
			return "the target has a column that the query does not supply";
	for (int i = 0; i < layout->columns->natts; i++)
		if ((obstacle = column_obstacle(job, i)) != NULL)
			return psprintf("column %s %s", sql_column(NULL, layout->columns, i), obstacle);
	return job->target_is_new ? NULL : target_obstacle(job);
}

/* Checking */

static void
report_loss(TupleTableSlot *row, void *column)
{
	cast_report_loss(row, 0, column);
}

static void
check_cast(const WorkTable *work, int index)
{
	const RowLayout *layout = work->job->layout;
	Form_pg_attribute from = TupleDescAttr(layout->query, index);
	FormData_pg_attribute unlimited = *from;
	const char *name = sql_column(NULL, layout->columns, index);
	const char *uncast = psprintf(UNCAST_COLUMN, index);

	unlimited.atttypmod = -1;
	sql_for_each_row(
		psprintf(
			"SELECT %s AS %s FROM %s WHERE %s IS DISTINCT FROM NULL AND (%s) IS NOT TRUE LIMIT 1",
			uncast, name, work->name, uncast,
			compare_sql(from, uncast, compare_equal_operator(from), sql_cast(name, &unlimited))),
		report_loss, TupleDescAttr(layout->columns, index));
}

void
pushdown_check(const WorkTable *work)
{
	const WriteJob *job = work->job;
	const char *candidates =
		psprintf("(SELECT * FROM %s WHERE " IS_MARKER " IS NULL) AS " SOURCE_ALIAS, work->name);

	foreach_int(column, work_table_risky_columns(job->layout))
		check_cast(work, column);
	if (job->policy.key_is_unique)
		duplicates_check_candidates(job, candidates);
	duplicates_check_matches(job, candidates);
}

/* Statements */

static char *
as_source(const WorkTable *work)
{
	return psprintf("%s AS " SOURCE_ALIAS, work->name);
}

static char *
has_candidate(const WorkTable *work, const char *match)
{
	return psprintf("EXISTS (SELECT FROM %s WHERE %s)", as_source(work), match);
}

static char *
is_stored(const WorkTable *work, const char *match)
{
	return psprintf("EXISTS (SELECT FROM %s AS " DEST_ALIAS " WHERE %s)",
					sql_relation_name(work->job->target), match);
}

/* "None of these matches finds a row", where "finds" is one of the two functions above. */
static char *
has_no_match(const WorkTable *work, const List *matches,
			 char *(*finds)(const WorkTable *work, const char *match))
{
	List *conditions = NIL;

	foreach_ptr(const char, match, matches)
		conditions = lappend(conditions, psprintf("NOT %s", finds(work, match)));
	return text_join(conditions, " AND ");
}

static int64
delete_stored(const WorkTable *work, const char *condition)
{
	return (int64) sql_execute(psprintf("DELETE FROM %s AS " DEST_ALIAS " WHERE %s",
										sql_relation_name(work->job->target), condition));
}

static int64
count_rows(Rows rows)
{
	return pg_strtoint64(
		sql_first_value(psprintf("SELECT pg_catalog.count(*) FROM %s AS " DEST_ALIAS " WHERE %s",
								 rows.table, rows.condition)));
}

/* Merging */

/* Makes the work table have what the target will, in just the rows that are to change. */
static void
keep_only_changes(WorkTable *work, const char *match)
{
	const WriteJob *job = work->job;
	TupleDesc columns = job->layout->columns;
	List *kept = list_difference_int(
		sql_first_columns(columns->natts),
		lappend_int(list_copy(job->policy.update_columns), job->distributed_by));

	work_table_discard(work,
					   is_stored(work, psprintf("%s AND NOT %s", match,
												written_differs(job, job->policy.update_columns))));
	if (kept != NIL)
		sql_execute(psprintf("UPDATE %s SET (%s) = ROW(%s) FROM %s AS " DEST_ALIAS " WHERE %s",
							 as_source(work), sql_columns(NULL, columns, kept),
							 sql_columns(DEST_ALIAS, columns, kept), sql_relation_name(job->target),
							 match));
}

static void
merge_rows(WorkTable *work, const List *matches, RowCounts *counts)
{
	const WriteJob *job = work->job;
	List *updated =
		list_difference_int(job->policy.update_columns, list_make1_int(job->distributed_by));
	int64 count = 0;

	if (job->policy.scope == SCOPE_EVERYTHING)
		counts->deleted += delete_stored(work, has_no_match(work, matches, has_candidate));
	foreach_ptr(const char, match, matches)
	{
		if (work->keeps_written)
			keep_only_changes(work, match);
		count += written_update(job, updated, as_source(work), match);
	}
	counts->updated += count;
	if (count < work->candidates)
		counts->inserted +=
			written_insert(job, as_source(work), has_no_match(work, matches, is_stored));
}

/* Replacing */

/* Text tells 1.0 from 1.00, and every type has one. */
static char *
images_of(const WorkTable *work, Rows rows, const char *is_own)
{
	TupleDesc columns = work->job->layout->columns;
	int shard_key = work->job->distributed_by;

	return psprintf("SELECT %s AS shard_key, ROW(%s)::pg_catalog.text COLLATE pg_catalog.\"C\" AS "
					"image, %s AS is_own, ctid AS place FROM %s AS " DEST_ALIAS " WHERE %s",
					shard_key != NO_COLUMN ? sql_column(DEST_ALIAS, columns, shard_key) : "0",
					work->columns, is_own, rows.table, rows.condition);
}

/*
 * The rows of both sides as "paired", with equal ones paired one to one.  This is a sort, since a
 * join of the two could be planned as a nested loop.
 */
static char *
pairing(const WorkTable *work, Rows own, Rows others)
{
	return psprintf(
		"(SELECT shard_key, place, is_own, "
		"pg_catalog.row_number() OVER (PARTITION BY shard_key, image, is_own) OPERATOR(pg_catalog.<=) "
		"pg_catalog.count(*) FILTER (WHERE NOT is_own) OVER (PARTITION BY shard_key, image) AS has_partner "
		"FROM (%s UNION ALL %s) AS images) AS paired",
		images_of(work, own, "true"), images_of(work, others, "false"));
}

/* Deletes the rows of "own" that have a partner, or else those that have none. */
static int64
delete_by_pairing(const WorkTable *work, Rows own, Rows others, bool has_partner)
{
	TupleDesc columns = work->job->layout->columns;
	int shard_key = work->job->distributed_by;
	const char *same_shard = "true";

	if (shard_key != NO_COLUMN)
		same_shard = compare_sql(
			TupleDescAttr(columns, shard_key), sql_column("gone", columns, shard_key),
			compare_equal_operator(TupleDescAttr(columns, shard_key)), "paired.shard_key");
	return (int64) sql_execute(psprintf(
		"DELETE FROM %s AS gone USING %s WHERE %s AND gone.ctid OPERATOR(pg_catalog.=) paired.place "
		"AND paired.is_own AND %s paired.has_partner",
		own.table, pairing(work, own, others), same_shard, has_partner ? "" : "NOT"));
}

static void
replace_where(WorkTable *work, const char *scope, RowCounts *counts)
{
	Rows stored = {sql_relation_name(work->job->target), scope};
	Rows candidates = {work->name, "true"};
	int64 held;

	counts->deleted += delete_by_pairing(work, stored, candidates, false);

	/* A row that is left and has no candidate has moved out of the DELETE's reach. */
	held = count_rows(stored);
	if (held > 0 && delete_by_pairing(work, candidates, stored, true) != held)
		heap_report_concurrent_change();
	work->candidates -= held;
}

static void
replace_windows(WorkTable *work, const List *matches, RowCounts *counts)
{
	const WritePolicy *policy = &work->job->policy;
	const char *in_windows = window_set_condition(
		policy->windows, sql_column(DEST_ALIAS, work->job->layout->columns, policy->window_column));

	/* A key whose time has moved leaves its old window. */
	foreach_ptr(const char, match, matches)
		counts->deleted += delete_stored(
			work, psprintf("%s IS NOT TRUE AND %s", in_windows, has_candidate(work, match)));
	replace_where(work, in_windows, counts);
}

/* Appending */

static void
add_chunk(const Chunk *chunk, void *state)
{
	WorkTable *work = state;

	work->candidates +=
		(int64) sql_execute(psprintf("INSERT INTO %s (%s) SELECT * FROM %s", work->name,
									 work->columns, literals_table(chunk, SOURCE_ALIAS)));
}

/* Rows that differ may still be one row, even in different shards.  reread.c has those rules. */
static void
settle_here(WorkTable *work, Overlap *overlap, const char *is_old)
{
	Remote *remote = remote_begin(work->job);
	Candidates *candidates = candidates_begin(work->job);
	Spool *missing = spool_begin(work->job->layout->columns);
	const Candidate *candidate;

	work_table_read(work, psprintf("WHERE %s", is_old), candidates_add, candidates);
	reread_skip_held_rows(overlap, remote, candidates);
	while ((candidate = candidates_next(candidates)) != NULL)
		spool_put(missing, candidate->row);
	work_table_discard(work, is_old);
	literals_for_each_chunk(missing, add_chunk, work);
	spool_end(missing);
	candidates_end(candidates);
	remote_end(remote);
}

/* "The watermark is within that extreme of these rows', or is NULL." */
static char *
within_extreme(const WorkTable *work, const char *aggregate, Rows rows, const char *operator)
{
	TupleDesc columns = work->job->layout->columns;
	int index = work->job->policy.reread_by;
	const char *column = sql_column(NULL, columns, index);
	const char *extreme = sql_first_value(psprintf("SELECT pg_catalog.%s(%s) FROM %s WHERE %s",
												   aggregate, column, rows.table, rows.condition));

	return psprintf("(%s OPERATOR(pg_catalog.%s) %s OR %s IS NULL)", column, operator,
					sql_cast(extreme != NULL ? quote_literal_cstr(extreme) : "NULL",
							 TupleDescAttr(columns, index)),
					column);
}

/*
 * Only where the two sides' watermarks overlap can a row be on both.  Usually all of one side's
 * rows there have equal ones on the other, and then none needs to leave its worker.
 */
static void
discard_reread(WorkTable *work, Overlap *overlap)
{
	Rows stored = {sql_relation_name(work->job->target),
				   within_extreme(work, "min", (Rows){work->name, "true"}, ">=")};
	Rows old = {work->name, within_extreme(work, "max", stored, "<=")};
	int64 old_count = count_rows(old);
	int64 held;

	if (old_count == 0)
		return;
	held = count_rows((Rows){psprintf("(SELECT * FROM %s)", pairing(work, old, stored)),
							 "is_own AND has_partner"});
	if (held < old_count && held < count_rows(stored))
		settle_here(work, overlap, old.condition);
	else if (held > 0)
		work->candidates -= delete_by_pairing(work, old, stored, true);
}

/* Deletes what the candidates replace, and discards those that the target holds already. */
static void
make_way(WorkTable *work, const List *matches, Overlap *overlap, RowCounts *counts)
{
	const WritePolicy *policy = &work->job->policy;

	if (policy->scope == SCOPE_EVERYTHING)
		replace_where(work, "true", counts);
	else if (policy->scope == SCOPE_WINDOWS)
		replace_windows(work, matches, counts);
	else if (policy->scope == SCOPE_KEYS)
		foreach_ptr(const char, match, matches)
			replace_where(work, has_candidate(work, match), counts);
	else if (overlap != NULL)
		discard_reread(work, overlap);
}

static void
write_rows(WorkTable *work, const List *matches, Overlap *overlap, RowCounts *counts)
{
	const WriteJob *job = work->job;

	foreach_ptr(const char, match, work->has_markers ? matches : NIL)
		counts->deleted +=
			delete_stored(work, has_candidate(work, psprintf(IS_MARKER " AND %s", match)));
	work_table_discard_markers(work);

	if (job->policy.match_columns != NIL)
	{
		merge_rows(work, matches, counts);
		return;
	}
	if (!job->target_is_new)
		make_way(work, matches, overlap, counts);
	if (work->candidates > 0)
		counts->inserted += written_insert(job, as_source(work), "true");
}

/* The planner would rather hash all of the target, even at a hundred times the candidates. */
static void
write_rows_by_index(WorkTable *work, const List *matches, RowCounts *counts)
{
	List *joins = list_make2("enable_hashjoin", "enable_mergejoin");
	RoleSwitch previous = role_enter(GetUserId());

	foreach_ptr(const char, join, joins)
		role_set(join, "off", ERROR);
	if (work->job->is_remote)
		citus_lend_settings(joins);
	write_rows(work, matches, NULL, counts);
	role_leave(previous);
	if (work->job->is_remote)
		citus_take_back_settings(joins);
}

void
pushdown_write(WorkTable *work, Overlap *overlap, RowCounts *counts)
{
	const WriteJob *job = work->job;
	const WritePolicy *policy = &job->policy;
	const List *key = policy->match_columns != NIL ? policy->match_columns : policy->key;
	int64 unchanged = work->candidates + counts->inserted + counts->updated;
	List *matches;

	if (work->candidates == 0 && !work->has_markers &&
		(policy->scope == SCOPE_KEYS || policy->scope == SCOPE_NOTHING))
		return;
	matches = key != NIL ? work_table_matches(work, key) : NIL;
	if (policy->scope == SCOPE_KEYS && list_length(matches) == 1 &&
		job->indexes.long_columns == NIL)
		write_rows_by_index(work, matches, counts);
	else
		write_rows(work, matches, overlap, counts);
	counts->unchanged = unchanged - counts->inserted - counts->updated;
}

char *
pushdown_written_rows(const WorkTable *work)
{
	TupleDesc table = work->job->layout->table;
	List *columns = NIL;

	for (int i = 0; i < table->natts; i++)
		if (!TupleDescAttr(table, i)->attisdropped)
			columns = lappend_int(columns, i);
	return psprintf("(SELECT %s FROM %s)", sql_columns(NULL, table, columns), work->name);
}
