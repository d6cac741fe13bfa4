/*
 * inspect.c
 *	  The calls that look at a model and change nothing.
 */
#include "postgres.h"

#include "base/list.h"
#include "command/explain.h"
#include "command/inspect.h"
#include "model/settings.h"
#include "plan/planner.h"
#include "run/call.h"
#include "target/table.h"

/* Puts its findings into "result", copying them to "results". */
typedef void (*Inspector)(const RunPlan *plan, void *result, MemoryContext results);

typedef struct Inspection
{
	const RunRequest *request;
	Inspector inspector;
	void *result;
} Inspection;

static const RunRequest as_it_is = {.only_reads = true};

static void
inspect_step(Call *call, void *state)
{
	Inspection *inspection = state;
	Model *found = call_find_model(call, ACCESS_INSPECT, false);
	Model *model = call_open_for_use(call, found, ACCESS_INSPECT, LOCKING_WAIT);
	RoleSwitch caller;
	const RunPlan *plan;

	if (inspection->request->only_reads && !OidIsValid(model->target) && !model->is_ephemeral)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the model's target is not built yet"), errhint("Run the model first."));

	plan = plan_enter(model, inspection->request, &caller);
	if (inspection->request->only_reads && OidIsValid(model->target))
		target_check_nothing_hidden(model->target);
	inspection->inspector(plan, inspection->result, call->results);
	settings_leave(caller);
}

static void
inspect(const char *name, const RunRequest *request, Inspector inspector, void *result)
{
	Inspection inspection = {request, inspector, result};

	call_run(name, inspect_step, &inspection);
}

static void
compile(const RunPlan *plan, void *result, MemoryContext results)
{
	*(char **) result = MemoryContextStrdup(results, plan_render(plan));
}

char *
inspect_compile(const char *name, const RunRequest *request)
{
	char *sql = NULL;

	inspect(name, request, compile, &sql);
	return sql;
}

static void
explain(const RunPlan *plan, void *result, MemoryContext results)
{
	*(char **) result = MemoryContextStrdup(results, explain_plan(plan));
}

char *
inspect_explain(const char *name, const RunRequest *request)
{
	char *lines = NULL;

	inspect(name, request, explain, &lines);
	return lines;
}

static void
test(const RunPlan *plan, void *result, MemoryContext results)
{
	List *found = tests_run_all(plan);
	MemoryContext previous = MemoryContextSwitchTo(results);

	foreach_ptr(const TestResult, original, found)
	{
		TestResult *copy = palloc(sizeof(TestResult));

		*copy = (TestResult){pstrdup(original->name), original->status, original->failures};
		*(List **) result = lappend(*(List **) result, copy);
	}
	MemoryContextSwitchTo(previous);
}

List *
inspect_test(const char *name)
{
	List *tests = NIL;

	inspect(name, &as_it_is, test, &tests);
	return tests;
}

static void
verify(const RunPlan *plan, void *result, MemoryContext results)
{
	Verification *verification = result;

	/* An ephemeral model is its query. */
	if (plan->options->is_ephemeral)
		return;
	*verification = verify_target(plan);
	if (verification->sample != NULL)
		verification->sample = MemoryContextStrdup(results, verification->sample);
}

Verification
inspect_verify(const char *name)
{
	Verification verification = {0};

	inspect(name, &as_it_is, verify, &verification);
	return verification;
}
