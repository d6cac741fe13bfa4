/*
 * edits.h
 *	  The transactions that have written to a tracked target since its last run.
 */
#ifndef INCMODEL_CATALOG_EDITS_H
#define INCMODEL_CATALOG_EDITS_H

#include "utils/snapshot.h"

extern void catalog_note_edit(int32 model_id);
extern bool catalog_has_edits(int32 model_id, Snapshot snapshot);

/* Forgets those that the snapshot sees, or with InvalidSnapshot all. */
extern void catalog_forget_edits(int32 model_id, Snapshot snapshot);
extern void catalog_forget_own_edit(int32 model_id);

#endif
