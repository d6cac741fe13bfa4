/*
 * table.h
 *	  A target table: creating it, and finding out what may be done to it.
 */
#ifndef INCMODEL_TARGET_TABLE_H
#define INCMODEL_TARGET_TABLE_H

#include "access/tupdesc.h"
#include "utils/relcache.h"

#include "base/sql.h"
#include "model/names.h"

/* "partition_column" is quoted, or NULL for a plain table. */
extern Oid target_create_table(ModelName name, TupleDesc columns, const char *partition_column,
							   bool is_unlogged);

/* Drops a table or a view, never what depends on it. */
extern void target_drop(Oid target);

/* Raises if the table has become something that no writer handles. */
extern void target_check_writable(Relation target);

/* Has it foreign partitions, or does Citus manage it? */
#define TARGET_IS_REMOTE "the target has rows on other servers"
extern bool target_is_remote(Oid target);

/* These see what is committed now, whatever row security hides.  The second counts too. */
extern int64 target_count_rows(Oid target);
extern bool target_is_empty(Oid target);
extern int64 target_for_each_row(Relation target, RowCallback callback, void *state);

/* A select list that gives a row as the table has it, with NULL for each dropped column. */
extern char *target_row_sql(const char *alias, TupleDesc table);

/*
 * Why rows must go through SQL statements, or NULL if they need not.  The caller may do the work of
 * a capture's triggers itself.
 */
extern const char *target_needs_sql(Relation target, bool feeds_captures);
extern const char *target_leaf_needs_sql(Relation leaf, bool feeds_captures);

/* Why new storage must not be swapped in, or NULL if it may. */
extern const char *target_forbids_swap(Relation target);

/* Would nothing miss it if all partitions were dropped and filled anew? */
extern bool target_may_replace_partitions(Oid target);

/* For work on the whole table: raises if its policies hide a row from the current user. */
extern void target_check_nothing_hidden(Oid target);

/* The OIDs of the indexes that foreign keys refer to it by. */
extern List *target_referenced_indexes(Relation target);
extern bool target_is_referenced(Oid target);

extern bool target_is_published(Relation target);

/* Does a view, a function or the like keep the column from changing its type? */
extern bool target_column_has_dependents(Oid target, AttrNumber column);

#endif
