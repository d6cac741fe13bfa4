/*
 * citus.h
 *	  All that the extension knows of Citus.  Without Citus, no table is managed by it.
 *
 * A table that Citus manages is an empty or stale shell here.  Only SQL reaches its rows, and that
 * SQL is sent on as text, so it cannot name a spool.
 */
#ifndef INCMODEL_BASE_CITUS_H
#define INCMODEL_BASE_CITUS_H

#include "access/attnum.h"
#include "nodes/pg_list.h"

extern bool citus_is_installed(void);

/* Distributed and reference tables, and local ones that were added to its metadata. */
extern bool citus_manages(Oid table);
extern bool citus_manages_any(const List *tables);

/* InvalidAttrNumber unless the table is distributed by a column. */
extern AttrNumber citus_distribution_column(Oid table);

/* Are both distributed by hash, so that equal values are on the same worker? */
extern bool citus_are_colocated(Oid table, Oid other);
extern bool citus_is_reference_table(Oid table);

/* It is co-located with the table "beside", or for InvalidOid as Citus sees fit. */
extern void citus_distribute(Oid table, const char *column, Oid beside);

/*
 * To convert a table, Citus creates another that takes over its name and rows.  Returns the one of
 * "tables" that a table which has just been created is to replace, or InvalidOid.
 */
extern Oid citus_predecessor(Oid created, const List *tables);

/* Until role_leave(), rows come as text.  Binary transfer gives a few values other bytes. */
extern void citus_fetch_as_text(void);

/* Between these two, the workers evaluate queries under these of the session's settings. */
extern void citus_lend_settings(const List *names);
extern void citus_take_back_settings(const List *names);

#endif
