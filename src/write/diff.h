/*
 * diff.h
 *	  Pairing stored rows with identical candidates, counting equal rows, in bounded memory.
 */
#ifndef INCMODEL_WRITE_DIFF_H
#define INCMODEL_WRITE_DIFF_H

#include "storage/itemptr.h"

#include "base/spool.h"

/* A set of positions in a spool, at one bit each. */
typedef struct RowSet
{
	uint8 *bits;
	int64 count;
} RowSet;

extern RowSet *row_set_create(int64 positions);

static inline bool
row_set_contains(const RowSet *set, int64 position)
{
	return (set->bits[position / BITS_PER_BYTE] & (1 << (position % BITS_PER_BYTE))) != 0;
}

/* It must not be there yet. */
static inline void
row_set_add(RowSet *set, int64 position)
{
	set->bits[position / BITS_PER_BYTE] |= 1 << (position % BITS_PER_BYTE);
	set->count++;
}

/* Copies the rows whose positions are not in the set. */
extern void row_set_spool_others(const RowSet *set, Spool *rows, Spool *others);

typedef struct RowDiff RowDiff;

#define NO_PARTNER (-1)

/* Rows count as identical if they agree, byte for byte, on the columns in "compared". */
extern RowDiff *diff_begin(TupleDesc columns, const List *compared);

/*
 * "attnums" says where each column is in "row"; NULL if they lead it, in order.  Among identical
 * rows, the lowest reference pairs with the lowest position.
 */
extern void diff_add_stored(RowDiff *diff, TupleTableSlot *row, const AttrNumber *attnums,
							int64 reference);
extern void diff_add_candidate(RowDiff *diff, TupleTableSlot *row, int64 position);

/*
 * A shortcut past the sorts, for a caller that minds not which equal rows pair up.  Allow it before
 * adding the stored rows.  A candidate that takes one is done with; add the others as usual,
 * but only after they have tried, and after the stored rows that they could pair with.
 */
extern void diff_allow_taking(RowDiff *diff);
extern bool diff_take_identical(RowDiff *diff, TupleTableSlot *candidate);

/* A table's rows that satisfy an SQL condition on DEST_ALIAS, referenced by their places. */
extern void diff_add_stored_where(RowDiff *diff, Oid table, const char *condition,
								  bool may_be_deleted);
extern void diff_add_named_where(RowDiff *diff, const char *relation, const char *condition,
								 bool may_be_deleted);
extern void diff_add_candidates(RowDiff *diff, Spool *rows);

/* Adds the paired candidates to any "held", and reports each stored row's partner or NO_PARTNER. */
typedef void (*PairCallback)(int64 reference, int64 position, void *state);
extern void diff_pair(RowDiff *diff, RowSet *held, PairCallback callback, void *state);

/*
 * The same for rows referenced by their places.  These return a spool of (incmodel_table,
 * incmodel_tid, incmodel_partner): of the unpaired rows that may be deleted, or of the paired ones.
 */
extern Spool *diff_finish(RowDiff *diff, RowSet *held);
extern Spool *diff_finish_paired(RowDiff *diff);

/* SQL: "this row of such a spool is this row of the target." */
#define DIFF_SAME_PLACE                                                                            \
	"incmodel_table OPERATOR(pg_catalog.=) " DEST_ALIAS ".tableoid AND "                           \
	"incmodel_tid OPERATOR(pg_catalog.=) " DEST_ALIAS ".ctid"

typedef struct RowPlace
{
	Oid table;
	ItemPointerData tid;
} RowPlace;

extern int64 diff_place_reference(RowDiff *diff, RowPlace place, bool may_be_deleted);

/* The place in two neighbouring columns of a row. */
extern RowPlace diff_place(TupleTableSlot *row, int index);

extern int64 diff_stored_count(const RowDiff *diff);

#endif
