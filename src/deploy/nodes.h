/*
 * nodes.h
 *	  Finding a project's models, seeds, snapshots and singular tests, and their properties.
 */
#ifndef INCMODEL_DEPLOY_NODES_H
#define INCMODEL_DEPLOY_NODES_H

#include "deploy/state.h"

/* Fills in the deploy's nodes and sources. */
extern void nodes_find(Deploy *deploy);

/* One that has nothing yet, and is in no list. */
extern ProjectNode *nodes_create(Role role, const Package *package, const char *name,
								 const char *inner_path, Place place);

/* dbt's word for it; and the key under which YAML has such nodes. */
extern const char *nodes_resource_type(Role role);
extern const char *nodes_section(Role role);

/* An enabled one, or NULL. */
extern ProjectNode *nodes_lookup(const Deploy *deploy, const char *model_name);

#endif
