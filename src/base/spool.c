/*
 * spool.c
 *	  Rows kept for later, on disk past work_mem, that both C and SQL can read.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"

#include "base/spool.h"
#include "base/sql.h"

Spool *
spool_begin(TupleDesc desc)
{
	Spool *spool = palloc0(sizeof(Spool));

	spool->desc = desc;
	spool->store = tuplestore_begin_heap(false, false, work_mem);
	spool->slot = MakeSingleTupleTableSlot(desc, &TTSOpsMinimalTuple);
	return spool;
}

void
spool_end(Spool *spool)
{
	ExecDropSingleTupleTableSlot(spool->slot);
	tuplestore_end(spool->store);
}

void
spool_put(Spool *spool, TupleTableSlot *row)
{
	if (row->tts_tupleDescriptor->natts > spool->desc->natts)
	{
		slot_getsomeattrs(row, spool->desc->natts);
		spool_put_values(spool, row->tts_values, row->tts_isnull);
		return;
	}
	tuplestore_puttupleslot(spool->store, row);
	spool->count++;
}

void
spool_put_values(Spool *spool, Datum *values, bool *nulls)
{
	tuplestore_putvalues(spool->store, spool->desc, values, nulls);
	spool->count++;
}

void
spool_add_result(Spool *spool, const char *sql)
{
	(void) sql_for_each_row(sql, spool_keep_row, spool);
}

Spool *
spool_query(TupleDesc desc, const char *sql)
{
	Spool *spool = spool_begin(desc);

	spool_add_result(spool, sql);
	return spool;
}

void
spool_rewind(Spool *spool)
{
	/* A query that read the spool has left its own pointer selected. */
	tuplestore_select_read_pointer(spool->store, 0);
	tuplestore_rescan(spool->store);
}

TupleTableSlot *
spool_next(Spool *spool)
{
	CHECK_FOR_INTERRUPTS();
	return tuplestore_gettupleslot(spool->store, true, false, spool->slot) ? spool->slot : NULL;
}

EphemeralNamedRelation
spool_as_relation(Spool *spool, const char *name)
{
	EphemeralNamedRelation relation = palloc0(sizeof(EphemeralNamedRelationData));

	relation->md.name = pstrdup(name);
	relation->md.tupdesc = spool->desc;
	relation->md.enrtype = ENR_NAMED_TUPLESTORE;
	relation->md.enrtuples = (double) spool->count;
	relation->reldata = spool->store;
	return relation;
}

void
spool_publish(Spool *spool, const char *name)
{
	if (SPI_register_relation(spool_as_relation(spool, name)) != SPI_OK_REL_REGISTER)
		elog(ERROR, "could not register relation \"%s\"", name);
}

void
spool_unpublish(const char *name)
{
	(void) SPI_unregister_relation(name);
}

void
spool_withdraw(Spool *spool, const char *name)
{
	spool_unpublish(name);
	spool_end(spool);
}

void
spool_keep_row(TupleTableSlot *row, void *spool)
{
	spool_put(spool, row);
}
