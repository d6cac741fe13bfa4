/*
 * module.c
 *	  The entry points that the server itself calls: loading, triggers and the workers.
 */
#include "postgres.h"

#include "commands/event_trigger.h"
#include "commands/trigger.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/rel.h"

#include "base/config.h"
#include "base/sql.h"
#include "base/worker.h"
#include "build/pool.h"
#include "build/steps.h"
#include "capture/ddl.h"
#include "catalog/models.h"
#include "catalog/roles.h"
#include "command/cleanup.h"
#include "command/scheduled.h"
#include "run/failure.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);
PGDLLEXPORT void incmodel_failure_worker(Datum argument);
PGDLLEXPORT void incmodel_build_worker(Datum argument);
PGDLLEXPORT void incmodel_scheduled_worker(Datum argument);
PG_FUNCTION_INFO_V1(incmodel_track_drop);
PG_FUNCTION_INFO_V1(incmodel_guard_catalog);
PG_FUNCTION_INFO_V1(incmodel_role_in);

void
_PG_init(void)
{
	config_define_parameters();
}

Datum
incmodel_track_drop(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("incmodel.track_drop() must be called as an event trigger"));

	sql_connect();
	if (strcmp(((EventTriggerData *) fcinfo->context)->event, "sql_drop") == 0)
	{
		catalog_forget_dropped_targets();
		ddl_after_drop();
	}
	else
	{
		catalog_remember_owners();
		cleanup_before_drop(((EventTriggerData *) fcinfo->context)->parsetree);
	}
	SPI_finish();
	PG_RETURN_VOID();
}

Datum
incmodel_guard_catalog(PG_FUNCTION_ARGS)
{
	Relation table;

	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("incmodel.guard_catalog() must be called as a trigger"));
	table = ((TriggerData *) fcinfo->context)->tg_relation;
	if (!has_privs_of_role(GetUserId(), table->rd_rel->relowner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for table %s", RelationGetRelationName(table)),
				errhint("Only the extension's routines change its tables."));
	return PointerGetDatum(NULL);
}

Datum
incmodel_role_in(PG_FUNCTION_ARGS)
{
	PG_RETURN_OID(catalog_read_role(PG_GETARG_CSTRING(0)));
}

void
incmodel_failure_worker(Datum argument)
{
	dsm_segment *segment = worker_attach(argument);

	if (segment == NULL)
		return;
	worker_connect(InvalidOid);
	failure_store(dsm_segment_address(segment));
}

void
incmodel_build_worker(Datum argument)
{
	pool_serve(argument, steps_serve);
}

void
incmodel_scheduled_worker(Datum argument)
{
	pool_serve(argument, scheduled_serve);
}
