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

/* The tables that hold the rows: the target's leaf partitions, or itself.  Locks them. */
extern List *partitions_leaves(Oid target, LOCKMODE mode);

/* Those of them that are foreign tables. */
extern List *partitions_foreign(Oid target);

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
