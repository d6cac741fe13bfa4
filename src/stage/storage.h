/*
 * storage.h
 *	  The tables that hold a model's stages.
 *
 * They are unlogged members of the extension, on which nobody has a privilege.  So no dump, standby
 * or subscriber gets them, and where they are missing or a crash has emptied them, they are
 * rebuilt.
 */
#ifndef INCMODEL_STAGE_STORAGE_H
#define INCMODEL_STAGE_STORAGE_H

#include "stage/stage.h"
#include "write/heap.h"

/* InvalidOid if there is none. */
extern Oid storage_find(int32 model_id, int stage_number);

/* Does each stage have a table with its columns, that has not lost its rows? */
extern bool storage_is_sound(int32 model_id, const StagePlan *plan);

/* An empty one. Its indexes and statistics are made once it is loaded. */
extern void storage_create(int32 model_id, const Stage *stage);
extern void storage_finish(int32 model_id, const Stage *stage);

extern void storage_drop_all(int32 model_id);

/* With their indexes. */
extern int64 storage_bytes(int32 model_id);

/*
 * What a summed stage's table has after the stage's own columns. The last two come for each
 * aggregate.
 */
enum
{
	STORAGE_HASH,	  /* of the keys */
	STORAGE_ROWS,	  /* in the group */
	STORAGE_SPELLERS, /* how many of those, at least, spell the keys as they are stored */
	STORAGE_TALLY,
	STORAGE_TOTAL,
};

#define STORAGE_COLUMN(stage, which) ((stage)->columns->natts + (which))
#define STORAGE_AGGREGATE_COLUMN(stage, aggregate, which)                                          \
	(STORAGE_COLUMN(stage, which) + 2 * (aggregate))

/* The index on that hash. */
extern Oid storage_hash_index(Relation table);

typedef struct StorageWriter
{
	Relation table;
	HeapWriter *heap;
	RowCounts counts;
} StorageWriter;

extern StorageWriter *storage_begin_writing(int32 model_id, const Stage *stage);
extern void storage_end_writing(StorageWriter *writer);

#endif
