/*
 * indexes.h
 *	  The indexes that a model keeps on its target.
 */
#ifndef INCMODEL_TARGET_INDEXES_H
#define INCMODEL_TARGET_INDEXES_H

#include "base/index.h"

/* Lists of the target's attribute numbers. */
typedef struct WantedIndexes
{
	List *key;
	bool key_is_unique;
	List *ranges; /* columns that each need an index of their own, for max() or ">=" */
	int rising;	  /* a column that rises as rows are appended, so that a BRIN index will do; or 0 */
	List *composites;	/* lists of columns that need one together */
	List *long_columns; /* those among them that no B-tree may have: see long_values.h */
} WantedIndexes;

/* All the columns that are in any of them. */
extern List *indexes_searched_columns(const WantedIndexes *wanted);

/* A list of IndexShape for a locked table. */
extern List *indexes_existing(Oid target);

/* The index in a list of IndexShape that serves the key, whoever made it, or NULL. */
extern IndexShape *indexes_find_key(const List *existing, const WantedIndexes *wanted);

/* The statements that create what is missing.  "existing" is a list of IndexShape. */
extern List *indexes_missing(Oid target, TupleDesc columns, const List *existing,
							 const WantedIndexes *wanted);

/*
 * The statements that drop the model's own unique indexes on what is no longer a unique key, and
 * with "all_unused", its other leftovers too.  Dropping an index blocks the table's readers.
 */
extern List *indexes_obsolete(const List *existing, const WantedIndexes *wanted, bool all_unused);

/* These run those statements, on a table that must not be open. */
extern void indexes_create_missing(Oid target, const WantedIndexes *wanted);
extern void indexes_drop_obsolete(Oid target, const WantedIndexes *wanted, bool all_unused);

/* A BRIN index would otherwise leave new pages to VACUUM, and until then return them all. */
extern void indexes_summarize(Oid target);

/* Is this the name of an index that a model made for its key? */
extern bool indexes_is_own_key(const char *name);

#endif
