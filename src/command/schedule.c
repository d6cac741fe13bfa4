/*
 * schedule.c
 *	  The pg_cron jobs that build what is due: one for each role with a model that needs it.
 *
 * pg_cron's launcher dies, and so runs no job at all, while any job's user does not exist.  No
 * event trigger fires when a role is dropped or renamed.  So each job belongs to the bootstrap
 * superuser, which cannot be dropped, and only its command names the role to build as.
 *
 * A job that exists is never changed, so a DBA may give it another schedule or user, or pause it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "commands/dbcommands.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "base/attempt.h"
#include "base/compat.h"
#include "base/list.h"
#include "base/role.h"
#include "base/sql.h"
#include "build/outline.h"
#include "command/schedule.h"
#include "model/access.h"

/*
 * All jobs fire at once, and so find the same handover to make.  They take turns under this name.
 */
#define HANDOVER "handover of jobs"
#define EVERY_MINUTE "'* * * * *'"
#define COMMAND "CALL incmodel.build_due_as("

static bool
has_pg_cron(void)
{
	return OidIsValid(get_extension_oid("pg_cron", true));
}

static char *
quoted_command(const char *role)
{
	return quote_literal_cstr(psprintf(COMMAND "%s)", quote_literal_cstr(role)));
}

static bool
may_log_in(Oid role)
{
	HeapTuple tuple = SearchSysCache1(AUTHOID, ObjectIdGetDatum(role));
	bool is_allowed;

	if (!HeapTupleIsValid(tuple))
		return false;
	is_allowed = ((Form_pg_authid) GETSTRUCT(tuple))->rolcanlogin;
	ReleaseSysCache(tuple);
	return is_allowed;
}

void
schedule_check_role(Oid role)
{
	const char *name = quote_identifier(GetUserNameFromId(role, false));

	if (!may_log_in(role))
		ereport(ERROR, errcode(ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION),
				errmsg("role %s is not permitted to log in", name),
				errhint("Run ALTER ROLE %s LOGIN.", name));
	if (has_pg_cron() &&
		compat_schema_aclcheck(get_namespace_oid("cron", false), role, ACL_USAGE) != ACLCHECK_OK)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for schema cron"),
				errhint("Run GRANT USAGE ON SCHEMA cron TO %s.", name));
}

static char *
quoted_name(const char *role)
{
	return quote_literal_cstr(psprintf("incmodel %s", role));
}

static bool
has_job(const char *role)
{
	return sql_query(psprintf(
			   "SELECT FROM cron.job WHERE database = current_database() AND (command = %s OR (jobname = %s AND username = current_user))",
			   quoted_command(role), quoted_name(role))) > 0;
}

static void
add_job(void *role)
{
	if (has_job(role))
		return;
	schedule_check_role(get_role_oid(role, false));
	sql_execute(psprintf("SELECT cron.schedule(%s, " EVERY_MINUTE ", %s)", quoted_name(role),
						 quoted_command(role)));
}

static void
remove_jobs(void *condition)
{
	sql_execute(psprintf(
		"SELECT cron.unschedule(jobid) FROM cron.job WHERE database = current_database() AND %s",
		(char *) condition));
}

/* Returns what went wrong, which must not fail the user's statement. */
static ErrorData *
change_jobs(AttemptStep change, char *argument)
{
	RoleSwitch caller = role_enter_catalog(BOOTSTRAP_SUPERUSERID);
	ErrorData *error;

	error = attempt_unless_interrupted(change, argument);
	role_leave(caller);
	return error;
}

/* A job's name is unique only for its user, and pg_cron's database serves all the others. */
static void
advise_other_database(const char *role)
{
	const char *database = get_database_name(MyDatabaseId);

	ereport(NOTICE,
			errmsg("refresh_interval needs a job, and pg_cron is not in this database; where it "
				   "is, run: SELECT cron.schedule_in_database(%s, " EVERY_MINUTE ", %s, %s);",
				   quote_literal_cstr(psprintf("incmodel %s in %s", role, database)),
				   quoted_command(role), quote_literal_cstr(database)),
			errhint("Do that once, as a superuser that is there to stay. Any other scheduler can "
					"CALL incmodel_build_due()."));
}

static void
set_job(Oid owner, bool is_needed, bool advises)
{
	char *role = GetUserNameFromId(owner, false);
	const ErrorData *error;

	if (!has_pg_cron())
	{
		if (is_needed && advises)
			advise_other_database(role);
		return;
	}
	error = is_needed ? change_jobs(add_job, role)
					  : change_jobs(remove_jobs, psprintf("command = %s", quoted_command(role)));
	if (is_needed && advises && error != NULL)
		ereport(WARNING,
				errmsg("refresh_interval needs a pg_cron job, which could not be scheduled: %s",
					   error->message),
				errhint("%s Then register one of the role's scheduled models again.",
						error->hint != NULL ? error->hint : "Correct that."));
}

static void
take_over_jobs(void *unused)
{
	/* Any UPDATE makes pg_cron load all of its jobs again. */
	sql_execute(
		"SELECT incmodel.take_over_jobs() WHERE EXISTS (SELECT FROM cron.job WHERE jobname = 'incmodel_build_due')");
}

void
schedule_take_over_jobs(void)
{
	const ErrorData *error = has_pg_cron() ? change_jobs(take_over_jobs, NULL) : NULL;

	if (error != NULL)
		ereport(
			WARNING,
			errmsg("could not take over the pg_cron jobs of incmodel 0.1.0: %s", error->message),
			errhint(
				"Remove the jobs named incmodel_build_due, and register the scheduled models again."));
}

/* Else a drop could remove the job that a registration has just found in place. */
static void
lock_job(Oid owner)
{
	if (has_pg_cron())
		catalog_lock_name(psprintf("job of %u", owner));
	schedule_take_over_jobs();
}

static bool
needs_job(Oid owner)
{
	foreach_ptr(const Model, model, catalog_list_models())
	{
		Outline outline;

		if (access_owner(model) != owner)
			continue;
		outline = outline_options(model);
		if (outline.is_enabled && outline.refresh_interval != NULL)
			return true;
	}
	return false;
}

void
schedule_keep_in_step(Oid owner, bool advises)
{
	if ((!advises && !has_pg_cron()) || GetUserNameFromId(owner, true) == NULL)
		return;
	lock_job(owner);
	set_job(owner, needs_job(owner), advises);
}

/*
 * If just one job is for a role that is gone, a role without a job is most likely that one under a
 * new name, or its heir.  It keeps the schedule, and stays paused if it is.
 */
static void
inherit_job(void *role)
{
	if (has_job(role))
		return;
	schedule_check_role(get_role_oid(role, false));
	catalog_lock_name(HANDOVER);
	if (has_job(role))
		return;
	sql_execute(psprintf(
		"UPDATE cron.job SET command = %s, jobname = %s WHERE jobid = (SELECT min(jobid) FROM cron.job "
		"WHERE database = current_database() AND starts_with(command, '" COMMAND
		"') AND command NOT IN "
		"(SELECT '" COMMAND
		"' || quote_literal(rolname) || ')' FROM pg_roles) HAVING count(*) = 1)",
		quoted_command(role), quoted_name(role)));
}

void
schedule_follow_owners(const char *role, bool advises)
{
	Oid former = get_role_oid(role, true);
	List *owners = NIL;
	ListCell *cell;

	if (!has_pg_cron())
		return;
	schedule_take_over_jobs();
	foreach(cell, catalog_list_models())
		owners = list_append_unique_oid(owners, access_owner(lfirst(cell)));

	/* Without the roles' locks, or every job would wait for every deploy. */
	foreach_oid(owner, owners)
		if (GetUserNameFromId(owner, true) != NULL && needs_job(owner))
		{
			(void) change_jobs(inherit_job, GetUserNameFromId(owner, false));
			set_job(owner, true, advises);
		}
	if (OidIsValid(former) && needs_job(former))
		return;
	catalog_lock_name(HANDOVER);
	if (OidIsValid(former))
		schedule_keep_in_step(former, false);
	else
		(void) change_jobs(remove_jobs, psprintf("command = %s", quoted_command(role)));
}

void
schedule_remove_all(void)
{
	if (!has_pg_cron())
		return;
	schedule_take_over_jobs();
	(void) change_jobs(remove_jobs, "starts_with(command, '" COMMAND "')");
}

void
schedule_after_registration(const Model *model, const ModelOptions *options, bool had_interval)
{
	if (options->enabled && options->refresh_interval != NULL)
	{
		lock_job(model->owner);
		set_job(model->owner, true, true);
	}
	else if (had_interval)
		schedule_keep_in_step(model->owner, false);
}
