/*
 * query_tests.c
 *	  A data test that is a query for its failures, as dbt's generic and singular tests are.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/snapmgr.h"

#include "query/execute.h"
#include "query/select.h"
#include "run/query_tests.h"

typedef struct Judging
{
	const DataTest *test;
	TestResult *result;
} Judging;

static bool
is_true(TupleTableSlot *row, int index)
{
	return !row->tts_isnull[index] && DatumGetBool(row->tts_values[index]);
}

static void
judge(TupleTableSlot *row, void *state)
{
	const Judging *judging = state;
	bool is_error;

	slot_getallattrs(row);
	is_error = is_true(row, 2) && !judging->test->only_warns;
	judging->result->failures = row->tts_isnull[0] ? 0 : DatumGetInt64(row->tts_values[0]);
	judging->result->status = is_error ? "fail" : is_true(row, 1) ? "warn" : "pass";
}

/* The transaction is read-only meanwhile, as it is for a model's own query. */
static void
execute(const char *sql, RowCallback callback, void *state)
{
	execute_select(select_analyze(sql, NULL), GetTransactionSnapshot(), true, callback, state);
}

void
query_tests_run(const RunPlan *plan, const DataTest *test, TestResult *result)
{
	const char *rows = psprintf(
		"(SELECT * FROM (\n%s\n) AS incmodel_test LIMIT %s) AS dbt_internal_test",
		select_check_syntax(render_query(plan->renderer, test->query, test->where)), test->limit);
	const char *count = psprintf("(%s\n)", test->fail_calc);

	CommandCounterIncrement();
	execute(psprintf("SELECT %s::pg_catalog.int8, (%s %s\n) IS TRUE, (%s %s\n) IS TRUE FROM %s",
					 count, count, test->warn_if, count, test->error_if, rows),
			judge, &(Judging){test, result});
	if (strcmp(result->status, "pass") != 0)
		execute(psprintf("SELECT * FROM %s LIMIT %d", rows, TESTS_MAX_SAMPLES), tests_add_sample,
				result);
}
