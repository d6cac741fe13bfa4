/*
 * secrecy.c
 *	  Keeping the values in the extension's tables from roles that row security applies to.
 *
 * A member of pg_read_all_data needs no grant, so only row security keeps it from the logs.  But
 * pg_dump refuses such a table to that role.  So the logs get row security when the first of the
 * user's tables does, after which a dump of the database needs BYPASSRLS anyway.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_class.h"
#include "nodes/parsenodes.h"
#include "storage/lmgr.h"
#include "utils/syscache.h"

#include "catalog/secrecy.h"
#include "catalog/statement.h"
#include "catalog/version.h"

/* The update script has the same list, and sees to them for what was enabled before it ran. */
static const char *const tables_with_values[] = {"batch_ledger", "change_log", "progress", "rewind",
												 "run_log"};

static HeapTuple
copy_class(Oid table)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", table);
	return tuple;
}

/*
 * ALTER TABLE's lock would deadlock with runs, whose hooks get here.  It is not needed: they and
 * the sources' writers work as the tables' owner, for whom nothing changes.
 */
static void
enable_row_security(Oid table)
{
	Relation classes;
	HeapTuple tuple;

	if (((Form_pg_class) GETSTRUCT(copy_class(table)))->relrowsecurity)
		return;
	LockRelationOid(table, ShareUpdateExclusiveLock);
	classes = table_open(RelationRelationId, RowExclusiveLock);
	tuple = copy_class(table);
	((Form_pg_class) GETSTRUCT(tuple))->relrowsecurity = true;
	CatalogTupleUpdate(classes, &tuple->t_self, tuple);
	table_close(classes, RowExclusiveLock);
	CommandCounterIncrement();
}

void
catalog_follow_row_security(const Node *statement)
{
	ListCell *cell;

	foreach(cell, IsA(statement, AlterTableStmt) ? ((const AlterTableStmt *) statement)->cmds : NIL)
		if (lfirst_node(AlterTableCmd, cell)->subtype == AT_EnableRowSecurity &&
			catalog_is_current())
			for (size_t i = 0; i < lengthof(tables_with_values); i++)
				enable_row_security(statement_relation(tables_with_values[i]));
}
