/*
 * expiry.h
 *	  Telling whether a row is older than option retention allows.
 */
#ifndef INCMODEL_BASE_EXPIRY_H
#define INCMODEL_BASE_EXPIRY_H

#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "utils/date.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

typedef struct Expiry
{
	int column;	  /* an index into the row */
	Oid type;	  /* date, timestamp or timestamptz */
	Datum cutoff; /* the earliest time that stays */
} Expiry;

/* Negative if that time has expired, and zero if it is the cutoff. */
static inline int
expiry_compare(const Expiry *expiry, Datum time)
{
	return DatumGetInt32(DirectFunctionCall2(expiry->type == DATEOID ? date_cmp : timestamp_cmp,
											 time, expiry->cutoff));
}

/* "expiry" is NULL without the option.  A row without a time stays. */
static inline bool
expiry_has_passed(const Expiry *expiry, TupleTableSlot *row)
{
	bool isnull = true;
	Datum time = expiry != NULL ? slot_getattr(row, expiry->column + 1, &isnull) : (Datum) 0;

	return !isnull && expiry_compare(expiry, time) < 0;
}

#endif
