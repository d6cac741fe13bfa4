/*
 * reread.h
 *	  Making it harmless for append to read a row twice.
 */
#ifndef INCMODEL_WRITE_REREAD_H
#define INCMODEL_WRITE_REREAD_H

#include "write/candidates.h"
#include "write/remote.h"

typedef struct Overlap Overlap;

/* Call it before any row is written. */
extern Overlap *reread_begin(const WriteJob *job);

/* Is this candidate beyond all of the target's rows? */
extern bool reread_is_new(Overlap *overlap, TupleTableSlot *row);

/* Makes "candidates" pass over the rows that the target holds already, counting equal rows. */
extern void reread_skip_held_rows(Overlap *overlap, Remote *remote, Candidates *candidates);

/* Raises if the target holds one of the candidates already.  It reads all of the target. */
extern void reread_refuse_held_rows(const WriteJob *job, Candidates *candidates);

#endif
