/*
 * changelog.h
 *	  The log of the captured sources' changes.
 *
 * None of this needs SPI, takes a predicate lock or waits for another transaction to end.
 */
#ifndef INCMODEL_CATALOG_CHANGELOG_H
#define INCMODEL_CATALOG_CHANGELOG_H

#include "datatype/timestamp.h"
#include "utils/snapshot.h"

#include "catalog/captures.h"

/* Stored, so the letters are fixed. */
typedef enum ChangeKind
{
	CHANGE_INSERT = 'I',
	CHANGE_UPDATE = 'U',
	CHANGE_DELETE = 'D',
	CHANGE_PACK = 'P',	   /* many of those three, for tracked models */
	CHANGE_OVERFLOW = 'O', /* packs were dropped; "columns" has the highest of their ids */

	/* "columns" has a column's old and new name, one of them NULL if it was added or dropped. */
	CHANGE_COLUMN = 'C',

	CHANGE_FILL = 'F',	 /* "columns" has an added column, whose default the old rows now have */
	CHANGE_TYPE = 'T',	 /* the text of earlier changes may no longer read back the same */
	CHANGE_WHOLE = 'W',	 /* a tracked model must recompute; a stream has missed nothing */
	CHANGE_COMMIT = 'E', /* its transaction is about to commit, and has waited for all it must */
	CHANGE_GAP = 'G',	 /* rows may have changed unseen; "columns" has the reason */
} ChangeKind;

#define NO_COMMAND (-1)
#define FREEZING_COMMAND (-2) /* a COPY FREEZE, whose rows forget which one it was */

/* See incmodel.change_log.  The three arrays and the pack are 0 for NULL. */
typedef struct Change
{
	int32 capture_id;
	ChangeKind kind;
	Datum columns;
	Datum old_row;
	Datum new_row;
	int32 command;
	int32 old_row_command;
	int32 packed_rows;
	Datum pack;

	/* The log fills these in. */
	int64 id;
	int64 transaction;
	TimestampTz changed_at;
	bool is_own;  /* this transaction logged it */
	bool is_open; /* another did, which has not ended */
} Change;

static inline ChangeKind
change_kind_of(bool has_old_row, bool has_new_row)
{
	return !has_old_row ? CHANGE_INSERT : !has_new_row ? CHANGE_DELETE : CHANGE_UPDATE;
}

/* As text, which a pack has not. */
static inline bool
change_has_row(const Change *change)
{
	return change->old_row != 0 || change->new_row != 0;
}

static inline bool
change_is_frozen_insert(const Change *change)
{
	return change->kind == CHANGE_INSERT && change->old_row_command == FREEZING_COMMAND;
}

/* Not once the extension has been dropped. */
extern bool changelog_exists(void);

extern void changelog_append(Change *change);

/* Should a trigger on this relation log for this capture? */
extern bool changelog_accepts(int32 capture_id, Oid relation);

/* Returns once every change that had its id by now is in the log, committed or not. */
extern void changelog_await_appends(void);

/*
 * Shows, in order, each change of the range that is committed or may yet be, and whether the
 * snapshot sees it.  The callback's memory is freed after each.
 */
typedef void (*ChangeCallback)(const Change *change, bool is_visible, void *state);

extern void changelog_scan(int32 capture_id, ChangeRange range, Snapshot snapshot,
						   ChangeCallback callback, void *state);

typedef enum Verdict
{
	VERDICT_DELETE,
	VERDICT_LATER, /* it stays, and the caller is to look at it again */
	VERDICT_PASS,
} Verdict;

/*
 * Deletes the range's committed changes; all of them, if there is no judge.  Returns the id up to
 * which nothing is left for later.
 */
typedef Verdict (*ChangeJudge)(const Change *change, void *state);
extern int64 changelog_delete(int32 capture_id, ChangeRange range, ChangeJudge judge, void *state);

#endif
