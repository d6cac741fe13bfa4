/*
 * overflow.h
 *	  Dropping a backlog of packs that has outgrown its source.
 */
#ifndef INCMODEL_CAPTURE_OVERFLOW_H
#define INCMODEL_CAPTURE_OVERFLOW_H

#include "catalog/changelog.h"

/* How many changes of a source may be pending before there is no gain in following them. */
extern double overflow_limit(Oid source);

/* For the changes that this transaction has logged or consumed. */
extern void overflow_note(Capture capture, int64 rows, int64 last_id);

/* Before that commits, and once it has ended. */
extern void overflow_check(void);
extern void overflow_forget(void);

/* Tells the tracked models that lack a pack up to this id that they must recompute. */
extern void overflow_log(int32 capture_id, int64 last_id);
extern int64 overflow_last_id(const Change *entry);

#endif
