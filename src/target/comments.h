/*
 * comments.h
 *	  A deployed model's descriptions, as comments on its target.
 */
#ifndef INCMODEL_TARGET_COMMENTS_H
#define INCMODEL_TARGET_COMMENTS_H

#include "model/deployment.h"
#include "model/options.h"

/* The statements that option persist_docs calls for; none for a comment that is there already. */
extern List *comments_plan(Oid target, const ModelOptions *options, const Deployment *deployment);

#endif
