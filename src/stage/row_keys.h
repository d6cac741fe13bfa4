/*
 * row_keys.h
 *	  Giving a stage's query the columns that name its slices best, which the model need not select.
 */
#ifndef INCMODEL_STAGE_ROW_KEYS_H
#define INCMODEL_STAGE_ROW_KEYS_H

#include "stage/stage.h"

/* Adds all the columns of its tables that may be of use. */
extern void row_keys_offer(const StagePlan *plan, Query *query);

/*
 * Takes those after the first "width" out again, unless an anchor has them. The routes are then
 * void.
 */
extern void row_keys_keep_chosen(Stage *stage, int width);

#endif
