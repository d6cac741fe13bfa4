/*
 * query_tests.c
 *	  A data test that is a query for its failures, as dbt's generic and singular tests are.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/snapmgr.h"

#include "base/list.h"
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

static char *
rows_sql(const DataTest *test, const char *query)
{
	return psprintf("(SELECT * FROM (\n%s\n) AS incmodel_test LIMIT %s) AS dbt_internal_test",
					query, test->limit);
}

static char *
verdict_sql(const DataTest *test, const char *rows)
{
	const char *count = psprintf("(%s\n)", test->fail_calc);

	return psprintf("SELECT %s::pg_catalog.int8, (%s %s\n) IS TRUE, (%s %s\n) IS TRUE FROM %s",
					count, count, test->warn_if, count, test->error_if, rows);
}

static void
hint_at_settings(void *unused)
{
	errhint("Check the test's fail_calc, warn_if, error_if and limit.");
}

void
query_tests_check_syntax(const Declarations *declared)
{
	ErrorContextCallback callback = {error_context_stack, hint_at_settings};

	error_context_stack = &callback;
	foreach_ptr(const DataTest, test, declared->tests)
		if (test->kind == TEST_QUERY)
			(void) select_check_syntax(verdict_sql(test, rows_sql(test, "SELECT")));
	error_context_stack = callback.previous;
}

void
query_tests_run(const RunPlan *plan, const DataTest *test, TestResult *result)
{
	const char *rows =
		rows_sql(test, select_check_syntax(render_query(plan->renderer, test->query, test->where)));

	CommandCounterIncrement();
	execute(verdict_sql(test, rows), judge, &(Judging){test, result});
	if (strcmp(result->status, "pass") != 0)
		execute(psprintf("SELECT * FROM %s LIMIT %d", rows, TESTS_MAX_SAMPLES), tests_add_sample,
				result);
}
