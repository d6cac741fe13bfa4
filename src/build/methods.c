/*
 * methods.c
 *	  The kinds of term in a selector that choose models by a property, such as tag:x.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "base/text.h"
#include "build/methods.h"
#include "catalog/runs.h"
#include "model/access.h"
#include "model/json.h"

static bool
fits(const char *pattern, const char *text)
{
	const char *star = NULL;
	const char *retry = NULL;

	while (text != NULL && *text != '\0')
		if (*pattern == '*')
		{
			star = ++pattern;
			retry = text;
		}
		else if (*pattern == *text)
		{
			pattern++;
			text++;
		}
		else if (star == NULL)
			return false;
		else
		{
			pattern = star;
			text = ++retry;
		}
	return text != NULL && pattern[strspn(pattern, "*")] == '\0';
}

/* The whole text, or what comes before one of its separators. */
static bool
fits_start(const char *pattern, char separator, const char *text)
{
	size_t length = strlen(pattern);

	return fits(pattern, text) || fits(length > 0 && pattern[length - 1] == separator
										   ? psprintf("%s*", pattern)
										   : psprintf("%s%c*", pattern, separator),
									   text);
}

static bool
any_fits(const char *pattern, const List *values)
{
	foreach_ptr(const TemplateValue, value, values)
		if (fits(pattern, template_value_text(value)) ||
			(value->kind == TEMPLATE_BOOL &&
			 pg_strcasecmp(pattern, template_value_text(value)) == 0))
			return true;
	return false;
}

static bool
has_tag(const GraphNode *node, const char *key, const char *value)
{
	foreach_ptr(const char, tag, node->outline.tags)
		if (fits(value, tag))
			return true;
	return false;
}

static bool
has_option(const GraphNode *node, const char *key, const char *value)
{
	const TemplateValue *config = node->outline.config;

	for (const char *dot; (dot = strchr(key, '.')) != NULL; key = dot + 1)
		config = dict_part(config, pnstrdup(key, dot - key));
	return any_fits(
		value, dict_items(config, strcmp(key, "strategy") == 0 ? "incremental_strategy" : key));
}

static bool
has_path(const GraphNode *node, const char *key, const char *value)
{
	return fits_start(value + (strncmp(value, "./", 2) == 0 ? 2 : 0), '/',
					  dict_text(node->outline.node, "original_file_path"));
}

/* The name may be given with or without its ending. */
static bool
has_file_name(const GraphNode *node, const char *key, const char *value)
{
	const char *path = dict_text(node->outline.node, "original_file_path");
	const char *name = path != NULL && strchr(path, '/') != NULL ? strrchr(path, '/') + 1 : path;

	return fits_start(value, '.', name);
}

/* As in dbt, the package's name may be left out. */
static bool
has_qualified_name(const GraphNode *node, const char *key, const char *value)
{
	List *parts = NIL;

	foreach_ptr(const TemplateValue, part, dict_items(node->outline.node, "fqn"))
		parts = lappend(parts, pstrdup(template_value_text(part)));
	return parts != NIL &&
		   (fits(value, llast(parts)) || fits_start(value, '.', text_join(parts, ".")) ||
			fits_start(value, '.', text_join(list_copy_tail(parts, 1), ".")));
}

static bool
has_package(const GraphNode *node, const char *key, const char *value)
{
	return fits(value, dict_text(node->outline.node, "package_name"));
}

static bool
has_resource_type(const GraphNode *node, const char *key, const char *value)
{
	const char *materialized = dict_text(node->outline.config, "materialized");

	return fits(value, node->outline.is_test ? "test"
					   : text_equal(materialized, "seed") || text_equal(materialized, "snapshot")
						   ? materialized
						   : "model");
}

static bool
reads_source(const GraphNode *node, const char *key, const char *value)
{
	foreach_ptr(const char, name, node->outline.source_names)
		if (fits_start(value, '.', name))
			return true;
	foreach_ptr(const ModelName, table, node->sources)
		if (fits_start(value, '.', psprintf("%s.%s", table->schema, table->name)))
			return true;
	return false;
}

static void
check_choice(const char *method, const char *value, const List *choices)
{
	if (!text_list_contains(choices, value))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("invalid selector \"%s:%s\"", method, value),
				errhint("After \"%s:\" write %s.", method, text_join(choices, " or ")));
}

static bool
has_state(const GraphNode *node, const char *key, const char *value)
{
	check_choice("state", value, list_make2("modified", "new"));
	return node->outline.is_new || (node->outline.is_edited && strcmp(value, "modified") == 0);
}

static bool
has_result(const GraphNode *node, const char *key, const char *value)
{
	const char *status = catalog_last_status(node->model->id);

	check_choice("result", value, list_make4("error", "fail", "skipped", "success"));
	return text_equal(text_equal(status, "partial") ? "error" : status,
					  strcmp(value, "fail") == 0 ? "error" : value);
}

typedef struct Method
{
	const char *name;
	bool (*matches)(const GraphNode *node, const char *key, const char *value);
	bool reads_definition; /* and so is only for a model's owner */
} Method;

static const Method methods[] = {
	{"config.", has_option, true},
	{"file", has_file_name, true},
	{"fqn", has_qualified_name, true},
	{"package", has_package, true},
	{"path", has_path, true},
	{"resource_type", has_resource_type},
	{"result", has_result},
	{"source", reads_source, true},
	{"state", has_state},
	{"tag", has_tag},
};

static const Method *
find_method(const char *name)
{
	for (const Method *method = methods; method < methods + lengthof(methods); method++)
		if (strchr(method->name, '.') != NULL
				? pg_strncasecmp(name, method->name, strlen(method->name)) == 0 &&
					  strlen(name) > strlen(method->name)
				: pg_strcasecmp(name, method->name) == 0)
			return method;
	return NULL;
}

bool
methods_exist(const char *method)
{
	return find_method(method) != NULL;
}

bool
methods_match(const Graph *graph, GraphNode *node, const char *name, const char *value)
{
	const Method *method = find_method(name);

	return (!method->reads_definition || access_is_owner(node->model)) &&
		   method->matches(graph_explore(graph, node), name + strlen(method->name), value);
}
