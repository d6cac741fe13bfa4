/*
 * sums.h
 *	  Adjusting a summed stage by the changes of its input.
 */
#ifndef INCMODEL_STAGE_SUMS_H
#define INCMODEL_STAGE_SUMS_H

#include "stage/deltas.h"

extern void sums_refresh(const Refresh *refresh, const Stage *stage);

#endif
