/*
 * summable.h
 *	  What can be adjusted by a change alone, without the rows that stay.
 */
#ifndef INCMODEL_STAGE_SUMMABLE_H
#define INCMODEL_STAGE_SUMMABLE_H

#include "stage/stage.h"

/*
 * Describes an aggregate, and sets the value that each row gives it. NULL if it cannot be adjusted
 * exactly.
 */
extern StageAggregate *summable_aggregate(const Aggref *call, Expr **argument);

/* Is that value counted only once for each group? */
extern bool summable_is_distinct(const StageAggregate *aggregate, const Aggref *call);

/* Can a summed stage find its groups by such a key? */
extern bool summable_key(const Expr *key);

/* Does each row of its tables give its own output rows, whatever other rows there are? */
extern bool summable_is_row_by_row(const StagePlan *plan, Query *query);

/* Does one of the clauses after its WHERE look at several rows together? */
extern bool summable_combines_rows(const Query *query);

#endif
