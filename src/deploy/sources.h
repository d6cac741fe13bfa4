/*
 * sources.h
 *	  A project's sources.
 */
#ifndef INCMODEL_DEPLOY_SOURCES_H
#define INCMODEL_DEPLOY_SOURCES_H

#include "deploy/state.h"

/* Adds those of a YAML file to the deploy's. */
extern void sources_read(Deploy *deploy, const ProjectFile *file);

extern void sources_store(Deploy *deploy);

#endif
