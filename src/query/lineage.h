/*
 * lineage.h
 *	  Where a query's output columns come from.
 */
#ifndef INCMODEL_QUERY_LINEAGE_H
#define INCMODEL_QUERY_LINEAGE_H

#include "query/select.h"

typedef struct LineageInput
{
	Oid relation;
	AttrNumber column;
	bool is_copied; /* its values reach the output as they are */
} LineageInput;

typedef struct StreamInput
{
	Oid source;
	const char *column;
	bool is_copied;
	bool is_in_condition;
} StreamInput;

/* Might a column have another value when the same row is read again? */
typedef enum Volatility
{
	VOLATILITY_NONE,
	VOLATILITY_POSSIBLE, /* a user's function is declared volatile, as functions are by default */
	VOLATILITY_LIKELY,	 /* a user's function has no argument to take its result from */
	VOLATILITY_CERTAIN,	 /* now(), random() and the like */
} Volatility;

typedef struct Lineage
{
	List *inputs;		 /* LineageInput */
	List *stream_inputs; /* StreamInput */
	Volatility volatility;
	bool combines_rows; /* an aggregate or a window function goes into it */
	bool totals_stream; /* it is a sum, a count or the like of a stream's rows */
	bool reads_clock;
	Oid table_reader; /* a user's function that seems to read a table */
} Lineage;

/* Follows one output column through views, subqueries, CTEs, joins and set operations. */
extern Lineage lineage_of_column(const Select *select, int index);

/* The same for all that decides which rows there are. */
extern Lineage lineage_of_conditions(const Select *select);

extern bool lineage_is_min_or_max(const Aggref *call);

/* The tables that the query reads, views expanded. */
extern List *lineage_tables(const Select *select);

/* Only those that its own text names. */
extern List *lineage_named_tables(const Select *select);

/* The source of a FROM item that is a stream, or InvalidOid. */
extern Oid lineage_stream_source(const RangeTblEntry *from);

/* The sources of the streams that it reads. */
extern List *lineage_streams(const Select *select);

/* A StreamInput for each column of a stream that bears on the result, be it only in a condition. */
extern List *lineage_stream_inputs(const Select *select);

#endif
