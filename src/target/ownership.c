/*
 * ownership.c
 *	  Giving a target's partitions to the target's new owner.
 *
 * ALTER TABLE ... OWNER leaves them out.  The former owner could then still read and write their
 * rows, and put triggers on them that the new owner's runs would execute.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"

#include "model/access.h"
#include "target/ownership.h"
#include "target/partitions.h"

static bool
changes_owner(const AlterTableStmt *statement)
{
	ListCell *cell;

	foreach(cell, statement->cmds)
		if (lfirst_node(AlterTableCmd, cell)->subtype == AT_ChangeOwner)
			return true;
	return false;
}

void
ownership_after_command(const Node *statement)
{
	const AlterTableStmt *alter = (const AlterTableStmt *) statement;
	List *models;
	Oid target;
	ListCell *cell;

	if (!IsA(statement, AlterTableStmt) || !changes_owner(alter))
		return;
	target = RangeVarGetRelid(alter->relation, NoLock, true);
	models = partitions_divide(target) ? catalog_find_models_by_target(target) : NIL;

	/*
	 * With the user's own privileges: a partition that is not theirs to give fails the statement.
	 */
	foreach(cell, models != NIL ? find_all_inheritors(target, AccessExclusiveLock, NULL) : NIL)
		ATExecChangeOwner(lfirst_oid(cell), access_owner(linitial(models)), false,
						  AccessExclusiveLock);
	CommandCounterIncrement();
}
