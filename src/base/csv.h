/*
 * csv.h
 *	  Reading a text of comma-separated values.
 */
#ifndef INCMODEL_BASE_CSV_H
#define INCMODEL_BASE_CSV_H

#include "nodes/pg_list.h"

/*
 * A field is NULL if it is empty and has no quotes.  The fields are valid until the callback
 * returns.
 */
typedef void (*CsvCallback)(char **fields, int count, void *state);

/*
 * Calls back for each record, the header too.  A byte order mark, blank lines and empty rows at the
 * end are left out.  An error says in which line it arose, as "(line 3)".
 */
extern void csv_read(const char *text, const char *delimiter, CsvCallback callback, void *state);

#endif
