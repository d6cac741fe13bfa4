/*
 * tally.c
 *	  Telling the caller how a build goes, and how it went.
 */
#include "postgres.h"

#include "base/text.h"
#include "build/tally.h"

#define MAX_NAMED_FAILURES 20

static char *
describe_rows(RowCounts rows)
{
	return psprintf(INT64_FORMAT " inserted, " INT64_FORMAT " updated, " INT64_FORMAT " deleted",
					rows.inserted, rows.updated, rows.deleted);
}

static void
keep_failure(Tally *tally, RunResult result)
{
	MemoryContext previous = MemoryContextSwitchTo(tally->context);
	const ErrorData *error = result.error;

	tally->failed = lappend(tally->failed, pstrdup(result.model));
	if (tally->first_error == NULL)
	{
		tally->first_error = palloc(sizeof(ErrorData));
		*tally->first_error = (ErrorData){.elevel = ERROR,
										  .sqlerrcode = error->sqlerrcode,
										  .message = text_copy(error->message),
										  .detail = text_copy(error->detail),
										  .hint = text_copy(error->hint),
										  .context = text_copy(error->context),
										  .internalquery = text_copy(error->internalquery),
										  .internalpos = error->internalpos};
	}
	MemoryContextSwitchTo(previous);
}

void
tally_run(Tally *tally, RunResult result, bool is_test)
{
	const RunRecord *record = &result.record;
	int number = tally->built + tally->skipped + list_length(tally->failed) + 1;

	catalog_add_counts(&tally->rows, record->rows);
	if (result.error != NULL)
	{
		ErrorData warning = *result.error;

		keep_failure(tally, result);
		warning.elevel = WARNING;
		warning.message = psprintf("%d of %d: %s", number, tally->total, warning.message);
		if (tally->total > 1)
			ThrowErrorData(&warning);
	}
	else if (text_equal(record->status, "skipped"))
	{
		tally->skipped++;
		ereport(NOTICE, errmsg("%d of %d: model \"%s\": skipped, because %s", number, tally->total,
							   result.model, record->error));
	}
	else if (is_test)
	{
		tally->built++;
		ereport(NOTICE, errmsg("%d of %d: test \"%s\": done", number, tally->total, result.model));
	}
	else
	{
		tally->built++;
		ereport(NOTICE, errmsg("%d of %d: model \"%s\": %s, %s", number, tally->total, result.model,
							   record->mode, describe_rows(record->rows)));
	}
}

void
tally_late_failure(Tally *tally, RunResult result)
{
	tally->built--;
	tally_run(tally, result, false);
}

void
tally_close(const Tally *tally)
{
	const ErrorData *first = tally->first_error;
	int failed = list_length(tally->failed);

	if (tally->total > 1)
		ereport(NOTICE, errmsg("built %d of %d models, %d failed, %d skipped: %s", tally->built,
							   tally->total, failed, tally->skipped, describe_rows(tally->rows)));
	if (first != NULL && tally->total == 1)
		ThrowErrorData(tally->first_error);

	/* pg_cron keeps only this error, so it has to say what went wrong. */
	if (first != NULL)
		ereport(
			ERROR, errcode(first->sqlerrcode),
			failed == 1
				? errmsg("1 of %d models failed: %s", tally->total, first->message)
				: errmsg(
					  "%d of %d models failed (%s%s); the first was %s", failed, tally->total,
					  text_join(list_truncate(list_copy(tally->failed), MAX_NAMED_FAILURES), ", "),
					  failed > MAX_NAMED_FAILURES ? ", ..." : "", first->message),
			first->detail != NULL ? errdetail_internal("%s", first->detail) : 0,
			errhint(
				"What was built is committed. incmodel.runs shows each failure, and what was skipped for it."));
}
