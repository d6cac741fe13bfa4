/*
 * extremes.h
 *	  Keeping a BRIN index up to date at the cost of each page, and not of each row.
 */
#ifndef INCMODEL_WRITE_EXTREMES_H
#define INCMODEL_WRITE_EXTREMES_H

#include "nodes/execnodes.h"

typedef struct Extremes Extremes;

/* NULL unless the index has the minimum and maximum of one column that is passed by value. */
extern Extremes *extremes_begin(Relation table, Relation index, IndexInfo *info);

/* The row is in the table already.  Its entry may be held back until extremes_flush(). */
extern void extremes_add(Extremes *extremes, TupleTableSlot *row);
extern void extremes_flush(Extremes *extremes);

#endif
