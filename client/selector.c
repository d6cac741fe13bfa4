/*
 * selector.c
 *	  Writing selectors for the server.
 */
#include "selector.h"

static void
append_whole_schema(Buffer *selector, const char *schema)
{
	buffer_append(selector, "\"");
	for (const char *c = schema; *c != '\0'; c++)
	{
		if (*c == '"')
			buffer_append(selector, "\"");
		buffer_append_bytes(selector, c, 1);
	}
	buffer_append(selector, "\".*");
}

char *
selector_make(const char *schema, const Strings *words)
{
	Buffer selector = {0};

	if (words->count == 0 && schema == NULL)
		buffer_append(&selector, "*");
	else if (words->count == 0)
		append_whole_schema(&selector, schema);
	for (size_t i = 0; i < words->count; i++)
	{
		buffer_append(&selector, i > 0 ? " " : "");
		if (schema != NULL)
		{
			append_whole_schema(&selector, schema);
			buffer_append(&selector, ",");
		}
		buffer_append(&selector, words->items[i]);
	}
	return selector.data;
}
