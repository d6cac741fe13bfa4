/*
 * group_rows.h
 *	  Reading and writing a summed stage's table, one group at a time.
 */
#ifndef INCMODEL_STAGE_GROUP_ROWS_H
#define INCMODEL_STAGE_GROUP_ROWS_H

#include "access/genam.h"

#include "stage/accumulators.h"
#include "stage/deltas.h"
#include "stage/storage.h"

typedef struct GroupRows
{
	const Refresh *refresh;
	const Stage *stage;
	SortSupport key_order; /* for each key */
	MemoryContext context; /* of the open group */

	/* The open group */
	bool is_stored;
	TupleTableSlot *row; /* has its keys */
	int64 rows;
	int64 spellers;
	Accumulator *accumulators;

	/* Private */
	StorageWriter *writer;
	Relation index;
	IndexScanDesc scan;
	TupleTableSlot *stored;
	FmgrInfo **hash_functions;
} GroupRows;

extern GroupRows *group_rows_begin(const Refresh *refresh, const Stage *stage);
extern void group_rows_end(GroupRows *groups);

/* All rows here are deformed, and start with the keys. Each group may be opened only once. */
extern void group_rows_open(GroupRows *groups, TupleTableSlot *keys);
extern bool group_rows_is_open_for(const GroupRows *groups, TupleTableSlot *keys);

/* Whether equal keys are also spelled as the open group's are; and spelling those anew. */
extern bool group_rows_is_spelled_as(const GroupRows *groups, TupleTableSlot *keys);
extern void group_rows_spell_as(GroupRows *groups, TupleTableSlot *keys);

/*
 * Writes the open group, or deletes it if it has no rows, and adds what has changed to the stage's
 * delta.
 */
extern void group_rows_close(GroupRows *groups);

#endif
