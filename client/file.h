/*
 * file.h
 *	  Reading one file of a project.
 */
#ifndef INCMODEL_CLIENT_FILE_H
#define INCMODEL_CLIENT_FILE_H

#include <stddef.h>

typedef enum FileKind
{
	FILE_TEXT,
	FILE_SEED,
	FILE_YAML,
	FILE_OTHER /* Only its name is sent. */
} FileKind;

/* Either text or error is set, and the caller frees it. */
typedef struct Contents
{
	char *text;
	char *error;
	size_t error_line;
} Contents;

extern FileKind file_kind(const char *path);

/* The text is UTF-8 without a NUL or a BOM. */
extern Contents file_read(const char *path);

#endif
