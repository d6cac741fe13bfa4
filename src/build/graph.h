/*
 * graph.h
 *	  A database's models, and which reads which.
 */
#ifndef INCMODEL_BUILD_GRAPH_H
#define INCMODEL_BUILD_GRAPH_H

#include "nodes/bitmapset.h"

#include "build/outline.h"
#include "model/names.h"

typedef struct GraphNode
{
	Model *model;
	int index; /* in the graph's "nodes" */

	/* These are filled in by graph_explore().  The lists hold GraphNode. */
	bool is_explored;
	Outline outline;
	List *inputs;
	List *guessed_inputs; /* those of them that give way to break a cycle */
	List *side_inputs;	  /* only its hooks, tests or foreign keys need them */
	List *sources;		  /* ModelName, of the relations that it reads and that are no model's */

	List *readers; /* see graph_readers() */
} GraphNode;

typedef struct Graph
{
	GraphNode *nodes; /* by the models' ids */
	int count;
	Jsonb *vars;
	struct HTAB *by_target;
	bool has_readers;
} Graph;

/* "vars" are shown only to the current user's own models. */
extern Graph *graph_load(Jsonb *vars);

/* NULL if the model is newer than the graph. */
extern GraphNode *graph_find(const Graph *graph, int32 model_id);

/* Renders the model's template, the first time.  Returns the node. */
extern GraphNode *graph_explore(const Graph *graph, GraphNode *node);

/* Adds the indexes of the node, and of all that it reads, directly or not. */
extern Bitmapset *graph_add_upstream(const Graph *graph, Bitmapset *found, GraphNode *node);

/* Those that have the node among their inputs.  This explores all nodes. */
extern List *graph_readers(const Graph *graph, const GraphNode *node);

typedef struct Edge
{
	const Model *model;
	ModelName depends_on;
	const Model *input; /* NULL for a source */
	bool is_aside;		/* only a hook, a test or a foreign key needs it */
} Edge;

/*
 * A list of Edge: all, to the model's owner; to others, those between things that they may look at.
 */
extern List *graph_visible_edges_of(const Graph *graph, GraphNode *node);

#endif
