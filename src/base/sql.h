/*
 * sql.h
 *	  Building and executing SQL.  Executing needs an SPI connection.
 */
#ifndef INCMODEL_BASE_SQL_H
#define INCMODEL_BASE_SQL_H

#include "access/tupdesc.h"
#include "tcop/dest.h"

typedef void (*RowCallback)(TupleTableSlot *row, void *state);

/* A destination that hands each row to "callback". */
extern DestReceiver *sql_row_receiver(RowCallback callback, void *state);

/* Runs one statement and returns the number of rows it processed. */
extern uint64 sql_execute(const char *sql);

/* The same for its rows.  The callback must not write: a parallel plan may be feeding it. */
extern uint64 sql_for_each_row(const char *sql, RowCallback callback, void *state);

/* Runs a SELECT of few rows, whose values sql_result() then gives as text, or NULL. */
extern uint64 sql_query(const char *sql);
extern char *sql_result(uint64 row, int column);

/* The first of them; NULL also if there is no row. */
extern char *sql_first_value(const char *sql);

/* A copy of a relation's columns.  Locks it. */
extern TupleDesc sql_table_columns(Oid relation);

/* What the type's output function makes of a value, and its input function of a text. */
extern char *sql_value_text(Oid type, Datum value);
extern Datum sql_text_value(Oid type, const char *text);

/* A column's type and any collation, for a message. */
extern char *sql_describe_type(Form_pg_attribute column);

/* These return SQL text that means the same under any search_path. */
extern char *sql_relation_name(Oid relation);
extern char *sql_operator(Oid operator_id);
extern char *sql_column_type(Form_pg_attribute column); /* with any COLLATE clause */
extern char *sql_cast(const char *expression, Form_pg_attribute column);
extern char *sql_column(const char *alias, TupleDesc desc, int index); /* alias may be NULL */
extern char *sql_columns(const char *alias, TupleDesc desc, const List *indexes);

/* The list 0 ... count - 1, for "all columns". */
extern List *sql_first_columns(int count);

/* A copy of the columns, with one more at the end. */
extern TupleDesc sql_with_column(TupleDesc columns, const char *name, Oid type);

/* The identifier in double quotes, even where it needs none. */
extern char *sql_always_quoted(const char *name);

extern void sql_execute_all(const List *statements);

/* SPI_connect(), which raises if it fails. The second is for a procedure that commits. */
extern void sql_connect(void);
extern void sql_connect_nonatomic(void);

#endif
