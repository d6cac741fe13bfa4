/*
 * views.h
 *	  View models that are in the way of a change, and are dropped and created again around it.
 */
#ifndef INCMODEL_RUN_VIEWS_H
#define INCMODEL_RUN_VIEWS_H

#include "plan/plan.h"

/*
 * The Model of each view that the plan's changes would break, directly or not, those that nothing
 * else depends on first.  Raises if one of those views is not a model.
 */
extern List *views_in_the_way(const RunPlan *plan);

/* Drops them.  Pass the result to views_restore() once the change is made. */
extern List *views_set_aside(const List *models);
extern void views_restore(const List *set_aside, const RunPlan *cause);

#endif
