/*
 * duplicates.h
 *	  One error for a duplicate key, whether a sort or an index build finds it.
 */
#ifndef INCMODEL_WRITE_DUPLICATES_H
#define INCMODEL_WRITE_DUPLICATES_H

#include "write/job.h"

typedef enum DuplicatesPlace
{
	DUPLICATES_IN_QUERY,
	DUPLICATES_IN_TARGET,
} DuplicatesPlace;

extern void duplicates_report_key(DuplicatesPlace place, TupleTableSlot *row, const List *key);

/* Runs a step that may build the key's index, and rewords that index's complaint. */
extern void duplicates_guard(const WriteJob *job, DuplicatesPlace place,
							 void (*step)(const void *state), const void *state);

/* Raises if a key is twice among the "stored" rows that satisfy an SQL condition on DEST_ALIAS. */
extern void duplicates_check_stored(const WriteJob *job, const char *stored, const char *condition);

/*
 * The same for candidates, given as an item of a FROM list.  The second is for the columns that
 * find a row to update, unless the candidates are known to be unique in those.
 */
extern void duplicates_check_candidates(const WriteJob *job, const char *from);
extern void duplicates_check_matches(const WriteJob *job, const char *from);

#endif
