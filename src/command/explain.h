/*
 * explain.h
 *	  A plan, in words.
 */
#ifndef INCMODEL_COMMAND_EXPLAIN_H
#define INCMODEL_COMMAND_EXPLAIN_H

#include "plan/plan.h"

/* For a plan that has just been begun.  Each line ends in a line break. */
extern char *explain_plan(const RunPlan *begun);

#endif
