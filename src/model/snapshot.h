/*
 * snapshot.h
 *	  The options of a snapshot, and the columns that it adds to its query.
 */
#ifndef INCMODEL_MODEL_SNAPSHOT_H
#define INCMODEL_MODEL_SNAPSHOT_H

#include "model/options.h"

/* Checks them, and adds to a list of contradictions. */
extern void snapshot_check_options(const ModelOptions *options, List **found);

/* The name that one of dbt's columns has under option snapshot_meta_column_names. */
extern const char *snapshot_column(const ModelOptions *options, const char *name);

/* Do deleted rows get a version of their own?  Do their versions end at all? */
extern bool snapshot_marks_deletes(const ModelOptions *options);
extern bool snapshot_follows_deletes(const ModelOptions *options);

/*
 * The query with those columns.  The writer fills in the id, and any time that the query does not
 * give.
 */
extern char *snapshot_select(const char *sql, const ModelOptions *options);

#endif
