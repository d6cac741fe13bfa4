/*
 * problems.c
 *	  The problems that the catalog does not show by itself.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/role.h"
#include "base/text.h"
#include "command/problems.h"
#include "command/source_age.h"
#include "feed/consumers.h"
#include "feed/refusal.h"
#include "model/access.h"
#include "plan/planner.h"
#include "progress/backlog.h"

/* Monitoring must not queue up behind a rebuild. */
#define LOCK_TIMEOUT "100ms"

static List *
add(List *problems, Problem problem)
{
	return lappend(problems, memcpy(palloc(sizeof(Problem)), &problem, sizeof(Problem)));
}

typedef struct Forecast
{
	const Model *model;
	bool only_analyzes; /* the query, without regard to the stored rows */
	bool has_ended;
} Forecast;

/* It always raises, so that its locks do not pile up. */
static void
plan_next_run(void *state)
{
	static const RunRequest request = {false};
	Forecast *forecast = state;
	RoleSwitch caller;
	const RunPlan *plan = NULL;
	Model *model;
	bool dropped;

	role_set("lock_timeout", LOCK_TIMEOUT, ERROR);
	role_set("client_min_messages", "error", ERROR);
	model = access_open(forecast->model, ACCESS_INSPECT, LOCKING_WAIT, &dropped);
	if (model != NULL)
		plan = plan_enter(model, &request, &caller);
	if (plan != NULL && plan->options->enabled && plan->mode == RUN_INCREMENTAL &&
		!plan->feed_routine->recomputes)
	{
		if (forecast->only_analyzes)
			(void) plan_select_only(plan);
		else
			refusal_raise(plan_complete(plan, false)->feed);
	}
	forecast->has_ended = true;
	ereport(ERROR, errcode(ERRCODE_NO_DATA), errmsg_internal("end of the forecast"));
}

static ErrorData *
try_planning(const Model *model, bool only_analyzes)
{
	Forecast forecast = {model, only_analyzes};
	ErrorData *error = attempt(plan_next_run, &forecast);

	if (attempt_was_cancelled(error))
		ReThrowError(error);
	return forecast.has_ended ? NULL : error;
}

/*
 * If a sound query cannot be planned, it does not fit the stored rows or the options.  An error in
 * the query itself may be for an input that the next build is yet to change.
 */
const ErrorData *
problems_foresee(const Model *model)
{
	const ErrorData *error = try_planning(model, false);

	if (error == NULL || refusal_has_code(error->sqlerrcode))
		return error;
	return error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE && try_planning(model, true) == NULL
			   ? error
			   : NULL;
}

/*
 * A table or a view that is still defined as one keeps no rows that a run could refuse to add to.
 */
static bool
may_be_refused(const Model *model)
{
	const char *built_as = model->progress.built_as;

	return OidIsValid(model->target) &&
		   (model->is_edited || built_as == NULL ||
			strcmp(built_as, options_materialization_name(MATERIALIZED_INCREMENTAL)) == 0);
}

/* The problems go into "results", so that the memory of a plan need not outlast it. */
static List *
add_problems_of(List *problems, const Model *model, MemoryContext results)
{
	const ErrorData *refusal =
		may_be_refused(model) && access_is_owner(model) ? problems_foresee(model) : NULL;
	bool is_behind = false;

	foreach_ptr(const Consumer, consumer, consumers_stored(model))
		is_behind |= backlog_is_falling_behind(consumer);
	MemoryContextSwitchTo(results);
	if (refusal != NULL)
		problems = add(problems, (Problem){model->id, NULL, "refusing", DT_NOBEGIN,
										   pstrdup(refusal->message), text_copy(refusal->hint)});
	if (is_behind)
		problems =
			add(problems, (Problem){model->id, NULL, "backlog", DT_NOBEGIN,
									"its stream has more changes pending than the source has rows",
									"Run the model, or drop it."});
	return problems;
}

List *
problems_find(void)
{
	MemoryContext results = CurrentMemoryContext;
	MemoryContext scratch =
		AllocSetContextCreate(results, "incmodel problems", ALLOCSET_DEFAULT_SIZES);
	List *problems = NIL;

	foreach_ptr(const Model, found, catalog_list_models())
	{
		const Model *model;

		MemoryContextSwitchTo(scratch);
		model = access_may_see_status(found) ? catalog_load_model(found->id) : NULL;
		if (model != NULL)
			problems = add_problems_of(problems, model, results);
		MemoryContextSwitchTo(results);
		MemoryContextReset(scratch);
	}
	foreach_ptr(const SourceAge, age, source_age_measure_all())
		if (age->detail != NULL)
			problems =
				add(problems,
					(Problem){0, age->source, "stale", age->since, age->detail,
							  "Look at what loads the source. incmodel_freshness() has its age."});
	return problems;
}
