/*
 * runs.c
 *	  The log of recent runs.
 *
 * Skipped and failed runs are logged without the model's lock, so nothing here waits for a row.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "catalog/notify.h"
#include "catalog/runs.h"
#include "catalog/statement.h"

/* A longer SQL text or sample is kept for only so many runs of a model. */
#define LARGE_BYTES 4000
#define LARGE_RUNS 10

#define DELETE_RUNS(condition)                                                                     \
	"DELETE FROM incmodel.run_log WHERE ctid = ANY (ARRAY("                                        \
	"SELECT ctid FROM incmodel.run_log l WHERE " condition " FOR UPDATE SKIP LOCKED))"

/* In seconds. */
static char *
timings_as_json(const RunRecord *record)
{
	StringInfoData json;

	initStringInfo(&json);
	for (Phase phase = 0; phase < PHASE_COUNT; phase++)
		if (record->timings[phase] > 0)
			appendStringInfo(&json, "%s\"%s\":%.6f", json.len > 0 ? "," : "",
							 activity_phase_name(phase),
							 (double) record->timings[phase] / USECS_PER_SEC);
	return psprintf("{%s}", json.data);
}

static void
thin_out(int32 model_id)
{
	static Statement thin = {
		"UPDATE incmodel.run_log SET is_large = false, "
		"compiled_sql = CASE WHEN octet_length(compiled_sql) <= $2 THEN compiled_sql END, "
		"tests = (SELECT jsonb_agg(t - 'sample') FROM jsonb_array_elements(tests) t) "
		"WHERE ctid = ANY (ARRAY(SELECT ctid FROM incmodel.run_log "
		"WHERE model_id = $1 AND is_large AND run_id <= (SELECT run_id FROM incmodel.run_log "
		"WHERE model_id = $1 AND is_large ORDER BY run_id DESC OFFSET $3 LIMIT 1) "
		"FOR UPDATE SKIP LOCKED))"};

	STATEMENT_EXECUTE(&thin, argument_int(model_id), argument_int(LARGE_BYTES),
					  argument_int(LARGE_RUNS));
}

static bool
is_large(const char *text)
{
	return text != NULL && strlen(text) > LARGE_BYTES;
}

void
catalog_insert_run(RunRecord *record, int keep)
{
	static Statement insert = {
		"INSERT INTO incmodel.run_log (model_id, mode, status, rows_inserted, rows_updated, "
		"rows_deleted, rows_unchanged, started_at, duration, read_from, error, warnings, "
		"hint, is_refusal, is_due, tests, compiled_sql, invocation_id, timings, is_large) "
		"VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9 - $8, $10, $11, $12, $13, $14, $15, $16::jsonb, $17, $18::uuid, $19::jsonb, $20) RETURNING run_id"};
	/*
	 * If the first to go is from this transaction, those before it have gone already.  Their index
	 * entries stay until the commit, and each run would visit them all.
	 */
	static Statement prune = {
		"WITH first AS MATERIALIZED (SELECT run_id, started_at FROM incmodel.run_log "
		"WHERE model_id = $1 ORDER BY run_id DESC OFFSET $2 LIMIT 1) " DELETE_RUNS(
			"model_id = $1 AND run_id <= (SELECT run_id FROM first) "
			"AND run_id >= (SELECT CASE WHEN started_at > now() THEN run_id ELSE 0 END FROM first)")};

	STATEMENT_EXECUTE(
		&insert, argument_int(record->model_id), argument_text(record->mode),
		argument_text(record->status), argument_int(record->rows.inserted),
		argument_int(record->rows.updated), argument_int(record->rows.deleted),
		argument_int(record->rows.unchanged), argument_time(record->started_at),
		argument_time(record->finished_at), argument_text(record->read_from),
		argument_text(record->error), argument_texts(record->warnings), argument_text(record->hint),
		argument_bool(record->is_refusal), argument_bool(record->is_due),
		argument_text(record->tests), argument_text(record->compiled_sql),
		argument_text(invocation_id(record->invocation)), argument_text(timings_as_json(record)),
		argument_bool(is_large(record->tests) || is_large(record->compiled_sql)));
	record->run_id = result_int64(0, "run_id");
	notify_of_run(record->run_id);
	if (keep > 0 && (is_large(record->tests) || is_large(record->compiled_sql)))
		thin_out(record->model_id);

	if (keep > 0)
		STATEMENT_EXECUTE(&prune, argument_int(record->model_id), argument_int(keep));
}

const char *
catalog_last_status(int32 model_id)
{
	static Statement find = {
		"SELECT status FROM incmodel.run_log WHERE model_id = $1 ORDER BY run_id DESC LIMIT 1"};

	return STATEMENT_EXECUTE(&find, argument_int(model_id)) > 0 ? result_text(0, "status") : NULL;
}

void
catalog_delete_runs(int32 model_id)
{
	static Statement delete_runs = {DELETE_RUNS("model_id = $1")};

	STATEMENT_EXECUTE(&delete_runs, argument_int(model_id));
}

void
catalog_delete_orphaned_runs(void)
{
	/* A recent orphan's model may belong to a transaction that is yet to commit. */
	static Statement delete_orphans = {
		DELETE_RUNS("started_at < now() - interval '1 day' AND NOT EXISTS "
					"(SELECT FROM incmodel.definition d WHERE d.model_id = l.model_id)")};

	statement_execute(&delete_orphans, InvalidSnapshot, NULL, 0);
}
