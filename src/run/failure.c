/*
 * failure.c
 *	  Logging a failed run, although its transaction rolls back.
 *
 * The caller waits for the worker, so that the record is there when the error arrives.  The
 * deadlock detector cannot see that wait, so both sides give up after a while.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "base/config.h"
#include "base/sql.h"
#include "base/worker.h"
#include "run/failure.h"

#define CALLER_TIMEOUT_MS 5000
#define WORKER_LOCK_TIMEOUT "200ms"

typedef struct Failure
{
	int32 model_id;
	int keep_runs;
	TimestampTz started_at;
	TimestampTz finished_at;
	char texts[FLEXIBLE_ARRAY_MEMBER]; /* mode, read_from and error, each with its terminator */
} Failure;

static void
append_text(StringInfo payload, const char *text)
{
	appendBinaryStringInfo(payload, text, (int) strlen(text) + 1);
}

const char *
failure_text(const ErrorData *error)
{
	return error->detail != NULL ? psprintf("%s\n%s", error->message, error->detail)
								 : error->message;
}

void
failure_record(const RunRecord *record, const ErrorData *error)
{
	Failure failure = {record->model_id, incmodel_keep_runs, record->started_at,
					   GetCurrentTimestamp()};
	StringInfoData payload;

	initStringInfo(&payload);
	appendBinaryStringInfo(&payload, (const char *) &failure, offsetof(Failure, texts));
	append_text(&payload, record->mode);
	append_text(&payload, record->read_from != NULL ? record->read_from : "");
	append_text(&payload, failure_text(error));
	worker_run("incmodel_failure_worker", payload.data, payload.len, CALLER_TIMEOUT_MS);
}

static void
override(const char *name, const char *value)
{
	SetConfigOption(name, value, PGC_SUSET, PGC_S_OVERRIDE);
}

void
failure_store(void *payload)
{
	const Failure *failure = payload;
	const char *read_from = failure->texts + strlen(failure->texts) + 1;
	RunRecord record = {
		.model_id = failure->model_id,
		.mode = failure->texts,
		.status = "error",
		.started_at = failure->started_at,
		.finished_at = failure->finished_at,
		.read_from = read_from[0] != '\0' ? read_from : NULL,
		.error = read_from + strlen(read_from) + 1,
	};

	override("default_transaction_isolation", "read committed");
	override("default_transaction_read_only", "off");
	override("lock_timeout", WORKER_LOCK_TIMEOUT);
	override("synchronous_commit", "local");

	StartTransactionCommand();

	/* The failed transaction may have created the extension itself. */
	if (OidIsValid(get_extension_oid("incmodel", true)))
	{
		sql_connect();
		PushActiveSnapshot(GetTransactionSnapshot());
		catalog_insert_run(&record, failure->keep_runs);
		PopActiveSnapshot();
		SPI_finish();
	}
	CommitTransactionCommand();
}
