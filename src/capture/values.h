/*
 * values.h
 *	  A source's rows as the log holds them: arrays of text.
 *
 * Only text survives a dump into another encoding or architecture, with other OIDs for enums.  It
 * is written under settings that lose nothing and read back the same in any session.
 */
#ifndef INCMODEL_CAPTURE_VALUES_H
#define INCMODEL_CAPTURE_VALUES_H

#include "executor/tuptable.h"
#include "nodes/pg_list.h"

#include "catalog/changelog.h"

typedef struct RowEncoder RowEncoder;

/* As text or in a pack, two rows of this size stay well below the limit on a tuple. */
#define VALUES_MAX_ROW_BYTES (MaxAllocSize / 16)

/* The bytes in those of a row's columns (indexes) that vary in length.  The row may be NULL. */
extern Size values_size(TupleTableSlot *row, const List *columns);

/*
 * "names" lists the columns to log.  All are if "all" says so, or if one of those has been renamed
 * or dropped.
 */
extern RowEncoder *values_begin_encoding(TupleDesc table, const List *names, bool all);

/* Sets the change's three arrays.  Either row may be NULL.  False if they are too large to log. */
extern bool values_encode(RowEncoder *encoder, TupleTableSlot *old_row, TupleTableSlot *new_row,
						  Change *change);

/* A text[] of two elements, either of which may be NULL; and one of those. */
extern Datum values_pair(const char *first, const char *second);
extern char *values_element(Datum array, int index);

/* What a CHANGE_COLUMN says. */
typedef struct ColumnEvent
{
	int64 id;
	const char *old_name;
	const char *new_name;
} ColumnEvent;

typedef struct RowDecoder RowDecoder;

/* Lists of indexes into a table's columns. */
typedef struct DecodedColumns
{
	List *wanted;
	List *required; /* the others are NULL where they were not logged */
} DecodedColumns;

/*
 * Reads rows of a table that now has these columns.  "events" lists the
 * ColumnEvent of each unconsumed CHANGE_COLUMN, in order.  Call it under a model's settings.
 */
extern RowDecoder *values_begin_decoding(TupleDesc table, DecodedColumns columns,
										 const List *events);

/*
 * Fills arrays as wide as the table.  Raises if the log lacks a required column that the row had.
 */
extern void values_decode(RowDecoder *decoder, const Change *change, Datum row, Datum *values,
						  bool *nulls);

#endif
