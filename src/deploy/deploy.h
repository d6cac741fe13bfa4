/*
 * deploy.h
 *	  Deploying a dbt project into a schema.
 */
#ifndef INCMODEL_DEPLOY_DEPLOY_H
#define INCMODEL_DEPLOY_DEPLOY_H

#include "deploy/findings.h"

/*
 * Returns a list of Finding.  Raises if one is an error, unless it is a dry run, which changes
 * nothing.
 */
extern List *deploy_project(const DeployRequest *request);

#endif
