/*
 * partitions.c
 *	  The partitions of a target that is partitioned by time.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/partition.h"
#include "catalog/pg_am.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_publication.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/list.h"
#include "base/sql.h"
#include "target/identity.h"
#include "target/partitions.h"
#include "target/recreate.h"
#include "target/table.h"

bool
partitions_divide(Oid target)
{
	return get_rel_relkind(target) == RELKIND_PARTITIONED_TABLE;
}

List *
partitions_leaves(Oid target, LOCKMODE mode)
{
	List *leaves = NIL;

	if (!partitions_divide(target))
		return list_make1_oid(target);
	foreach_oid(member, find_all_inheritors(target, mode, NULL))
		if (!partitions_divide(member))
			leaves = lappend_oid(leaves, member);
	return leaves;
}

List *
partitions_foreign(Oid target)
{
	List *foreign = NIL;

	foreach_oid(leaf, partitions_leaves(target, NoLock))
		if (get_rel_relkind(leaf) == RELKIND_FOREIGN_TABLE)
			foreign = lappend_oid(foreign, leaf);
	return foreign;
}

/* It reads the catalog, since opening the leaf would need a lock. */
static bool
has_own_key(Relation indexes, Oid leaf)
{
	bool found = false;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_index_indrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(leaf));
	scan = systable_beginscan(indexes, IndexIndrelidIndexId, true, NULL, 1, &key);
	while (!found && (tuple = systable_getnext(scan)) != NULL)
	{
		Form_pg_index index = (Form_pg_index) GETSTRUCT(tuple);

		found = (index->indisunique || index->indisexclusion) &&
				!get_rel_relispartition(index->indexrelid);
	}
	systable_endscan(scan);
	return found;
}

List *
partitions_with_own_keys(Oid target)
{
	Relation indexes = table_open(IndexRelationId, AccessShareLock);
	List *tables = list_make1_oid(target);

	foreach_oid(member, find_all_inheritors(target, NoLock, NULL))
		if (member != target && has_own_key(indexes, member))
			tables = lappend_oid(tables, member);
	table_close(indexes, AccessShareLock);
	foreach_oid(table, tables)
		LockRelationOid(table, RowExclusiveLock);
	return tables;
}

bool
partitions_is_plain(Oid leaf)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(leaf));
	Form_pg_class form = HeapTupleIsValid(tuple) ? (Form_pg_class) GETSTRUCT(tuple) : NULL;
	bool is_plain = form != NULL && !form->relhastriggers && form->relam == HEAP_TABLE_AM_OID;

	for (AttrNumber number = 1; is_plain && number <= form->relnatts; number++)
	{
		HeapTuple column = SearchSysCacheCopyAttNum(leaf, number);

		is_plain = column == NULL || ((Form_pg_attribute) GETSTRUCT(column))->attgenerated == '\0';
	}
	return is_plain;
}

bool
partitions_may_be_published(Oid leaf)
{
	foreach_oid(table, lcons_oid(leaf, get_partition_ancestors(leaf)))
		if (GetRelationPublications(table) != NIL ||
			GetSchemaPublications(get_rel_namespace(table)) != NIL)
			return true;
	return GetAllTablesPublications() != NIL;
}

AttrNumber
partitions_range_column(Oid target)
{
	Relation table = table_open(target, NoLock);
	PartitionKey key = RelationGetPartitionKey(table);
	AttrNumber column = InvalidAttrNumber;

	if (key != NULL && key->strategy == PARTITION_STRATEGY_RANGE && key->partnatts == 1)
		column = key->partattrs[0];
	table_close(table, NoLock);
	return column;
}

bool
partitions_depend_on(Oid target, AttrNumber column)
{
	Relation table = table_open(target, NoLock);
	bool result = has_partition_attrs(
		table, bms_make_singleton(column - FirstLowInvalidHeapAttributeNumber), NULL);

	table_close(table, NoLock);
	return result;
}

bool
partitions_depend_at_any_level(Oid target, AttrNumber column)
{
	const char *name = get_attname(target, column, false);

	foreach_oid(member, find_all_inheritors(target, AccessShareLock, NULL))
		if (partitions_depend_on(member, get_attnum(member, name)))
			return true;
	return false;
}

static Timestamp
bound_point(Calendar calendar, PartitionBoundInfo bounds, int index)
{
	if (index < 0 ||
		(index < bounds->ndatums && bounds->kind[index][0] == PARTITION_RANGE_DATUM_MINVALUE))
		return DT_NOBEGIN;
	if (index >= bounds->ndatums || bounds->kind[index][0] == PARTITION_RANGE_DATUM_MAXVALUE)
		return DT_NOEND;
	return calendar_point(calendar, bounds->datums[index][0]);
}

/* The stretches of time that no partition covers, as a list of Window. */
static List *
find_gaps(Oid target, Calendar calendar)
{
	Relation table = table_open(target, NoLock);
	PartitionBoundInfo bounds = RelationGetPartitionDesc(table, false)->boundinfo;
	List *gaps = NIL;

	for (int i = 0; i <= (bounds != NULL ? bounds->ndatums : 0); i++)
	{
		Window *gap = palloc(sizeof(Window));

		*gap = (Window){DT_NOBEGIN, DT_NOEND};
		if (bounds != NULL)
			*gap = (Window){bound_point(calendar, bounds, i - 1), bound_point(calendar, bounds, i)};
		if (bounds == NULL || bounds->indexes[i] < 0)
			gaps = lappend(gaps, gap);
	}
	table_close(table, NoLock);
	return gaps;
}

/* CREATE TABLE ... PARTITION OF would block the target's readers; ATTACH does not. */
static void
add_partition(Oid target, const char *label, const char *bounds)
{
	Oid schema = get_rel_namespace(target);
	const char *name = ChooseRelationName(get_rel_name(target), NULL, label, schema, false);
	const char *qualified = quote_qualified_identifier(get_namespace_name(schema), name);

	sql_execute(
		psprintf("CREATE TABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING CONSTRAINTS INCLUDING "
				 "GENERATED INCLUDING STORAGE INCLUDING COMPRESSION) USING heap",
				 qualified, sql_relation_name(target)));
	identity_set_full(get_relname_relid(name, schema));

	/* Default privileges would be a way around the target's own grants and policies. */
	recreate_restore(get_relname_relid(name, schema), NIL);
	sql_execute(psprintf("ALTER TABLE %s ATTACH PARTITION %s %s", sql_relation_name(target),
						 qualified, bounds));
}

/* p20240131, or for an hour p20240131_09 */
static char *
label_of(Calendar calendar, Timestamp start)
{
	const char *format = calendar.unit == GRANULARITY_HOUR ? "pYYYYMMDD_HH24" : "pYYYYMMDD";

	return TextDatumGetCString(DirectFunctionCall2(
		calendar.type == TIMESTAMPTZOID ? timestamptz_to_char : timestamp_to_char,
		TimestampGetDatum(start), CStringGetTextDatum(format)));
}

static void
cover_window(Oid target, Calendar calendar, Window window)
{
	Oid catch_all = get_default_partition_oid(target);
	const char *column =
		quote_identifier(get_attname(target, partitions_range_column(target), false));

	/* An adopted table may have such rows in its default partition; then that is their place. */
	if (OidIsValid(catch_all) &&
		sql_query(psprintf(
			"SELECT FROM %s WHERE %s AND tableoid OPERATOR(pg_catalog.=) %u::pg_catalog.oid LIMIT 1",
			sql_relation_name(target), calendar_condition(calendar, column, window), catch_all)) >
			0)
		return;
	add_partition(target, label_of(calendar, window.start),
				  psprintf("FOR VALUES FROM (%s) TO (%s)", calendar_literal(calendar, window.start),
						   calendar_literal(calendar, window.end)));
}

/* A list of Window.  Existing partitions may have other bounds, and cover a part of a window. */
static List *
find_uncovered(Oid target, const WindowSet *needed)
{
	List *gaps = find_gaps(target, needed->calendar);
	List *uncovered = NIL;

	foreach_ptr(WindowCount, entry, needed->members)
	{
		Window window = entry->window;

		CHECK_FOR_INTERRUPTS();
		foreach_ptr(const Window, gap, gaps)
		{
			Window missing = {Max(window.start, gap->start), Min(window.end, gap->end)};

			if (missing.start < missing.end)
				uncovered =
					lappend(uncovered, memcpy(palloc(sizeof(Window)), &missing, sizeof(Window)));
		}
	}
	return uncovered;
}

/* No range holds NULL or infinity. */
static bool
lacks_default(Oid target, const WindowSet *needed)
{
	bool needs_default = needed->of_null != NULL;

	foreach_ptr(WindowCount, entry, needed->members)
		needs_default |= TIMESTAMP_NOT_FINITE(entry->window.start);
	return needs_default && !OidIsValid(get_default_partition_oid(target));
}

void
partitions_cover(Oid target, const WindowSet *needed)
{
	ListCell *cell;

	if (find_uncovered(target, needed) == NIL && !lacks_default(target, needed))
		return;

	/* ATTACH takes this lock anyway.  Another batch may have added the same partition meanwhile. */
	LockRelationOid(target, ShareUpdateExclusiveLock);
	foreach(cell, find_uncovered(target, needed))
		cover_window(target, needed->calendar, *(Window *) lfirst(cell));
	if (lacks_default(target, needed))
		add_partition(target, "default", "DEFAULT");
}

int64
partitions_drop_all(Oid target)
{
	int64 rows;

	LockRelationOid(target, AccessExclusiveLock);
	rows = target_count_rows(target);
	foreach_oid(oid, find_inheritance_children(target, AccessExclusiveLock))
		target_drop(oid);
	return rows;
}
