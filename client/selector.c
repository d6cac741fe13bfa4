/*
 * selector.c
 *	  Writing selectors for the server.
 */
#include <string.h>

#include "selector.h"

#define SPACES " \t\n\v\f\r"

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

/* The bytes up to the first white space that is not in double quotes. */
static size_t
term_length(const char *text)
{
	bool is_quoted = false;
	size_t length = 0;

	for (; text[length] != '\0' && (is_quoted || strchr(SPACES, text[length]) == NULL); length++)
		is_quoted ^= text[length] == '"';
	return length;
}

/* One word may have several terms, and each must be kept within the schema. */
static void
append_terms(Buffer *selector, const char *schema, const char *word)
{
	for (word += strspn(word, SPACES); *word != '\0'; word += strspn(word, SPACES))
	{
		size_t length = term_length(word);

		buffer_append(selector, selector->length > 0 ? " " : "");
		if (schema != NULL)
		{
			append_whole_schema(selector, schema);
			buffer_append(selector, ",");
		}
		buffer_append_bytes(selector, word, length);
		word += length;
	}
}

char *
selector_make(const char *schema, const Strings *words)
{
	Buffer selector = {0};

	buffer_append(&selector, words->count == 0 && schema == NULL ? "*" : "");
	if (words->count == 0 && schema != NULL)
		append_whole_schema(&selector, schema);
	for (size_t i = 0; i < words->count; i++)
		append_terms(&selector, schema, words->items[i]);
	return selector.data;
}
