/*
 * warnings.h
 *	  Warnings that the client sees at once and the run's record keeps.
 */
#ifndef INCMODEL_BASE_WARNINGS_H
#define INCMODEL_BASE_WARNINGS_H

#include "nodes/pg_list.h"

typedef struct Warnings
{
	const char *model;
	bool hides_details;
	MemoryContext context; /* for the messages; if NULL they are not kept */
	List *messages;		   /* char * */
	List *tests;		   /* the result of each, as a JSON object */
} Warnings;

extern void warnings_add(Warnings *warnings, const char *message, const char *hint);

/* The detail may show a row.  It is not kept. */
extern void warnings_add_detailed(Warnings *warnings, const char *message, const char *detail,
								  const char *hint);

#endif
