/*
 * locks.c
 *	  Locks on the extension's own objects.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/inval.h"

#include "base/compat.h"
#include "catalog/locks.h"
#include "catalog/statement.h"

/* The object locks' subid.  incmodel.models finds running models by the first. */
#define LOCK_ON_MODEL 0
#define LOCK_ON_NAME 1
#define LOCK_ON_WINDOW 2
#define LOCK_ON_SOURCE 3

static LOCKTAG
tag_of(uint32 object, uint16 subid)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, statement_relation("definition"), object, subid);
	return tag;
}

static bool
lock_object(uint32 object, uint16 subid, LOCKMODE mode, bool wait)
{
	LOCKTAG tag = tag_of(object, subid);

	if (LockAcquire(&tag, mode, false, !wait) == LOCKACQUIRE_NOT_AVAIL)
		return false;

	/* Learn what the previous holder did to the target. */
	AcceptInvalidationMessages();
	return true;
}

bool
catalog_lock_model(int32 id, LOCKMODE mode, bool wait)
{
	return lock_object(id, LOCK_ON_MODEL, mode, wait);
}

bool
catalog_holds_model_lock(int32 id, LOCKMODE mode)
{
	LOCKTAG tag = tag_of(id, LOCK_ON_MODEL);

	return compat_holds_lock(&tag, mode);
}

void
catalog_lock_name(const char *name)
{
	(void) lock_object(hash_bytes((const unsigned char *) name, (int) strlen(name)), LOCK_ON_NAME,
					   ExclusiveLock, true);
}

void
catalog_lock_window(int32 id, Timestamp start)
{
	(void) lock_object(hash_combine(id, hash_bytes((const unsigned char *) &start, sizeof(start))),
					   LOCK_ON_WINDOW, ExclusiveLock, true);
}

void
catalog_lock_consumers(Oid source)
{
	(void) lock_object(source, LOCK_ON_SOURCE, ExclusiveLock, true);
}

bool
catalog_consumers_are_changing(Oid source)
{
	LOCKTAG tag = tag_of(source, LOCK_ON_SOURCE);

	if (LockAcquire(&tag, ShareLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	(void) LockRelease(&tag, ShareLock, false);
	return false;
}
