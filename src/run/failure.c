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
#include "feed/refusal.h"
#include "run/failure.h"

#define CALLER_TIMEOUT_MS 5000
#define WORKER_LOCK_TIMEOUT "200ms"

/*
 * The record's texts follow it, each with its terminator.  Its pointers only say which there are.
 */
typedef struct Failure
{
	RunRecord record;
	int keep_runs;
} Failure;

#define TEXTS_OF(record)                                                                           \
	{                                                                                              \
		&(record).mode, &(record).read_from, &(record).error, &(record).hint, &(record).tests,     \
			&(record).compiled_sql                                                                 \
	}

const char *
failure_text(const ErrorData *error)
{
	return error->detail != NULL ? psprintf("%s\n%s", error->message, error->detail)
								 : error->message;
}

void
failure_describe(RunRecord *record, const ErrorData *error)
{
	record->status = "error";
	record->error = failure_text(error);
	record->hint = error->hint;
	record->is_refusal = refusal_has_code(error->sqlerrcode);
}

void
failure_record(const RunRecord *record, const ErrorData *error)
{
	Failure failure = {*record, incmodel_keep_runs};
	const char **texts[] = TEXTS_OF(failure.record);
	StringInfoData payload;

	failure_describe(&failure.record, error);
	failure.record.finished_at = GetCurrentTimestamp();
	initStringInfo(&payload);
	appendBinaryStringInfo(&payload, (const char *) &failure, sizeof(failure));
	for (size_t i = 0; i < lengthof(texts); i++)
		if (*texts[i] != NULL)
			appendBinaryStringInfo(&payload, *texts[i], (int) strlen(*texts[i]) + 1);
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
	const char *next = (const char *) (failure + 1);
	RunRecord record = failure->record;
	const char **texts[] = TEXTS_OF(record);

	for (size_t i = 0; i < lengthof(texts); i++)
		if (*texts[i] != NULL)
		{
			*texts[i] = next;
			next += strlen(next) + 1;
		}
	record.status = "error";
	record.warnings = NIL;
	record.rows = (RowCounts){0};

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
