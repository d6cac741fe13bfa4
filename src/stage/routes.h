/*
 * routes.h
 *	  Choosing how the changes of each input find the slices of a query.
 *
 * Any determinant gives right results, so the choice is a matter of speed.
 */
#ifndef INCMODEL_STAGE_ROUTES_H
#define INCMODEL_STAGE_ROUTES_H

#include "stage/stage.h"

/*
 * Fills in the stage's occurrences, anchors and routes. The output columns in "unusable" cannot
 * name slices.
 */
extern void routes_plan(const StagePlan *plan, Stage *stage, const List *unusable);

/* NULL if a change of the occurrence needs the whole query. */
extern const Route *routes_find(const Stage *stage, const Occurrence *occurrence);

/*
 * The expressions over an occurrence that an anchor's columns are; NIL unless it determines them
 * all.
 */
extern List *routes_keys(const Occurrence *occurrence, const Anchor *anchor);

#endif
