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
#include "base/patience.h"
#include "capture/install.h"
#include "catalog/captures.h"
#include "catalog/roles.h"
#include "catalog/version.h"
#include "command/cleanup.h"
#include "command/define.h"
#include "command/schedule.h"
#include "model/access.h"
#include "target/watch.h"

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

static void
lock_sources(void *captures)
{
	foreach_ptr(const Capture, capture, (List *) captures)
		foreach_oid(member, catalog_load_members(capture->id))
			LockRelationOid(member, AccessExclusiveLock);
}

/*
 * The server may lock the log before a source whose trigger it is to drop, which would deadlock
 * with that source's writers.  It would also need a lock for each trigger.
 */
static void
remove_captures(void)
{
	List *captures = catalog_list_captures();

	patience_run(lock_sources, captures);
	foreach_ptr(const Capture, capture, captures)
		install_forget(*capture);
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
		remove_captures();
		watch_end_all();
		schedule_remove_all();
	}
}
