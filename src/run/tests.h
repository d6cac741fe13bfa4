/*
 * tests.h
 *	  A model's data tests.
 */
#ifndef INCMODEL_RUN_TESTS_H
#define INCMODEL_RUN_TESTS_H

#include "executor/tuptable.h"

#include "base/warnings.h"
#include "plan/plan.h"

#define TESTS_MAX_SAMPLES 100

typedef struct TestResult
{
	const char *name;
	const char *status; /* pass, warn or fail */
	int64 failures;
	const char *sample;	   /* the first of the next, for a message */
	List *rows;			   /* some that fail, each a JSON object */
	MemoryContext context; /* for those */
} TestResult;

/* A RowCallback that adds a failing row to a TestResult. */
extern void tests_add_sample(TupleTableSlot *row, void *state);

/* Raises for SQL in a test that is not well formed.  Looks at no table. */
extern void tests_check_syntax(const Declarations *declared);

/* Would testing just the rows that the job writes do? */
extern bool tests_need_written_rows(const RunPlan *plan);

/* Could a test's own SQL read the target?  Then new storage cannot stand in for that. */
extern bool tests_may_read_target(const RunPlan *plan);

/* Could a row pass or fail by what other rows the target has? */
extern bool tests_compare_rows(const RunPlan *plan);

/*
 * A list of TestResult for "rows", which is the target or its new storage, or InvalidOid for an
 * ephemeral model's SELECT.  With "written", only those of its rows are tested.
 */
extern List *tests_run(const RunPlan *plan, Oid rows, const WrittenRows *written);

/* The same for all rows of a model that is not being run. */
extern List *tests_run_all(const RunPlan *plan);

/* Raises if a test failed, and warns of those that only warn. */
extern void tests_report(const List *results, Warnings *warnings);

#endif
