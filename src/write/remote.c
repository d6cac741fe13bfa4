/*
 * remote.c
 *	  The SQL writer's way to a target with rows on other servers: foreign partitions, or shards.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/itemptr.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "base/citus.h"
#include "base/list.h"
#include "base/literals.h"
#include "base/role.h"
#include "base/text.h"
#include "query/spelling.h"
#include "target/partitions.h"
#include "target/table.h"
#include "write/diff.h"
#include "write/heap.h"
#include "write/remote.h"
#include "write/written.h"

#define STORED "incmodel_stored"
#define RETURNED "incmodel_returned"
#define ROWS_PER_BLOCK 256

/* Naming a row by all of its values is slow, and each statement may have to scan the table. */
#define MANY_ROWS ((int64) 20 * CHUNK_ROWS)

struct Remote
{
	const WriteJob *job;
	const char *target;
	List *foreign;	   /* the OIDs of its foreign partitions */
	TupleDesc columns; /* the layout's, and then all others that an INSERT can set */
	const char *column_list;
	Spool *copy; /* those, and a made-up tableoid and ctid */
	RoleSwitch previous;
};

/* Work on the chunks of one spool. */
typedef struct ChunkWork
{
	Remote *remote;
	const List *columns; /* that find the rows */
	const char *condition;
	const List *updated_columns;
	const char *same_key;
	Spool *deleted;
	int64 count;
} ChunkWork;

Remote *
remote_begin(const WriteJob *job)
{
	Remote *remote;
	TupleDesc table;

	if (!job->is_remote)
		return NULL;
	remote = palloc(sizeof(Remote));
	*remote = (Remote){job, sql_relation_name(job->target), partitions_foreign(job->target),
					   job->layout->columns};
	table = sql_table_columns(job->target);
	for (int number = 1; number <= table->natts; number++)
	{
		Form_pg_attribute column = TupleDescAttr(table, number - 1);

		if (column->attisdropped || column->attgenerated != '\0' ||
			layout_indexes(job->layout, list_make1_int(number)) != NIL)
			continue;
		remote->columns = sql_with_column(remote->columns, "", TEXTOID);
		TupleDescCopyEntry(remote->columns, (AttrNumber) remote->columns->natts, table,
						   (AttrNumber) number);
	}
	remote->column_list =
		sql_columns(DEST_ALIAS, remote->columns, sql_first_columns(remote->columns->natts));
	remote->copy = spool_begin(
		sql_with_column(sql_with_column(remote->columns, "tableoid", OIDOID), "ctid", TIDOID));
	spool_publish(remote->copy, STORED);

	/* Compiling a chunk's condition would take far longer than evaluating it. */
	remote->previous = role_enter(GetUserId());
	role_set("jit", "off", ERROR);
	citus_fetch_as_text();
	return remote;
}

void
remote_end(Remote *remote)
{
	if (remote == NULL)
		return;
	role_leave(remote->previous);
	spool_withdraw(remote->copy, STORED);
}

const char *
remote_stored_rows(const WriteJob *job)
{
	return job->is_remote ? STORED : sql_relation_name(job->target);
}

static char *
match_chunk(const ChunkWork *work, const Chunk *chunk)
{
	List *expressions = NIL;

	foreach_int(column, work->columns)
		expressions = lappend(expressions, sql_column(DEST_ALIAS, work->remote->columns, column));
	return literals_match(chunk, work->columns, expressions);
}

/* Copying */

static void
copy_row(TupleTableSlot *row, void *state)
{
	const Remote *remote = state;
	Spool *copy = remote->copy;
	TupleTableSlot *placed = ExecClearTuple(copy->slot);
	int count = remote->columns->natts;
	ItemPointerData tid;

	ItemPointerSet(&tid, (BlockNumber) (copy->count / ROWS_PER_BLOCK),
				   (OffsetNumber) (copy->count % ROWS_PER_BLOCK + 1));
	slot_getallattrs(row);
	memcpy(placed->tts_values, row->tts_values, sizeof(Datum) * count);
	memcpy(placed->tts_isnull, row->tts_isnull, sizeof(bool) * count);
	placed->tts_values[count] = ObjectIdGetDatum(remote->job->target);
	placed->tts_values[count + 1] = PointerGetDatum(&tid);
	placed->tts_isnull[count] = placed->tts_isnull[count + 1] = false;
	spool_put_values(copy, placed->tts_values, placed->tts_isnull);
}

void
remote_copy_where(Remote *remote, const char *condition)
{
	sql_for_each_row(psprintf("SELECT %s FROM %s AS " DEST_ALIAS " WHERE %s", remote->column_list,
							  remote->target, condition),
					 copy_row, remote);

	/* The planner learns its size from this. */
	spool_unpublish(STORED);
	spool_publish(remote->copy, STORED);
}

static void
copy_chunk(const Chunk *chunk, void *state)
{
	const ChunkWork *work = state;

	remote_copy_where(work->remote,
					  psprintf("%s AND %s", match_chunk(work, chunk), work->condition));
}

static void
copy_keys(Remote *remote, const char *candidates, const List *key, const char *condition)
{
	TupleDesc desc = remote->job->layout->columns;
	ChunkWork work = {remote, key, condition};
	List *items = NIL;
	Spool *keys;

	for (int i = 0; i < desc->natts; i++)
		items = lappend(items, list_member_int(key, i) ? sql_column(NULL, desc, i) : "NULL");
	keys = spool_query(desc, psprintf("SELECT %s FROM %s GROUP BY %s", text_join(items, ", "),
									  candidates, sql_columns(NULL, desc, key)));
	literals_for_each_chunk(keys, copy_chunk, &work);
	spool_end(keys);
}

/* The rows that the candidates speak for, whatever their keys; NULL if there are none. */
static const char *
scope_condition(const WriteJob *job)
{
	const WritePolicy *policy = &job->policy;

	if (policy->scope == SCOPE_WINDOWS)
		return window_set_condition(
			policy->windows, sql_column(DEST_ALIAS, job->layout->columns, policy->window_column));
	if (policy->scope == SCOPE_EVERYTHING)
		return policy->condition != NULL ? policy->condition : "true";
	return NULL;
}

void
remote_copy_scope(Remote *remote, const char *candidates, const List *key)
{
	const char *scope = scope_condition(remote->job);

	if (scope != NULL)
		remote_copy_where(remote, scope);
	if (key != NIL && remote->job->policy.scope != SCOPE_NOTHING && !text_equal(scope, "true"))
		copy_keys(remote, candidates, key,
				  scope != NULL ? psprintf("%s IS NOT TRUE", scope) : "true");
}

/*
 * postgres_fdw may name the rows to change by ctid alone.  If the table on the other server is
 * partitioned itself, that would change a row in each of its partitions.
 */
static void
check_places_are_unique(const Remote *remote, const char *condition)
{
	MemoryContext context = CurrentMemoryContext;
	List *checks = NIL;
	ListCell *cell;
	uint64 tables;

	if (remote->foreign == NIL)
		return;
	tables =
		sql_query(psprintf("SELECT tableoid, pg_catalog.array_agg(DISTINCT ctid), "
						   "pg_catalog.count(DISTINCT ctid) FROM (SELECT tableoid, ctid FROM "
						   "%s AS " DEST_ALIAS " WHERE %s LIMIT " INT64_FORMAT ") r GROUP BY 1",
						   remote->target, condition, MANY_ROWS));
	MemoryContextSwitchTo(context);
	for (uint64 i = 0; i < tables; i++)
		if (list_member_oid(remote->foreign, atooid(sql_result(i, 0))))
			checks = lappend(checks,
							 psprintf("SELECT tableoid::pg_catalog.regclass FROM %s WHERE tableoid "
									  "OPERATOR(pg_catalog.=) %s::pg_catalog.oid AND ctid "
									  "OPERATOR(pg_catalog.=) ANY (%s) OFFSET %s",
									  remote->target, sql_result(i, 0),
									  quote_literal_cstr(sql_result(i, 1)), sql_result(i, 2)));
	SPI_freetuptable(SPI_tuptable);

	foreach(cell, checks)
	{
		if (sql_query(lfirst(cell)) > 0)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot tell the rows of foreign partition %s apart", sql_result(0, 0)),
					errdetail("The table on the other server has partitions or children."),
					errhint("Attach a foreign table for each of those instead."));
		SPI_freetuptable(SPI_tuptable);
	}
	MemoryContextSwitchTo(context);
}

/* Inserting */

static void
insert_chunk(const Chunk *chunk, void *state)
{
	ChunkWork *work = state;

	work->count += written_insert(work->remote->job, literals_table(chunk, SOURCE_ALIAS), "true");
}

static void
restore_chunk(const Chunk *chunk, void *state)
{
	ChunkWork *work = state;

	work->count += written_restore(work->remote->job, work->remote->columns,
								   literals_table(chunk, SOURCE_ALIAS));
}

/* Ends the spool. */
static int64
send_rows(ChunkWork *work, Spool *rows, ChunkCallback callback)
{
	literals_for_each_chunk(rows, callback, work);
	spool_end(rows);
	return work->count;
}

static bool
is_named_by_trigger(const Trigger *trigger, const char *column)
{
	for (int i = 0; i < trigger->tgnargs; i++)
		if (text_has_word(trigger->tgargs[i], column))
			return true;
	return text_has_word(spelling_of_function(trigger->tgfoid), column);
}

/* The columns, less those that a trigger on this server names, and so may set on purpose. */
static List *
untouched_columns(const Remote *remote, const List *columns, int event)
{
	List *untouched = list_copy(columns);

	foreach_oid(leaf, partitions_leaves(remote->job->target, AccessShareLock))
	{
		Relation table = table_open(leaf, NoLock);

		for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
		{
			const Trigger *trigger = &table->trigdesc->triggers[i];

			foreach_int(column, TRIGGER_TYPE_MATCHES(trigger->tgtype, TRIGGER_TYPE_ROW,
													 TRIGGER_TYPE_BEFORE, event)
									? columns
									: NIL)
				if (is_named_by_trigger(trigger,
										NameStr(TupleDescAttr(remote->columns, column)->attname)))
					untouched = list_delete_int(untouched, column);
		}
		table_close(table, NoLock);
	}
	return untouched;
}

static void
report_changed_values(void)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("a foreign partition does not hold the values that were sent to it"),
			errdetail("The table on the other server has partitions or children, other column "
					  "types, or a trigger that changes values."),
			errhint("Give each foreign partition a plain table with the same columns."));
}

static void
require_same_values(int64 reference, int64 position, void *unused)
{
	if (position == NO_PARTNER)
		report_changed_values();
}

/* Calls back for each row of "sought".  Returns the rows of "found" that are partners. */
static RowSet *
pair_rows(Spool *sought, Spool *found, const List *columns,
		  void (*callback)(int64 reference, int64 position, void *state))
{
	RowDiff *diff = diff_begin(sought->desc, columns);
	RowSet *paired = row_set_create(found->count);
	TupleTableSlot *row;

	spool_rewind(sought);
	while ((row = spool_next(sought)) != NULL)
		diff_add_stored(diff, row, NULL, 0);
	diff_add_candidates(diff, found);
	diff_pair(diff, paired, callback, NULL);
	return paired;
}

/*
 * The other server casts to its own columns' types, which may round.  It returns what it has
 * stored.
 */
static int64
insert_rows(Remote *remote, Spool *rows, ChunkCallback callback)
{
	WriteJob job = *remote->job;
	Remote checking = *remote;
	ChunkWork work = {&checking};
	TupleTableSlot *row;
	Spool *stored;

	if (remote->foreign == NIL)
		return send_rows(&work, rows, callback);
	checking.job = &job;
	job.written = spool_begin(job.layout->table);
	literals_for_each_chunk(rows, callback, &work);

	spool_rewind(job.written);
	while (remote->job->written != NULL && (row = spool_next(job.written)) != NULL)
		spool_put(remote->job->written, row);
	spool_publish(job.written, RETURNED);
	stored = spool_query(
		rows->desc, psprintf("SELECT %s FROM " RETURNED,
							 sql_columns(NULL, rows->desc, sql_first_columns(rows->desc->natts))));
	spool_withdraw(job.written, RETURNED);
	(void) pair_rows(
		rows, stored,
		untouched_columns(remote, sql_first_columns(rows->desc->natts), TRIGGER_TYPE_INSERT),
		require_same_values);
	spool_end(stored);
	spool_end(rows);
	return work.count;
}

static Spool *
candidates_where(const Remote *remote, const char *from, const char *condition)
{
	TupleDesc desc = remote->job->layout->columns;

	return spool_query(desc,
					   psprintf("SELECT %s FROM %s WHERE %s",
								sql_columns(SOURCE_ALIAS, desc, sql_first_columns(desc->natts)),
								from, condition));
}

int64
remote_insert(Remote *remote, const char *from, const char *condition)
{
	return insert_rows(remote, candidates_where(remote, from, condition), insert_chunk);
}

/* Deleting */

static List *
identifying_columns(const Remote *remote)
{
	const WritePolicy *policy = &remote->job->policy;
	List *columns = NIL;

	if (policy->match_columns != NIL || policy->key_is_unique)
		return policy->match_columns != NIL ? policy->match_columns : policy->key;
	for (int i = 0; i < remote->columns->natts; i++)
	{
		TypeCacheEntry *type = lookup_type_cache(TupleDescAttr(remote->columns, i)->atttypid,
												 TYPECACHE_LT_OPR | TYPECACHE_EQ_OPR);

		if (OidIsValid(type->lt_opr) && OidIsValid(type->eq_opr))
			columns = lappend_int(columns, i);
	}
	return columns;
}

static void
delete_where(const ChunkWork *work, const char *condition)
{
	const Remote *remote = work->remote;

	check_places_are_unique(remote, condition);
	spool_add_result(work->deleted,
					 psprintf("DELETE FROM %s AS " DEST_ALIAS " WHERE %s RETURNING %s",
							  remote->target, condition, remote->column_list));
}

static void
delete_chunk(const Chunk *chunk, void *work)
{
	delete_where(work, match_chunk(work, chunk));
}

static void
require_partner(int64 reference, int64 position, void *unused)
{
	if (position == NO_PARTNER)
		heap_report_concurrent_change();
}

/* The deleted rows that were not meant.  Raises if one that was meant is not among them. */
static Spool *
find_bystanders(Spool *meant, Spool *deleted)
{
	Spool *bystanders = spool_begin(meant->desc);

	row_set_spool_others(
		pair_rows(meant, deleted, sql_first_columns(meant->desc->natts), require_partner), deleted,
		bystanders);
	return bystanders;
}

/* A value may name more rows than were meant: equal ones, or 1.0 beside 1.00.  Those go back in. */
void
remote_delete(Remote *remote, const char *condition, RowCounts *counts)
{
	const WriteJob *job = remote->job;
	bool in_bulk;
	ChunkWork work = {remote, identifying_columns(remote), .deleted = spool_begin(remote->columns)};
	Spool *meant = spool_query(remote->columns,
							   psprintf("SELECT %s FROM " STORED " AS " DEST_ALIAS " WHERE %s",
										remote->column_list, condition));

	/* Many rows go by whole keys, or with the whole scope, unless other tables refer to them. */
	in_bulk = meant->count > MANY_ROWS && job->policy.match_columns == NIL &&
			  !target_is_referenced(job->target);
	if (in_bulk)
		work.columns = job->policy.key;
	if (in_bulk && work.columns == NIL)
		delete_where(&work, scope_condition(job));
	else
		literals_for_each_chunk(meant, delete_chunk, &work);
	counts->deleted += work.deleted->count;
	counts->inserted += send_rows(&work, find_bystanders(meant, work.deleted), restore_chunk);
	spool_end(work.deleted);
	spool_end(meant);
}

/* Updating */

/* A row's new version can take the ctid that a later row of the statement has in its partition. */
static void
check_updates_arrived(const ChunkWork *work, const Chunk *chunk, const char *has_key)
{
	const Remote *remote = work->remote;
	List *partitions = NIL;

	if (remote->foreign == NIL)
		return;
	foreach_oid(oid, remote->foreign)
		partitions = lappend(partitions, psprintf("%u", oid));
	if (sql_execute(psprintf(
			"WITH " DEST_ALIAS " AS MATERIALIZED (SELECT tableoid, * FROM %s AS " DEST_ALIAS
			" WHERE %s) SELECT FROM %s WHERE NOT EXISTS (SELECT FROM " DEST_ALIAS
			" WHERE %s AND NOT (tableoid OPERATOR(pg_catalog.=) ANY ('{%s}') AND %s))",
			remote->target, has_key, literals_table(chunk, SOURCE_ALIAS), work->same_key,
			text_join(partitions, ","),
			written_differs(remote->job, untouched_columns(remote, work->updated_columns,
														   TRIGGER_TYPE_UPDATE)))) > 0)
		report_changed_values();
}

static void
update_chunk(const Chunk *chunk, void *state)
{
	ChunkWork *work = state;
	const char *has_key = match_chunk(work, chunk);

	check_places_are_unique(work->remote, has_key);
	work->count += written_update(work->remote->job, work->updated_columns,
								  literals_table(chunk, SOURCE_ALIAS),
								  psprintf("%s AND %s", work->condition, has_key));
	check_updates_arrived(work, chunk, has_key);
}

/* Those of the columns that say in which partition or shard a row belongs. */
static List *
placing_columns(const WriteJob *job, const List *columns)
{
	AttrNumber distributed_by = citus_distribution_column(job->target);
	List *placing = NIL;

	foreach_int(column, columns)
	{
		AttrNumber number = job->layout->attnums[column];

		if (number == distributed_by || partitions_depend_at_any_level(job->target, number))
			placing = lappend_int(placing, column);
	}
	return placing;
}

/* Deleting a row would break, or cascade to, the rows that refer to it. */
static void
check_may_move(const Remote *remote, const List *placing)
{
	if (target_is_referenced(remote->job->target))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot change %s in a row of a distributed table that foreign keys refer to",
				   sql_columns(NULL, remote->columns, placing)),
			errhint("Drop the foreign keys, or keep the column in merge_exclude_columns."));
}

/* An UPDATE would leave the row in a foreign partition where it no longer belongs. */
static int64
move_rows(Remote *remote, const List *placing, const char *from, const char *condition)
{
	RowCounts deletion = {0};
	List *values = NIL;
	Spool *moved;

	for (int i = 0; i < remote->columns->natts; i++)
		values = lappend(values, sql_column(list_member_int(remote->job->policy.update_columns, i)
												? SOURCE_ALIAS
												: DEST_ALIAS,
											remote->columns, i));
	moved = spool_query(remote->columns,
						psprintf("SELECT %s FROM %s, " STORED " AS " DEST_ALIAS " WHERE %s",
								 text_join(values, ", "), from, condition));
	if (moved->count > 0)
	{
		check_may_move(remote, placing);
		remote_delete(remote, psprintf("EXISTS (SELECT FROM %s WHERE %s)", from, condition),
					  &deletion);
	}
	return insert_rows(remote, moved, restore_chunk);
}

int64
remote_update(Remote *remote, const char *from, const char *same_key, const char *condition)
{
	const WritePolicy *policy = &remote->job->policy;
	List *placing = placing_columns(remote->job, policy->update_columns);
	ChunkWork work = {remote, policy->match_columns, condition,
					  list_difference_int(policy->update_columns, placing), same_key};
	const char *moves = written_differs(remote->job, placing);

	send_rows(&work,
			  candidates_where(remote, psprintf("%s, " STORED " AS " DEST_ALIAS, from),
							   psprintf("%s AND %s AND NOT %s", condition,
										written_differs(remote->job, work.updated_columns), moves)),
			  update_chunk);
	return work.count + move_rows(remote, placing, from, psprintf("%s AND %s", condition, moves));
}
