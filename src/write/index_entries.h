/*
 * index_entries.h
 *	  Adding index entries for rows that were written without SQL.
 */
#ifndef INCMODEL_WRITE_INDEX_ENTRIES_H
#define INCMODEL_WRITE_INDEX_ENTRIES_H

#include "base/compat.h"

typedef struct IndexEntries IndexEntries;

/* For rows that follow no column's order. */
#define SORTED_BY_NOTHING ((AttrNumber) -1)

/*
 * Opens the indexes of result's table.  "sorted_by" is the column that rows come in order of, or
 * InvalidAttrNumber if they may well be in the order of any.
 */
extern IndexEntries *index_entries_begin(ResultRelInfo *result, EState *estate,
										 AttrNumber sorted_by);

/* Might adding an entry call a user's function? */
extern bool index_entries_run_expressions(const IndexEntries *entries);

/* "replaced" is the row's deformed earlier version, or NULL. */
extern void index_entries_add(IndexEntries *entries, TupleTableSlot *row, TupleTableSlot *replaced,
							  CompatUpdateIndexes which);

/* Until this call, some indexes lack the new rows. */
extern void index_entries_end(IndexEntries *entries);

#endif
