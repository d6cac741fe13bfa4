/*
 * alter.c
 *	  Changing the columns of a table that keeps its rows.
 */
#include "postgres.h"

#include "access/table.h"
#include "storage/lmgr.h"
#include "utils/rel.h"

#include "base/attempt.h"
#include "base/list.h"
#include "model/columns.h"
#include "target/changes.h"
#include "target/partitions.h"
#include "target/table.h"
#include "target/types.h"
#include "write/alter.h"
#include "write/cast.h"
#include "write/freeze.h"

/* ALTER TABLE would round 1.75 to 2 as silently as an INSERT. */
static void
check_stored_values(void *state)
{
	const WriteJob *job = state;
	ListCell *cell;

	foreach_oid(leaf, partitions_leaves(job->target, AccessExclusiveLock))
	{
		Relation table = table_open(leaf, NoLock);
		TupleDesc columns = RelationGetDescr(table);
		List *risky = NIL;

		foreach(cell, job->column_changes)
		{
			ColumnChange *change = palloc(sizeof(ColumnChange));

			*change = *(ColumnChange *) lfirst(cell);
			if (!changes_retypes(change) || types_fit(change->stored, change->wanted))
				continue;
			change->stored = columns_get(columns, change->name);
			risky = lappend(risky, change);
		}
		if (risky != NIL)
		{
			RowSink check = cast_check_stored(risky);

			target_for_each_row(table, check.callback, check.state);
		}
		table_close(table, NoLock);
	}
}

static List *
storage_of(Oid target)
{
	List *files = NIL;

	foreach_oid(leaf, partitions_leaves(target, AccessExclusiveLock))
	{
		Relation table = table_open(leaf, NoLock);

		files = lappend_oid(files, table->rd_rel->relfilenode);
		table_close(table, NoLock);
	}
	return files;
}

void
alter_freeze(Oid target)
{
	foreach_oid(leaf, partitions_leaves(target, AccessExclusiveLock))
		freeze_new_storage(leaf);
}

bool
alter_in_place(const WriteJob *job, RowCounts *counts)
{
	List *storage;
	ErrorData *loss;

	if (job->column_changes == NIL)
		return false;
	LockRelationOid(job->target, AccessExclusiveLock);
	storage = storage_of(job->target);

	loss = attempt_to_learn(check_stored_values, unconstify(WriteJob *, job));
	if (loss != NULL)
	{
		/* A rebuild needs none of the old rows, unless other tables' rows refer to them. */
		if (job->policy.scope != SCOPE_EVERYTHING || target_is_referenced(job->target))
			ReThrowError(loss);
		counts->deleted +=
			(int64) sql_execute(psprintf("DELETE FROM %s", sql_relation_name(job->target)));
	}

	sql_execute(changes_statement(job->target, job->column_changes));

	/* A rewrite takes all partitions, or none.  Shards are out of reach. */
	if (job->is_remote || equal(storage_of(job->target), storage))
		return false;
	alter_freeze(job->target);
	return loss != NULL;
}
