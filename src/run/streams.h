/*
 * streams.h
 *	  The rows of a run's streams, which incmodel.changes() hands to its query.
 *
 * A stream is open to the current user until it is closed, or the current memory context goes.
 */
#ifndef INCMODEL_RUN_STREAMS_H
#define INCMODEL_RUN_STREAMS_H

#include "base/spool.h"
#include "progress/backlog.h"

typedef struct Stream Stream;

/* Both number the rows on from *last_id, and advance that. */
extern Stream *streams_open_table(Oid source, Snapshot snapshot, int64 *last_id);
extern Stream *streams_open_backlog(const Backlog *backlog, bool is_for_mirror, int64 *last_id);
/* Adds each of the source's present rows, as an INSERT. */
extern void streams_add_table(Stream *stream, Snapshot snapshot);
/*
 * The present rows that satisfy an SQL condition, which hide the source's open stream until closed.
 */
extern Stream *streams_open_rows(Oid source, const char *condition, Snapshot snapshot);
extern void streams_close(Stream *stream);

/* NULL unless it is open. */
extern Spool *streams_find(Oid source);

/* Raises unless it is open, and has these columns. */
extern void streams_copy(Oid source, TupleDesc columns, Tuplestorestate *destination);

#endif
