/*
 * schema.h
 *	  What a run does about the differences between the query's columns and the target's.
 */
#ifndef INCMODEL_PLAN_SCHEMA_H
#define INCMODEL_PLAN_SCHEMA_H

#include "plan/plan.h"

/*
 * Fills in the plan's table and column changes, and returns its mode.  Or it returns another mode
 * that the columns call for, and the plan is to be made again.
 */
extern RunMode schema_plan(RunPlan *plan);

/* Narrows plan->select to the columns that plan->table has.  Raises if the run needs another. */
extern void schema_leave_out_new_columns(RunPlan *plan);

/* Those of a list of ColumnChange that do more than narrow a type. */
extern List *schema_without_narrowings(const List *differences);

/*
 * Warns if the template's incremental branch has other columns than the plan's SELECT, or raises
 * if the next run would fail for that.
 */
extern void schema_check_branch(const RunPlan *plan, const Select *incremental, Warnings *warnings);

/* For a plan that has been carried out. */
extern void schema_warn(const RunPlan *plan, Warnings *warnings);

#endif
