/*
 * tests.c
 *	  A model's data tests.
 *
 * Each test is a condition that is true of a failing row.  Failures are counted as dbt counts them:
 * by value for unique and accepted_values, and by row otherwise.
 */
#include "postgres.h"

#include "access/table.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "base/citus.h"
#include "base/compare.h"
#include "base/list.h"
#include "base/role.h"
#include "base/sql.h"
#include "base/text.h"
#include "model/columns.h"
#include "plan/planner.h"
#include "run/query_tests.h"
#include "run/tests.h"
#include "target/table.h"
#include "write/key.h"

#define MAX_KEPT_RESULTS 1000

#define SUSPECTS "incmodel_suspects"
#define OTHER "incmodel_other"

typedef struct Testing
{
	const RunPlan *plan;
	Oid rows;
	TupleDesc columns;
	const char *alias;	/* the target's name, which a test's own SQL may use */
	const char *from;	/* the rows, as an item of a FROM list that still needs its alias */
	const char *tested; /* likewise, those of them that are tested */
	bool is_spooled;	/* the tested ones */
} Testing;

/* One test, as SQL. */
typedef struct Check
{
	const DataTest *test;
	TestResult result;
	int column;
	const char *fails;	  /* NULL if no row can */
	const char *suspects; /* a query whose values must be spooled as SUSPECTS first, or NULL */
} Check;

static const char *
expression_condition(const DataTest *test)
{
	/* On a column, dbt's expression is the rest of a comparison, such as "> 0". */
	if (test->column == NULL)
		return select_condition(test->expression, "expression");
	return select_condition(psprintf("%s %s", quote_identifier(test->column), test->expression),
							"expression");
}

static const char *
where_condition(const DataTest *test)
{
	return test->where != NULL ? select_condition(test->where, "where") : "true";
}

void
tests_check_syntax(const Declarations *declared)
{
	foreach_ptr(const DataTest, test, declared->tests)
	{
		if (test->kind == TEST_EXPRESSION)
			(void) expression_condition(test);
		(void) where_condition(test);
	}
}

/* A backfill writes some rows twice. */
bool
tests_need_written_rows(const RunPlan *plan)
{
	return plan->options->declared.tests != NIL && plan->job.backfill.columns == NIL;
}

/* InvalidOid for an ephemeral model. */
static Oid
parent_of(const RunPlan *plan, const DataTest *test)
{
	return render_relation_is_ephemeral(plan->renderer, test->to)
			   ? InvalidOid
			   : render_relation(plan->renderer, test->to);
}

static bool
is_query(Oid relation)
{
	return !OidIsValid(relation) || get_rel_relkind(relation) == RELKIND_VIEW;
}

bool
tests_may_read_target(const RunPlan *plan)
{
	foreach_ptr(const DataTest, test, plan->options->declared.tests)
		if (test->kind == TEST_QUERY ||
			(test->kind == TEST_EXPRESSION &&
			 select_condition_may_read(expression_condition(test))) ||
			select_condition_may_read(where_condition(test)) ||
			(test->to != NULL && is_query(parent_of(plan, test))))
			return true;
	return false;
}

bool
tests_compare_rows(const RunPlan *plan)
{
	foreach_ptr(const DataTest, test, plan->options->declared.tests)
		if (test->kind == TEST_UNIQUE ||
			(test->to != NULL && parent_of(plan, test) == plan->model->target))
			return true;
	return tests_may_read_target(plan);
}

static bool
index_makes_unique(const Testing *testing, int column)
{
	Relation table = table_open(testing->rows, AccessShareLock);
	bool is_unique = false;

	foreach_ptr(IndexShape, index, index_describe_all(table))
		is_unique |= index->is_plain && index->is_unique_now &&
					 equal(index->columns, list_make1_int(column + 1));
	table_close(table, NoLock);
	return is_unique;
}

/* Citus can neither join the written rows with its tables, nor correlate a subquery freely. */
static const char *
is_among(const Testing *testing, Check *check, const char *value, const char *query)
{
	Form_pg_attribute column = TupleDescAttr(testing->columns, check->column);

	if (testing->is_spooled)
		check->suspects = query;
	return psprintf("EXISTS (SELECT FROM (%s) AS " OTHER " (value) WHERE %s)",
					testing->is_spooled ? "TABLE " SUSPECTS : query,
					compare_sql(column, OTHER ".value", compare_equal_operator(column), value));
}

static const char *
is_duplicate(const Testing *testing, Check *check, const char *value)
{
	Form_pg_attribute column = TupleDescAttr(testing->columns, check->column);
	const char *other = sql_column(OTHER, testing->columns, check->column);
	const char *tested = psprintf("(SELECT * FROM %s AS %s WHERE %s) AS " OTHER, testing->from,
								  testing->alias, where_condition(check->test));

	if (OidIsValid(testing->rows) && index_makes_unique(testing, check->column))
		return NULL;
	if (testing->is_spooled && !target_is_remote(testing->rows))
		return psprintf("EXISTS (SELECT FROM %s WHERE %s OFFSET 1)", tested,
						compare_sql(column, other, compare_equal_operator(column), value));
	return is_among(testing, check, value,
					psprintf("SELECT %s FROM %s GROUP BY 1 HAVING pg_catalog.count(*) "
							 "OPERATOR(pg_catalog.>) 1",
							 other, tested));
}

static const char *
is_unaccepted(const Testing *testing, const Check *check, const char *value)
{
	Form_pg_attribute column = TupleDescAttr(testing->columns, check->column);
	List *matches = list_make1(psprintf("%s IS NOT DISTINCT FROM NULL", value));
	Oid equal = compare_equal_operator(column);
	ListCell *cell;

	foreach(cell, check->test->values)
		matches = lappend(matches, psprintf("%s %s %s", compare_operand(column, value),
											sql_operator(equal), (char *) lfirst(cell)));
	return psprintf("(%s) IS NOT TRUE", text_join(matches, " OR "));
}

/* Can each of Citus's workers look its own rows' values up in the parent? */
static bool
is_beside(const Testing *testing, int column, Oid parent, int field)
{
	if (testing->is_spooled || !citus_manages(testing->rows))
		return false;
	return citus_is_reference_table(parent) ||
		   (citus_are_colocated(testing->rows, parent) &&
			citus_distribution_column(testing->rows) == column + 1 &&
			citus_distribution_column(parent) == field + 1);
}

static const char *
is_orphan(const Testing *testing, Check *check, const char *value)
{
	Form_pg_attribute column = TupleDescAttr(testing->columns, check->column);
	Oid parent = parent_of(testing->plan, check->test);
	TupleDesc parent_columns;
	const char *parent_rows;
	const char *field;
	int index;

	if (OidIsValid(parent))
	{
		if (parent == testing->plan->model->target)
			parent = testing->rows;
		parent_columns = sql_table_columns(parent);
		parent_rows = sql_relation_name(parent);
	}
	else
	{
		const Select *select =
			select_analyze(render_relation_rows(testing->plan->renderer, check->test->to), NULL);

		parent_columns = select->columns;
		parent_rows = psprintf("(%s)", select->sql);
	}
	index = columns_find(parent_columns, check->test->field);
	if (index < 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("%s has no column \"%s\"", check->test->to, check->test->field),
				errhint("Correct the field of test %s.", check->result.name));

	field = sql_column(OTHER, parent_columns, index);
	if ((citus_manages(parent) || citus_manages(testing->rows)) &&
		!is_beside(testing, check->column, parent, index))
		return is_among(
			testing, check, value,
			psprintf("SELECT %s FROM (SELECT %s FROM %s AS %s EXCEPT SELECT %s FROM %s AS " OTHER
					 ") AS " OTHER " (value)",
					 sql_cast("value", column), value,
					 testing->is_spooled ? testing->from : testing->tested, testing->alias, field,
					 parent_rows));
	return psprintf("%s IS DISTINCT FROM NULL AND NOT EXISTS (SELECT FROM %s AS " OTHER
					" WHERE %s)",
					value, parent_rows,
					TupleDescAttr(parent_columns, index)->atttypid == column->atttypid
						? compare_sql(column, field, compare_equal_operator(column), value)
						: psprintf("%s = %s", field, value));
}

static const char *
failing_condition(const Testing *testing, Check *check)
{
	DataTest resolved = *check->test;
	const char *value = NULL;

	if (check->column != NO_COLUMN)
	{
		resolved.column = NameStr(TupleDescAttr(testing->columns, check->column)->attname);
		value = psprintf("%s.%s", testing->alias, quote_identifier(resolved.column));
	}
	switch (check->test->kind)
	{
		case TEST_UNIQUE:
			return is_duplicate(testing, check, value);
		case TEST_NOT_NULL:
			return psprintf("%s IS NOT DISTINCT FROM NULL", value);
		case TEST_ACCEPTED_VALUES:
			return is_unaccepted(testing, check, value);
		case TEST_RELATIONSHIPS:
			return is_orphan(testing, check, value);
		case TEST_QUERY:
			return NULL;
		case TEST_EXPRESSION:
			return psprintf("NOT %s", expression_condition(&resolved));
	}
	pg_unreachable();
}

/* As dbt names them, with a number where two would have the same name. */
static const char *
test_name(const Testing *testing, const DataTest *test, const List *earlier)
{
	const char *base = test->name;
	const char *name;
	int number = 1;

	if (base == NULL)
		base = psprintf("%s_%s%s%s", test->kind_name, testing->plan->model->name,
						test->column != NULL ? "_" : "", test->column != NULL ? test->column : "");
	name = base;
	foreach_ptr(Check, check, earlier)
		if (text_equal(check->result.name, name))
			name = psprintf("%s_%d", base, ++number);
	return name;
}

static List *
prepare_checks(const Testing *testing)
{
	List *checks = NIL;
	ListCell *cell;

	foreach(cell, testing->plan->options->declared.tests)
	{
		Check *check = palloc0(sizeof(Check));
		const DataTest *test = lfirst(cell);

		check->test = test;
		check->result = (TestResult){test_name(testing, test, checks), "pass", .sample = "none",
									 .context = CurrentMemoryContext};
		check->column =
			test->column ? columns_resolve(testing->columns, test->column, "test") : NO_COLUMN;
		check->fails = failing_condition(testing, check);
		if (check->fails != NULL && test->where != NULL)
			check->fails = psprintf("%s AND %s", where_condition(test), check->fails);
		checks = lappend(checks, check);
	}
	return checks;
}

/* Each value is a text, and a long one is cut short. */
static char *
row_as_json(TupleTableSlot *row)
{
	StringInfoData json;

	initStringInfo(&json);
	for (int i = 0; i < row->tts_tupleDescriptor->natts; i++)
	{
		appendStringInfoChar(&json, i == 0 ? '{' : ',');
		escape_json(&json, NameStr(TupleDescAttr(row->tts_tupleDescriptor, i)->attname));
		appendStringInfoChar(&json, ':');
		if (slot_attisnull(row, i + 1))
			appendStringInfoString(&json, "null");
		else
			escape_json(&json, key_describe_value(row, i));
	}
	return json.len > 0 ? psprintf("%s}", json.data) : "{}";
}

void
tests_add_sample(TupleTableSlot *row, void *state)
{
	TestResult *result = state;
	MemoryContext previous = MemoryContextSwitchTo(result->context);

	if (result->rows == NIL)
		result->sample = key_describe(row, sql_first_columns(row->tts_tupleDescriptor->natts));
	if (list_length(result->rows) < TESTS_MAX_SAMPLES)
		result->rows = lappend(result->rows, row_as_json(row));
	MemoryContextSwitchTo(previous);
}

static void
count_failure(TupleTableSlot *row, void *state)
{
	Check *check = state;

	check->result.failures++;
	check->result.status = check->test->only_warns ? "warn" : "fail";
	tests_add_sample(row, &check->result);
}

static const char *
tested_rows(const Testing *testing, const Check *check)
{
	const char *rows = testing->tested;

	/* Values that are looked up in their order find the index's pages in the cache. */
	if (testing->is_spooled && check->test->kind == TEST_RELATIONSHIPS &&
		OidIsValid(lookup_type_cache(TupleDescAttr(testing->columns, check->column)->atttypid,
									 TYPECACHE_LT_OPR)
					   ->lt_opr))
		rows = psprintf("(TABLE %s ORDER BY %s)", rows,
						sql_column(NULL, testing->columns, check->column));
	return psprintf("%s AS %s", rows, testing->alias);
}

static void
name_the_test(void *check)
{
	errcontext("test %s", ((Check *) check)->result.name);
	if (ERRCODE_TO_CATEGORY(geterrcode()) == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION ||
		ERRCODE_TO_CATEGORY(geterrcode()) == ERRCODE_DATA_EXCEPTION)
		errhint("Correct test %s.", ((Check *) check)->result.name);
}

static Spool *
publish_suspects(const Testing *testing, const Check *check)
{
	TupleDesc desc = CreateTemplateTupleDesc(1);
	Spool *suspects;

	TupleDescCopyEntry(desc, 1, testing->columns, (AttrNumber) (check->column + 1));
	suspects = spool_query(desc, check->suspects);
	spool_publish(suspects, SUSPECTS);
	return suspects;
}

static void
run_check(const Testing *testing, Check *check)
{
	ErrorContextCallback callback = {error_context_stack, name_the_test, check};
	bool counts_values =
		check->test->kind == TEST_UNIQUE || check->test->kind == TEST_ACCEPTED_VALUES;
	RoleSwitch previous;
	Spool *suspects;

	/* It looks up each written value, which must use the index even before the first ANALYZE. */
	if (check->test->kind == TEST_UNIQUE && testing->is_spooled && check->suspects == NULL)
		previous = role_prefer_indexes();
	else
		previous = role_enter(GetUserId());

	error_context_stack = &callback;
	suspects = check->suspects != NULL ? publish_suspects(testing, check) : NULL;
	sql_for_each_row(psprintf("SELECT %s * FROM %s WHERE %s",
							  counts_values
								  ? psprintf("DISTINCT ON (%s)",
											 sql_column(NULL, testing->columns, check->column))
								  : "",
							  tested_rows(testing, check), check->fails),
					 count_failure, check);
	if (suspects != NULL)
		spool_withdraw(suspects, SUSPECTS);
	error_context_stack = callback.previous;
	role_leave(previous);
}

static void
run_query(const Testing *testing, Check *check)
{
	ErrorContextCallback callback = {error_context_stack, name_the_test, check};

	error_context_stack = &callback;
	query_tests_run(testing->plan, check->test, &check->result);
	error_context_stack = callback.previous;
}

static bool
has_query(const Declarations *declared)
{
	foreach_ptr(const DataTest, test, declared->tests)
		if (test->kind == TEST_QUERY)
			return true;
	return false;
}

List *
tests_run(const RunPlan *plan, Oid rows, const WrittenRows *written)
{
	Testing testing = {plan, rows, .alias = quote_identifier(plan->target_name.name),
					   .is_spooled = written != NULL && written->is_spooled};
	List *results = NIL;

	if (plan->options->declared.tests == NIL ||
		(written != NULL && written->is_empty && !has_query(&plan->options->declared)))
		return NIL;
	testing.columns = OidIsValid(rows) ? sql_table_columns(rows) : plan->select->columns;
	testing.from =
		OidIsValid(rows) ? sql_relation_name(rows) : psprintf("(\n%s\n)", plan->select->sql);
	testing.tested = written != NULL ? written->from : testing.from;
	activity_enter(PHASE_TESTING);

	foreach_ptr(Check, check, prepare_checks(&testing))
	{
		if (check->test->kind == TEST_QUERY)
			run_query(&testing, check);
		else if (check->fails != NULL)
			run_check(&testing, check);
		results = lappend(results, &check->result);
	}

	return results;
}

List *
tests_run_all(const RunPlan *plan)
{
	if (!plan->options->is_ephemeral)
		return tests_run(plan, plan->model->target, NULL);
	return tests_run(plan_select_only(plan), InvalidOid, NULL);
}

static char *
describe_count(const TestResult *result)
{
	return psprintf("test %s has " INT64_FORMAT " %s", result->name, result->failures,
					result->failures == 1 ? "failure" : "failures");
}

/* Each batch reports its own, and a thousand that say the same are one. */
static void
keep_result(const TestResult *result, Warnings *warnings)
{
	StringInfoData json;
	MemoryContext previous;

	initStringInfo(&json);
	appendStringInfoString(&json, "{\"test\":");
	escape_json(&json, result->name);
	appendStringInfo(&json, ",\"status\":\"%s\",\"failures\":" INT64_FORMAT ",\"sample\":[%s]}",
					 result->status, result->failures, text_join(result->rows, ","));
	if (warnings->context == NULL || list_length(warnings->tests) >= MAX_KEPT_RESULTS ||
		(result->rows == NIL && text_list_contains(warnings->tests, json.data)))
		return;
	previous = MemoryContextSwitchTo(warnings->context);
	warnings->tests = lappend(warnings->tests, pstrdup(json.data));
	MemoryContextSwitchTo(previous);
}

void
tests_report(const List *results, Warnings *warnings)
{
	List *counts = NIL;
	List *samples = NIL;

	foreach_ptr(const TestResult, result, results)
	{
		keep_result(result, warnings);
		if (text_equal(result->status, "warn"))
			warnings_add_detailed(warnings, describe_count(result),
								  psprintf("One failing row is %s.", result->sample),
								  "incmodel_test counts the failures in the whole target.");
		else if (text_equal(result->status, "fail"))
		{
			counts = lappend(counts, describe_count(result));
			samples = lappend(
				samples, psprintf("One row that fails %s is %s.", result->name, result->sample));
		}
	}
	if (counts != NIL)
		ereport(
			ERROR, errcode(ERRCODE_CHECK_VIOLATION), errmsg("%s", text_join(counts, "; ")),
			errdetail("%s", text_join(samples, "\n")),
			errhint(
				"Nothing was changed. Correct the data or the query, or set the test's severity "
				"to warn."));
}
