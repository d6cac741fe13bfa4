/*
 * selector.c
 *	  Choosing models by a selector.
 *
 * A selector is a union of terms, with spaces between them.  A term is an intersection of criteria,
 * with commas between them.  A criterion names some models, and may add those before or after them.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "parser/scansup.h"

#include "base/list.h"
#include "base/text.h"
#include "build/methods.h"
#include "build/selector.h"
#include "model/names.h"
#include "run/call.h"

#define ANY_DEPTH PG_INT32_MAX
#define DIGITS "0123456789"

typedef struct Selection
{
	const Graph *graph;
	ModelAccess access;
	bool only_looks;
	bool may_be_empty;
	/* After a "schema.*" in the term, names are looked for in that schema. */
	const char *schema;
} Selection;

static void
reject(const char *text)
{
	ereport(
		ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("invalid selector \"%s\"", text),
		errhint(
			"Write *, name, +name, 2+name, name+, @name, schema.*, or a method such as tag:, source:, path:, config.x:, state: or result:. "
			"Separate several by spaces, or by commas for what they have in common."));
}

static bool
is_eligible(const Selection *selection, GraphNode *node)
{
	return (selection->only_looks ? access_may_see_status(node->model)
								  : access_is_allowed(node->model, selection->access)) &&
		   graph_explore(selection->graph, node)->outline.is_enabled;
}

/* At commas, or else at white space; but not in double quotes. */
static List *
split(const char *text, bool at_commas)
{
	List *parts = NIL;
	const char *start = text;
	bool is_quoted = false;

	for (const char *c = text;; c++)
	{
		is_quoted ^= *c == '"';
		if (*c != '\0' && (is_quoted || !(at_commas ? *c == ',' : scanner_isspace(*c))))
			continue;
		if (is_quoted || (at_commas && c == start))
			reject(text);
		if (c > start)
			parts = lappend(parts, pnstrdup(start, c - start));
		if (*c == '\0')
			return parts;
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
	Lookup lookup = {is_alone && !selection->only_looks && !selection->may_be_empty
						 ? selection->access
						 : ACCESS_DEPENDENT};
	GraphNode *node;

	call_run(name, look_up, &lookup);
	node = graph_find(selection->graph, lookup.id);
	return node != NULL ? bms_make_singleton(node->index) : NULL;
}

/* A deployment is known by its own schema alone, even if another has put a table there. */
static bool
is_in_schema(const Model *model, const char *schema)
{
	return schema == NULL || text_equal(model->schema, schema) ||
		   (!model->is_deployed && text_equal(names_of_target(model).schema, schema));
}

static char *
unquoted(char *text)
{
	size_t length = strlen(text);

	return length >= 2 && text[0] == '"' && text[length - 1] == '"' ? pnstrdup(text + 1, length - 2)
																	: text;
}

/*
 * Without a method, all in the schema.  In a deployment, a name may also be that of a folder, as in
 * dbt.
 */
static Bitmapset *
match_all(const Selection *selection, const char *method, const char *value)
{
	const Graph *graph = selection->graph;
	Bitmapset *matches = NULL;

	for (GraphNode *node = graph->nodes; node < graph->nodes + graph->count; node++)
		if (is_in_schema(node->model, selection->schema) && access_concerns_user(node->model) &&
			(method == NULL ||
			 (strcmp(method, "fqn") == 0 && text_equal_ignoring_case(node->model->name, value)) ||
			 methods_match(graph, node, method, value)))
			matches = bms_add_member(matches, node->index);
	return matches;
}

static bool
is_file_name(const char *text)
{
	const char *ending = strrchr(text, '.');

	return ending != NULL &&
		   (pg_strcasecmp(ending, ".sql") == 0 || pg_strcasecmp(ending, ".csv") == 0);
}

/* A name that means nothing is likely misspelled, and a scheduler would not notice a warning. */
static Bitmapset *
match_in_schema(const Selection *selection, char *name)
{
	Bitmapset *matches = match_all(selection, is_file_name(name) ? "file" : "fqn", unquoted(name));

	if (matches == NULL && !selection->may_be_empty && strchr(name, '*') == NULL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("schema \"%s\" has no model, file or folder \"%s\"", selection->schema,
				   unquoted(name)),
			errhint(
				"incmodel.models lists the models. A project's test is selected with a model that it reads."));
	return matches;
}

/* "core" is the criterion without its pluses. */
static Bitmapset *
match_core(Selection *selection, const char *criterion, char *core)
{
	size_t length = strlen(core);
	size_t name_length = strcspn(core, ":\"");

	if (core[name_length] == ':' && core[name_length + 1] != '\0' &&
		methods_exist(pnstrdup(core, name_length)))
		return match_all(selection, pnstrdup(core, name_length), unquoted(core + name_length + 1));
	if (length == 0 || strcspn(core, ":@+") < strcspn(core, "\""))
		reject(criterion);
	if (strcmp(core, "*") == 0)
		return match_all(selection, NULL, NULL);
	if (core[0] != '"' && strchr(core, '/') != NULL)
		return match_all(selection, "path", core);
	if (selection->schema != NULL)
		return match_in_schema(selection, core);
	if (length > 2 && strcmp(core + length - 2, ".*") == 0)
	{
		selection->schema = names_parse(core).schema;
		return match_all(selection, NULL, NULL);
	}
	if (strcspn(core, "*") < strcspn(core, "\""))
		reject(criterion);
	return match_name(selection, core, text_equal(criterion, core));
}

/* Adds the models up to so many edges away. */
static Bitmapset *
widen(const Graph *graph, const Bitmapset *start, bool goes_up, int depth)
{
	Bitmapset *found = bms_copy(start);
	Bitmapset *newest = bms_copy(start);

	for (; depth > 0 && !bms_is_empty(newest); depth--)
	{
		Bitmapset *next = NULL;

		for (int i = -1; (i = bms_next_member(newest, i)) >= 0;)
			foreach_ptr(const GraphNode, other,
						goes_up ? graph_explore(graph, &graph->nodes[i])->inputs
								: graph_readers(graph, &graph->nodes[i]))
				next = bms_add_member(next, other->index);
		newest = bms_del_members(next, found);
		found = bms_add_members(found, newest);
	}
	return found;
}

static int
depth_of(const char *digits, size_t length)
{
	return length == 0 || length > 9 ? ANY_DEPTH : (int) strtol(digits, NULL, 10);
}

static Bitmapset *
match_criterion(Selection *selection, const char *criterion)
{
	size_t digits = strspn(criterion, DIGITS);
	bool wants_all_for_readers = criterion[0] == '@';
	int up = criterion[digits] == '+' && criterion[digits + 1] != '\0' ? depth_of(criterion, digits)
																	   : -1;
	char *core = pstrdup(criterion + (up >= 0 ? digits + 1 : wants_all_for_readers));
	char *plus = strrchr(core, '+');
	int down = wants_all_for_readers ? ANY_DEPTH : 0;
	Bitmapset *matches;
	Bitmapset *after;

	if (plus != NULL && plus[1 + strspn(plus + 1, DIGITS)] == '\0' && !wants_all_for_readers)
	{
		down = depth_of(plus + 1, strlen(plus + 1));
		*plus = '\0';
	}
	matches = match_core(selection, criterion, core);

	/* Those that a source: has matched are one edge away from it already. */
	after = widen(selection->graph, matches, false,
				  down - (pg_strncasecmp(core, "source:", strlen("source:")) == 0));
	return wants_all_for_readers ? widen(selection->graph, after, true, ANY_DEPTH)
								 : bms_join(after, widen(selection->graph, matches, true, up));
}

/*
 * As in dbt, a project's test comes with any model that it reads.  It may read that through a table
 * of its failures.
 */
static Bitmapset *
with_tests(const Graph *graph, Bitmapset *matches)
{
	for (int round = 0; round < 2; round++)
		for (int i = -1; (i = bms_next_member(matches, i)) >= 0;)
			foreach_ptr(const GraphNode, reader,
						graph->nodes[i].model->is_deployed ? graph_readers(graph, &graph->nodes[i])
														   : NIL)
				if (reader->outline.is_test)
					matches = bms_add_member(matches, reader->index);
	return matches;
}

static Bitmapset *
match_term(Selection selection, const char *term)
{
	Bitmapset *matches = NULL;
	Bitmapset *eligible = NULL;

	foreach_ptr(const char, criterion, split(term, true))
		matches = foreach_current_index(criterion) == 0
					  ? match_criterion(&selection, criterion)
					  : bms_int_members(matches, match_criterion(&selection, criterion));
	matches = with_tests(selection.graph, matches);
	for (int i = -1; (i = bms_next_member(matches, i)) >= 0;)
		if (is_eligible(&selection, &selection.graph->nodes[i]))
			eligible = bms_add_member(eligible, i);
	if (eligible == NULL && !selection.may_be_empty)
		ereport(
			WARNING,
			errmsg("selector \"%s\" matches no enabled model that you may %s", term,
				   selection.only_looks ? "see" : "run"),
			errhint(
				"incmodel.models lists the models. Only an owner may pass full_refresh, vars or bounds."));
	return eligible;
}

static Bitmapset *
match_selector(Selection selection, const char *selector)
{
	List *terms = split(selector, false);
	Bitmapset *selected = NULL;

	if (terms == NIL && !selection.may_be_empty)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("the selector is empty"),
				errhint("Write * for all models."));
	foreach_ptr(const char, term, terms)
		selected = bms_join(selected, match_term(selection, term));
	return selected;
}

Bitmapset *
selector_match(const Graph *graph, const char *selector, const char *exclude, ModelAccess access)
{
	Bitmapset *selected = match_selector((Selection){graph, access}, selector);

	return exclude != NULL
			   ? bms_del_members(
					 selected,
					 match_selector((Selection){graph, access, .may_be_empty = true}, exclude))
			   : selected;
}

Bitmapset *
selector_match_visible(const Graph *graph, const char *selector)
{
	return match_selector((Selection){graph, .only_looks = true}, selector);
}
