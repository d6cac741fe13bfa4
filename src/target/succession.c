/*
 * succession.c
 *	  Following a target to the table that Citus puts in its place.
 *
 * This happens as soon as that is created, since dropping the old one would cost the model its
 * progress.  If the conversion then fails, all of it is rolled back.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "nodes/parsenodes.h"

#include "base/citus.h"
#include "catalog/models.h"
#include "target/succession.h"

void
succession_after_command(const Node *statement)
{
	Oid created;
	Oid former;
	List *targets = NIL;
	ListCell *cell;

	if (!IsA(statement, CreateStmt) || !citus_is_installed())
		return;
	created = RangeVarGetRelid(((const CreateStmt *) statement)->relation, NoLock, true);
	foreach(cell, catalog_list_models())
		if (OidIsValid(((Model *) lfirst(cell))->target))
			targets = lappend_oid(targets, ((Model *) lfirst(cell))->target);
	former = citus_predecessor(created, targets);
	if (OidIsValid(former))
		catalog_replace_target(former, created);
}
