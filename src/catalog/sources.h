/*
 * sources.h
 *	  What source() resolves to.
 */
#ifndef INCMODEL_CATALOG_SOURCES_H
#define INCMODEL_CATALOG_SOURCES_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

typedef struct Source
{
	Oid owner;
	const char *relation;	/* an SQL name */
	const char *event_time; /* may be NULL */
	bool has_rival;			/* see catalog_refuse_rivals() */
	Jsonb *config;			/* may be NULL */
	const char *name;		/* source.table */
} Source;

extern List *catalog_list_sources(void);

/* Every role's Source of these names, ignoring case; exact matches first. */
extern List *catalog_find_sources(const char *source_name, const char *table_name);

/* Replaces the owner's source of these names, or with no relation, removes it. */
extern void catalog_store_source(const char *source_name, const char *table_name,
								 const Source *source);

#endif
