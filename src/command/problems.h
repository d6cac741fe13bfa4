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

/* Why the next run of a loaded model would be refused, as a list of one Problem, or NIL. */
extern List *problems_foresee(Model *model);

#endif
