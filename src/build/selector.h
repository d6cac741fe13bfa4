/*
 * selector.h
 *	  Choosing models by a selector.
 */
#ifndef INCMODEL_BUILD_SELECTOR_H
#define INCMODEL_BUILD_SELECTOR_H

#include "build/graph.h"
#include "model/access.h"

/*
 * The indexes of the enabled models that it matches, and on which the user has that access.
 * "exclude" may be NULL.
 */
extern Bitmapset *selector_match(const Graph *graph, const char *selector, const char *exclude,
								 ModelAccess access);

/* The same for those whose status the user may see. */
extern Bitmapset *selector_match_visible(const Graph *graph, const char *selector);

#endif
