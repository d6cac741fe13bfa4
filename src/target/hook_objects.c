/*
 * hook_objects.c
 *	  The indexes, constraints, policies and triggers that a model's hooks have made on its target.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "base/role.h"
#include "base/sql.h"
#include "base/text.h"
#include "target/hook_objects.h"

typedef struct TableObject
{
	char *tag;
	const char *definition; /* without its name */
	char *drop;				/* NULL if something depends on it */
} TableObject;

#define OBJECTS                                                                                                                  \
	"SELECT tag, definition, CASE WHEN NOT EXISTS (SELECT FROM pg_depend WHERE deptype = 'n' AND "                               \
	"(refclassid, refobjid) IN (('pg_constraint'::regclass, con), ('pg_class'::regclass, index))) "                              \
	"THEN statement END FROM ("                                                                                                  \
	"SELECT 'constraint:' || conname, pg_get_constraintdef(oid), oid, CASE WHEN contype <> 'f' THEN conindid END, "              \
	"format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname) "                                                \
	"FROM pg_constraint WHERE conrelid = %u AND contype IN ('c', 'f', 'p', 'u', 'x') AND conparentid = 0 "                       \
	"UNION ALL SELECT 'index:' || relname, indisunique || substring(pg_get_indexdef(oid), ' USING .*'), NULL, oid, "             \
	"'DROP INDEX ' || oid::regclass FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = %u "                        \
	"AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = indrelid AND conindid = indexrelid AND contype <> 'f')"          \
	"UNION ALL SELECT 'policy:' || polname, polname, NULL, NULL, format('DROP POLICY %%I ON %%s', polname, polrelid::regclass) " \
	"FROM pg_policy WHERE polrelid = %u "                                                                                        \
	"UNION ALL SELECT 'trigger:' || tgname, tgname, NULL, NULL, format('DROP TRIGGER %%I ON %%s', tgname, tgrelid::regclass) "   \
	"FROM pg_trigger WHERE tgrelid = %u AND NOT tgisinternal AND NOT starts_with(tgname, 'incmodel_')"                           \
	") o (tag, definition, con, index, statement)"

List *
hook_objects_survey(Oid target)
{
	RoleSwitch previous = role_enter_catalog(GetUserId());
	List *objects = NIL;
	uint64 count;

	count = sql_query(psprintf(OBJECTS, target, target, target, target));
	for (uint64 row = 0; row < count; row++)
	{
		TableObject *object = palloc(sizeof(TableObject));

		*object = (TableObject){sql_result(row, 0), sql_result(row, 1), sql_result(row, 2)};
		objects = lappend(objects, object);
	}
	role_leave(previous);
	return objects;
}

List *
hook_objects_note(Oid target, const List *survey, const List *tags)
{
	List *present = hook_objects_survey(target);
	List *old_tags = NIL;
	List *definitions = NIL;
	List *made = NIL;
	ListCell *cell;

	foreach(cell, survey)
		old_tags = lappend(old_tags, ((TableObject *) lfirst(cell))->tag);
	foreach_ptr(const TableObject, object, present)
	{
		if (!text_list_contains(old_tags, object->tag) || !text_list_contains(tags, object->tag))
			continue;
		made = lappend(made, object->tag);
		definitions = lappend(definitions, unconstify(char *, object->definition));
	}
	foreach_ptr(const TableObject, object, present)
	{
		if (text_list_contains(old_tags, object->tag))
			continue;
		if (object->drop != NULL && text_list_contains(definitions, object->definition))
			sql_execute(object->drop);
		else
			made = lappend(made, object->tag);
	}
	return made;
}

List *
hook_objects_drops(Oid target, const List *tags)
{
	List *drops = NIL;

	foreach_ptr(const TableObject, object, tags != NIL ? hook_objects_survey(target) : NIL)
		if (object->drop != NULL && text_list_contains(tags, object->tag))
			drops = lappend(drops, object->drop);
	return drops;
}
