/*
 * candidates.h
 *	  The query's rows, checked and settled among themselves, for any writer.
 */
#ifndef INCMODEL_WRITE_CANDIDATES_H
#define INCMODEL_WRITE_CANDIDATES_H

#include "base/spool.h"
#include "write/diff.h"
#include "write/write.h"

typedef struct Candidates Candidates;

typedef struct Candidate
{
	TupleTableSlot *row; /* starts with the layout's columns; deformed if it has a key */
	bool removes_key;	 /* then it is the only candidate of its key */
	bool starts_key;
	bool ends_key;
} Candidate;

/* Runs the query to its end.  The rows spill to disk past work_mem. */
extern Candidates *candidates_collect(const WriteJob *job, RowSource produce, void *source);

/*
 * The same by hand, for rows that have no key and are cast already.  The second is a RowCallback.
 */
extern Candidates *candidates_begin(const WriteJob *job);
extern void candidates_add(TupleTableSlot *row, void *state);

/*
 * The next candidate, valid until the following call; NULL at the end.  With a key they come in
 * its order, and one per key if it is unique: a duplicate or a tie raises an error here.
 */
extern const Candidate *candidates_next(Candidates *candidates);

/* For candidates without a key: all of them, and a way to have some passed over. */
extern Spool *candidates_spool(Candidates *candidates);
extern void candidates_skip(Candidates *candidates, const RowSet *held);

/* How many rows the query returned; how many of those read so far belong in the target. */
extern int64 candidates_collected(const Candidates *candidates);
extern int64 candidates_kept(const Candidates *candidates);

/* For an overwrite by value: each key read so far, followed by its number of rows. */
typedef struct KeySizes
{
	Spool *rows;
	List *patterns;
} KeySizes;

extern const KeySizes *candidates_key_sizes(const Candidates *candidates);

extern void candidates_end(Candidates *candidates);

#endif
