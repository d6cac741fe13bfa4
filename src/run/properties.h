/*
 * properties.h
 *	  What options ask of a target apart from its rows: its name, indexes, grants and logging.
 */
#ifndef INCMODEL_RUN_PROPERTIES_H
#define INCMODEL_RUN_PROPERTIES_H

#include "base/warnings.h"
#include "plan/plan.h"

/* Puts the target where the plan's "moves_to" says.  That outdates the plan. */
extern void properties_move(const RunPlan *plan, Model *model);

/* For a plan whose schema is planned: before the rows are written, and after. */
extern void properties_prepare(const RunPlan *plan, const WriteJob *job);
extern void properties_finish(const RunPlan *plan, const WriteJob *job, Outcome *outcome);

/* The statements that those would run on a target that exists. */
extern List *properties_explain(const RunPlan *plan);

#endif
