/*
 * project_hooks.h
 *	  A deployment's on-run-start and on-run-end.
 */
#ifndef INCMODEL_BUILD_PROJECT_HOOKS_H
#define INCMODEL_BUILD_PROJECT_HOOKS_H

#include "catalog/models.h"
#include "render/render.h"

/*
 * Runs one of the two for each deployment that has a model in the list, and commits.  "statuses" is
 * parallel to the list for the latter, and NIL for the former.
 */
extern void project_hooks_run(const char *which, const List *models, const List *statuses,
							  RenderRequest request);

#endif
