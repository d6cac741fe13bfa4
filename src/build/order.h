/*
 * order.h
 *	  Putting the chosen models in an order in which they can be built.
 */
#ifndef INCMODEL_BUILD_ORDER_H
#define INCMODEL_BUILD_ORDER_H

#include "nodes/bitmapset.h"

#include "build/graph.h"

/* Both sets hold indexes into the graph, of chosen models. */
typedef struct Ordered
{
	GraphNode *node;
	Bitmapset *needs;	/* it reads them, directly or through models that are not chosen */
	Bitmapset *follows; /* those, and any others that are better built first */
	List *later; /* the ids of chosen models that its tests or hooks name, but that come after it */
} Ordered;

/* A list of Ordered, each after all that it follows, and otherwise by name.  Raises for a cycle. */
extern List *order_models(const Graph *graph, const Bitmapset *chosen);

#endif
