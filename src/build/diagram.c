/*
 * diagram.c
 *	  Drawing the graph of models and sources, in Mermaid's language.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "base/list.h"
#include "base/text.h"
#include "build/diagram.h"
#include "build/graph.h"
#include "build/selector.h"
#include "catalog/runs.h"
#include "model/access.h"
#include "model/json.h"

static const struct
{
	const char *name;
	const char *style;
} classes[] = {
	{"success", "fill:#d3f0d8,stroke:#2b7a3d,color:#000"},
	{"error", "fill:#f9d3d3,stroke:#b02a2a,color:#000"},
	{"partial", "fill:#fde3c4,stroke:#b8660b,color:#000"},
	{"skipped", "fill:#fdf3c4,stroke:#a08400,color:#000"},
	{"unbuilt", "fill:#ffffff,stroke:#888888,color:#000"},
	{"source", "fill:#e4e8ee,stroke:#5b6878,color:#000"},
};

typedef struct Diagram
{
	StringInfoData nodes;
	StringInfoData edges;
	TemplateValue *ids; /* by what is drawn */
	List *classes;
} Diagram;

/* Any character that Mermaid, Markdown or HTML could take for its own goes by its number. */
static void
append_label(StringInfo out, const char *text)
{
	for (const char *at = text; *at != '\0'; at++)
		if (isalnum((unsigned char) *at) || IS_HIGHBIT_SET(*at) || *at == '.' || *at == ' ' ||
			(*at == '_' && at > text && isalnum((unsigned char) at[-1])))
			appendStringInfoChar(out, *at);
		else
			appendStringInfo(out, "#%d;", *at);
}

static const char *
draw_node(Diagram *diagram, const char *key, ModelName name, const char *class)
{
	bool is_source = strcmp(class, "source") == 0;
	const char *id = psprintf("n%d", list_length(diagram->ids->keys) + 1);

	dict_set(diagram->ids, key, template_string(id));
	appendStringInfo(&diagram->nodes, "    %s%s\"", id, is_source ? "[(" : "[");
	append_label(&diagram->nodes, psprintf("%s.%s", name.schema, name.name));
	appendStringInfo(&diagram->nodes, "\"%s:::%s\n", is_source ? ")]" : "]", class);
	if (!text_list_contains(diagram->classes, class))
		diagram->classes = lappend(diagram->classes, pstrdup(class));
	return id;
}

static const char *
id_of_model(Diagram *diagram, const Model *model)
{
	const char *key = psprintf("%d", model->id);
	const char *status;

	if (dict_text(diagram->ids, key) != NULL)
		return dict_text(diagram->ids, key);
	status = access_may_see_status(model) ? catalog_last_status(model->id) : NULL;
	return draw_node(diagram, key, (ModelName){model->schema, model->name},
					 status != NULL ? status : "unbuilt");
}

static const char *
id_of_source(Diagram *diagram, ModelName name)
{
	const char *key = psprintf("%zu %s%s", strlen(name.schema), name.schema, name.name);

	return dict_text(diagram->ids, key) != NULL ? dict_text(diagram->ids, key)
												: draw_node(diagram, key, name, "source");
}

char *
diagram_draw(const char *selector)
{
	const Graph *graph = graph_load(NULL);
	const Bitmapset *chosen = selector_match_visible(graph, selector);
	Diagram diagram = {.ids = template_dict()};

	initStringInfo(&diagram.nodes);
	initStringInfo(&diagram.edges);
	for (int i = -1; (i = bms_next_member(chosen, i)) >= 0;)
	{
		foreach_ptr(const Edge, edge, graph_visible_edges_of(graph, &graph->nodes[i]))
		{
			const char *from = edge->input != NULL ? id_of_model(&diagram, edge->input)
												   : id_of_source(&diagram, edge->depends_on);

			appendStringInfo(&diagram.edges, "    %s %s %s\n", from,
							 edge->is_aside ? "-.->" : "-->", id_of_model(&diagram, edge->model));
		}
		(void) id_of_model(&diagram, graph->nodes[i].model);
	}
	for (size_t i = 0; i < lengthof(classes); i++)
		if (text_list_contains(diagram.classes, classes[i].name))
			appendStringInfo(&diagram.edges, "    classDef %s %s\n", classes[i].name,
							 classes[i].style);
	return psprintf("flowchart LR\n%s%s", diagram.nodes.data, diagram.edges.data);
}
