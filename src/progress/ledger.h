/*
 * ledger.h
 *	  Which windows of a microbatch model are due.
 */
#ifndef INCMODEL_PROGRESS_LEDGER_H
#define INCMODEL_PROGRESS_LEDGER_H

#include "base/window_set.h"

/* Adds the windows that a stretch of time touches.  Raises if that makes too many for one run. */
extern void ledger_add_range(WindowSet *batches, Window range);

/*
 * Adds the windows of "range" that are not done; and wherever they are, those that failed or were
 * open.  "entries" is a list of LedgerEntry.
 */
extern void ledger_add_due(WindowSet *batches, Window range, const List *entries);

/* Adds the last "count" windows of "range". */
extern void ledger_add_recent(WindowSet *batches, Window range, int count);

#endif
