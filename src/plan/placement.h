/*
 * placement.h
 *	  What a run may do to a target with rows on other servers, and option distribute_by.
 */
#ifndef INCMODEL_PLAN_PLACEMENT_H
#define INCMODEL_PLAN_PLACEMENT_H

#include "feed/feed.h"

/* Right after this transaction has first locked the model.  Raises if a run could miss rows. */
extern void placement_check_servers_are_unused(const Model *model);

/* Before the hooks.  Raises if the run would take its progress from rows on other servers. */
extern void placement_check_progress(const RunPlan *plan);

/* Raises if the table is to be dropped, and would leave its rows on other servers. */
extern void placement_check_replacement(const RunPlan *plan);

/* For a full refresh: must the table be created anew, to be distributed as asked? */
extern bool placement_needs_new_table(const RunPlan *plan);

/* Fits the job to such a target, before its writer is chosen.  Raises what cannot be done there. */
extern void placement_plan(RunPlan *plan);

/* Gives the reading's job the pushdown writer if that can do it, and otherwise notes why not. */
extern void placement_consider_pushdown(Reading *reading);

/* Distributes the new and empty target, if the model asks for that. */
extern void placement_apply(const RunPlan *plan, Oid target);

#endif
