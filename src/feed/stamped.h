/*
 * stamped.h
 *	  What a row of a table that carries the watermark tells about the output rows that it goes
 *	  into.
 */
#ifndef INCMODEL_FEED_STAMPED_H
#define INCMODEL_FEED_STAMPED_H

#include "feed/group_set.h"
#include "feed/increment.h"

/* Does a row of the table tell the values of all these output columns, of which there are some? */
extern bool stamped_determines(const Occurrence *occurrence, const List *columns);

/* The expression over the table that gives the column in a row's own output row, or NULL. */
extern Expr *stamped_value(const RunPlan *plan, const Increment *increment,
						   const Occurrence *occurrence, int column);

/* The same for each of these columns; NIL unless all have one. */
extern List *stamped_values(const RunPlan *plan, const Increment *increment,
							const Occurrence *occurrence, const List *columns);

/* Adds the groups of the stamped tables' rows from the bound on, or of all their rows. */
extern void stamped_add_groups(GroupSet *set, const Increment *increment, bool is_unbounded);

#endif
