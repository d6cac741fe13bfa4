/*
 * project.h
 *	  Turning a project into the JSON that incmodel_deploy() takes.
 */
#ifndef INCMODEL_CLIENT_PROJECT_H
#define INCMODEL_CLIENT_PROJECT_H

#include <stddef.h>

typedef struct Project
{
	char *files;
	size_t file_count;
	char *vars; /* NULL if none were given */
} Project;

/*
 * The vars are YAML, or NULL. What is wrong with a file is sent in its place, for the server to
 * report.
 */
extern Project project_read(const char *folder, const char *vars);
extern void project_free(Project *project);

#endif
