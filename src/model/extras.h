/*
 * extras.h
 *	  A model's hooks, indexes and grants, in dbt's shapes.
 */
#ifndef INCMODEL_MODEL_EXTRAS_H
#define INCMODEL_MODEL_EXTRAS_H

#include "nodes/parsenodes.h"

#include "template/value.h"

typedef struct Hook
{
	const char *sql;
	bool is_outermost; /* dbt would run it outside the model's transaction */
} Hook;

typedef struct DeclaredIndex
{
	List *columns; /* char *: names, or else SQL */
	bool is_unique;
	const char *method;
} DeclaredIndex;

typedef struct Grant
{
	const char *privilege;
	const char *role; /* as it was written; NULL if the privilege is listed with none */
} Grant;

extern List *extras_read_hooks(const TemplateValue *value, const char *option);
extern List *extras_read_indexes(const TemplateValue *value);
extern List *extras_read_grants(const TemplateValue *value);

/* after_commit() and its kin wrap a hook in JSON, which may only show once it is rendered. */
extern Hook extras_unwrap_hook(Hook hook, const char *option);

extern AclMode extras_privilege_mode(const char *privilege);

#endif
