/*
 * invocation.h
 *	  One call of a routine, however many models and processes it involves.
 */
#ifndef INCMODEL_BASE_INVOCATION_H
#define INCMODEL_BASE_INVOCATION_H

#include "datatype/timestamp.h"

typedef struct Invocation
{
	TimestampTz started_at;
	int pid;
} Invocation;

/* In the shape of a version 4 UUID. */
extern char *invocation_id(Invocation invocation);

#endif
