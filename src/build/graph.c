/*
 * graph.c
 *	  A database's models, and which reads which.
 *
 * Models may be registered in any order, and before their sources exist.  So the names in a model's
 * SQL are looked up the way its run will find them, once the other models are built.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "build/graph.h"
#include "model/access.h"
#include "model/names.h"
#include "target/view.h"

typedef struct TargetKey
{
	NameData schema;
	NameData name;
} TargetKey;

typedef struct NamedTarget
{
	TargetKey key;
	GraphNode *node;
} NamedTarget;

static NamedTarget *
target_entry(const Graph *graph, ModelName name, HASHACTION action, bool *found)
{
	TargetKey key;

	/* The schema may have been dropped a moment ago. */
	namestrcpy(&key.schema, name.schema != NULL ? name.schema : "");
	namestrcpy(&key.name, name.name != NULL ? name.name : "");
	return hash_search(graph->by_target, &key, action, found);
}

Graph *
graph_load(Jsonb *vars)
{
	List *models = catalog_list_models();
	Graph *graph = palloc(sizeof(Graph));
	HASHCTL table = {.keysize = sizeof(TargetKey),
					 .entrysize = sizeof(NamedTarget),
					 .hcxt = CurrentMemoryContext};

	graph->count = list_length(models);
	graph->nodes = palloc0(sizeof(GraphNode) * graph->count);
	graph->vars = vars;
	graph->has_readers = false;
	graph->by_target = hash_create("incmodel targets", graph->count + 1, &table,
								   HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	for (int i = 0; i < graph->count; i++)
	{
		Model *model = list_nth(models, i);
		bool is_taken;
		NamedTarget *entry;

		graph->nodes[i] = (GraphNode){model, i};
		if (model->is_ephemeral)
			continue;
		entry = target_entry(graph, names_of_target(model), HASH_ENTER, &is_taken);
		if (!is_taken || OidIsValid(model->target))
			entry->node = &graph->nodes[i];
	}
	return graph;
}

static int
compare_id(const void *id, const void *node)
{
	return *(const int32 *) id - ((const GraphNode *) node)->model->id;
}

GraphNode *
graph_find(const Graph *graph, int32 model_id)
{
	return bsearch(&model_id, graph->nodes, graph->count, sizeof(GraphNode), compare_id);
}

typedef struct Search
{
	const Graph *graph;
	GraphNode *reader;
	List *seen; /* relations */
} Search;

static List *
with_node(List *nodes, const GraphNode *reader, GraphNode *input)
{
	return input != NULL && input != reader ? list_append_unique_ptr(nodes, input) : nodes;
}

static bool
note_if_target(Search *search, ModelName name)
{
	const NamedTarget *entry = target_entry(search->graph, name, HASH_FIND, NULL);

	if (entry != NULL)
		search->reader->inputs = with_node(search->reader->inputs, search->reader, entry->node);
	return entry != NULL;
}

static void
note_source(GraphNode *reader, ModelName name)
{
	foreach_ptr(const ModelName, known, reader->sources)
		if (names_equal(*known, name))
			return;
	if (name.schema != NULL && name.name != NULL)
		reader->sources =
			lappend(reader->sources, memcpy(palloc(sizeof(ModelName)), &name, sizeof(ModelName)));
}

/* A target may be read through a view that is no model, or by one of its partitions. */
static void
follow_relation(Search *search, Oid relation)
{
	check_stack_depth();
	if (list_member_oid(search->seen, relation))
		return;
	search->seen = lappend_oid(search->seen, relation);
	if (note_if_target(search, (ModelName){get_namespace_name(get_rel_namespace(relation)),
										   get_rel_name(relation)}))
		return;
	note_source(search->reader, (ModelName){get_namespace_name(get_rel_namespace(relation)),
											get_rel_name(relation)});
	foreach_oid(oid, get_rel_relkind(relation) == RELKIND_VIEW ? view_inputs(relation)
					 : get_rel_relispartition(relation)		   ? get_partition_ancestors(relation)
															   : NIL)
		follow_relation(search, oid);
}

static void
follow_name(Search *search, const RangeVar *name)
{
	ListCell *cell;

	foreach(cell, name->schemaname != NULL ? list_make1(name->schemaname)
										   : search->reader->outline.search_path)
	{
		Oid relation;

		if (note_if_target(search, (ModelName){lfirst(cell), name->relname}))
			return;
		relation = get_relname_relid(name->relname, get_namespace_oid(lfirst(cell), true));
		if (OidIsValid(relation))
		{
			follow_relation(search, relation);
			return;
		}
	}

	/* It may be yet to come. */
	note_source(search->reader, (ModelName){name->schemaname, name->relname});
}

GraphNode *
graph_explore(const Graph *graph, GraphNode *node)
{
	Search search = {graph, node};
	ListCell *cell;

	if (node->is_explored)
		return node;
	CHECK_FOR_INTERRUPTS();
	node->is_explored = true;
	node->outline = outline_inputs(node->model, access_is_owner(node->model) ? graph->vars : NULL);

	foreach(cell, node->outline.refs)
		node->inputs = with_node(node->inputs, node, graph_find(graph, lfirst_int(cell)));
	foreach(cell, node->outline.relations)
		follow_name(&search, lfirst(cell));
	foreach_oid(source, node->outline.streamed)
		follow_relation(&search, source);
	foreach(cell, node->outline.guesses)
		node->guessed_inputs =
			with_node(node->guessed_inputs, node, graph_find(graph, lfirst_int(cell)));
	node->guessed_inputs = list_difference_ptr(node->guessed_inputs, node->inputs);
	node->inputs = list_concat(node->inputs, node->guessed_inputs);

	foreach_int(id, node->outline.side_refs)
		node->side_inputs = with_node(node->side_inputs, node, graph_find(graph, id));
	node->side_inputs = list_difference_ptr(node->side_inputs, node->inputs);
	return node;
}

Bitmapset *
graph_add_upstream(const Graph *graph, Bitmapset *found, GraphNode *node)
{
	ListCell *cell;

	check_stack_depth();
	if (bms_is_member(node->index, found))
		return found;
	found = bms_add_member(found, node->index);
	foreach(cell, graph_explore(graph, node)->inputs)
		found = graph_add_upstream(graph, found, lfirst(cell));
	return found;
}

List *
graph_readers(const Graph *graph, const GraphNode *node)
{
	for (int i = 0; !graph->has_readers && i < graph->count; i++)
		foreach_ptr(GraphNode, input, graph_explore(graph, &graph->nodes[i])->inputs)
			input->readers = lappend(input->readers, &graph->nodes[i]);
	unconstify(Graph *, graph)->has_readers = true;
	return node->readers;
}

static List *
add_edge(List *edges, Edge edge)
{
	return lappend(edges, memcpy(palloc(sizeof(Edge)), &edge, sizeof(Edge)));
}

static bool
may_read(ModelName source)
{
	Oid relation = get_relname_relid(source.name, get_namespace_oid(source.schema, true));
	bool is_missing = false;

	return OidIsValid(relation) &&
		   pg_class_aclcheck_ext(relation, GetUserId(), ACL_SELECT, &is_missing) == ACLCHECK_OK;
}

List *
graph_visible_edges_of(const Graph *graph, GraphNode *node)
{
	const Model *model = node->model;
	List *edges = NIL;

	if (!access_may_see_status(model))
		return NIL;
	foreach_ptr(const ModelName, source, graph_explore(graph, node)->sources)
		if (access_is_owner(model) || may_read(*source))
			edges = add_edge(edges, (Edge){model, *source});
	foreach_ptr(GraphNode, input, list_concat_copy(node->inputs, node->side_inputs))
		if (access_is_owner(model) || access_may_see_status(input->model))
			edges = add_edge(edges, (Edge){model,
										   {input->model->schema, input->model->name},
										   input->model,
										   list_member_ptr(node->side_inputs, input)});
	return edges;
}
