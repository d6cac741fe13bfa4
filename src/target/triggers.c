/*
 * triggers.c
 *	  The extension's own triggers on users' tables.
 *
 * A superuser makes them, so that the user needs only TRIGGER on the table, and not on each
 * partition.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/comment.h"
#include "commands/extension.h"
#include "commands/trigger.h"
#include "storage/lmgr.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/list.h"
#include "base/role.h"
#include "base/sql.h"
#include "catalog/captures.h"
#include "target/triggers.h"

char
triggers_firing(Oid table, const char *name)
{
	Relation opened = relation_open(table, AccessShareLock);
	char firing = TRIGGER_IS_MISSING;

	for (int i = 0; opened->trigdesc != NULL && i < opened->trigdesc->numtriggers; i++)
		if (strcmp(opened->trigdesc->triggers[i].tgname, name) == 0)
			firing = opened->trigdesc->triggers[i].tgenabled;
	relation_close(opened, NoLock);
	return firing;
}

/* ALTER TABLE would refuse a table for which this transaction has deferred triggers pending. */
void
triggers_enable_always(Oid table, const char *name)
{
	foreach_oid(oid, find_all_inheritors(table, NoLock, NULL))
	{
		Relation member = relation_open(oid, ShareRowExclusiveLock);

		if (triggers_firing(oid, name) != TRIGGER_IS_MISSING)
			compat_set_trigger_firing(member, name, TRIGGER_FIRES_ALWAYS);
		relation_close(member, NoLock);
		CommandCounterIncrement();
	}
}

void
triggers_put(Oid table, const char *name, const char *events, const char *action)
{
	role_execute_as_superuser(psprintf("CREATE OR REPLACE TRIGGER %s %s ON %s %s", name, events,
									   sql_relation_name(table), action));
	triggers_enable_always(table, name);
}

/*
 * The statements for these two would lock each trigger, which thousands of partitions leave no room
 * for.
 */
void
triggers_depend_on_extension(Oid table, const char *name)
{
	ObjectAddress trigger = {TriggerRelationId, get_trigger_oid(table, name, false)};
	ObjectAddress extension = {ExtensionRelationId, get_extension_oid("incmodel", false)};

	(void) deleteDependencyRecordsForClass(TriggerRelationId, trigger.objectId, ExtensionRelationId,
										   DEPENDENCY_AUTO_EXTENSION);
	recordDependencyOn(&trigger, &extension, DEPENDENCY_AUTO_EXTENSION);
	CommandCounterIncrement();
}

void
triggers_drop(Oid table, const char *name)
{
	Oid trigger;

	if (!OidIsValid(get_trigger_oid(table, name, true)))
		return;
	LockRelationOid(table, AccessExclusiveLock);
	trigger = get_trigger_oid(table, name, true);
	if (!OidIsValid(trigger))
		return;
	RemoveTriggerById(trigger);
	(void) deleteDependencyRecordsFor(TriggerRelationId, trigger, false);
	DeleteComments(trigger, TriggerRelationId, 0);
	CommandCounterIncrement();
}

bool
triggers_is_for_capture(const Trigger *trigger)
{
	return strncmp(trigger->tgname, CAPTURE_TRIGGER_PREFIX, strlen(CAPTURE_TRIGGER_PREFIX)) == 0;
}
