/*
 * environment.c
 *	  The environment variables that a project asks for.
 */
#include <stdlib.h>
#include <string.h>

#include "environment.h"
#include "output.h"

#define FUNCTION "env_var"

static bool
is_secret(const char *name)
{
	return text_starts_with(name, "DBT_ENV_SECRET") || text_equal(name, "PGPASSWORD");
}

static const char *
skip_space(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

/* The string that is the first argument of a call whose parenthesis comes next, or NULL. */
static char *
first_argument(const char *text)
{
	size_t length;

	text = skip_space(text);
	if (*text != '(')
		return NULL;
	text = skip_space(text + 1);
	if (text_starts_with(text, "var") && *skip_space(text + strlen("var")) == '=')
		text = skip_space(strchr(text, '=') + 1);
	if (*text != '\'' && *text != '"')
		return NULL;

	/* With "=" in a name, getenv() could match part of another variable's value. */
	length = strcspn(text + 1, "'\"=\n");
	return text[length + 1] == text[0] ? text_copy(text + 1, length) : NULL;
}

static bool
is_listed(const Strings *names, const char *name)
{
	for (size_t i = 0; i < names->count; i++)
	{
		if (text_equal(names->items[i], name))
			return true;
	}
	return false;
}

void
environment_scan(Strings *names, const char *text)
{
	while ((text = strstr(text, FUNCTION)) != NULL)
	{
		char *name;

		text += strlen(FUNCTION);
		name = first_argument(text);
		if (name != NULL && !is_secret(name) && getenv(name) != NULL && !is_listed(names, name))
			strings_add(names, name);
		else
			free(name);
	}
}

void
environment_scan_document(Strings *names, const Document *document)
{
	for (const Node *node = document->nodes; node != NULL; node = node->next)
	{
		if (node->kind == NODE_STRING)
			environment_scan(names, node->text);
	}
}

void
environment_append_json(Buffer *json, Strings *names)
{
	strings_sort(names);
	buffer_append(json, "{");
	for (size_t i = 0; i < names->count; i++)
	{
		const char *value = getenv(names->items[i]);

		if (value == NULL || *utf8_valid_end(value) != '\0')
			output_fatal("the value of environment variable \"%s\" is not UTF-8", names->items[i]);
		buffer_append(json, i > 0 ? "," : "");
		buffer_append_json(json, names->items[i]);
		buffer_append(json, ":");
		buffer_append_json(json, value);
	}
	buffer_append(json, "}");
}
