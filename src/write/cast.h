/*
 * cast.h
 *	  Converting the query's values to the target's types, without loss.
 */
#ifndef INCMODEL_WRITE_CAST_H
#define INCMODEL_WRITE_CAST_H

#include "base/sql.h"
#include "write/job.h"

typedef struct RowSink
{
	RowCallback callback;
	void *state;
} RowSink;

/*
 * A sink that converts each row and passes it on as a row of "output", which starts with the
 * layout's columns.  It is "next" itself if there is nothing to convert.
 */
extern RowSink cast_rows(const WriteJob *job, TupleDesc output, RowSink next);

/* Must a value be cast back, to see whether it has survived? */
extern bool cast_may_lose(Form_pg_attribute from, Form_pg_attribute to);

/* Raises the error for a value of the query's row that would not survive. */
extern void cast_report_loss(TupleTableSlot *row, int index, Form_pg_attribute to);

/* A sink for the target's rows, which raises if one would not survive a list of ColumnChange. */
extern RowSink cast_check_stored(const List *changes);

#endif
