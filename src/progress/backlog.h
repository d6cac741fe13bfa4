/*
 * backlog.h
 *	  The changes of one source that one model has yet to consume.
 */
#ifndef INCMODEL_PROGRESS_BACKLOG_H
#define INCMODEL_PROGRESS_BACKLOG_H

#include "base/spool.h"
#include "catalog/changelog.h"

/* What a CHANGE_FILL says. */
typedef struct FilledColumn
{
	const char *name; /* as it is now */
	int64 transaction;
	int32 command;
} FilledColumn;

typedef struct Backlog
{
	Consumer *consumer;
	Snapshot snapshot;

	int64 row_count;	 /* an update counts as one */
	int64 other_count;	 /* of entries that are not a row's */
	int64 first_id;		 /* of them all, or 0 */
	bool has_overflowed; /* packs that it needs were dropped */
	/* After the snapshot, the source was altered or truncated, or packs were dropped. */
	bool lacks_later_changes;
	bool has_altered_type;
	bool has_commits;		  /* some were made while the source had a deferrable key */
	bool has_own_deletions;	  /* a transaction deleted or updated a row that it had made */
	bool has_own_frozen_rows; /* this one has made some, with COPY FREEZE */
	int32 last_own_command;	  /* with which this one changed a row, or NO_COMMAND */
	const char *gap;		  /* the reason for the first, if there is one */
	List *column_events;	  /* ColumnEvent */
	List *filled_columns;	  /* FilledColumn */
	Position consumed;		  /* the consumer's, once it has consumed all this */
} Backlog;

/* Exactly those that the snapshot sees.  The source must be locked. */
extern Backlog *backlog_survey(Consumer *consumer, Snapshot snapshot);

/* Shows the changes of rows among them, and each CHANGE_COMMIT, in the log's order. */
typedef void (*BacklogCallback)(const Change *change, void *state);

extern void backlog_for_each_row(const Backlog *backlog, BacklogCallback callback, void *state);

/*
 * The same for a tracked model: see packs_read().  Raises if a writer has dropped packs meanwhile.
 */
extern void backlog_unpack(const Backlog *backlog, const List *wanted, Spool *came, Spool *gone);

/* Has a stream more changes pending than its source has rows? */
extern bool backlog_is_falling_behind(const Consumer *consumer);

/* Stores the new position, and deletes from the log what no consumer needs any more. */
extern void backlog_consume(const Backlog *backlog);

/* Over all its sources; -1 if the model consumes none. */
extern int64 backlog_size_of_model(int32 model_id);

#endif
