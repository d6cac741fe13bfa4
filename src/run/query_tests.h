/*
 * query_tests.h
 *	  A data test that is a query for its failures, as dbt's generic and singular tests are.
 */
#ifndef INCMODEL_RUN_QUERY_TESTS_H
#define INCMODEL_RUN_QUERY_TESTS_H

#include "plan/plan.h"
#include "run/tests.h"

/* Of the settings that are SQL. */
extern void query_tests_check_syntax(const Declarations *declared);

/* Fills in the result's status, failures and sample. */
extern void query_tests_run(const RunPlan *plan, const DataTest *test, TestResult *result);

#endif
