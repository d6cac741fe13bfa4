/*
 * locks.h
 *	  Locks on the extension's own objects.  They last until the end of the transaction.
 */
#ifndef INCMODEL_CATALOG_LOCKS_H
#define INCMODEL_CATALOG_LOCKS_H

#include "datatype/timestamp.h"
#include "storage/lockdefs.h"

extern bool catalog_lock_model(int32 id, LOCKMODE mode, bool wait);
extern bool catalog_holds_model_lock(int32 id, LOCKMODE mode);
extern void catalog_lock_name(const char *name);
extern void catalog_lock_window(int32 id, Timestamp start);

/* For whoever changes the set of a source's consumers; and whether another transaction is. */
extern void catalog_lock_consumers(Oid source);
extern bool catalog_consumers_are_changing(Oid source);

#endif
