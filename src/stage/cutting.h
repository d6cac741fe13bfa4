/*
 * cutting.h
 *	  Deciding where a tracked model's query is cut into stages.
 */
#ifndef INCMODEL_STAGE_CUTTING_H
#define INCMODEL_STAGE_CUTTING_H

#include "stage/stage.h"

/*
 * The first step, which finds the sources. The plan takes over the query, which must be flattened.
 */
extern StagePlan *cutting_begin(Query *query, TupleDesc columns);

/* The second. The target's columns in "unusable" cannot name its slices. */
extern void cutting_finish(StagePlan *plan, const List *unusable, bool has_volatile_columns);

#endif
