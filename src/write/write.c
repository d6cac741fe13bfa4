/*
 * write.c
 *	  Bringing a query's rows into the target: the choice of writer, and the steps they share.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/config.h"
#include "base/list.h"
#include "base/literals.h"
#include "base/text.h"
#include "model/columns.h"
#include "target/partitions.h"
#include "target/table.h"
#include "write/alter.h"
#include "write/backfill.h"
#include "write/candidates.h"
#include "write/difference.h"
#include "write/direct.h"
#include "write/duplicates.h"
#include "write/pushdown.h"
#include "write/reread.h"
#include "write/shrink.h"
#include "write/statements.h"
#include "write/swap.h"
#include "write/versions.h"
#include "write/write.h"

/* Each keeps a few buffers pinned. */
#define MAX_PROBED_PARTITIONS 1000

#define WRITTEN "incmodel_written"

struct Staged
{
	const WriteJob *job;
	RowCounts counts;
	Oid storage; /* the swap writer's */

	Candidates *candidates;
	Backfill *backfill;
	Overlap *overlap;
	bool has_piped;
};

/*
 * The direct writer goes key by key, where SQL does all deletes before any insert.  Only a
 * constraint between rows of different keys could tell the difference.
 */
static bool
has_constraint_across_keys(const WriteJob *job)
{
	foreach_oid(leaf, partitions_with_own_keys(job->target))
	{
		TupleDesc columns = sql_table_columns(leaf);
		List *key = NIL;

		foreach_int(column, job->policy.key)
			key = lappend_int(
				key, columns_find_exact(
						 columns, NameStr(TupleDescAttr(job->layout->columns, column)->attname)) +
						 1);
		foreach_ptr(IndexShape, index, indexes_existing(leaf))
			if (index->rejects_rows &&
				(!index->is_plain || list_difference_int(key, index->columns) != NIL))
				return true;
	}
	return false;
}

/* A row that moves to another partition is written anew, from the candidate alone. */
static bool
keeps_stored_values(const WriteJob *job)
{
	int live_columns = 0;

	for (int i = 0; i < job->layout->table->natts; i++)
		live_columns += !TupleDescAttr(job->layout->table, i)->attisdropped;
	return job->policy.match_columns != NIL &&
		   list_length(job->policy.update_columns) < live_columns;
}

/* The direct writer puts NULL into the columns that the query does not supply. */
static bool
has_column_that_needs_default(const WriteJob *job, Relation target)
{
	TupleDesc table = RelationGetDescr(target);

	for (int i = 0; i < table->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(table, i);

		if (!column->attisdropped && layout_indexes(job->layout, list_make1_int(i + 1)) == NIL &&
			(column->atthasdef || getBaseType(column->atttypid) != column->atttypid))
			return true;
	}
	return false;
}

/* So it is if there is no key, or none that is unique. */
static bool
is_key_enforced(const WriteJob *job)
{
	const WritePolicy *policy = &job->policy;

	if (policy->match_columns != NIL &&
		(job->is_partitioned || !equal(policy->match_columns, policy->key)))
		return false;
	return !policy->key_is_unique || job->indexes.key_is_unique;
}

static const char *
direct_write_obstacle(const WriteJob *job, Relation target)
{
	const char *obstacle;

	if (!incmodel_direct_write)
		return "incmodel.direct_write is off";
	if (job->policy.predicates != NIL)
		return "the model has predicates";
	if (list_intersection_int(job->indexes.key, job->indexes.long_columns) != NIL)
		return "the key's values are too long for a B-tree";
	if (job->is_partitioned && keeps_stored_values(job))
		return "the merge keeps some of a partitioned row's values";
	if (job->policy.key != NIL &&
		list_length(partitions_leaves(job->target, NoLock)) > MAX_PROBED_PARTITIONS)
		return "the key would have to be looked for in too many partitions";
	if (job->policy.scope == SCOPE_KEYS && has_constraint_across_keys(job))
		return "the target has a unique or exclusion constraint besides its key";
	if (job->writes_difference && !is_key_enforced(job))
		return "no index of the target's own keeps its key unique";
	obstacle = target_needs_sql(target, true);
	if (obstacle == NULL && has_column_that_needs_default(job, target))
		return "the target has a column with a default that the query does not supply";
	return obstacle;
}

static void
create_indexes(const void *state)
{
	const WriteJob *job = state;

	indexes_create_missing(job->target, &job->indexes);
}

/* What must be there before the first row is written in place. */
static void
prepare_target(Staged *staged)
{
	const WriteJob *job = staged->job;

	indexes_drop_obsolete(job->target, &job->indexes, false);

	/* A rebuild's old rows need not obey the new key, so its indexes come last. */
	if (job->policy.scope != SCOPE_EVERYTHING)
		duplicates_guard(job, DUPLICATES_IN_TARGET, create_indexes, job);
	if (!job->target_is_new && (job->policy.scope != SCOPE_NOTHING || staged->backfill != NULL))
		identity_settle(job->target, false, &job->indexes, job->identity);
	if (job->needed_partitions != NULL)
		partitions_cover(job->target, job->needed_partitions);
	if (job->checks_stored_keys)
		duplicates_check_stored(job, sql_relation_name(job->target), "true");
	if (job->policy.reread_by != NO_COLUMN)
		staged->overlap = reread_begin(job);
}

Oid
write_new_storage(const Staged *staged)
{
	return staged->storage;
}

/* Only known now, since this run may have built an index. */
static bool
has_index_too_new(const WriteJob *job)
{
	ListCell *index;

	if (job->policy.key == NIL ||
		(job->policy.scope == SCOPE_EVERYTHING && !job->writes_difference) ||
		!IsolationUsesXactSnapshot())
		return false;
	foreach_oid(leaf, partitions_leaves(job->target, RowExclusiveLock))
		foreach(index, indexes_existing(leaf))
			if (((IndexShape *) lfirst(index))->needs_fresh_snapshot)
				return true;
	return false;
}

static const Writer direct_writer;

static void
move_rows(Staged *staged, Remote *remote)
{
	const WriteJob *job = staged->job;

	if (text_equal(job->policy.condition, "false"))
		return;
	if (job->versions != NULL)
		versions_write(job, staged->candidates, &staged->counts);
	else if (job->writer == &direct_writer && !has_index_too_new(job))
		(job->writes_difference ? difference_write : direct_write)(job, staged->candidates,
																   &staged->counts);
	else
		statements_write(job, remote, staged->candidates, &staged->counts);
}

static void
delete_chunk(const Chunk *chunk, void *state)
{
	Staged *staged = state;
	const WriteJob *job = staged->job;
	List *columns = NIL;

	foreach_int(column, job->vanished_columns)
		columns = lappend(columns, sql_column(NULL, job->layout->columns, column));
	staged->counts.deleted += (int64) sql_execute(
		psprintf("DELETE FROM %s WHERE %s", sql_relation_name(job->target),
				 literals_match(chunk, sql_first_columns(list_length(columns)), columns)));
}

static void
write_candidates(Staged *staged)
{
	const WriteJob *job = staged->job;
	RowCounts *counts = &staged->counts;
	int64 unchanged = counts->inserted + counts->updated;
	Snapshot before =
		job->policy.overwrites ? RegisterSnapshot(GetTransactionSnapshot()) : InvalidSnapshot;
	Remote *remote;

	if (job->vanished != NULL)
	{
		literals_for_each_chunk(job->vanished, delete_chunk, staged);
		spool_end(job->vanished);
	}
	if (job->policy.refuses_held_rows)
		reread_refuse_held_rows(job, staged->candidates);
	remote = remote_begin(job);

	if (staged->overlap != NULL)
		reread_skip_held_rows(staged->overlap, remote, staged->candidates);
	move_rows(staged, remote);

	unchanged += candidates_kept(staged->candidates) - counts->inserted - counts->updated;
	if (job->versions == NULL)
		counts->unchanged = Max(unchanged, 0);
	CommandCounterIncrement();

	if (job->policy.overwrites && counts->deleted > 0)
		shrink_check(job, staged->candidates, before);
	remote_end(remote);
	UnregisterSnapshot(before);
	candidates_end(staged->candidates);
}

static void
apply_in_place(Staged *staged)
{
	const WriteJob *job = staged->job;
	bool needs_freezing;

	constraints_execute(job->target, job->constraints.drops);
	if (job->has_new_partitions_only && !job->target_is_new)
		staged->counts.deleted += partitions_drop_all(job->target);
	needs_freezing = alter_in_place(job, &staged->counts);
	if (!staged->has_piped)
		prepare_target(staged);
	if (staged->backfill != NULL)
		staged->counts.updated += backfill_write(staged->backfill);

	if (job->work != NULL)
		pushdown_write(job->work, staged->overlap, &staged->counts);
	else
		write_candidates(staged);

	if (needs_freezing)
		alter_freeze(job->target);
	constraints_execute(job->target, job->constraints.adds);
	if (job->policy.scope == SCOPE_EVERYTHING)
		duplicates_guard(job, DUPLICATES_IN_TARGET, create_indexes, job);
}

static void
stage_storage(Staged *staged, RowSource produce, void *source)
{
	staged->storage = swap_load(staged->job, produce, source, &staged->counts);
}

static void
apply_storage(Staged *staged)
{
	swap_finish(staged->job, staged->storage, &staged->counts);
}

static void
stage_candidates(Staged *staged, RowSource produce, void *source)
{
	staged->candidates = candidates_collect(staged->job, produce, source);
}

/* An append that changes nothing else inserts its rows as the query gives them. */
static void
stage_or_pipe(Staged *staged, RowSource produce, void *source)
{
	const WriteJob *job = staged->job;

	staged->has_piped = job->policy.scope == SCOPE_NOTHING && job->may_pipe &&
						!job->policy.refuses_held_rows && !job->is_partitioned &&
						job->column_changes == NIL && job->constraints.drops == NIL;
	if (!staged->has_piped)
	{
		stage_candidates(staged, produce, source);
		return;
	}
	prepare_target(staged);
	staged->candidates = direct_pipe(job, staged->overlap, produce, source, &staged->counts);
}

static void
stage_work_table(Staged *staged, RowSource produce, void *source)
{
	if (staged->job->work->candidates > 0)
		pushdown_check(staged->job->work);
}

static const Writer swap_writer = {"swap", true, stage_storage, apply_storage};
static const Writer direct_writer = {"direct", false, stage_or_pipe, apply_in_place};
static const Writer sql_writer = {"SQL", false, stage_candidates, apply_in_place};
static const Writer pushdown_writer = {"pushdown", false, stage_work_table, apply_in_place};

void
write_push_down(WriteJob *job)
{
	job->writer = &pushdown_writer;
}

bool
write_is_pushed_down(const WriteJob *job)
{
	return job->writer == &pushdown_writer;
}

const char *
write_choose_writer(WriteJob *job, Relation target, bool concurrently)
{
	bool rebuilds = job->policy.scope == SCOPE_EVERYTHING;
	const char *obstacle;

	if (job->versions != NULL)
		obstacle = "the model is a snapshot";
	else if (job->is_remote)
		obstacle = TARGET_IS_REMOTE;
	else if (job->target_is_new || job->has_new_partitions_only)
		obstacle = NULL;
	else if (job->writes_difference || !rebuilds)
		obstacle = direct_write_obstacle(job, target);
	else if (concurrently && job->column_changes == NIL)
		obstacle = "concurrently was asked for";
	else
		obstacle = target_forbids_swap(target);

	if (obstacle != NULL)
		job->writer = &sql_writer;
	else
		job->writer = rebuilds && !job->writes_difference && !job->is_partitioned ? &swap_writer
																				  : &direct_writer;
	return obstacle;
}

Staged *
write_stage(const WriteJob *job, RowSource produce, RowSource produce_all, void *source)
{
	Staged *staged = palloc0(sizeof(Staged));

	staged->job = job;
	job->writer->stage(staged, produce, source);
	if (job->backfill.columns != NIL)
		staged->backfill = backfill_collect(job, produce_all, source);
	return staged;
}

RowCounts
write_apply(Staged *staged)
{
	staged->job->writer->apply(staged);
	CommandCounterIncrement();

	/* Now, so that a subscriber that is made from a dump of the schema has the same. */
	if (staged->job->target_is_new)
		identity_settle(staged->job->target, true, &staged->job->indexes, staged->job->identity);
	if (staged->job->written != NULL)
		spool_publish(staged->job->written, WRITTEN);
	return staged->counts;
}

void
write_keep_rows(WriteJob *job)
{
	if (job->work != NULL)
		job->work->keeps_written = true;
	else
		job->written = spool_begin(job->layout->table);
}

const WrittenRows *
write_kept_rows(const Staged *staged)
{
	const WriteJob *job = staged->job;
	WrittenRows *rows = palloc(sizeof(WrittenRows));

	if (job->written != NULL)
		*rows = (WrittenRows){WRITTEN, job->layout->table, true, job->written->count == 0};
	else if (job->work != NULL && job->work->keeps_written)
		*rows = (WrittenRows){pushdown_written_rows(job->work), job->layout->table,
							  .is_empty = staged->counts.inserted + staged->counts.updated == 0};
	else
		return NULL;
	return rows;
}

void
write_end(const Staged *staged)
{
	if (staged->job->written != NULL)
		spool_withdraw(staged->job->written, WRITTEN);
	if (staged->job->work != NULL)
		work_table_drop(staged->job->work);
}
