/*
 * partitioning.h
 *	  What option partition_by asks of a run: the grouping of rows, and native partitions.
 */
#ifndef INCMODEL_PLAN_PARTITIONING_H
#define INCMODEL_PLAN_PARTITIONING_H

#include "plan/plan.h"

/* The options that decide which rows lie together, as phrases to store and compare. */
extern List *partitioning_describe(const RunPlan *plan);

/* Raises if those have changed under an incremental run. */
extern void partitioning_check_unchanged(const RunPlan *plan);

/* Can a rebuild with these column changes not keep the table, for the way it is partitioned? */
extern bool partitioning_needs_new_table(const RunPlan *plan, const List *column_changes);

/* The column to partition a new table by, or NULL. */
extern const char *partitioning_column(const RunPlan *plan);

/* For a partition_by with a field, whose index in the job's layout it sets. */
extern Calendar partitioning_calendar(const RunPlan *plan, int *index);

/* Says in the plan's job which partitions the rows will need. */
extern void partitioning_plan_partitions(RunPlan *plan);

/* Do the changes touch the column that the target is partitioned by? */
extern bool partitioning_disturbs_column(const RunPlan *plan, const List *column_changes);

#endif
