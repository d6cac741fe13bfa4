/*
 * macros.h
 *	  The macros that roles have stored.
 */
#ifndef INCMODEL_CATALOG_MACROS_H
#define INCMODEL_CATALOG_MACROS_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

typedef struct StoredMacro
{
	const char *name;
	const char *source;		/* from {% macro %} to {% endmacro %} */
	const char *package;	/* NULL outside a deployment */
	TimestampTz changed_at; /* only outside one */
} StoredMacro;

/* A list of StoredMacro, all of one moment, in strcmp()'s order of their names. */
extern List *catalog_load_macros(Oid owner);

/* Replaces those of the same names.  No name may be given twice. */
extern void catalog_store_macros(Oid owner, const List *names, const List *sources);

#endif
