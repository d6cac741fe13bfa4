/*
 * columns.h
 *	  Column names as options spell them.
 */
#ifndef INCMODEL_MODEL_COLUMNS_H
#define INCMODEL_MODEL_COLUMNS_H

#include "access/tupdesc.h"

/* One name, with or without double quotes.  An expression is an error about "option". */
extern char *columns_parse_name(const char *spelling, const char *option);

/* The names in "a, b". */
extern List *columns_parse_list(const char *spelling, const char *option);

/* The index of the column called exactly "name", or -1. */
extern int columns_find_exact(TupleDesc columns, const char *name);

/* The same, or else the one column called so ignoring case. */
extern int columns_find(TupleDesc columns, const char *name);

/* The column called exactly "name", which the caller knows to be there. */
extern Form_pg_attribute columns_get(TupleDesc columns, const char *name);

/* These raise if the query has no such column. */
extern int columns_resolve(TupleDesc columns, const char *name, const char *option);
extern List *columns_resolve_list(TupleDesc columns, const List *names, const char *option);

#endif
