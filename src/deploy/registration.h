/*
 * registration.h
 *	  Making the models in a deployment's schema those of its project.
 */
#ifndef INCMODEL_DEPLOY_REGISTRATION_H
#define INCMODEL_DEPLOY_REGISTRATION_H

#include "deploy/state.h"

/* Raises unless the user may replace what is there.  Keeps other deploys to that schema out. */
extern void registration_begin(Deploy *deploy);

/* Says of each node whether it is new, changed or gone. */
extern void registration_apply(Deploy *deploy);

#endif
