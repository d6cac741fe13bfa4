/*
 * accumulators.h
 *	  One aggregate of one group, to which values can be added and from which they can be taken.
 */
#ifndef INCMODEL_STAGE_ACCUMULATORS_H
#define INCMODEL_STAGE_ACCUMULATORS_H

#include "executor/tuptable.h"
#include "utils/sortsupport.h"

#include "stage/stage.h"

typedef struct Accumulator
{
	AggregateKind kind;
	Form_pg_attribute result;
	Oid argument_type;
	SortSupportData order;

	int64 count;  /* of the values that are not NULL */
	Datum value;  /* the extreme, or the total of the finite ones */
	int64 *tally; /* the count; and then see accumulators.c */
	int tally_length;
} Accumulator;

extern void accumulators_prepare(Accumulator *accumulator, AggregateKind kind,
								 Form_pg_attribute argument, Form_pg_attribute result);

/*
 * All that follow use the current memory context. A group's values must be added before any is
 * taken.
 */
extern void accumulators_clear(Accumulator *accumulator);
extern void accumulators_load(Accumulator *accumulator, Datum result, Datum tally, Datum total);
extern void accumulators_add(Accumulator *accumulator, Datum value, int sign);

/*
 * Has the extreme left, so that only the group's rows can tell the next? The second gives it that.
 */
extern bool accumulators_is_lost(const Accumulator *accumulator);
extern void accumulators_restore(Accumulator *accumulator, Datum extreme);

/* Is its extreme, lost or not, this very value? */
extern bool accumulators_has_extreme(const Accumulator *accumulator, Datum value);

/* The three values that accumulators_load() takes. */
extern void accumulators_store(const Accumulator *accumulator, NullableDatum *result,
							   NullableDatum *tally, NullableDatum *total);

/*
 * These raise for changes that take away what was never added, as a function that is not really
 * immutable can make them.
 */
extern void accumulators_report_uncounted(void);
extern void accumulators_check_count(int64 count);

#endif
