/*
 * role.h
 *	  Acting as another role.
 */
#ifndef INCMODEL_BASE_ROLE_H
#define INCMODEL_BASE_ROLE_H

#include "nodes/pg_list.h"

typedef struct RoleSwitch
{
	Oid user;
	int security_context;
	int guc_nest_level;

	/* What role_enter_guarded() found in the session */
	bool is_guarded;
	int transaction_flags;
	List *temporary_objects;
} RoleSwitch;

/*
 * Becomes "role", as a security-restricted operation unless it is the current user.  Whatever is
 * set until role_leave() is undone there.  After an error, the abort does the leaving.
 */
extern RoleSwitch role_enter(Oid role);
extern void role_leave(RoleSwitch previous);

/*
 * The same, for running code that the role wrote.  If that is another role, role_leave() closes
 * the cursors that it left, and raises if it used the temporary schema.  Call it inside attempt(),
 * connected to SPI.
 */
extern RoleSwitch role_enter_guarded(Oid role);

/* Changes a setting until role_leave().  A rejected value is reported at "elevel". */
extern void role_set(const char *name, const char *value, int elevel);

/*
 * Until role_leave(), queries use an index wherever they can, whatever the statistics say or lack.
 * Where they cannot, the cost that the planner then assumes does not get them compiled.
 */
extern RoleSwitch role_prefer_indexes(void);

/* May the current user rely on what this role has defined: its own, a group's or a superuser's? */
extern bool role_is_trusted(Oid role);

/* role_enter(), for SQL that must find only the server's own objects, and print names in full. */
extern RoleSwitch role_enter_catalog(Oid role);

/* Only for DDL that runs nobody's code. */
extern void role_execute_as_superuser(const char *statement);

#endif
