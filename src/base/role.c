/*
 * role.c
 *	  Acting as another role.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/portal.h"
#include "utils/snapmgr.h"

#include "base/depend.h"
#include "base/role.h"
#include "base/sql.h"

RoleSwitch
role_enter(Oid role)
{
	RoleSwitch previous = {0};
	int context;

	GetUserIdAndSecContext(&previous.user, &previous.security_context);
	context = previous.security_context | SECURITY_LOCAL_USERID_CHANGE;
	if (role != previous.user)
		context |= SECURITY_RESTRICTED_OPERATION;
	SetUserIdAndSecContext(role, context);
	previous.guc_nest_level = NewGUCNestLevel();
	return previous;
}

static List *
objects_in_schema(Oid schema)
{
	List *objects = NIL;
	ListCell *cell;

	foreach(cell, depend_find_dependents(NamespaceRelationId, schema, SnapshotSelf))
		objects = lappend_oid(objects, ((Form_pg_depend) lfirst(cell))->objid);
	return objects;
}

static List *
temporary_objects(void)
{
	Oid schema;
	Oid toast_schema;

	GetTempNamespaceState(&schema, &toast_schema);
	return OidIsValid(schema) ? objects_in_schema(schema) : NIL;
}

RoleSwitch
role_enter_guarded(Oid role)
{
	RoleSwitch previous = role_enter(role);

	if (role == previous.user)
		return previous;
	previous.is_guarded = true;
	previous.transaction_flags = MyXactFlags;
	previous.temporary_objects = temporary_objects();
	MyXactFlags &= ~XACT_FLAGS_ACCESSEDTEMPNAMESPACE;

	/* Any user may turn on debug_print_parse, which would show the role's queries. */
	if (client_min_messages < NOTICE)
		role_set("client_min_messages", "notice", ERROR);
	return previous;
}

/*
 * A security-restricted operation may still create a temporary type, which would hide any other
 * from the caller's next statement; or use the caller's tables, and so run the caller's triggers.
 */
static void
check_temporary_schema(RoleSwitch previous)
{
	bool was_used = (MyXactFlags & XACT_FLAGS_ACCESSEDTEMPNAMESPACE) != 0;

	MyXactFlags |= previous.transaction_flags;
	if (was_used || list_difference_oid(temporary_objects(), previous.temporary_objects) != NIL)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot use the temporary schema of a session that is not its owner's"),
				errhint("Use ordinary tables and types, or run the model as its owner."));
}

/* A cursor runs as whoever fetches from it, and may have taken the name of one of the caller's. */
static void
close_new_cursors(void)
{
	uint64 count = sql_query("SELECT name FROM pg_catalog.pg_cursor()");

	for (uint64 row = 0; row < count; row++)
	{
		Portal cursor = GetPortalByName(sql_result(row, 0));

		if (cursor != NULL && cursor->createSubid == GetCurrentSubTransactionId())
			PortalDrop(cursor, false);
	}
}

void
role_leave(RoleSwitch previous)
{
	if (previous.is_guarded)
	{
		close_new_cursors();
		check_temporary_schema(previous);
	}

	/* Aborting the nest level undoes a plain SET too. */
	AtEOXact_GUC(false, previous.guc_nest_level);
	SetUserIdAndSecContext(previous.user, previous.security_context);
}

void
role_set(const char *name, const char *value, int elevel)
{
	if (strcmp(GetConfigOption(name, false, false), value) != 0)
		(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true,
								 elevel, false);
}

void
role_execute_as_superuser(const char *statement)
{
	RoleSwitch previous = role_enter_catalog(BOOTSTRAP_SUPERUSERID);

	role_set("client_min_messages", "warning", ERROR);
	sql_execute(statement);
	role_leave(previous);
}

bool
role_is_trusted(Oid role)
{
	return is_member_of_role_nosuper(GetUserId(), role) || superuser_arg(role);
}

RoleSwitch
role_prefer_indexes(void)
{
	RoleSwitch previous = role_enter(GetUserId());

	role_set("enable_seqscan", "off", ERROR);
	role_set("jit", "off", ERROR);
	return previous;
}

RoleSwitch
role_enter_catalog(Oid role)
{
	RoleSwitch previous = role_enter(role);

	role_set("search_path", "pg_catalog, pg_temp", ERROR);
	return previous;
}
