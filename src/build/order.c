/*
 * order.c
 *	  Putting the chosen models in an order in which they can be built.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "base/text.h"
#include "build/order.h"

typedef struct Ordering
{
	const Graph *graph;
	const Bitmapset *chosen;
	Ordered *places; /* parallel to the graph's nodes; "node" is set once visited */
	List *path;		 /* GraphNode */
	Bitmapset *listed;
	List *ordered;
} Ordering;

/* A cycle among models that are not chosen is for their own build to report. */
static void
check_cycle(const Ordering *ordering, const GraphNode *node)
{
	List *names = NIL;
	bool is_chosen = false;

	foreach_ptr(const GraphNode, step, ordering->path)
	{
		if (step != node && names == NIL)
			continue;
		names = lappend(names, pstrdup(step->model->name));
		is_chosen |= bms_is_member(step->index, ordering->chosen);
	}
	if (is_chosen)
		ereport(ERROR, errcode(ERRCODE_INVALID_RECURSION),
				errmsg("models read each other in a cycle: %s -> %s", text_join(names, " -> "),
					   node->model->name),
				errhint("Change one of them; incmodel.dependencies lists the edges. A model reads "
						"its own target as {{ this }}."));
}

static void
drop_guesses_in_cycles(const Graph *graph, GraphNode *node)
{
	ListCell *cell;

	foreach(cell, node->guessed_inputs)
		if (bms_is_member(node->index, graph_add_upstream(graph, NULL, lfirst(cell))))
			node->inputs = list_delete_ptr(node->inputs, lfirst(cell));
}

static Ordered *
find_needs(Ordering *ordering, GraphNode *node)
{
	Ordered *place = &ordering->places[node->index];

	check_stack_depth();
	if (place->node != NULL)
	{
		check_cycle(ordering, node);
		return place;
	}

	place->node = graph_explore(ordering->graph, node);
	drop_guesses_in_cycles(ordering->graph, node);
	ordering->path = lappend(ordering->path, node);
	foreach_ptr(GraphNode, input, node->inputs)
	{
		const Ordered *upstream = find_needs(ordering, input);

		place->needs = bms_is_member(input->index, ordering->chosen)
						   ? bms_add_member(place->needs, input->index)
						   : bms_add_members(place->needs, upstream->needs);
	}
	ordering->path = list_delete_last(ordering->path);
	place->follows = bms_copy(place->needs);
	return place;
}

/* Adds to "found" all that has to come before this model, and the model itself. */
static Bitmapset *
add_predecessors(const Ordering *ordering, Bitmapset *found, int index)
{
	check_stack_depth();
	if (bms_is_member(index, found))
		return found;
	found = bms_add_member(found, index);
	for (int i = -1; (i = bms_next_member(ordering->places[index].follows, i)) >= 0;)
		found = add_predecessors(ordering, found, i);
	return found;
}

/* A test or a hook may rightly name a model that is downstream. */
static void
follow_side_inputs(const Ordering *ordering, Ordered *place)
{
	ListCell *cell;

	foreach(cell, place->node->side_inputs)
	{
		int input = ((GraphNode *) lfirst(cell))->index;

		if (!bms_is_member(input, ordering->chosen))
			continue;
		if (bms_is_member(place->node->index, add_predecessors(ordering, NULL, input)))
			place->later = lappend_int(place->later, ((GraphNode *) lfirst(cell))->model->id);
		else
			place->follows = bms_add_member(place->follows, input);
	}
}

static int
compare_names(const ListCell *left, const ListCell *right)
{
	const Model *a = ((GraphNode *) lfirst(left))->model;
	const Model *b = ((GraphNode *) lfirst(right))->model;
	int order = strcmp(a->name, b->name);

	return order != 0 ? order : strcmp(a->schema, b->schema);
}

static List *
nodes_by_name(const Graph *graph, const Bitmapset *indexes)
{
	List *nodes = NIL;

	for (int i = -1; (i = bms_next_member(indexes, i)) >= 0;)
		nodes = lappend(nodes, &graph->nodes[i]);
	list_sort(nodes, compare_names);
	return nodes;
}

static void
list_in_order(Ordering *ordering, const List *nodes)
{
	check_stack_depth();
	foreach_ptr(GraphNode, input, nodes)
	{
		int index = input->index;

		if (bms_is_member(index, ordering->listed))
			continue;
		ordering->listed = bms_add_member(ordering->listed, index);
		list_in_order(ordering, nodes_by_name(ordering->graph, ordering->places[index].follows));
		ordering->ordered = lappend(ordering->ordered, &ordering->places[index]);
	}
}

List *
order_models(const Graph *graph, const Bitmapset *chosen)
{
	Ordering ordering = {graph, chosen, palloc0(sizeof(Ordered) * graph->count)};
	List *nodes = nodes_by_name(graph, chosen);
	ListCell *cell;

	foreach(cell, nodes)
		(void) find_needs(&ordering, lfirst(cell));
	foreach_ptr(GraphNode, input, nodes)
		follow_side_inputs(&ordering, &ordering.places[input->index]);
	list_in_order(&ordering, nodes);
	return ordering.ordered;
}
