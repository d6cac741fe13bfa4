/*
 * install.c
 *	  Putting the triggers on a source, keeping them there, and taking them off.
 *
 * The source has a row trigger, which the server copies to its partitions, and each table that
 * holds rows has one for TRUNCATE.  All are ENABLE ALWAYS, so that logical replication fires them.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "base/citus.h"
#include "base/list.h"
#include "base/sql.h"
#include "capture/install.h"
#include "capture/outbox.h"
#include "catalog/locks.h"
#include "catalog/logged.h"
#include "target/table.h"
#include "target/triggers.h"

static const char *
member_obstacle(Relation member, bool has_others)
{
	if (citus_manages(RelationGetRelid(member)))
		return "is managed by Citus";
	if (member->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		return NULL;
	if (member->rd_rel->relkind == RELKIND_FOREIGN_TABLE)
		return "is a foreign table";
	if (member->rd_rel->relkind != RELKIND_RELATION || IsSystemRelation(member) ||
		member->rd_rel->relam != HEAP_TABLE_AM_OID)
		return "is not an ordinary table";
	if (member->rd_rel->relpersistence != RELPERSISTENCE_PERMANENT)
		return "is unlogged or temporary";
	return has_others ? "has inheritance children" : NULL;
}

const char *
install_obstacle(Oid source)
{
	List *members = find_all_inheritors(source, AccessShareLock, NULL);

	foreach_oid(oid, members)
	{
		Relation member = relation_open(oid, NoLock);
		const char *obstacle = member_obstacle(member, oid == source && list_length(members) > 1);

		relation_close(member, NoLock);
		if (obstacle != NULL)
			return psprintf("%s %s", sql_relation_name(oid), obstacle);
	}
	return NULL;
}

const char *
install_check_privileges(Oid source, bool only_asks)
{
	const AclMode needed = ACL_SELECT | ACL_TRIGGER;
	bool is_granted = pg_class_aclmask(source, GetUserId(), needed, ACLMASK_ALL) == needed;
	const char *name;

	if (is_granted && check_enable_rls(source, InvalidOid, true) != RLS_ENABLED)
		return NULL;
	name = sql_relation_name(source);
	if (only_asks)
		return psprintf("the owner may not capture the changes of %s", name);
	if (!is_granted)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to capture the changes of %s", name),
				errhint("Grant the model's owner SELECT and TRIGGER on that table."));
	ereport(
		ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
		errmsg("cannot capture the changes of %s, whose row security applies to the model's owner",
			   name),
		errdetail("The log has the rows that the policies hide."),
		errhint("Give the model to a role that bypasses them, or use a watermark."));
}

static char
firing_of(Oid relation, int32 capture_id, bool for_truncate)
{
	return triggers_firing(relation, trigger_name(capture_id, for_truncate));
}

static int
trigger_count(Oid relation)
{
	return get_rel_relkind(relation) == RELKIND_RELATION ? 2 : 1;
}

static List *
sorted_oids(List *oids)
{
	list_sort(oids, list_oid_cmp);
	return oids;
}

const char *
install_find_damage(Capture capture)
{
	List *members = find_all_inheritors(capture.source, AccessShareLock, NULL);

	if (!equal(sorted_oids(members), sorted_oids(catalog_load_members(capture.id))))
		return "its partitions changed";
	foreach_oid(member, members)
		for (int i = 0; i < trigger_count(member); i++)
			if (firing_of(member, capture.id, i > 0) != TRIGGER_FIRES_ALWAYS)
				return "its triggers were disabled or dropped";
	return NULL;
}

bool
install_is_detaching(Capture capture)
{
	if (get_rel_relkind(capture.source) != RELKIND_PARTITIONED_TABLE)
		return false;
	foreach_oid(member, catalog_load_members(capture.id))
		if (member != capture.source && get_rel_relispartition(member) &&
			PartitionHasPendingDetach(member))
			return true;
	return false;
}

static void
put_trigger(Oid relation, int32 capture_id, bool for_truncate)
{
	triggers_put(relation, trigger_name(capture_id, for_truncate),
				 for_truncate ? "BEFORE TRUNCATE" : "AFTER INSERT OR UPDATE OR DELETE",
				 psprintf("FOR EACH %s EXECUTE FUNCTION incmodel.log_change(%d)",
						  for_truncate ? "STATEMENT" : "ROW", capture_id));
	triggers_depend_on_extension(relation, trigger_name(capture_id, for_truncate));
}

/* Returns whether rows may have come or gone with the partitions. */
static bool
update_members(Capture capture, LOCKMODE mode)
{
	List *present = find_all_inheritors(capture.source, mode, NULL);
	List *stored = catalog_load_members(capture.id);
	List *added = list_difference_oid(present, stored);
	List *removed = list_difference_oid(stored, present);
	bool moves_rows = removed != NIL;
	ListCell *cell;

	catalog_change_members(capture.id, added, removed);
	foreach(cell, removed)
		triggers_drop(lfirst_oid(cell), trigger_name(capture.id, true));
	foreach_oid(oid, added)
	{
		if (get_rel_relkind(oid) != RELKIND_RELATION)
			continue;
		put_trigger(oid, capture.id, true);
		moves_rows = moves_rows || !target_is_empty(oid);
	}
	return moves_rows;
}

void
install_follow_partitions(Capture capture)
{
	if (update_members(capture, NoLock))
		trigger_log_gap(capture.id, "a partition was attached or detached");
}

void
install_follow_enabling(Capture capture)
{
	bool is_blind = false;

	foreach_oid(member, find_all_inheritors(capture.source, AccessShareLock, NULL))
		for (int i = 0; i < trigger_count(member); i++)
		{
			char firing = firing_of(member, capture.id, i > 0);

			/* ENABLE TRIGGER ALL is not meant to hide logical replication from us. */
			if (firing == TRIGGER_FIRES_ON_ORIGIN)
				triggers_enable_always(member, trigger_name(capture.id, i > 0));
			is_blind |= firing == TRIGGER_DISABLED || firing == TRIGGER_FIRES_ON_REPLICA;
		}
	if (is_blind)
		trigger_log_gap(capture.id, "its triggers were disabled");
}

void
install_forget(Capture capture)
{
	/* A partition that is being detached may outlive the source. */
	List *members = catalog_load_members(capture.id);

	outbox_flush();
	catalog_delete_capture(capture.id);
	if (get_rel_name(capture.source) != NULL)
		members = list_concat(find_all_inheritors(capture.source, NoLock, NULL), members);
	foreach_oid(member, members)
	{
		triggers_drop(member, trigger_name(capture.id, false));
		triggers_drop(member, trigger_name(capture.id, true));
	}
	(void) changelog_delete(capture.id, (ChangeRange){0, PG_INT64_MAX}, NULL, NULL);
}

/* A writer works out what to log once for each table, and again after this. */
static void
announce_consumers(Capture capture)
{
	foreach_oid(member, find_all_inheritors(capture.source, AccessShareLock, NULL))
		CacheInvalidateRelcacheByRelid(member);
	CommandCounterIncrement();
}

static void
put_triggers(Capture capture)
{
	put_trigger(capture.source, capture.id, false);
	(void) update_members(capture, NoLock);
	foreach_oid(member, catalog_load_members(capture.id))
		if (trigger_count(member) > 1 &&
			firing_of(member, capture.id, true) != TRIGGER_FIRES_ALWAYS)
			put_trigger(member, capture.id, true);
}

void
install_join(Consumer *consumer)
{
	Oid source = consumer->capture.source;
	const char *damage;
	Logged logged;
	bool is_new;

	catalog_lock_consumers(source);
	consumer->capture = catalog_find_capture(source);
	is_new = consumer->capture.id == 0;
	if (is_new)
		consumer->capture = catalog_insert_capture(source);
	logged = logged_find(consumer->capture.id);
	damage = install_find_damage(consumer->capture);

	/* This waits for the writers that are logging too little, or nothing. */
	if (damage != NULL || !logged_serves(&logged, consumer))
	{
		LockRelationOid(source, ShareRowExclusiveLock);
		(void) find_all_inheritors(source, ShareRowExclusiveLock, NULL);
	}
	catalog_store_consumer(consumer);
	if (damage != NULL)
		put_triggers(consumer->capture);
	if (damage != NULL && !is_new)
		trigger_log_gap(consumer->capture.id, damage);
	announce_consumers(consumer->capture);
}

void
install_leave(const Consumer *consumer)
{
	Capture capture = consumer->capture;

	/*
	 * A joining model locks the source before its set of consumers, so the last to leave must too.
	 */
	LockRelationOid(capture.source, list_length(catalog_consumers_of_capture(capture.id)) > 1
										? AccessShareLock
										: AccessExclusiveLock);
	catalog_lock_consumers(capture.source);
	catalog_delete_consumer(consumer);
	if (catalog_consumers_of_capture(capture.id) != NIL && get_rel_name(capture.source) != NULL)
	{
		announce_consumers(capture);
		return;
	}
	LockRelationOid(capture.source, AccessExclusiveLock);
	foreach_oid(member, catalog_load_members(capture.id))
		LockRelationOid(member, AccessExclusiveLock);
	install_forget(capture);
}
