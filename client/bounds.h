/*
 * bounds.h
 *	  The limits on a project, which real ones stay far below.
 */
#ifndef INCMODEL_CLIENT_BOUNDS_H
#define INCMODEL_CLIENT_BOUNDS_H

#define MEGABYTE ((size_t) 1024 * 1024)

#define MAX_FILE_MB 50
#define MAX_PROJECT_MB 500

/* Folders count too, since links can multiply them without a single file. */
#define MAX_FILES 100000
#define MAX_FOLDER_DEPTH 100

/* These hold for a document as it is once its aliases are expanded. */
#define MAX_YAML_DEPTH 100
#define MAX_YAML_MB 50

#endif
