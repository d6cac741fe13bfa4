/*
 * datetimes.h
 *	  Dates and times in a template, which behave as Python's do.
 */
#ifndef INCMODEL_RENDER_DATETIMES_H
#define INCMODEL_RENDER_DATETIMES_H

#include "datatype/timestamp.h"
#include "pgtime.h"

#include "render/pass.h"

typedef struct Moment
{
	Timestamp local; /* what the clock on the wall shows */
	bool is_date;
	const char *zone; /* its abbreviation; NULL if the moment is naive */
	int offset;		  /* seconds east of UTC */
	pg_tz *rules;	  /* NULL if only the offset is known */
} Moment;

/* For a date, timestamp or timestamptz.  NULL for another type, or beyond Python's years. */
extern TemplateValue *datetimes_from_datum(Oid type, Datum value);

extern TemplateValue *datetimes_in_utc(TimestampTz instant);

/* dbt's "modules": as much of datetime and pytz as models use. */
extern TemplateValue *datetimes_modules(RenderPass *pass);

#endif
