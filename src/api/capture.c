/*
 * capture.c
 *	  The functions behind change capture: triggers, streams and the count of pending changes.
 */
#include "postgres.h"

#include "commands/event_trigger.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/supportnodes.h"
#include "utils/snapmgr.h"

#include "base/sql.h"
#include "capture/ddl.h"
#include "capture/trigger.h"
#include "catalog/secrecy.h"
#include "feed/stream_rows.h"
#include "model/access.h"
#include "progress/backlog.h"
#include "query/clock_guard.h"
#include "stage/storage.h"
#include "target/ownership.h"
#include "target/succession.h"
#include "target/watch.h"

PG_FUNCTION_INFO_V1(incmodel_log_change);
PG_FUNCTION_INFO_V1(incmodel_note_edit);
PG_FUNCTION_INFO_V1(incmodel_unless_clock);
PG_FUNCTION_INFO_V1(incmodel_track_alter);
PG_FUNCTION_INFO_V1(incmodel_changes);
PG_FUNCTION_INFO_V1(incmodel_changes_support);
PG_FUNCTION_INFO_V1(incmodel_pending_changes);
PG_FUNCTION_INFO_V1(incmodel_state_bytes);

Datum
incmodel_log_change(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("incmodel.log_change() must be called as a trigger"));
	trigger_fire((TriggerData *) fcinfo->context);
	return PointerGetDatum(NULL);
}

Datum
incmodel_note_edit(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo) ||
		!TRIGGER_FIRED_FOR_STATEMENT(((TriggerData *) fcinfo->context)->tg_event))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("incmodel.note_edit() must be called as a statement trigger"));
	sql_connect();
	watch_fire(((TriggerData *) fcinfo->context)->tg_relation);
	SPI_finish();
	return PointerGetDatum(NULL);
}

Datum
incmodel_unless_clock(PG_FUNCTION_ARGS)
{
	clock_guard_check(get_fn_expr_argtype(fcinfo->flinfo, 0), PG_GETARG_DATUM(0));
	return PG_GETARG_DATUM(0);
}

Datum
incmodel_track_alter(PG_FUNCTION_ARGS)
{
	const EventTriggerData *event = (EventTriggerData *) fcinfo->context;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("incmodel.track_alter() must be called as an event trigger"));
	if (IsBinaryUpgrade)
		PG_RETURN_VOID();

	/* DETACH PARTITION CONCURRENTLY ends without a snapshot, and the log may be written here. */
	PushActiveSnapshot(ActiveSnapshotSet() ? GetActiveSnapshot() : GetTransactionSnapshot());
	sql_connect();
	if (strcmp(event->event, "table_rewrite") == 0)
		ddl_before_rewrite();
	else
	{
		ddl_after_command(event->parsetree);
		ownership_after_command(event->parsetree);
		succession_after_command(event->parsetree);
		catalog_follow_row_security(event->parsetree);
	}
	SPI_finish();
	PopActiveSnapshot();
	PG_RETURN_VOID();
}

Datum
incmodel_changes(PG_FUNCTION_ARGS)
{
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC | MAT_SRF_BLESS);
	stream_rows_copy(PG_GETARG_OID(0), result->setDesc, result->setResult);
	return (Datum) 0;
}

Datum
incmodel_changes_support(PG_FUNCTION_ARGS)
{
	SupportRequestRows *request = (SupportRequestRows *) PG_GETARG_POINTER(0);
	const Node *source =
		IsA(request, SupportRequestRows) && request->node != NULL && IsA(request->node, FuncExpr)
			? linitial(((FuncExpr *) request->node)->args)
			: NULL;
	const Spool *rows =
		source != NULL && IsA(source, Const)
			? stream_rows_find(DatumGetObjectId(((const Const *) source)->constvalue))
			: NULL;

	if (rows == NULL)
		PG_RETURN_POINTER(NULL);
	request->rows = (double) rows->count;
	PG_RETURN_POINTER(request);
}

Datum
incmodel_pending_changes(PG_FUNCTION_ARGS)
{
	const Model *model;
	int64 count = -1;

	sql_connect();
	model = catalog_find_model_by_id(PG_GETARG_INT32(0));
	if (model != NULL && access_may_see_status(model))
		count = backlog_size_of_model(model->id);
	SPI_finish();
	if (count < 0)
		PG_RETURN_NULL();
	PG_RETURN_INT64(count);
}

Datum
incmodel_state_bytes(PG_FUNCTION_ARGS)
{
	const Model *model;
	bool is_known;

	sql_connect();
	model = catalog_find_model_by_id(PG_GETARG_INT32(0));
	is_known = model != NULL && access_may_read_rows(model);
	SPI_finish();
	if (!is_known)
		PG_RETURN_NULL();
	PG_RETURN_INT64(storage_bytes(PG_GETARG_INT32(0)));
}
