/*
 * hooks.h
 *	  The statements that a model runs before and after its own.
 */
#ifndef INCMODEL_RUN_HOOKS_H
#define INCMODEL_RUN_HOOKS_H

#include "plan/plan.h"

/* The rendered statements, in the order in which they run. */
extern List *hooks_before(const RunPlan *plan);
extern List *hooks_after(const RunPlan *plan, bool is_incremental);

/* If the run "spans_commits", returns the statements with which they changed settings, or NULL. */
extern const char *hooks_run_before(const RunPlan *plan, Model *model, bool spans_commits);
extern void hooks_repeat_settings(Model *model, const char *statements);

extern void hooks_run_after(const RunPlan *plan, Model *model, bool is_incremental);

#endif
