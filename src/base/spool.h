/*
 * spool.h
 *	  Rows kept for later, on disk past work_mem, that both C and SQL can read.
 */
#ifndef INCMODEL_BASE_SPOOL_H
#define INCMODEL_BASE_SPOOL_H

#include "executor/tuptable.h"
#include "utils/queryenvironment.h"
#include "utils/tuplestore.h"

typedef struct Spool
{
	TupleDesc desc;
	int64 count;
	Tuplestorestate *store;
	TupleTableSlot *slot;
} Spool;

extern Spool *spool_begin(TupleDesc desc);
extern void spool_end(Spool *spool);

/* Both take the leading columns of what they are given. */
extern void spool_put(Spool *spool, TupleTableSlot *row);
extern void spool_put_values(Spool *spool, Datum *values, bool *nulls);

/* The rows of a statement, which must have the spool's column types. */
extern void spool_add_result(Spool *spool, const char *sql);
extern Spool *spool_query(TupleDesc desc, const char *sql);

extern void spool_rewind(Spool *spool);

/* The next row, valid until the following call; NULL at the end. */
extern TupleTableSlot *spool_next(Spool *spool);

/* The spool as a relation that a query can name. */
extern EphemeralNamedRelation spool_as_relation(Spool *spool, const char *name);

/* The same for all SQL of this SPI connection.  Withdrawing it also ends it. */
extern void spool_publish(Spool *spool, const char *name);
extern void spool_unpublish(const char *name);
extern void spool_withdraw(Spool *spool, const char *name);

/* spool_put() as a RowCallback. */
extern void spool_keep_row(TupleTableSlot *row, void *spool);

#endif
