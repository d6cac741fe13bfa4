/*
 * table.c
 *	  A target table: creating it, and finding out what may be done to it.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/heap.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_publication.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "base/citus.h"
#include "base/list.h"
#include "base/role.h"
#include "base/sql.h"
#include "base/text.h"
#include "target/identity.h"
#include "target/partitions.h"
#include "target/table.h"
#include "target/triggers.h"
#include "target/watch.h"

Oid
target_create_table(ModelName name, TupleDesc columns, const char *partition_column,
					bool is_unlogged)
{
	List *definitions = NIL;
	Oid target;

	for (int i = 0; i < columns->natts; i++)
		definitions = lappend(definitions, psprintf("%s %s", sql_column(NULL, columns, i),
													sql_column_type(TupleDescAttr(columns, i))));
	sql_execute(
		psprintf("CREATE %sTABLE %s (%s) %s", is_unlogged ? "UNLOGGED " : "",
				 quote_qualified_identifier(name.schema, name.name), text_join(definitions, ", "),
				 partition_column != NULL ? psprintf("PARTITION BY RANGE (%s)", partition_column)
										  : "USING heap"));
	target = get_relname_relid(name.name, get_namespace_oid(name.schema, false));

	/* Doing this only once the table is published would block its readers. */
	identity_set_full(target);
	return target;
}

static void
hint_at_dependents(void *unused)
{
	if (geterrcode() == ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST)
		errhint("Drop the dependent objects first.");
}

void
target_drop(Oid target)
{
	ErrorContextCallback callback = {error_context_stack, hint_at_dependents};

	error_context_stack = &callback;
	sql_execute(psprintf("DROP %s %s", get_rel_relkind(target) == RELKIND_VIEW ? "VIEW" : "TABLE",
						 sql_relation_name(target)));
	error_context_stack = callback.previous;
}

void
target_check_writable(Relation target)
{
	/* The key's index would not cover the children's rows. */
	if (target->rd_rel->relkind == RELKIND_RELATION && target->rd_rel->relhassubclass &&
		find_inheritance_children(RelationGetRelid(target), NoLock) != NIL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("table %s has inheritance children",
					   sql_relation_name(RelationGetRelid(target))),
				errhint("Detach them with ALTER TABLE ... NO INHERIT."));
}

bool
target_is_remote(Oid target)
{
	return citus_manages(target) ||
		   (partitions_divide(target) && partitions_foreign(target) != NIL);
}

static int64
scan(Relation target, int64 limit, RowCallback callback, void *state)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc rows = table_beginscan_strat(target, snapshot, 0, NULL, limit > 1, false);
	TupleTableSlot *row = table_slot_create(target, NULL);
	int64 count = 0;

	for (; count < limit && table_scan_getnextslot(rows, ForwardScanDirection, row); count++)
		if (callback != NULL)
			callback(row, state);

	ExecDropSingleTupleTableSlot(row);
	table_endscan(rows);
	UnregisterSnapshot(snapshot);
	return count;
}

static int64
count_rows(Oid target, int64 limit)
{
	int64 count = 0;

	foreach_oid(oid, partitions_leaves(target, NoLock))
	{
		Relation leaf = try_table_open(oid, AccessShareLock);

		if (leaf == NULL)
			continue;
		if (leaf->rd_rel->relkind == RELKIND_RELATION)
			count += scan(leaf, limit - count, NULL, NULL);
		table_close(leaf, NoLock);
		if (count == limit)
			break;
	}
	return count;
}

int64
target_count_rows(Oid target)
{
	return pg_strtoint64(
		sql_first_value(psprintf("SELECT pg_catalog.count(*) FROM %s", sql_relation_name(target))));
}

bool
target_is_empty(Oid target)
{
	if (!citus_manages(target) && count_rows(target, 1) > 0)
		return false;
	return !target_is_remote(target) ||
		   sql_execute(psprintf("SELECT FROM %s LIMIT 1", sql_relation_name(target))) == 0;
}

char *
target_row_sql(const char *alias, TupleDesc table)
{
	List *items = NIL;

	for (int i = 0; i < table->natts; i++)
		items = lappend(items, TupleDescAttr(table, i)->attisdropped ? "NULL"
																	 : sql_column(alias, table, i));
	return text_join(items, ", ");
}

int64
target_for_each_row(Relation target, RowCallback callback, void *state)
{
	if (citus_manages(RelationGetRelid(target)))
		return (int64) sql_for_each_row(psprintf("SELECT %s FROM %s",
												 target_row_sql(NULL, RelationGetDescr(target)),
												 sql_relation_name(RelationGetRelid(target))),
										callback, state);
	return scan(target, PG_INT64_MAX, callback, state);
}

static bool
has_triggers(Relation table, bool feeds_captures)
{
	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &table->trigdesc->triggers[i];

		if (strcmp(trigger->tgname, WATCH_TRIGGER) != 0 &&
			!(feeds_captures && triggers_is_for_capture(trigger)))
			return true;
	}
	return false;
}

const char *
target_leaf_needs_sql(Relation leaf, bool feeds_captures)
{
	if (has_triggers(leaf, feeds_captures))
		return "the target has triggers or foreign keys";
	if (leaf->rd_att->constr != NULL && leaf->rd_att->constr->has_generated_stored)
		return "the target has generated columns";
	return leaf->rd_rel->relam != HEAP_TABLE_AM_OID ? "the target is not a heap table" : NULL;
}

static const char *
storage_needs_sql(Relation target, bool feeds_captures)
{
	const char *reason = NULL;

	foreach_oid(oid, partitions_leaves(RelationGetRelid(target), NoLock))
	{
		/* The lock is given back, since the run may never touch this one. */
		Relation leaf = reason == NULL && !partitions_is_plain(oid)
							? try_table_open(oid, AccessShareLock)
							: NULL;

		if (leaf == NULL)
			continue;
		reason = target_leaf_needs_sql(leaf, feeds_captures);
		table_close(leaf, AccessShareLock);
	}
	return reason;
}

const char *
target_needs_sql(Relation target, bool feeds_captures)
{
	const AclMode needed = ACL_SELECT | ACL_INSERT | ACL_UPDATE | ACL_DELETE;
	TupleDesc columns = RelationGetDescr(target);

	if (target_is_remote(RelationGetRelid(target)))
		return TARGET_IS_REMOTE;
	if (has_triggers(target, feeds_captures))
		return "the target has triggers or foreign keys";
	if (target->rd_rules != NULL)
		return "the target has rules";
	if (target->rd_rel->relrowsecurity)
		return "the target has row security";
	if (target->rd_rel->relispartition)
		return "the target is a partition";
	if (pg_class_aclmask(RelationGetRelid(target), GetUserId(), needed, ACLMASK_ALL) != needed)
		return "the owner lacks a privilege on the target";
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (!column->attisdropped && (column->attgenerated != '\0' || column->attidentity != '\0'))
			return "the target has generated columns";
	}
	return storage_needs_sql(target, feeds_captures);
}

void
target_check_nothing_hidden(Oid target)
{
	int64 visible;

	if (get_rel_relkind(target) == RELKIND_VIEW ||
		check_enable_rls(target, InvalidOid, false) != RLS_ENABLED)
		return;
	visible = target_count_rows(target);
	if (count_rows(target, PG_INT64_MAX) > visible)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("row security hides some of the target's rows from its owner"),
			errhint(
				"Give the owner a policy for all rows, or use ALTER TABLE ... NO FORCE ROW LEVEL SECURITY."));
}

List *
target_referenced_indexes(Relation target)
{
	List *indexes = NIL;

	for (int i = 0; target->trigdesc != NULL && i < target->trigdesc->numtriggers; i++)
		if (RI_FKey_trigger_type(target->trigdesc->triggers[i].tgfoid) == RI_TRIGGER_PK)
			indexes = list_append_unique_oid(indexes, target->trigdesc->triggers[i].tgconstrindid);
	return indexes;
}

bool
target_is_referenced(Oid target)
{
	Relation table = table_open(target, NoLock);
	bool found = target_referenced_indexes(table) != NIL;

	table_close(table, NoLock);
	return found;
}

bool
target_is_published(Relation target)
{
	PublicationDesc publications;
	PublicationActions actions;

	RelationBuildPublicationDesc(target, &publications);
	actions = publications.pubactions;

	return actions.pubinsert || actions.pubupdate || actions.pubdelete || actions.pubtruncate;
}

const char *
target_forbids_swap(Relation target)
{
	if (target->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		return "the target is partitioned";
	/* One that is NOT ENFORCED has no triggers, and yet forbids a TRUNCATE. */
	if (heap_truncate_find_FKs(list_make1_oid(RelationGetRelid(target))) != NIL)
		return "the target has triggers or foreign keys";
	return target_is_published(target) ? "the target is published"
									   : target_needs_sql(target, false);
}

bool
target_may_replace_partitions(Oid target)
{
	Relation table = table_open(target, NoLock);
	bool may = target_needs_sql(table, false) == NULL && !target_is_published(table);

	table_close(table, NoLock);
	return may;
}

bool
target_column_has_dependents(Oid target, AttrNumber column)
{
	RoleSwitch previous = role_enter_catalog(GetUserId());
	bool found;

	found = sql_query(psprintf(
				"SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = %u "
				"AND refobjsubid = %d AND deptype = 'n' AND classid <> 'pg_constraint'::regclass",
				target, column)) > 0;
	role_leave(previous);
	return found;
}
