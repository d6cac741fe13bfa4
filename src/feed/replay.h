/*
 * replay.h
 *	  A backlog's changes as the rows of a stream, in an order that a copy can follow.
 */
#ifndef INCMODEL_FEED_REPLAY_H
#define INCMODEL_FEED_REPLAY_H

#include "capture/values.h"
#include "progress/backlog.h"
#include "query/execute.h"

/* Each row has the stream's columns, but the log's own id as its _change_id. */
extern void replay_changes(const Backlog *backlog, TupleDesc columns, DecodedColumns decoded,
						   bool is_for_mirror, RowCallback callback, void *state);

/* For a mirror.  Raises if this transaction may have doubled a deferred key of the source. */
extern void replay_check_keys_are_settled(Oid source);

#endif
