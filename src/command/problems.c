/*
 * problems.c
 *	  The problems that the catalog does not show by itself.
 */
#include "postgres.h"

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
#include "model/settings.h"
#include "plan/planner.h"
#include "progress/backlog.h"

/* Monitoring must not queue up behind a rebuild. */
#define LOCK_TIMEOUT "100ms"

static List *
add(List *problems, Problem problem)
{
	return lappend(problems, memcpy(palloc(sizeof(Problem)), &problem, sizeof(Problem)));
}

/* It always raises, so that its locks do not pile up. */
static void
plan_next_run(void *model)
{
	static const RunRequest request = {false};
	RoleSwitch caller;
	const RunPlan *plan = plan_enter(model, &request, &caller);

	role_set("lock_timeout", LOCK_TIMEOUT, ERROR);
	role_set("client_min_messages", "error", ERROR);
	if (plan->mode == RUN_INCREMENTAL && !plan->feed_routine->recomputes)
		refusal_raise(plan_complete(plan, false)->feed);
	ereport(ERROR, errcode(ERRCODE_NO_DATA), errmsg_internal("no refusal"));
}

/* Any other error may be for an input that the next build is yet to change. */
List *
problems_foresee(Model *model)
{
	ErrorData *error;

	model->owner = access_owner(model);
	error = attempt(plan_next_run, model);
	if (attempt_was_cancelled(error))
		ReThrowError(error);
	if (error->sqlerrcode != ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE &&
		error->sqlerrcode != ERRCODE_INVALID_OBJECT_DEFINITION &&
		(error->hint == NULL || strstr(error->hint, "incmodel_full_refresh") == NULL))
		return NIL;
	return add(NIL,
			   (Problem){model->id, NULL, "refusing", DT_NOBEGIN, error->message, error->hint});
}

static List *
problems_of(Model *model)
{
	List *problems = model->is_edited && OidIsValid(model->target) && access_is_owner(model)
						 ? problems_foresee(model)
						 : NIL;

	foreach_ptr(const Consumer, consumer, consumers_stored(model))
		if (backlog_is_falling_behind(consumer))
			problems = add(problems,
						   (Problem){model->id, NULL, "backlog", DT_NOBEGIN,
									 "its stream has more changes pending than the source has rows",
									 "Run the model, or drop it."});
	return problems;
}

List *
problems_find(void)
{
	List *problems = NIL;

	foreach_ptr(const Model, found, catalog_list_models())
	{
		Model *model = access_may_see_status(found) ? catalog_load_model(found->id) : NULL;

		if (model != NULL)
			problems = list_concat(problems, problems_of(model));
	}
	foreach_ptr(const SourceAge, age, source_age_measure_all())
		if (age->detail != NULL)
			problems =
				add(problems,
					(Problem){0, age->source, "stale", age->since, age->detail,
							  "Look at what loads the source. incmodel_freshness() has its age."});
	return problems;
}
