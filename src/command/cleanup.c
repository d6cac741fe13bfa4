/*
 * cleanup.c
 *	  Removing what DROP OWNED and DROP EXTENSION would leave behind.
 *
 * The server does not know that a role owns rows of our tables, or that a pg_cron job calls us.
 * This comes before the statement, while the targets still say whose the models are.  If the
 * statement then fails, all of it is rolled back.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/parsenodes.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "base/list.h"
#include "catalog/captures.h"
#include "catalog/roles.h"
#include "catalog/version.h"
#include "command/cleanup.h"
#include "command/define.h"
#include "command/schedule.h"
#include "model/access.h"
#include "target/watch.h"

#define MAX_LOCK_TRIES 20

/* A model that stayed would keep its capture, and the log of its sources would grow for ever. */
static void
forget_role(Oid role)
{
	foreach_ptr(const Model, model, catalog_list_models())
	{
		const char *name = quote_qualified_identifier(model->schema, model->name);

		if (access_owner(model) != role)
			continue;
		catalog_check_version();
		ereport(NOTICE, errmsg("drop cascades to model %s", name));
		define_drop(name, false, true);
	}
	catalog_forget_role(role);
	if (catalog_is_current())
		schedule_follow_owners(GetUserNameFromId(role, false), true);
}

static void
before_drop_owned(const DropOwnedStmt *statement)
{
	ListCell *cell;

	foreach(cell, statement->roles)
	{
		Oid role = get_rolespec_oid(lfirst(cell), false);

		/* Otherwise the server is about to refuse. */
		if (has_privs_of_role(GetUserId(), role))
			forget_role(role);
	}
}

/* Locks all, or else none.  Returns the one that was in use, or InvalidOid. */
static Oid
try_to_lock(const List *relations)
{
	for (int i = 0; i < list_length(relations); i++)
		if (!ConditionalLockRelationOid(list_nth_oid(relations, i), AccessExclusiveLock))
		{
			for (int held = 0; held < i; held++)
				UnlockRelationOid(list_nth_oid(relations, held), AccessExclusiveLock);
			return list_nth_oid(relations, i);
		}
	return InvalidOid;
}

/*
 * The server may lock the log before a source whose trigger it is to drop, which would deadlock
 * with that source's writers.  So the sources come first; and since a writer may have several, none
 * is held while another is waited for, unless they are never all free.
 */
static void
lock_sources(void)
{
	List *tables = NIL;
	Oid busy;

	foreach_ptr(Capture, capture, catalog_list_captures())
		tables = list_concat(tables, catalog_load_members(capture->id));

	busy = try_to_lock(tables);
	for (int tries = 0; OidIsValid(busy) && tries < MAX_LOCK_TRIES; tries++)
	{
		Oid awaited = busy;

		LockRelationOid(awaited, AccessExclusiveLock);
		busy = try_to_lock(tables);
		UnlockRelationOid(awaited, AccessExclusiveLock);
	}
	foreach_oid(table, tables)
		LockRelationOid(table, AccessExclusiveLock);
}

static bool
drops_extension(const DropStmt *statement)
{
	/* Only a superuser can create it, so the server is about to refuse anyone else. */
	return statement->removeType == OBJECT_EXTENSION && superuser() &&
		   list_member(statement->objects, makeString("incmodel"));
}

void
cleanup_before_drop(const Node *statement)
{
	if (IsA(statement, DropOwnedStmt))
		before_drop_owned((const DropOwnedStmt *) statement);
	else if (IsA(statement, DropStmt) && drops_extension((const DropStmt *) statement))
	{
		lock_sources();
		watch_end_all();
		schedule_remove_all();
	}
}
