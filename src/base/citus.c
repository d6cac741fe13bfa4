/*
 * citus.c
 *	  All that the extension knows of Citus.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/stratnum.h"
#include "access/table.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_namespace.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/citus.h"
#include "base/list.h"
#include "base/role.h"
#include "base/sql.h"
#include "base/text.h"

#define TABLES "pg_dist_partition"
#define TABLES_INDEX "pg_dist_partition_logical_relid_index"
#define METHOD_HASH "h"
#define REPLICATED_EVERYWHERE "t"
#define PROPAGATION "citus.propagate_set_commands"

bool
citus_is_installed(void)
{
	return OidIsValid(get_relname_relid(TABLES, PG_CATALOG_NAMESPACE));
}

/* One field of the table's entry, as text.  NULL if it is not listed, or that is NULL. */
static const char *
look_up(Oid table, const char *field)
{
	const char *value = NULL;
	Oid index = get_relname_relid(TABLES_INDEX, PG_CATALOG_NAMESPACE);
	ScanKeyData key;
	Relation tables;
	SysScanDesc scan;
	HeapTuple entry;

	if (!citus_is_installed())
		return NULL;
	tables = table_open(get_relname_relid(TABLES, PG_CATALOG_NAMESPACE), AccessShareLock);
	ScanKeyInit(&key, (AttrNumber) SPI_fnumber(RelationGetDescr(tables), "logicalrelid"),
				BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(table));
	scan = systable_beginscan(tables, index, OidIsValid(index), NULL, 1, &key);
	entry = systable_getnext(scan);
	if (entry != NULL)
		value = SPI_getvalue(entry, RelationGetDescr(tables),
							 SPI_fnumber(RelationGetDescr(tables), field));
	systable_endscan(scan);
	table_close(tables, AccessShareLock);
	return value;
}

bool
citus_manages(Oid table)
{
	return look_up(table, "partmethod") != NULL;
}

bool
citus_manages_any(const List *tables)
{
	foreach_oid(table, tables)
		if (citus_manages(table))
			return true;
	return false;
}

AttrNumber
citus_distribution_column(Oid table)
{
	const char *variable = look_up(table, "partkey");

	return variable != NULL ? castNode(Var, stringToNode(variable))->varattno : InvalidAttrNumber;
}

bool
citus_are_colocated(Oid table, Oid other)
{
	return text_equal(look_up(table, "partmethod"), METHOD_HASH) &&
		   text_equal(look_up(table, "colocationid"), look_up(other, "colocationid"));
}

bool
citus_is_reference_table(Oid table)
{
	return text_equal(look_up(table, "repmodel"), REPLICATED_EVERYWHERE);
}

void
citus_distribute(Oid table, const char *column, Oid beside)
{
	sql_execute(
		psprintf("SELECT pg_catalog.create_distributed_table(%u::pg_catalog.regclass, "
				 "%s::pg_catalog.text, colocate_with => %s::pg_catalog.text)",
				 table, quote_literal_cstr(column),
				 quote_literal_cstr(OidIsValid(beside) ? sql_relation_name(beside) : "default")));
}

/*
 * A local table becomes the only shard, under a shard's name, and the new one stands for it.  Any
 * other is copied into a table that is named like a shard, with a hash for its number.
 */
#define PREDECESSOR                                                                                                \
	"SELECT old.oid FROM pg_class new, pg_class old, CAST(substring(old.relname, '_(\\d{6,18})$') AS int8) shard " \
	"WHERE new.oid = %u AND old.oid IN (%s) AND old.oid <> new.oid "                                               \
	"AND old.relnamespace = new.relnamespace AND pg_has_role(%u::oid, old.relowner, 'USAGE') "                     \
	"AND (new.relname = ANY (parse_ident(shard_name(old.oid, hashtext(old.relname::text) & 4294967295))) "         \
	"OR CASE WHEN shard BETWEEN 1 AND (SELECT last_value FROM pg_dist_shardid_seq) AND age(old.xmin) <= 0 "        \
	"THEN old.relname = ANY (parse_ident(shard_name(new.oid, shard))) END)"

Oid
citus_predecessor(Oid created, const List *tables)
{
	List *oids = NIL;
	Oid creator = GetUserId();
	RoleSwitch previous;
	Oid found = InvalidOid;

	/* Citus's own script creates tables before it has all its functions. */
	if (tables == NIL || creating_extension)
		return InvalidOid;
	foreach_oid(table, tables)
		oids = lappend(oids, psprintf("'%u'", table));
	previous = role_enter_catalog(BOOTSTRAP_SUPERUSERID);
	role_set("standard_conforming_strings", "on", ERROR);
	role_set("citus.override_table_visibility", "off", ERROR);
	if (sql_query(psprintf(PREDECESSOR, created, text_join(oids, ", "), creator)) > 0)
		found = atooid(sql_result(0, 0));
	role_leave(previous);
	return found;
}

void
citus_fetch_as_text(void)
{
	if (citus_is_installed())
		role_set("citus.enable_binary_protocol", "off", ERROR);
}

/* Citus passes a SET LOCAL statement on to the workers.  Here it is undone at once. */
static void
set_on_workers(const List *names, bool to_own_values)
{
	MemoryContext context = CurrentMemoryContext;
	RoleSwitch previous = role_enter(GetUserId());

	role_set(PROPAGATION, "local", ERROR);
	foreach_ptr(const char, name, names)
	{
		const char *value = GetConfigOption(name, false, false);

		sql_execute(psprintf("SET LOCAL %s TO %s", name,
							 to_own_values ? quote_literal_cstr(value) : "DEFAULT"));
	}
	role_leave(previous);
	MemoryContextSwitchTo(context);
}

void
citus_lend_settings(const List *names)
{
	set_on_workers(names, true);
}

/* A session that passes its settings on expects the workers to have them still. */
void
citus_take_back_settings(const List *names)
{
	set_on_workers(names, strcmp(GetConfigOption(PROPAGATION, false, false), "local") == 0);
}
