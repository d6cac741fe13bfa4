/*
 * deployments.h
 *	  What a deployment has besides its models.  It is known by its schema, and lasts as long as
 *	  they do.
 */
#ifndef INCMODEL_CATALOG_DEPLOYMENTS_H
#define INCMODEL_CATALOG_DEPLOYMENTS_H

#include "nodes/pg_list.h"

/* Stored, so the words are fixed. */
#define DEPLOYED_PROJECT "project"
#define DEPLOYED_MACRO "macro"
#define DEPLOYED_SOURCE "source"

typedef struct Deployed
{
	const char *package;
	const char *name;
	const char *body;
} Deployed;

/*
 * A list of Deployed, by name and then package, in strcmp()'s order.  With a name, only those that
 * have it.
 */
extern List *catalog_load_deployed(const char *schema, const char *kind, const char *name);

/* Replaces all of that kind. */
extern void catalog_store_deployed(const char *schema, const char *kind, const List *entries);

/* The same for its models, whose body is their node. */
extern List *catalog_load_nodes(const char *schema);

/* Does nothing while it has a model. */
extern void catalog_forget_deployment(const char *schema);

#endif
