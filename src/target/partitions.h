/*
 * partitions.h
 *	  The partitions of a target that is partitioned by time.
 */
#ifndef INCMODEL_TARGET_PARTITIONS_H
#define INCMODEL_TARGET_PARTITIONS_H

#include "storage/lockdefs.h"

#include "base/window_set.h"

/* Is the target partitioned, however few partitions it has? */
extern bool partitions_divide(Oid target);

/* The tables that hold the rows: the target's leaf partitions, or itself.  NoLock is allowed. */
extern List *partitions_leaves(Oid target, LOCKMODE mode);

/* Those of them that are foreign tables. */
extern List *partitions_foreign(Oid target);

/*
 * The target, and those of its leaves that have a unique or exclusion index which is not part of
 * one of the target's.  Locks only those.
 */
extern List *partitions_with_own_keys(Oid target);

/* Two things that the catalog tells of a leaf that is not locked. */
extern bool partitions_is_plain(Oid leaf); /* a heap without triggers or generated columns */
extern bool partitions_may_be_published(Oid leaf);

/* The attribute number that the target is partitioned by ranges of; or InvalidAttrNumber. */
extern AttrNumber partitions_range_column(Oid target);

/* Is this attribute number part of the target's partition key? */
extern bool partitions_depend_on(Oid target, AttrNumber column);
extern bool partitions_depend_at_any_level(Oid target, AttrNumber column);

/*
 * Gives each window of that column a place.  Blocks no reader, unless there is a default partition.
 */
extern void partitions_cover(Oid target, const WindowSet *needed);

/* Returns the number of rows that they held. */
extern int64 partitions_drop_all(Oid target);

#endif
