/*
 * environment.h
 *	  The environment variables that a project asks for.
 */
#ifndef INCMODEL_CLIENT_ENVIRONMENT_H
#define INCMODEL_CLIENT_ENVIRONMENT_H

#include "document.h"

/* Adds the variables that the text names in env_var(), if they are set and are no secrets. */
extern void environment_scan(Strings *names, const char *text);

/* Scans the values, in which YAML's quoting no longer hides that of the call. */
extern void environment_scan_document(Strings *names, const Document *document);

/* As an object from the names to the values. */
extern void environment_append_json(Buffer *json, Strings *names);

#endif
