/*
 * outbox.h
 *	  The packs that a transaction is filling, and has yet to log.
 */
#ifndef INCMODEL_CAPTURE_OUTBOX_H
#define INCMODEL_CAPTURE_OUTBOX_H

#include "capture/packs.h"
#include "catalog/captures.h"

/* Either row may be NULL.  The change is in the log by the time that the transaction commits. */
extern void outbox_add(Capture capture, const Packer *packer, TupleTableSlot *old_row,
					   TupleTableSlot *new_row);

/* Logs them now, and makes them visible, for whoever is about to read or empty the log. */
extern void outbox_flush(void);

/* Has a run measure the source's packs when it commits, as a writer of so many changes would. */
extern void outbox_note_consumed(Capture capture, int64 rows, int64 last_id);

#endif
