/*
 * captures.h
 *	  Which tables' changes are logged, and which models consume them.
 */
#ifndef INCMODEL_CATALOG_CAPTURES_H
#define INCMODEL_CATALOG_CAPTURES_H

#include "nodes/pg_list.h"

/* How the name of each trigger that logs changes begins. */
#define CAPTURE_TRIGGER_PREFIX "incmodel_capture_"

typedef struct Capture
{
	int32 id; /* 0 if there is none */
	Oid source;
} Capture;

/* Of change ids, both included. */
typedef struct ChangeRange
{
	int64 first;
	int64 last;
} ChangeRange;

/* All changes up to "last" are consumed, except for those in the holes, which are in order. */
typedef struct Position
{
	int64 last;
	ChangeRange *holes;
	int hole_count;
} Position;

/* See incmodel.consumer. */
typedef struct Consumer
{
	int32 model_id;
	Capture capture;
	List *columns; /* char *; for a stream, NIL stands for all */
	bool is_stream;
	bool reads_packs;
	bool has_started;
	Position position;
	int64 swept_to;
	bool has_new_needs; /* which are not stored yet */
} Consumer;

extern bool catalog_has_captures(void);
extern Capture catalog_find_capture(Oid source);
extern Capture catalog_insert_capture(Oid source);

/* With its members and consumers, but not its changes. */
extern void catalog_delete_capture(int32 id);

/* A list of Capture: those that have one of these relations as a member. */
extern List *catalog_find_captures(const List *relations);
extern List *catalog_list_captures(void);

/* For the sql_drop event: forgets the dropped members, and returns the Capture of each. */
extern List *catalog_forget_dropped_members(void);

/* A trigger or a column */
typedef struct DroppedPart
{
	Oid relation;
	const char *name;
} DroppedPart;

/* For the same event: a list of those that were dropped by name, and may be a capture's. */
extern List *catalog_find_dropped_triggers(void);

/* And of the columns, of any table or type, that went only by CASCADE. */
extern List *catalog_find_cascaded_columns(void);

extern List *catalog_load_members(int32 capture_id);
extern void catalog_change_members(int32 capture_id, const List *added, const List *removed);

/* Lists of Consumer. */
extern List *catalog_consumers_of_model(int32 model_id);
extern List *catalog_consumers_of_capture(int32 capture_id);

extern void catalog_store_consumer(const Consumer *consumer);
extern void catalog_delete_consumer(const Consumer *consumer);

#endif
