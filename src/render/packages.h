/*
 * packages.h
 *	  Which macro a name means in a deployment, where each package has its own namespace.
 */
#ifndef INCMODEL_RENDER_PACKAGES_H
#define INCMODEL_RENDER_PACKAGES_H

#include "render/library.h"

/* As library_find() and library_dispatch(). */
extern Callee packages_find(Library *library, const char *package, const char *name);
extern Callee packages_dispatch(Library *library, const char *name, const char *namespace);

/* Is it the project's own name, or that of one of its packages? */
extern bool packages_has(const Library *library, const char *name);

#endif
