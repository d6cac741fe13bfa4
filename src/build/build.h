/*
 * build.h
 *	  Running models in dependency order, and committing as they go.
 */
#ifndef INCMODEL_BUILD_BUILD_H
#define INCMODEL_BUILD_BUILD_H

#include "plan/plan.h"

/*
 * "selector" is NULL for the models that are due, and "exclude" may be.  The caller must be a CALL
 * that may commit. Raises at the end if anything failed.
 */
extern void build_models(const char *selector, const char *exclude, const RunRequest *request,
						 int workers);

/*
 * A full refresh in one transaction, but for any capture that it installs: that is committed first.
 */
extern void build_full_refresh(const char *name, const RunRequest *request);

#endif
