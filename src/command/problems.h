/*
 * problems.h
 *	  The problems that the catalog does not show by itself.  View incmodel.problems has the rest.
 */
#ifndef INCMODEL_COMMAND_PROBLEMS_H
#define INCMODEL_COMMAND_PROBLEMS_H

#include "catalog/models.h"

typedef struct Problem
{
	int32 model_id; /* or 0, for a source */
	const char *source;
	const char *kind;
	TimestampTz since; /* -infinity if that is not known */
	const char *detail;
	const char *hint;
} Problem;

/* A list of Problem, of what the user may see.  It needs SPI. */
extern List *problems_find(void);

/* The error with which the next run of one of the user's models would be refused, or NULL. */
extern const ErrorData *problems_foresee(const Model *model);

#endif
