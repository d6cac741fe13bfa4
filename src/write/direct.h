/*
 * direct.h
 *	  The direct writer: index probes and heap writes, with no SQL in between.
 */
#ifndef INCMODEL_WRITE_DIRECT_H
#define INCMODEL_WRITE_DIRECT_H

#include "write/reread.h"

/* Adds the rows inserted, updated and deleted to "counts". */
extern void direct_write(const WriteJob *job, Candidates *candidates, RowCounts *counts);

/*
 * Runs an append's query, and inserts at once the rows that are surely new: all of them, without
 * an "overlap".  Returns the others.
 */
extern Candidates *direct_pipe(const WriteJob *job, Overlap *overlap, RowSource produce,
							   void *source, RowCounts *counts);

#endif
