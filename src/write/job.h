/*
 * job.h
 *	  What a writer is asked to do.  Strategies differ only in how they fill this in.
 */
#ifndef INCMODEL_WRITE_JOB_H
#define INCMODEL_WRITE_JOB_H

#include "base/expiry.h"
#include "base/spool.h"
#include "base/warnings.h"
#include "base/window_set.h"
#include "target/constraints.h"
#include "target/identity.h"
#include "target/indexes.h"
#include "target/layout.h"

#define NO_COLUMN (-1)

/* The names that predicates know the two sides by. */
#define DEST_ALIAS "dbt_internal_dest"
#define SOURCE_ALIAS "dbt_internal_source"

/* The target rows that the candidates speak for. */
typedef enum WriteScope
{
	SCOPE_NOTHING,
	SCOPE_KEYS,
	SCOPE_WINDOWS, /* of time; and their keys, if they have one */
	SCOPE_EVERYTHING,
} WriteScope;

/* Columns are indexes into the layout. */
typedef struct WritePolicy
{
	/* Among the candidates */
	List *key;
	bool key_is_unique;
	int latest_by;
	/*
	 * For dbt's idiom, the column that orders a key's versions.  One that an earlier run has loaded
	 * yields to a later one.  Those are the versions up to "loaded_up_to", or all if that is NULL.
	 */
	int versioned_by;
	const char *loaded_up_to;

	bool has_removals;	  /* a boolean after the last column says "remove this key" */
	const Expiry *expiry; /* or NULL; a key whose only row has expired is removed too */

	/* Against the target */
	WriteScope scope;
	List *match_columns; /* these find a row to update; without them, rows are replaced */
	List *update_columns;
	List *predicates;	   /* char *, each in parentheses */
	const char *condition; /* SQL on DEST_ALIAS that narrows SCOPE_EVERYTHING, or NULL */
	List *slices; /* the same in parts that have no row in common, each of which can use an index */

	/*
	 * For SCOPE_WINDOWS: a batch's window, or the partitions of an overwrite.  The candidates add
	 * to the latter.
	 */
	int window_column;
	WindowSet *windows;

	/* For insert_overwrite */
	bool overwrites;
	double max_shrink; /* negative for no limit */
	List *listed_keys; /* replaced even by nothing: each a list of SQL, for "listed_columns" */
	List *listed_columns;

	/*
	 * For append: where to look for rows that the target holds already, and the ever longer lists
	 * of volatile columns to overlook when rows find no partner without that.
	 */
	int reread_by;
	/* SQL for a value that the highest stored one has likely reached, or NULL. */
	const char *reread_mark;
	List *overlooked;
	List *same_row;			/* rows that are then left, and agree in these columns, are an error */
	bool refuses_held_rows; /* for an append without a filter */
} WritePolicy;

/* Columns are indexes into the layout. */
typedef struct BackfillPolicy
{
	List *columns; /* to fill; NIL for no backfill */
	List *key;
	List *identifying_columns; /* those that tell the rows of one key apart */
} BackfillPolicy;

/* For a snapshot.  Columns are indexes into the layout. */
typedef struct VersionPolicy
{
	int id; /* the first of those that the query does not have */
	int updated_at;
	int valid_from;
	int valid_to;
	const char *marker;	  /* the name of the target's column that says "deleted", or NULL */
	const char *open_end; /* SQL for what an open version has in valid_to, besides NULL */
	List *id_parts;		  /* SQL for the key, as it goes into an id */
	List *compared;
	/* A row has changed if the one compared column is later, and not if it differs. */
	bool is_by_time;
	bool follows_deletes;
	bool marks_deletes;
	bool checks_stored; /* the table may have two open versions of a key */
} VersionPolicy;

/* The rows that a run has inserted or updated, as the target has them. */
typedef struct WrittenRows
{
	const char *from; /* an item of a FROM list, which still needs its alias */
	TupleDesc columns;
	bool is_spooled; /* and so is out of reach of Citus's workers */
	bool is_empty;
} WrittenRows;

typedef struct WriteJob
{
	Oid target;
	bool target_is_new;		/* created by this run, and so its own new storage */
	bool is_unlogged;		/* new storage is to be */
	bool writes_difference; /* most rows are right already, so only the difference is written */
	bool is_partitioned;
	bool is_remote;				  /* it has rows on other servers: see remote.h */
	bool has_new_partitions_only; /* any that it has are dropped, and the new ones loaded in bulk */
	bool checks_stored_keys;	  /* no unique index vouches for them, and no earlier run either */
	int partition_by;
	WindowSet *needed_partitions; /* the candidates add to it; NULL if none are to be made */
	RowLayout *layout;
	WritePolicy policy;
	const VersionPolicy *versions; /* or NULL */
	List *column_changes;		   /* ColumnChange, to make before any row is written */
	BackfillPolicy backfill;
	ConstraintChanges constraints;
	List *hook_drops; /* statements that drop what hooks have made, for a swap */
	WantedIndexes indexes;
	IdentityPolicy identity;
	Warnings *warnings;
	Spool *written; /* if set, gets the rows inserted or updated, as the table has them */
	/*
	 * The feed sets these as it reads: stored rows with these values in those columns are deleted.
	 */
	Spool *vanished;
	const List *vanished_columns;

	/* For the pushdown writer */
	const char *why_not_pushed; /* if it was considered, and cannot be used */
	int distributed_by;			/* in the layout; NO_COLUMN for a local target */
	struct WorkTable *work;		/* the feed fills it before the rows are staged */

	const struct Writer *writer;
	bool may_pipe; /* the query cannot see rows that are written while it runs */
} WriteJob;

#endif
