/*
 * selector.c
 *	  Choosing the models to build.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "parser/scansup.h"
#include "utils/fmgrprotos.h"

#include "base/list.h"
#include "base/text.h"
#include "build/selector.h"
#include "model/names.h"
#include "run/call.h"

#define TAG_PREFIX "tag:"
#define SELECTOR_HINT                                                                              \
	"Write *, name, +name, name+, tag:x or schema.*, and separate several by spaces."

/* A job that fires once per interval must not find it short by a moment, and wait for another. */
#define SLACK_SHARE 20
#define MAX_SLACK (5 * USECS_PER_SEC)

typedef struct Selection
{
	const Graph *graph;
	ModelAccess access;
} Selection;

static bool
is_eligible(const Selection *selection, GraphNode *node)
{
	return access_is_allowed(node->model, selection->access) &&
		   graph_explore(selection->graph, node)->outline.is_enabled;
}

/* Splits at white space, except in double quotes. */
static List *
split_terms(const char *selector)
{
	List *terms = NIL;
	const char *start = selector;
	bool is_quoted = false;

	for (const char *c = selector;; c++)
	{
		is_quoted ^= *c == '"';
		if ((*c == ',' && !is_quoted) || (*c == '\0' && is_quoted))
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("invalid selector \"%s\"", selector), errhint(SELECTOR_HINT));
		if (*c != '\0' && (is_quoted || !scanner_isspace(*c)))
			continue;
		if (c > start)
			terms = lappend(terms, pnstrdup(start, c - start));
		if (*c == '\0')
			return terms;
		start = c + 1;
	}
}

typedef struct Lookup
{
	ModelAccess access;
	int32 id;
} Lookup;

static void
look_up(Call *call, void *lookup)
{
	((Lookup *) lookup)->id = call_find_model(call, ((Lookup *) lookup)->access, false)->id;
}

static Bitmapset *
match_name(const Selection *selection, const char *name, bool is_alone)
{
	/* With a plus, the name may only be a place in the graph. */
	Lookup lookup = {is_alone ? selection->access : ACCESS_DEPENDENT};
	GraphNode *node;

	call_run(name, look_up, &lookup);
	node = graph_find(selection->graph, lookup.id);
	return node != NULL ? bms_make_singleton(node->index) : NULL;
}

static bool
is_in_schema(const Model *model, const char *schema)
{
	return text_equal(model->schema, schema) || text_equal(names_of_target(model).schema, schema);
}

static char *
unquoted(char *tag)
{
	size_t length = strlen(tag);

	return length >= 2 && tag[0] == '"' && tag[length - 1] == '"' ? pnstrdup(tag + 1, length - 2)
																  : tag;
}

/* "core" is the term without its pluses. */
static Bitmapset *
match_core(const Selection *selection, const char *term, char *core)
{
	const Graph *graph = selection->graph;
	size_t length = strlen(core);
	const char *schema = NULL;
	const char *tag = NULL;
	Bitmapset *matches = NULL;

	if (pg_strncasecmp(core, TAG_PREFIX, strlen(TAG_PREFIX)) == 0)
		tag = unquoted(core + strlen(TAG_PREFIX));
	else if (length > 2 && strcmp(core + length - 2, ".*") == 0)
		schema = names_parse(core).schema;
	else if (core[0] == '\0' ||
			 (strchr(core, '"') == NULL && strpbrk(core, ":@+*") != NULL && length > 1))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("invalid selector \"%s\"", term),
				errhint(SELECTOR_HINT));
	else if (strcmp(core, "*") != 0)
		return match_name(selection, core, text_equal(term, core));

	for (GraphNode *node = graph->nodes; node < graph->nodes + graph->count; node++)
		if (access_concerns_user(node->model) &&
			(schema == NULL || is_in_schema(node->model, schema)) &&
			(tag == NULL || text_list_contains(graph_explore(graph, node)->outline.tags, tag)))
			matches = bms_add_member(matches, node->index);
	return matches;
}

static Bitmapset *
with_downstream(const Graph *graph, Bitmapset *found)
{
	for (int before = -1; before < bms_num_members(found);)
	{
		CHECK_FOR_INTERRUPTS();
		before = bms_num_members(found);
		for (GraphNode *node = graph->nodes; node < graph->nodes + graph->count; node++)
			foreach_ptr(GraphNode, input, graph_explore(graph, node)->inputs)
				if (bms_is_member(input->index, found))
					found = bms_add_member(found, node->index);
	}
	return found;
}

static Bitmapset *
only_eligible(const Selection *selection, const Bitmapset *matches, const char *term)
{
	Bitmapset *eligible = NULL;

	for (int i = -1; (i = bms_next_member(matches, i)) >= 0;)
		if (is_eligible(selection, &selection->graph->nodes[i]))
			eligible = bms_add_member(eligible, i);
	if (eligible == NULL)
		ereport(
			WARNING, errmsg("selector \"%s\" matches no enabled model that you may run", term),
			errhint(
				"incmodel.models lists the models. Only an owner may pass full_refresh, vars or bounds."));
	return eligible;
}

static Bitmapset *
match_term(const Selection *selection, const char *term)
{
	const Graph *graph = selection->graph;
	bool wants_upstream = term[0] == '+';
	char *core = pstrdup(term + wants_upstream);
	size_t length = strlen(core);
	bool wants_downstream = length > 0 && core[length - 1] == '+';
	Bitmapset *upstream = NULL;
	Bitmapset *matches;

	core[length - wants_downstream] = '\0';
	matches = match_core(selection, term, core);
	for (int i = -1; wants_upstream && (i = bms_next_member(matches, i)) >= 0;)
		upstream = graph_add_upstream(graph, upstream, &graph->nodes[i]);
	if (wants_downstream)
		matches = with_downstream(graph, matches);
	return only_eligible(selection, bms_join(matches, upstream), term);
}

Bitmapset *
selector_match(const Graph *graph, const char *selector, ModelAccess access)
{
	Selection selection = {graph, access};
	List *terms = split_terms(selector);
	Bitmapset *selected = NULL;
	ListCell *cell;

	if (terms == NIL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("the selector is empty"),
				errhint(SELECTOR_HINT));
	foreach(cell, terms)
		selected = bms_join(selected, match_term(&selection, lfirst(cell)));
	return selected;
}

static bool
is_due(const Outline *outline, TimestampTz now)
{
	TimestampTz due_at;

	if (outline->refresh_interval == NULL || TIMESTAMP_IS_NOBEGIN(outline->refreshed_at))
		return outline->refresh_interval != NULL;
	due_at = DatumGetTimestampTz(DirectFunctionCall2(
		timestamptz_pl_interval, TimestampTzGetDatum(outline->refreshed_at),
		DirectFunctionCall3(interval_in, CStringGetDatum(outline->refresh_interval),
							ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1))));
	return now >= due_at - Min((due_at - outline->refreshed_at) / SLACK_SHARE, MAX_SLACK);
}

/* A view's rows change without a run, so its tests are due whenever a model that reads it is. */
static void
add_tested_views(const Selection *selection, const GraphNode *reader, Bitmapset **seen,
				 Bitmapset **due)
{
	check_stack_depth();
	foreach_ptr(GraphNode, input, reader->inputs)
	{
		if (bms_is_member(input->index, *seen) ||
			!graph_explore(selection->graph, input)->outline.is_view)
			continue;
		*seen = bms_add_member(*seen, input->index);
		if (input->outline.has_tests && is_eligible(selection, input))
			*due = bms_add_member(*due, input->index);
		add_tested_views(selection, input, seen, due);
	}
}

Bitmapset *
selector_due(const Graph *graph, TimestampTz now)
{
	Selection selection = {graph, ACCESS_RUN};
	Bitmapset *due = NULL;
	Bitmapset *views = NULL;

	for (GraphNode *node = graph->nodes; node < graph->nodes + graph->count; node++)
		if (is_eligible(&selection, node) && is_due(&node->outline, now))
		{
			due = bms_add_member(due, node->index);
			add_tested_views(&selection, node, &views, &due);
		}
	return due;
}
