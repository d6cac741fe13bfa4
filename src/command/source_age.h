/*
 * source_age.h
 *	  Measuring how long ago each source last got a row.
 */
#ifndef INCMODEL_COMMAND_SOURCE_AGE_H
#define INCMODEL_COMMAND_SOURCE_AGE_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

typedef struct SourceAge
{
	const char *source;
	TimestampTz loaded_at; /* -infinity if there is no row, or it could not be read */
	const char *status;	   /* pass, warn or error */
	TimestampTz since;	   /* when it came to have that status */
	const char *detail;	   /* unless it passes */
} SourceAge;

/* A list of SourceAge for the user's sources that have a loaded_at_field.  It needs SPI. */
extern List *source_age_measure_all(void);

#endif
