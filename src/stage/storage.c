/*
 * storage.c
 *	  The tables that hold a model's stages.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_class.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/role.h"
#include "base/sql.h"
#include "base/text.h"
#include "stage/storage.h"
#include "target/long_values.h"

static char *
table_name(int32 model_id, int stage_number)
{
	return psprintf("state_%d_%d", model_id, stage_number);
}

Oid
storage_find(int32 model_id, int stage_number)
{
	return get_relname_relid(table_name(model_id, stage_number),
							 get_namespace_oid("incmodel", false));
}

Oid
storage_hash_index(Relation table)
{
	return get_relname_relid(psprintf("%s_hash", RelationGetRelationName(table)),
							 RelationGetNamespace(table));
}

static TupleDesc
table_columns(const Stage *stage)
{
	TupleDesc columns = stage->columns;

	if (!stage->is_summed)
		return columns;
	columns = sql_with_column(columns, "hash", INT4OID);
	columns = sql_with_column(columns, "rows", INT8OID);
	columns = sql_with_column(columns, "spellers", INT8OID);
	for (int i = 1; i <= list_length(stage->aggregates); i++)
	{
		columns = sql_with_column(columns, psprintf("tally_%d", i), BYTEAOID);
		columns = sql_with_column(columns, psprintf("total_%d", i), NUMERICOID);
	}
	return columns;
}

static bool
is_sound(Oid table_id, TupleDesc wanted)
{
	Relation table = OidIsValid(table_id) ? try_table_open(table_id, AccessShareLock) : NULL;
	bool is_right;

	if (table == NULL)
		return false;
	is_right = table->rd_rel->relowner == BOOTSTRAP_SUPERUSERID &&
			   table->rd_att->natts == wanted->natts &&
			   (RecoveryInProgress() || RelationGetNumberOfBlocks(table) > 0);
	for (int i = 0; is_right && i < wanted->natts; i++)
		is_right = TupleDescAttr(table->rd_att, i)->atttypid == TupleDescAttr(wanted, i)->atttypid;
	table_close(table, NoLock);
	return is_right;
}

bool
storage_is_sound(int32 model_id, const StagePlan *plan)
{
	foreach_ptr(const Stage, stage, plan->stages)
		if (!is_sound(storage_find(model_id, stage->number), table_columns(stage)))
			return false;
	return true;
}

/* These statements run nobody's code. */
static void
execute_ddl(void *statement)
{
	role_execute_as_superuser(statement);
}

/* Default privileges may have let roles in, and row security does not keep them from TRUNCATE. */
static void
revoke_privileges(Oid table)
{
	HeapTuple class = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table));
	bool has_none;
	Datum privileges = SysCacheGetAttr(RELOID, class, Anum_pg_class_relacl, &has_none);
	List *grantees = list_make1("PUBLIC");
	Oid *roles;

	if (has_none)
		return;
	for (int i = aclmembers(DatumGetAclP(privileges), &roles) - 1; i >= 0; i--)
		if (roles[i] != BOOTSTRAP_SUPERUSERID)
			grantees =
				lappend(grantees, pstrdup(quote_identifier(GetUserNameFromId(roles[i], false))));
	execute_ddl(
		psprintf("REVOKE ALL ON %s FROM %s", sql_relation_name(table), text_join(grantees, ", ")));
}

void
storage_create(int32 model_id, const Stage *stage)
{
	TupleDesc columns = table_columns(stage);
	const char *name = table_name(model_id, stage->number);
	List *definitions = NIL;
	ObjectAddress extension;
	ObjectAddress member;
	Relation table;

	for (int i = 0; i < columns->natts; i++)
		definitions = lappend(definitions, psprintf("%s %s", sql_column(NULL, columns, i),
													sql_column_type(TupleDescAttr(columns, i))));

	/* Row security without a policy keeps out pg_read_all_data. */
	execute_ddl(psprintf(
		"CREATE UNLOGGED TABLE incmodel.%s (%s) USING heap WITH (fillfactor = %d, vacuum_truncate = false); "
		"ALTER TABLE incmodel.%s ENABLE ROW LEVEL SECURITY",
		name, text_join(definitions, ", "), stage->is_summed ? 80 : 100, name));
	ObjectAddressSet(member, RelationRelationId, storage_find(model_id, stage->number));
	revoke_privileges(member.objectId);
	ObjectAddressSet(extension, ExtensionRelationId, get_extension_oid("incmodel", false));
	recordDependencyOn(&member, &extension, DEPENDENCY_EXTENSION);

	/*
	 * It gets a page even if it has no rows, so that one which a crash has emptied can be told
	 * apart.
	 */
	table = table_open(member.objectId, NoLock);
	ReleaseBuffer(ReadBuffer(table, P_NEW));
	table_close(table, NoLock);
	CommandCounterIncrement();
}

static char *
index_columns(const Stage *stage, const List *columns)
{
	List *parts = NIL;

	foreach_int(column, columns)
		parts =
			lappend(parts, psprintf("%s NULLS %s", sql_column(NULL, stage->columns, column),
									list_member_int(stage->low_nulls, column) ? "FIRST" : "LAST"));
	return text_join(parts, ", ");
}

void
storage_finish(int32 model_id, const Stage *stage)
{
	const char *name = table_name(model_id, stage->number);
	List *analyzed = sql_first_columns(stage->key_count);

	if (stage->is_summed)
		execute_ddl(psprintf("CREATE INDEX %s_hash ON incmodel.%s (hash)", name, name));

	/* These are only for speed, so one that a long value overflows is left out. */
	foreach_ptr(List, columns, stage->indexes)
	{
		ErrorData *error =
			attempt_to_learn(execute_ddl, psprintf("CREATE INDEX ON incmodel.%s (%s)", name,
												   index_columns(stage, columns)));

		if (error != NULL && !long_values_overflowed(error))
			ReThrowError(error);
		analyzed = list_union_int(analyzed, columns);
	}
	execute_ddl(psprintf(
		"ANALYZE incmodel.%s (%s)", name,
		sql_columns(NULL, stage->columns, analyzed != NIL ? analyzed : list_make1_int(0))));
}

/*
 * Dropping a member would drop the extension.  From version 17 on, pg_upgrade makes members of a
 * table's types too.
 */
static void
leave_extension(Oid table)
{
	Oid row_type = get_rel_type_id(table);

	(void) deleteDependencyRecordsForClass(RelationRelationId, table, ExtensionRelationId,
										   DEPENDENCY_EXTENSION);
	foreach_oid(type, list_make2_oid(row_type, get_array_type(row_type)))
		(void) deleteDependencyRecordsForClass(TypeRelationId, type, ExtensionRelationId,
											   DEPENDENCY_EXTENSION);
	CommandCounterIncrement();
}

void
storage_drop_all(int32 model_id)
{
	ObjectAddress member;

	for (int number = 1;; number++)
	{
		ObjectAddressSet(member, RelationRelationId, storage_find(model_id, number));
		if (!OidIsValid(member.objectId))
			return;
		leave_extension(member.objectId);
		performDeletion(&member, DROP_CASCADE,
						PERFORM_DELETION_INTERNAL | PERFORM_DELETION_QUIETLY);
	}
}

/* One that is being rebuilt counts as empty, since a status view must not wait. */
int64
storage_bytes(int32 model_id)
{
	int64 bytes = 0;
	Oid table;

	for (int number = 1; OidIsValid(table = storage_find(model_id, number)); number++)
	{
		if (!ConditionalLockRelationOid(table, AccessShareLock))
			continue;
		if (get_rel_name(table) != NULL)
			bytes +=
				DatumGetInt64(DirectFunctionCall1(pg_total_relation_size, ObjectIdGetDatum(table)));
		UnlockRelationOid(table, AccessShareLock);
	}
	return bytes;
}

StorageWriter *
storage_begin_writing(int32 model_id, const Stage *stage)
{
	StorageWriter *writer = palloc0(sizeof(StorageWriter));
	WriteJob job = {storage_find(model_id, stage->number)};
	TupleDesc columns = sql_table_columns(job.target);

	job.layout = layout_match(columns, columns);
	writer->table = table_open(job.target, RowExclusiveLock);
	writer->heap = heap_writer_begin(writer->table, NULL, &job, 1, &writer->counts);
	return writer;
}

void
storage_end_writing(StorageWriter *writer)
{
	heap_writer_end(writer->heap);
	table_close(writer->table, NoLock);
	CommandCounterIncrement();
}
