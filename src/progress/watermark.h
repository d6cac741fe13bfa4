/*
 * watermark.h
 *	  A model's high-water mark, and where it makes a run start reading.
 */
#ifndef INCMODEL_PROGRESS_WATERMARK_H
#define INCMODEL_PROGRESS_WATERMARK_H

#include "utils/relcache.h"

#include "catalog/models.h"
#include "model/options.h"

typedef struct WatermarkColumn
{
	const char *name;
	int index;
	Oid type; /* the base type */
} WatermarkColumn;

/* How long after a client has stamped a row it may take to commit, unless there is a lookback. */
#define CLIENT_DELAY (5 * USECS_PER_MINUTE)

/* A default is passed over where it does not fit the column. */
extern bool watermark_has_lookback(Oid type, const ModelOptions *options);

/* Finds the watermark among "columns", and raises if its type or the lookback do not fit. */
extern WatermarkColumn watermark_find_column(TupleDesc columns, const char *name,
											 const ModelOptions *options);

/* Forgets the mark, and sets it to "mark" unless that is NULL. */
extern void watermark_reset(Progress *progress, const char *column, const char *mark);

/*
 * Before a run on an existing table: forgets a mark that is void, or takes one from adopted rows.
 * Returns the type of the table's watermark column, or InvalidOid if it has none that can be one.
 */
extern Oid watermark_reconcile(Progress *progress, const char *name, const ModelOptions *options,
							   Oid target);

/* For dbt's idiom: takes a mark from the target's rows, unless there is one for that column. */
extern void watermark_take_over(Progress *progress, WatermarkColumn column, Oid target);

/* The lowest value that a run reads: the mark less the lookback, or NO_MARK. */
extern NullableDatum watermark_bound(const char *stored_mark, Oid type,
									 const ModelOptions *options);

#endif
