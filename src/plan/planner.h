/*
 * planner.h
 *	  Making a plan.
 */
#ifndef INCMODEL_PLAN_PLANNER_H
#define INCMODEL_PLAN_PLANNER_H

#include "base/role.h"
#include "model/access.h"
#include "plan/plan.h"

/*
 * Becomes the model's owner, under its settings, until settings_leave(*caller); and begins a plan.
 * If the model's options resolve differently than they were stored, the model gets the new ones.
 */
extern const RunPlan *plan_enter(Model *model, const RunRequest *request, RoleSwitch *caller);

/* All of the rest must be called as the owner. */

/* Settles the options and the mode, which the pre-hooks need.  Looks at no source. */
extern const RunPlan *plan_begin(const Model *model, const RunRequest *request);

/*
 * Each of these returns a new plan that goes further than the one that was begun.  A complete one
 * may have another mode.  With "will_write", it holds the lock on the target that its writer needs.
 */
extern const RunPlan *plan_complete(const RunPlan *begun, bool will_write);
extern const RunPlan *plan_select_only(const RunPlan *begun);
extern const RunPlan *
plan_comparison(const RunPlan *begun); /* of the target with the whole query */

/* The rendered SELECT.  Needs no source to exist, unless the template calls watermark(). */
extern const char *plan_render(const RunPlan *begun);

/* Is the obsolete target a table, with another to take its place? */
extern bool plan_replaces_table(const RunPlan *plan);

/* The privilege that a run needs. */
extern ModelAccess plan_access(const RunRequest *request);

extern const char *plan_mode_name(RunMode mode);

#endif
