/*
 * methods.h
 *	  The kinds of term in a selector that choose models by a property, such as tag:x.
 */
#ifndef INCMODEL_BUILD_METHODS_H
#define INCMODEL_BUILD_METHODS_H

#include "build/graph.h"

/* Is there a method of that name?  It may have a dot and a key after it, as config.schema has. */
extern bool methods_exist(const char *method);

/* Does the node have that value?  In the value, * stands for any text. */
extern bool methods_match(const Graph *graph, GraphNode *node, const char *name, const char *value);

#endif
