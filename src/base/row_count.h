/*
 * row_count.h
 *	  How many rows a table has, by the planner's guess.
 */
#ifndef INCMODEL_BASE_ROW_COUNT_H
#define INCMODEL_BASE_ROW_COUNT_H

/*
 * With those of its partitions, which need not be locked. Only one that is locked counts with its
 * present size.
 */
extern double row_count_estimate(Oid table);

#endif
