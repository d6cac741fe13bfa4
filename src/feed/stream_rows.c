/*
 * stream_rows.c
 *	  The rows of a run's streams, which incmodel.changes() hands to its query.
 */
#include "postgres.h"

#include "access/table.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "base/sql.h"
#include "capture/trigger.h"
#include "feed/replay.h"
#include "feed/stream_rows.h"
#include "query/execute.h"
#include "query/stream_shape.h"

struct StreamRows
{
	Oid source;
	Oid reader;
	Spool *rows;
	MemoryContextCallback withdrawal;
	StreamRows *next;

	/* While it is filled */
	bool is_hidden;
	int64 *last_id;
	Datum *values;
	bool *nulls;
};

static StreamRows *open_streams = NULL;

static void
withdraw(void *stream)
{
	for (StreamRows **link = &open_streams; *link != NULL; link = &(*link)->next)
		if (*link == stream)
		{
			*link = (*link)->next;
			return;
		}
}

static StreamRows *
open_empty(Oid source, int64 *last_id)
{
	StreamRows *stream = palloc(sizeof(StreamRows));
	TupleDesc columns = stream_columns(source);

	*stream = (StreamRows){source,
						   GetUserId(),
						   spool_begin(columns),
						   {withdraw, stream},
						   open_streams,
						   false,
						   last_id,
						   palloc(sizeof(Datum) * columns->natts),
						   palloc(sizeof(bool) * columns->natts)};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &stream->withdrawal);
	open_streams = stream;
	return stream;
}

/* The row has the stream's columns, but for the value of _change_id. */
static void
add_numbered(TupleTableSlot *row, void *state)
{
	StreamRows *stream = state;
	int width = stream->rows->desc->natts;

	slot_getallattrs(row);
	memcpy(stream->values, row->tts_values, sizeof(Datum) * width);
	memcpy(stream->nulls, row->tts_isnull, sizeof(bool) * width);
	stream->values[width - STREAM_EXTRA_COLUMNS + STREAM_CHANGE_ID] =
		Int64GetDatum(++*stream->last_id);
	spool_put_values(stream->rows, stream->values, stream->nulls);
}

/*
 * Raises inside a statement that is writing the source.  Its rows would be read from the table now
 * and logged when it ends, and so arrive twice.
 */
static void
check_no_statement_writes(Oid source)
{
	if (trigger_has_rows_to_log(source))
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("cannot start a stream of %s inside a statement that writes to it",
					   sql_relation_name(source)),
				errhint("Build the model in a statement of its own."));
}

static void
add_rows(StreamRows *stream, const char *condition, Snapshot snapshot)
{
	Oid source = stream->source;
	TupleDesc table = sql_table_columns(source);
	const char *own = sql_columns(NULL, table, stream_source_columns(table));

	execute_select(
		select_analyze(
			psprintf(
				"SELECT %s%s'INSERT'::pg_catalog.text, false, 0::pg_catalog.int8, pg_catalog.now() FROM %s WHERE %s",
				own, own[0] != '\0' ? ", " : "", sql_relation_name(source), condition),
			NULL),
		snapshot, true, add_numbered, stream);
}

void
stream_rows_add_table(StreamRows *stream, Snapshot snapshot)
{
	check_no_statement_writes(stream->source);
	add_rows(stream, "true", snapshot);
}

StreamRows *
stream_rows_open_rows(Oid source, const char *condition, Snapshot snapshot)
{
	StreamRows *stream = open_empty(source, palloc0(sizeof(int64)));

	/* The condition may read the stream that this one is to hide. */
	stream->is_hidden = true;
	add_rows(stream, condition, snapshot);
	stream->is_hidden = false;
	return stream;
}

StreamRows *
stream_rows_open_table(Oid source, Snapshot snapshot, int64 *last_id)
{
	StreamRows *stream = open_empty(source, last_id);

	stream_rows_add_table(stream, snapshot);
	return stream;
}

StreamRows *
stream_rows_open_backlog(const Backlog *backlog, DecodedColumns decoded, bool is_for_mirror,
						 int64 *last_id)
{
	StreamRows *stream = open_empty(backlog->consumer->capture.source, last_id);

	if (backlog->row_count > 0)
		replay_changes(backlog, stream->rows->desc, decoded, is_for_mirror, add_numbered, stream);
	return stream;
}

void
stream_rows_close(StreamRows *stream)
{
	withdraw(stream);
	spool_end(stream->rows);
}

Spool *
stream_rows_find(Oid source)
{
	for (StreamRows *stream = open_streams; stream != NULL; stream = stream->next)
		if (stream->source == source && stream->reader == GetUserId() && !stream->is_hidden)
			return stream->rows;
	return NULL;
}

void
stream_rows_copy(Oid source, TupleDesc columns, Tuplestorestate *destination)
{
	Spool *rows = stream_rows_find(source);
	bool fits = rows != NULL && rows->desc->natts == columns->natts;
	TupleTableSlot *row;

	for (int i = 0; fits && i < columns->natts; i++)
		fits = TupleDescAttr(columns, i)->atttypid == TupleDescAttr(rows->desc, i)->atttypid;
	if (!fits)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("a stream can only be read by its model's SELECT, during a run"),
				errhint("incmodel.models shows the number of pending changes."));

	spool_rewind(rows);
	while ((row = spool_next(rows)) != NULL)
		tuplestore_puttupleslot(destination, row);
}
