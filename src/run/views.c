/*
 * views.c
 *	  View models that are in the way of a change, and are dropped and created again around it.
 *
 * Each is handled as its own owner.  It is made again from the SQL that it was last built from, in
 * which "SELECT *" follows the change; only if that no longer works, from what is registered now.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "model/access.h"
#include "model/json.h"
#include "model/settings.h"
#include "plan/planner.h"
#include "run/tests.h"
#include "run/views.h"
#include "target/changes.h"
#include "target/recreate.h"
#include "target/table.h"
#include "target/view.h"

typedef struct SetAside
{
	Model *model;
	ModelName name;
	List *saved;
	Jsonb *vars;
} SetAside;

static void
collect(List **models, List **strangers, Oid relation, const List *columns)
{
	check_stack_depth();
	foreach_oid(view, view_dependents(relation, columns))
	{
		List *found = catalog_find_models_by_target(view);
		bool is_new = true;

		if (found == NIL || get_rel_relkind(view) != RELKIND_VIEW)
		{
			*strangers = list_append_unique_oid(*strangers, view);
			continue;
		}
		foreach_ptr(Model, model, *models)
			is_new &= model->target != view;
		if (!is_new)
			continue;
		collect(models, strangers, view, NIL);
		*models = lappend(*models, linitial(found));
	}
}

List *
views_in_the_way(const RunPlan *plan)
{
	List *columns = changes_disturbed_columns(plan->column_changes);
	List *models = NIL;
	List *strangers = NIL;
	List *names = NIL;

	if (columns != NIL || OidIsValid(plan->obsolete_target))
		collect(&models, &strangers, plan->model->target, columns);
	if (strangers == NIL)
		return models;

	foreach_oid(oid, strangers)
		names = lappend(names, sql_relation_name(oid));
	ereport(
		ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
		errmsg("cannot change %s, because of views that depend on it: %s",
			   sql_relation_name(plan->model->target), text_join(names, ", ")),
		columns != NIL ? errdetail("%s", changes_describe(plan->column_changes))
					   : errdetail("It has to be dropped and created again."),
		errhint("Drop those views first, or register them as models, which are created again."));
}

List *
views_set_aside(const List *models)
{
	List *set_aside = NIL;
	ListCell *cell;

	foreach(cell, models)
	{
		SetAside *view = palloc0(sizeof(SetAside));
		RoleSwitch previous;
		bool dropped;

		view->model = access_open(lfirst(cell), ACCESS_DEPENDENT, LOCKING_WAIT, &dropped);
		if (view->model == NULL || !OidIsValid(view->model->target))
			continue;
		view->name = names_of_target(view->model);

		previous = settings_enter(view->model);
		view->saved = recreate_save(view->model->target);
		target_drop(view->model->target);
		settings_leave(previous);

		view->model->target = InvalidOid;
		set_aside = lcons(view, set_aside);
	}
	return set_aside;
}

static void
restore_as_built(void *state)
{
	SetAside *view = state;
	Model *model = view->model;

	view_store(model, view->name, select_analyze(model->progress.view_sql, NULL));
}

static void
restore_as_registered(void *state)
{
	SetAside *view = state;
	RunRequest request = {.vars = view->vars};
	Warnings warnings = {view->model->name, .hides_details = true};
	const RunPlan *plan = plan_begin(view->model, &request);

	if (plan->options->materialized != MATERIALIZED_VIEW)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("it is no longer registered as a view"));
	plan = plan_complete(plan, false);
	view_store(view->model, view->name, plan->select);
	tests_report(tests_run(plan, view->model->target, NULL), &warnings);
}

static ErrorData *
restore(SetAside *view)
{
	RoleSwitch previous = settings_enter(view->model);
	ErrorData *error = NULL;

	if (view->model->progress.view_sql == NULL || attempt_to_learn(restore_as_built, view) != NULL)
		error = attempt_to_learn(restore_as_registered, view);
	if (error == NULL)
		recreate_restore(view->model->target, view->saved);
	settings_leave(previous);
	return error;
}

void
views_restore(const List *set_aside, const RunPlan *cause)
{
	foreach_ptr(SetAside, view, set_aside)
	{
		bool is_own = view->model->owner == cause->model->owner;
		bool may_see = access_is_owner(view->model);
		ErrorData *error;

		/* Vars become SQL, so nobody's may reach another's model. */
		view->vars = is_own ? cause->request->vars : NULL;
		error = restore(view);

		/* One that is gone from its project must not hold up the rest. */
		if (error != NULL && is_own && view->model->is_deployed &&
			!dict_flag(json_to_dict(view->model->config, "config"), "enabled", true))
		{
			ereport(NOTICE, errmsg("the view of former model \"%s\" no longer fits, and is dropped",
								   view->model->name));
			view->model->target = InvalidOid;
		}
		else if (error != NULL)
			ereport(ERROR, errcode(error->sqlerrcode),
					errmsg("could not create view model \"%s\" again: %s", view->model->name,
						   may_see ? error->message : "only its owner is shown why"),
					may_see && error->detail != NULL ? errdetail_internal("%s", error->detail) : 0,
					errhint("Register that model so that it fits the change, or drop its view."));

		view->model->progress.built_as = options_materialization_name(MATERIALIZED_VIEW);
		catalog_update_progress(view->model, UPDATE_BY_COMMAND);
	}
}
