/*
 * configure.h
 *	  Working out a node's options, the name of its table, and what it reads.
 */
#ifndef INCMODEL_DEPLOY_CONFIGURE_H
#define INCMODEL_DEPLOY_CONFIGURE_H

#include "deploy/state.h"

/* The package's name, and then the folders of a path. */
extern List *configure_folders(const Package *package, const char *inner_path);

/*
 * What one section of a package's dbt_project.yml sets for such a path, the deeper over the higher.
 */
extern TemplateValue *configure_from_project(const Package *package, const char *section,
											 const List *path);

/* Steps on a node.  The first sets its description, arguments, config and is_enabled. */
extern void configure_options(Deploy *deploy, ProjectNode *node);
extern void configure_target(Deploy *deploy, ProjectNode *node);

/*
 * Sets its inputs.  Returns the first thing that it refers to and the project does not have, or
 * NULL. The sources and the names must be stored.
 */
extern const char *configure_inputs(Deploy *deploy, ProjectNode *node);

#endif
