/*
 * defaults.h
 *	  The default options that roles have stored.
 */
#ifndef INCMODEL_CATALOG_DEFAULTS_H
#define INCMODEL_CATALOG_DEFAULTS_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#define ALL_SCHEMAS ""

typedef struct StoredDefaults
{
	const char *schema;
	Jsonb *config;
} StoredDefaults;

/* A list of StoredDefaults. */
extern List *catalog_load_defaults(Oid owner);

/* A NULL "config" removes them.  Returns whether the vars among them have changed. */
extern bool catalog_store_defaults(Oid owner, const char *schema, const Jsonb *config);

#endif
