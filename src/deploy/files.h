/*
 * files.h
 *	  Sorting the files of a deploy into packages, and finding what each is.
 */
#ifndef INCMODEL_DEPLOY_FILES_H
#define INCMODEL_DEPLOY_FILES_H

#include "deploy/state.h"

/* Fills in the deploy's packages and files, and its project but for the names. */
extern void files_sort(Deploy *deploy);

/* A file's name without its folders and its extension. */
extern char *files_stem(const ProjectFile *file);

static inline bool
files_is_yaml(const ProjectFile *file)
{
	return strcmp(file->extension, ".yml") == 0 || strcmp(file->extension, ".yaml") == 0;
}

#endif
