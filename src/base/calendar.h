/*
 * calendar.h
 *	  Cutting time into hours, days, weeks, months or years, in the session's time zone.
 *
 * A point is an instant if the calendar's type is timestamptz, and a local time otherwise.
 */
#ifndef INCMODEL_BASE_CALENDAR_H
#define INCMODEL_BASE_CALENDAR_H

#include "catalog/pg_attribute.h"
#include "utils/timestamp.h"

typedef enum Granularity
{
	GRANULARITY_NONE,
	GRANULARITY_HOUR,
	GRANULARITY_DAY,
	GRANULARITY_WEEK,
	GRANULARITY_MONTH,
	GRANULARITY_YEAR,
} Granularity;

typedef struct Calendar
{
	Granularity unit;
	Oid type; /* date, timestamp or timestamptz */
} Calendar;

/* Half-open.  An infinite point has a window of its own, that ends where it starts. */
typedef struct Window
{
	Timestamp start;
	Timestamp end;
} Window;

/* Raises, about "option", unless the column is a time that can be cut that finely. */
extern Calendar calendar_of_column(Form_pg_attribute column, Granularity unit, const char *option);

/* The windows of all points tile time, with no gap and no overlap. */
extern Window calendar_window(Calendar calendar, Timestamp point);

extern Timestamp calendar_local_time(TimestampTz instant);
extern Timestamp calendar_point(Calendar calendar, Datum value);
extern Timestamp calendar_from_instant(Calendar calendar, TimestampTz instant);
extern TimestampTz calendar_to_instant(Calendar calendar, Timestamp point);

/* Reads a date or a time, in the session's zone unless it names another. */
extern Timestamp calendar_parse(Calendar calendar, const char *text);
extern char *calendar_format(Calendar calendar, Timestamp point);

/* Reads an interval. */
extern Datum calendar_interval(const char *spelling);

/* An error context callback for calendar_parse(); "what" is the name of the option or argument. */
extern void calendar_hint_at_time(void *what);

/* The smallest window of "other" that holds every value that a cast could put into this one. */
extern Window calendar_translate(Calendar calendar, Window window, Calendar other);

/* SQL: a typed literal, and "this expression is in this window". */
extern char *calendar_literal(Calendar calendar, Timestamp point);
extern char *calendar_condition(Calendar calendar, const char *expression, Window window);

#endif
