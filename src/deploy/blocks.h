/*
 * blocks.h
 *	  The named blocks of a project's files: macros, generic tests, snapshots and docs.
 */
#ifndef INCMODEL_DEPLOY_BLOCKS_H
#define INCMODEL_DEPLOY_BLOCKS_H

#include "deploy/state.h"

typedef struct FileBlock
{
	const char *tag;
	const char *name;
	const char *header; /* what follows the name, up to the end of its tag */
	const char *body;
	const char *closing; /* how the last tag begins, with any "-" */
	Place place;
} FileBlock;

/* A list of FileBlock.  As in dbt, whatever stands between them is not looked at. */
extern List *blocks_of(Deploy *deploy, const ProjectFile *file);

/* The error that parsing a template raises, or NULL. */
extern ErrorData *blocks_try_parsing(const char *source);

/* Stores the macros and generic tests of all files, and collects the docs. */
extern void blocks_store(Deploy *deploy);

#endif
