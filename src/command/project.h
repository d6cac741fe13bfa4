/*
 * project.h
 *	  What a role stores for all of its models: sources, defaults and macros.
 */
#ifndef INCMODEL_COMMAND_PROJECT_H
#define INCMODEL_COMMAND_PROJECT_H

#include "utils/jsonb.h"

/* "relation" is an SQL name, or NULL to forget the source. */
extern void project_set_source(const char *source_name, const char *table_name,
							   const char *relation, const char *event_time, Jsonb *config);

/* "schema" is an SQL name, or NULL for all schemas.  A NULL "config" forgets them. */
extern void project_set_defaults(Jsonb *config, const char *schema);

extern void project_add_macros(const char *source);

#endif
