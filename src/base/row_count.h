/*
 * row_count.h
 *	  How many rows a table has, by the planner's guess.
 */
#ifndef INCMODEL_BASE_ROW_COUNT_H
#define INCMODEL_BASE_ROW_COUNT_H

#include "access/attnum.h"

/*
 * With those of its partitions, which need not be locked. Only one that is locked counts with its
 * present size.
 */
extern double row_count_estimate(Oid table);

/* How many different values a column has, by its statistics; 0 if there are none. */
extern double row_count_distinct(Oid table, AttrNumber column);

#endif
