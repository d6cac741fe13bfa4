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

/* Finds the model's watermark among "columns", and raises if its type or lookback do not fit. */
extern WatermarkColumn watermark_find_column(TupleDesc columns, const ModelOptions *options);

/* Forgets the mark, and sets it to "mark" unless that is NULL. */
extern void watermark_reset(Progress *progress, const char *column, const char *mark);

/*
 * Before a run on an existing table: forgets a mark that is void, or takes one from adopted rows.
 * Returns the type of the table's watermark column, or InvalidOid if it has none that can be one.
 */
extern Oid watermark_reconcile(Progress *progress, const ModelOptions *options, Oid target);

/* The lowest value that a run reads: the mark less the lookback, or NO_MARK. */
extern NullableDatum watermark_bound(const Progress *progress, Oid type,
									 const ModelOptions *options);

#endif
