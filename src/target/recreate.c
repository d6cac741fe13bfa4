/*
 * recreate.c
 *	  What users hang on a target, carried over when it must be dropped and created again.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_constraint.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/list.h"
#include "base/role.h"
#include "base/sql.h"
#include "catalog/captures.h"
#include "target/recreate.h"
#include "target/table.h"
#include "target/watch.h"

typedef struct SavedStatement
{
	const char *statement;
	const char *column;			   /* it applies only if this still exists */
	char relkind;				   /* it applies only to a view, 'v', or a table, 'r'; or 0 */
	const char *unless_constraint; /* nor if there is one of this name */
} SavedStatement;

#define GRANTEE "CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END"

/* Each query yields (statement, column, relkind, unless_constraint), given "t" and its "parts". */
#define WITH_RELATION                                                                                 \
	"WITH t AS (SELECT *, oid::regclass AS name FROM pg_class WHERE oid = %u), "                      \
	"parts AS (SELECT NULL::name AS attname, 0 AS attnum, relacl AS acl, false AS attnotnull FROM t " \
	"UNION ALL SELECT attname, attnum, attacl, attnotnull FROM pg_attribute, t "                      \
	"WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped) %s"

static const char *const saving_queries[] = {
	"SELECT concat('GRANT ', a.privilege_type, ' (' || quote_ident(attname) || ')', ' ON ', name, "
	"' TO ', " GRANTEE
	", CASE WHEN a.is_grantable THEN ' WITH GRANT OPTION' END), attname, '', NULL "
	"FROM t, parts, aclexplode(acl) a WHERE a.grantee <> relowner",

	"SELECT format('COMMENT ON COLUMN %s.%I IS %L', name, attname, comment), attname, '', NULL "
	"FROM t, parts, col_description(t.oid, attnum) comment WHERE attnum > 0 AND comment IS NOT NULL",

	"SELECT format('COMMENT ON %s %s IS %L', word, name, comment), NULL, kind, NULL "
	"FROM t, obj_description(t.oid, 'pg_class') comment, (VALUES ('VIEW', 'v'), ('TABLE', 'r')) k (word, kind) "
	"WHERE comment IS NOT NULL",

	"SELECT format('ALTER TABLE %s ALTER %I SET DEFAULT %s', name, attname, pg_get_expr(adbin, adrelid)), "
	"attname, '', NULL FROM t, parts, pg_attrdef WHERE adrelid = t.oid AND adnum = attnum",

	"SELECT format('ALTER VIEW %s SET (%s)', name, array_to_string(reloptions, ', ')), NULL, 'v', NULL "
	"FROM t WHERE relkind = 'v' AND reloptions IS NOT NULL",

	"SELECT format('ALTER TABLE %s ALTER %I SET NOT NULL', name, attname), attname, 'r', NULL "
	"FROM t, parts WHERE attnotnull",

	"SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s', name, conname, pg_get_constraintdef(c.oid)), "
	"NULL, 'r', conname FROM t, pg_constraint c WHERE conrelid = t.oid AND contype <> 'n'",

	"SELECT replace(pg_get_indexdef(indexrelid), ' ON ONLY ' || name, ' ON ' || name), NULL, 'r', NULL "
	"FROM t, pg_index WHERE indrelid = t.oid AND strpos(indexrelid::regclass::text, '_incmodel_') = 0 "
	"AND indexrelid NOT IN (SELECT conindid FROM pg_constraint WHERE conrelid = t.oid)",
};

/* ALTER DEFAULT PRIVILEGES may have granted what the old relation did not. */
static const char revoking_query[] =
	"SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', name, " GRANTEE "), NULL, '', NULL "
	"FROM t, aclexplode(relacl) a WHERE a.grantee <> relowner";

static List *
query_statements(Oid relation, const char *query)
{
	RoleSwitch previous = role_enter_catalog(GetUserId());
	List *saved = NIL;
	uint64 count;

	count = sql_query(psprintf(WITH_RELATION, relation, query));
	for (uint64 row = 0; row < count; row++)
	{
		SavedStatement *one = palloc(sizeof(SavedStatement));

		one->statement = sql_result(row, 0);
		one->column = sql_result(row, 1);
		one->relkind = sql_result(row, 2)[0];
		one->unless_constraint = sql_result(row, 3);
		saved = lappend(saved, one);
	}
	role_leave(previous);
	return saved;
}

/*
 * A capture or a watch is installed again by the next run that needs it, and Citus makes its own
 * anew.
 */
static bool
is_users(const Trigger *trigger)
{
	return strncmp(trigger->tgname, CAPTURE_TRIGGER_PREFIX, strlen(CAPTURE_TRIGGER_PREFIX)) != 0 &&
		   strcmp(trigger->tgname, WATCH_TRIGGER) != 0 &&
		   (!trigger->tgisinternal || OidIsValid(trigger->tgconstraint));
}

static bool
has_users_triggers(Relation table)
{
	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
		if (is_users(&table->trigdesc->triggers[i]))
			return true;
	return false;
}

List *
recreate_save(Oid relation)
{
	Relation opened = table_open(relation, AccessExclusiveLock);
	int own_rules = opened->rd_rel->relkind == RELKIND_VIEW ? 1 : 0;
	List *saved = NIL;

	if (has_users_triggers(opened) || opened->rd_rel->relrowsecurity ||
		target_is_published(opened) ||
		(opened->rd_rules != NULL && opened->rd_rules->numLocks > own_rules))
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg(
				"%s must be created anew, which would lose its triggers, rules, policies or publications",
				sql_relation_name(relation)),
			errhint("Remove them first, and add them again afterwards."));
	table_close(opened, NoLock);

	for (size_t i = 0; i < lengthof(saving_queries); i++)
		saved = list_concat(saved, query_statements(relation, saving_queries[i]));
	return saved;
}

void
recreate_restore(Oid relation, const List *saved)
{
	foreach_ptr(const SavedStatement, one,
				list_concat(query_statements(relation, revoking_query), saved))
		if ((one->column == NULL || get_attnum(relation, one->column) > 0) &&
			(one->relkind == 0 ||
			 (one->relkind == RELKIND_VIEW) == (get_rel_relkind(relation) == RELKIND_VIEW)) &&
			(one->unless_constraint == NULL ||
			 !OidIsValid(get_relation_constraint_oid(relation, one->unless_constraint, true))))
			sql_execute(one->statement);
}
