/*
 * pushdown.h
 *	  The pushdown writer: statements between a work table and the target, which Citus's workers
 *	  execute, each on its own shards.
 */
#ifndef INCMODEL_WRITE_PUSHDOWN_H
#define INCMODEL_WRITE_PUSHDOWN_H

#include "write/reread.h"
#include "write/work_table.h"

/* Why it cannot do this job, to complete "because ...", or NULL. */
extern const char *pushdown_obstacle(const WriteJob *job);

/* Raises if a candidate has not survived a cast, or has another's unique key. */
extern void pushdown_check(const WorkTable *work);

/* Adds to "counts".  An append that may read a row twice needs an "overlap". */
extern void pushdown_write(WorkTable *work, Overlap *overlap, RowCounts *counts);

/*
 * The rows that were inserted or updated, with the target's columns, as an item of a FROM list that
 * still needs its alias.  The table must have had "keeps_written" set.
 */
extern char *pushdown_written_rows(const WorkTable *work);

#endif
