/*
 * stream_rows.h
 *	  The rows of a run's streams, which incmodel.changes() hands to its query.
 *
 * A stream is open to the current user until it is closed, or the current memory context goes.
 */
#ifndef INCMODEL_FEED_STREAM_ROWS_H
#define INCMODEL_FEED_STREAM_ROWS_H

#include "base/spool.h"
#include "capture/values.h"
#include "progress/backlog.h"

typedef struct StreamRows StreamRows;

/* Both number the rows on from *last_id, and advance that. */
extern StreamRows *stream_rows_open_table(Oid source, Snapshot snapshot, int64 *last_id);
extern StreamRows *stream_rows_open_backlog(const Backlog *backlog, DecodedColumns decoded,
											bool is_for_mirror, int64 *last_id);
/* Adds each of the source's present rows, as an INSERT. */
extern void stream_rows_add_table(StreamRows *stream, Snapshot snapshot);
/*
 * The present rows that satisfy an SQL condition, which hide the source's open stream until closed.
 */
extern StreamRows *stream_rows_open_rows(Oid source, const char *condition, Snapshot snapshot);
extern void stream_rows_close(StreamRows *stream);

/* NULL unless it is open. */
extern Spool *stream_rows_find(Oid source);

/* Raises unless it is open, and has these columns. */
extern void stream_rows_copy(Oid source, TupleDesc columns, Tuplestorestate *destination);

#endif
