/*
 * json_text.c
 *	  Reading JSON as Python does.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"

#include "base/attempt.h"
#include "model/json_text.h"

#define JSON_SEPARATORS " \t\r\n,:"

static TemplateValue *
read_string(const char **cursor)
{
	const char *start = *cursor;
	const char *at = start + 1;
	JsonbValue decoded;

	while (*at != '"')
		at += *at == '\\' ? 2 : 1;
	*cursor = at + 1;
	if (memchr(start, '\\', at - start) == NULL)
		return template_string(pnstrdup(start + 1, at - start - 1));

	JsonbExtractScalar(&DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(pnstrdup(
																		 start, *cursor - start))))
							->root,
					   &decoded);
	return template_string(pnstrdup(decoded.val.string.val, decoded.val.string.len));
}

static TemplateValue *
read_word(const char **cursor)
{
	char *word = pnstrdup(*cursor, strcspn(*cursor, JSON_SEPARATORS "]}"));

	*cursor += strlen(word);
	if (word[0] == 'n')
		return template_none();
	if (word[0] == 't' || word[0] == 'f')
		return template_bool(word[0] == 't');
	if (strpbrk(word, ".eE") == NULL)
		return template_int(pg_strtoint64(word));
	return template_float(DatumGetFloat8(DirectFunctionCall1(float8in, CStringGetDatum(word))));
}

/* The text is known to be JSON.  Returns NULL at the end of an array or object. */
static TemplateValue *
read_value(const char **cursor)
{
	TemplateValue *container;
	TemplateValue *member;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	*cursor += strspn(*cursor, JSON_SEPARATORS);
	switch (**cursor)
	{
		case '"':
			return read_string(cursor);
		case ']':
		case '}':
			(*cursor)++;
			return NULL;
		case '[':
		case '{':
			container = *(*cursor)++ == '{' ? template_dict() : template_list(NIL);
			while ((member = read_value(cursor)) != NULL)
			{
				if (container->kind == TEMPLATE_DICT)
					template_set(container, member, read_value(cursor));
				else
					container->items = lappend(container->items, member);
			}
			return container;
		default:
			return read_word(cursor);
	}
}

static void
validate(void *text)
{
	DirectFunctionCall1(json_in, CStringGetDatum(text));
}

TemplateValue *
json_text_read(const char *text)
{
	ErrorData *error = attempt_to_learn(validate, unconstify(char *, text));

	if (error != NULL && error->sqlerrcode != ERRCODE_INVALID_TEXT_REPRESENTATION)
		ReThrowError(error);
	return error == NULL ? read_value(&text) : NULL;
}

TemplateValue *
json_text_read_valid(const char *text)
{
	return read_value(&text);
}
