/*
 * difference.h
 *	  The direct writer's way with a tracked model, most of whose rows are right already.
 */
#ifndef INCMODEL_WRITE_DIFFERENCE_H
#define INCMODEL_WRITE_DIFFERENCE_H

#include "write/candidates.h"

/* Makes the rows in the policy's slices, or all, equal the candidates.  Adds to "counts". */
extern void difference_write(const WriteJob *job, Candidates *candidates, RowCounts *counts);

#endif
