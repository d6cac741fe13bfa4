/*
 * overwrite.h
 *	  Strategy insert_overwrite, which replaces whole partitions.
 */
#ifndef INCMODEL_PLAN_OVERWRITE_H
#define INCMODEL_PLAN_OVERWRITE_H

#include "plan/plan.h"

extern void overwrite_plan(const RunPlan *plan, WriteJob *job);

#endif
