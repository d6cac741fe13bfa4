/*
 * watch.c
 *	  Noticing that something other than its run has written to a tracked target.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/citus.h"
#include "base/list.h"
#include "base/role.h"
#include "base/sql.h"
#include "base/text.h"
#include "catalog/edits.h"
#include "catalog/models.h"
#include "target/table.h"
#include "target/triggers.h"
#include "target/watch.h"

/* Citus allows no trigger on a distributed table. */
static List *
watched_tables(Oid target)
{
	return !OidIsValid(target) || citus_manages(target)
			   ? NIL
			   : find_all_inheritors(target, AccessShareLock, NULL);
}

void
watch_begin(Oid target)
{
	foreach_oid(table, watched_tables(target))
	{
		if (triggers_firing(table, WATCH_TRIGGER) == TRIGGER_FIRES_ALWAYS)
			continue;
		triggers_put(table, WATCH_TRIGGER,
					 get_rel_relkind(table) == RELKIND_FOREIGN_TABLE
						 ? "BEFORE INSERT OR UPDATE OR DELETE"
						 : "BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE",
					 "EXECUTE FUNCTION incmodel.note_edit()");
	}
}

void
watch_end(Oid target)
{
	foreach_oid(member,
				OidIsValid(target) ? find_all_inheritors(target, AccessShareLock, NULL) : NIL)
		triggers_drop(member, WATCH_TRIGGER);
}

/*
 * No trigger here sees what is written on another server, so a checksum stands in for it.  An
 * edit between a run's two checksums would pass for the run's own, but postgres_fdw keeps one
 * snapshot for both, and on Citus the run keeps other writers out (../plan/planner.c).
 */
static char *
describe_remote_rows(Oid target)
{
	return pstrdup(sql_first_value(psprintf(
		"SELECT pg_catalog.concat(pg_catalog.count(*), ' ', pg_catalog.sum(pg_catalog.hashtextextended(ROW(%s)::pg_catalog.text COLLATE pg_catalog.\"C\", 0))) FROM %s",
		target_row_sql(NULL, sql_table_columns(target)), sql_relation_name(target))));
}

/* By name, since OIDs do not survive a dump.  A partition that is made again has no trigger. */
char *
watch_describe(Oid target)
{
	List *tables = NIL;

	foreach_oid(table, watched_tables(target))
		tables = lappend(tables, psprintf("%c%s", triggers_firing(table, WATCH_TRIGGER),
										  table == target ? "" : get_rel_name(table)));
	list_sort(tables, text_compare_cells);
	if (OidIsValid(target) && target_is_remote(target))
		tables = lappend(tables, describe_remote_rows(target));
	return text_join(tables, " ");
}

void
watch_fire(Relation table)
{
	Oid relation = RelationGetRelid(table);
	ListCell *model;

	foreach_oid(oid,
				lcons_oid(relation,
						  table->rd_rel->relispartition ? get_partition_ancestors(relation) : NIL))
		foreach(model, catalog_find_models_by_target(oid))
			catalog_note_edit(((Model *) lfirst(model))->id);
}

/* Citus would refuse to convert a table whose trigger depends on an extension, so these do not. */
void
watch_end_all(void)
{
	RoleSwitch previous = role_enter_catalog(GetUserId());
	List *tables = NIL;
	uint64 count;

	count = sql_query(
		"SELECT tgrelid FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid WHERE tgname = '" WATCH_TRIGGER
		"'");
	for (uint64 row = 0; row < count; row++)
		tables = lappend_oid(tables, atooid(sql_result(row, 0)));
	role_leave(previous);
	foreach_oid(table, tables)
		triggers_drop(table, WATCH_TRIGGER);
}
