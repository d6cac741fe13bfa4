/*
 * late_changes.h
 *	  Refusing a change that a stream of the same transaction has already run past.
 */
#ifndef INCMODEL_CAPTURE_LATE_CHANGES_H
#define INCMODEL_CAPTURE_LATE_CHANGES_H

#include "catalog/changelog.h"

/* A stream has consumed this transaction's changes up to that command. */
extern void late_changes_note(int32 capture_id, int32 last_command, bool has_frozen_rows);

/* For a row's change that is about to be logged.  Raises if it is too late for its place. */
extern void late_changes_check(const Change *change, Oid relation);

#endif
