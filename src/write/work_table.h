/*
 * work_table.h
 *	  The candidates of the pushdown writer, in a table whose shards lie beside the target's.
 *
 * No snapshot spans two statements on Citus's workers.  So the query's rows are stored once, and
 * the marks, the checks and the writes all go by what was stored.  The table is dropped before the
 * pass ends, and so no other session ever sees it.
 *
 * Besides candidates it can hold markers, which have only a key.  A feed uses them for the keys
 * that it has yet to read.  One that it leaves behind removes its key from the target.
 */
#ifndef INCMODEL_WRITE_WORK_TABLE_H
#define INCMODEL_WRITE_WORK_TABLE_H

#include "nodes/parsenodes.h"
#include "utils/snapshot.h"

#include "base/sql.h"
#include "write/job.h"

/* The column that is true in a marker, and NULL in a candidate. */
#define IS_MARKER "incmodel_is_marker"

/* The column that has the query's own value of one that is cast, by its index. */
#define UNCAST_COLUMN "incmodel_uncast_%d"

typedef struct WorkTable
{
	const WriteJob *job;
	const char *name;
	const char *columns; /* the layout's, as a list */
	Snapshot snapshot;	 /* for the sources, where they are local */
	bool keeps_written;	 /* see pushdown_written_rows() */
	bool has_markers;
	int64 candidates;
} WorkTable;

/* Warns and returns NULL if the server will not have it, as while Citus is moving a shard. */
extern WorkTable *work_table_create(const WriteJob *job, Snapshot snapshot);
extern void work_table_drop(WorkTable *work);

/* Adds those rows of a query with the candidates' columns that meet a condition on SOURCE_ALIAS. */
extern void work_table_add(WorkTable *work, const Query *rows, const char *condition);

/* Adds a marker for each row of a query that has these columns of the layout. */
extern void work_table_add_markers(WorkTable *work, const Query *rows, const List *columns);

/* Deletes the candidates that meet a condition on SOURCE_ALIAS. */
extern void work_table_discard(WorkTable *work, const char *condition);
extern void work_table_discard_markers(WorkTable *work);

/* Hands over the layout's columns of the rows that an SQL clause on SOURCE_ALIAS chooses. */
extern void work_table_read(const WorkTable *work, const char *clause, RowCallback callback,
							void *state);

/*
 * The first makes an item of a FROM list, named SOURCE_ALIAS, that has these columns of the query.
 * The second executes a statement with such an item, in whose place it puts "rows".
 */
extern char *work_table_source(const WorkTable *work, const List *columns);
extern int64 work_table_execute(const WorkTable *work, const char *sql, const Query *rows);

/*
 * Conditions on DEST_ALIAS and SOURCE_ALIAS, of which exactly one holds if the two rows agree in
 * these columns.  The second does without the one for NULLs if no row of the work table has any.
 */
extern List *work_table_all_matches(const WorkTable *work, const List *key);
extern List *work_table_matches(const WorkTable *work, const List *key);

/* The layout's columns whose values a cast could change. */
extern List *work_table_risky_columns(const RowLayout *layout);

#endif
