/*
 * definitions.h
 *	  What users' functions and types are at present, as text that changes when they do.
 */
#ifndef INCMODEL_QUERY_DEFINITIONS_H
#define INCMODEL_QUERY_DEFINITIONS_H

#include "lib/stringinfo.h"
#include "nodes/pg_list.h"

/* The OIDs of the functions that compute it. */
extern List *definitions_aggregate_parts(Oid aggregate);

/* For lists of OIDs, and for all that those may call or are made of. */
extern void definitions_describe(StringInfo out, const List *functions, const List *types);

/* The OIDs of a user's function, and of those that it may call by name, directly or not. */
extern List *definitions_callees(Oid function);

typedef struct FunctionReads
{
	bool table;
	bool clock;
} FunctionReads;

/*
 * What a function's body seems to read besides its arguments.  Functions are volatile by default,
 * so that their declaration says little.
 */
extern FunctionReads definitions_guess_reads(Oid function);

#endif
