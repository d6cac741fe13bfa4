/*
 * batches.c
 *	  The ledger of a microbatch model's windows.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "base/text.h"
#include "catalog/batches.h"
#include "catalog/statement.h"

List *
catalog_load_batches(int32 model_id)
{
	static Statement load = {
		"SELECT lower(r) AS first_point, upper(r) AS end_point, true AS is_done FROM ("
		"SELECT unnest(range_agg(int8range(first_point, end_point))) FROM incmodel.batch_ledger "
		"WHERE model_id = $1 AND status = '" BATCH_DONE "') done (r) UNION ALL "
		"SELECT first_point, end_point, false FROM incmodel.batch_ledger "
		"WHERE model_id = $1 AND status <> '" BATCH_DONE "' ORDER BY 1"};
	uint64 count = STATEMENT_EXECUTE(&load, argument_int(model_id));
	List *entries = NIL;

	for (uint64 row = 0; row < count; row++)
	{
		LedgerEntry *entry = palloc(sizeof(LedgerEntry));

		entry->window = (Window){result_int64(row, "first_point"), result_int64(row, "end_point")};
		entry->is_done = result_bool(row, "is_done");
		entries = lappend(entries, entry);
	}
	return entries;
}

Coverage
catalog_batch_coverage(int32 model_id, TimestampTz start, TimestampTz end)
{
	static Statement cover = {
		"SELECT coalesce(bool_or(status <> '" BATCH_DONE "'), false) AS is_unfinished, "
		"coalesce(range_agg(tstzrange(least(batch_start, batch_end), batch_end)) "
		"@> tstzrange(least($2, $3), $3), false) AS is_covered "
		"FROM incmodel.batch_ledger WHERE model_id = $1 AND batch_end > $2 AND batch_start < $3 "
		"AND first_point <= $5 AND first_point >= coalesce((SELECT max(first_point) "
		"FROM incmodel.batch_ledger WHERE model_id = $1 AND first_point <= $4), $4)"};

	/*
	 * The last two are for the index, whose points may be in any zone.  Entries do not overlap, so
	 * only the last that starts before those can reach in.
	 */
	STATEMENT_EXECUTE(&cover, argument_int(model_id), argument_time(start), argument_time(end),
					  argument_int(start - USECS_PER_DAY), argument_int(end + USECS_PER_DAY));
	if (result_bool(0, "is_unfinished"))
		return COVERAGE_UNFINISHED;
	return result_bool(0, "is_covered") ? COVERAGE_DONE : COVERAGE_UNKNOWN;
}

static char *
ledger_version(int32 model_id, Window within, Snapshot snapshot)
{
	static Statement version = {
		"SELECT string_agg(xmin::text, ' ' ORDER BY first_point) AS version FROM incmodel.batch_ledger "
		"WHERE model_id = $1 AND first_point >= $2 AND first_point < $3"};
	Argument arguments[] = {argument_int(model_id), argument_int(within.start),
							argument_int(within.end)};

	(void) statement_execute(&version, snapshot, arguments, lengthof(arguments));
	return result_text(0, "version");
}

bool
catalog_batches_are_newer_than_snapshot(int32 model_id, Window within)
{
	char *seen = ledger_version(model_id, within, GetTransactionSnapshot());

	return !text_equal(seen, ledger_version(model_id, within, InvalidSnapshot));
}

void
catalog_store_batch(int32 model_id, Calendar calendar, Window window, const char *status,
					const char *error)
{
	/* Entries do not overlap, so only the last that starts earlier can reach into the window. */
	static Statement clear = {
		"DELETE FROM incmodel.batch_ledger WHERE model_id = $1 AND end_point > $2 AND first_point < $3 "
		"AND first_point >= coalesce((SELECT max(first_point) FROM incmodel.batch_ledger "
		"WHERE model_id = $1 AND first_point <= $2), $2)"};
	static Statement insert = {
		"INSERT INTO incmodel.batch_ledger (model_id, first_point, end_point, "
		"batch_start, batch_end, status, error) VALUES ($1, $2, $3, $4, $5, $6, $7)"};

	STATEMENT_EXECUTE(&clear, argument_int(model_id), argument_int(window.start),
					  argument_int(window.end));
	STATEMENT_EXECUTE(&insert, argument_int(model_id), argument_int(window.start),
					  argument_int(window.end),
					  argument_time(calendar_to_instant(calendar, window.start)),
					  argument_time(calendar_to_instant(calendar, window.end)),
					  argument_text(status), argument_text(error));
}

void
catalog_delete_batches(int32 model_id, bool only_done)
{
	static Statement clear = {"DELETE FROM incmodel.batch_ledger WHERE model_id = $1 "
							  "AND (status = '" BATCH_DONE "' OR NOT $2)"};

	STATEMENT_EXECUTE(&clear, argument_int(model_id), argument_bool(only_done));
}
