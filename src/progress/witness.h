/*
 * witness.h
 *	  Checking that a target still has a row as late as its mark, without an index on that column.
 *
 * The progress keeps the key of one such row, the witness, as each column's name and then its
 * value.
 */
#ifndef INCMODEL_PROGRESS_WITNESS_H
#define INCMODEL_PROGRESS_WITNESS_H

#include "executor/tuptable.h"

#include "progress/watermark.h"

typedef struct Witness Witness;

/*
 * For rows with these columns, of which "key_names" lists those by which the target finds a row
 * quickly.
 */
extern Witness *witness_begin(TupleDesc columns, const List *key_names);
extern void witness_keep(Witness *witness, TupleTableSlot *row);

/* NIL if no row was kept, or its key has a NULL. */
extern List *witness_as_texts(const Witness *witness);

/*
 * The mark if the witness is still there, or in a target without a key, any row as late.  Otherwise
 * the target's highest value, which may take a scan; its row then becomes the witness, by the
 * columns "key_names".
 */
extern NullableDatum witness_find_highest(Oid target, WatermarkColumn column, NullableDatum mark,
										  List **witness, const List *key_names);

#endif
