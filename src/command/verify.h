/*
 * verify.h
 *	  Comparing a target with its full query.
 */
#ifndef INCMODEL_COMMAND_VERIFY_H
#define INCMODEL_COMMAND_VERIFY_H

#include "plan/plan.h"

typedef struct Verification
{
	int64 missing_rows;
	int64 extra_rows;
	const char *sample; /* a line for each of a few such rows; NULL if there are none */
} Verification;

/* For a plan that has just been begun, on a target that exists. */
extern Verification verify_target(const RunPlan *begun);

#endif
