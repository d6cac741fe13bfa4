/*
 * versioning.h
 *	  The strategy of a snapshot: which columns make a new version, and where its times go.
 */
#ifndef INCMODEL_PLAN_VERSIONING_H
#define INCMODEL_PLAN_VERSIONING_H

#include "plan/plan.h"

extern void versioning_plan(const RunPlan *plan, WriteJob *job);

#endif
