/*
 * misspellings.h
 *	  Warning of keys in a project's YAML that have no effect, and were likely meant to.
 */
#ifndef INCMODEL_DEPLOY_MISSPELLINGS_H
#define INCMODEL_DEPLOY_MISSPELLINGS_H

#include "deploy/state.h"

/* For the project itself, and not its packages.  Call it while the list has all nodes. */
extern void misspellings_find(Deploy *deploy);

#endif
