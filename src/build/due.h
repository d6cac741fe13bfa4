/*
 * due.h
 *	  Choosing the models whose refresh_interval has passed.
 */
#ifndef INCMODEL_BUILD_DUE_H
#define INCMODEL_BUILD_DUE_H

#include "build/graph.h"

/* Those that the user may run, by their indexes. */
extern Bitmapset *due_models(const Graph *graph, TimestampTz now);

#endif
