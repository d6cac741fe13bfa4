/*
 * mark.h
 *	  Values of a watermark column: a timestamp, a date or a number.
 *
 * "type" is always the column's base type.  Marks are stored as text, under the model's settings.
 */
#ifndef INCMODEL_PROGRESS_MARK_H
#define INCMODEL_PROGRESS_MARK_H

#include "nodes/primnodes.h"
#include "utils/timestamp.h"

#define NO_MARK ((NullableDatum){.isnull = true})

extern bool mark_is_time(Oid type);
extern bool mark_is_number(Oid type);
extern bool mark_is_integer(Oid type);
extern bool mark_is_finite(Oid type, Datum value);

/*
 * Reads the text of a value of any type of the same kind, rounding down.  NO_MARK if that is below
 * all of this type's values.
 */
extern NullableDatum mark_from_text(Oid type, const char *text);

/* The same for a stored mark.  NO_MARK if there is none, or the column was of the other kind. */
extern NullableDatum mark_from_stored(Oid type, const char *text);

/* The lowest value that now() can yield from this instant on, in the model's time zone. */
extern Datum mark_from_instant(Oid type, TimestampTz instant);

/* The same for a type without a zone, whichever zone the writer uses. */
extern Datum mark_from_instant_anywhere(Oid type, TimestampTz instant);

/* Reads a number, which for a time is its microseconds since 2000. */
extern NullableDatum mark_from_number(Oid type, const char *text);

/* NO_MARK is lower than any value. */
extern int mark_compare(Oid type, NullableDatum left, NullableDatum right);

extern NullableDatum mark_subtract(Oid type, Datum value, const char *distance);

/* A constant for a query's tree.  For NO_MARK it is NULL. */
extern Const *mark_constant(Oid type, NullableDatum value);

/* A typed SQL literal.  For NO_MARK, one that no value is below. */
extern char *mark_literal(Oid type, NullableDatum value);

#endif
