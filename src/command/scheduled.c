/*
 * scheduled.c
 *	  What a pg_cron job does: building one role's due models, in a worker that is that role.
 *
 * The job's session is a superuser's (schedule.c says why).  There, a model could only run as a
 * security-restricted operation, and without the settings of its owner.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "utils/acl.h"
#include "utils/backend_status.h"
#include "utils/snapmgr.h"
#include "utils/timeout.h"

#include "base/sql.h"
#include "build/build.h"
#include "build/pool.h"
#include "command/schedule.h"
#include "command/scheduled.h"
#include "progress/horizon.h"

static void
build_in_worker(Pool *pool)
{
	StringInfoData task;
	ErrorData *error;

	if (!pool_has_room(pool))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
			errmsg("no background worker could be started for the build"),
			errhint(
				"Raise max_worker_processes. If that is not the cause, the server's log has it."));
	initStringInfo(&task);
	appendStringInfoString(&task, "incmodel_build_due");
	pool_send(pool, &task, pool);
	error = pool_receive(pool).error;
	if (error != NULL)
		ThrowErrorData(error);
}

void
scheduled_build(const char *role)
{
	Oid owner = get_role_oid(role, true);
	Pool *pool;

	sql_connect_nonatomic();

	/* Nothing tells us of REASSIGN OWNED, DROP ROLE or a rename, so each call looks. */
	PushActiveSnapshot(GetTransactionSnapshot());
	schedule_follow_owners(role, false);
	PopActiveSnapshot();
	SPI_commit();

	if (OidIsValid(owner))
	{
		schedule_check_role(owner);

		/* This transaction only waits, and need not hold back the watermarks of other runs. */
		pgstat_report_xact_timestamp(0);
		pool = pool_create_for_role("incmodel_scheduled_worker", owner);
		PG_ENSURE_ERROR_CLEANUP(pool_stop, PointerGetDatum(pool));
		build_in_worker(pool);
		PG_END_ENSURE_ERROR_CLEANUP(pool_stop, PointerGetDatum(pool));
		pool_stop(0, PointerGetDatum(pool));
	}
	else
		ereport(NOTICE, errmsg("role \"%s\" does not exist, skipping", role));
	SPI_finish();
}

void
scheduled_serve(StringInfo task, StringInfo reply, int leader_pid)
{
	RunRequest request = {.gives_way = true, .invocation = {GetCurrentTimestamp(), MyProcPid}};

	pgstat_report_activity(STATE_RUNNING, task->data);
	horizon_overlook_leader(leader_pid);

	/* Only a client's statement starts this timer by itself. */
	if (StatementTimeout > 0)
		enable_timeout_after(STATEMENT_TIMEOUT, StatementTimeout);
	build_models(NULL, NULL, &request, 1);
	disable_timeout(STATEMENT_TIMEOUT, false);
}
