/*
 * search.c
 *	  The methods that look for something in a string, or cut it there.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "template/builtins/builtins.h"
#include "template/chars.h"

/* Bits of the variant. */
#define FROM_RIGHT 0x01
#define MUST_FIND 0x02

static bool
is_from_right(const BuiltinCall *call)
{
	return (call->builtin->variant & FROM_RIGHT) != 0;
}

/* Where the needle last starts, or NULL. */
static const char *
find_last(const char *text, const char *needle)
{
	const char *last = NULL;
	const char *match;

	while ((match = template_find_string(text, needle)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		last = match;
		if (*match == '\0')
			break;
		text = match + template_char_length(match);
	}
	return last;
}

static const char *
find_from_side(const BuiltinCall *call, const char *text, const char *needle)
{
	return is_from_right(call) ? find_last(text, needle) : template_find_string(text, needle);
}

/* The part between the second and third argument, or NULL if it would end before it starts. */
static const char *
searched_part(const BuiltinCall *call, int64 *start)
{
	int length = template_string_length(call->self->string);
	int64 end = template_has_argument(call, 2) ? template_integer_argument(call, 2, 0) : length;
	const char *first;

	*start = template_has_argument(call, 1) ? template_integer_argument(call, 1, 0) : 0;
	*start = *start < 0 ? Max(*start + length, 0) : *start;
	end = end < 0 ? Max(end + length, 0) : Min(end, length);
	if (*start > end)
		return NULL;

	first = template_skip_chars(call->self->string, *start);
	return end == length ? first
						 : pnstrdup(first, template_skip_chars(first, end - *start) - first);
}

static TemplateValue *
method_find(const BuiltinCall *call)
{
	const char *needle = template_string_argument(call, 0, NULL);
	int64 position;
	const char *text = searched_part(call, &position);
	const char *match = text != NULL ? find_from_side(call, text, needle) : NULL;

	if (match != NULL)
		return template_int(position + template_string_length(text) -
							template_string_length(match));
	if ((call->builtin->variant & MUST_FIND) != 0)
		template_argument_error(
			call, psprintf("the string does not hold \"%s\"", template_quotable(needle)),
			"Test with \"in\" first, or use find().");
	return template_int(-1);
}

static TemplateValue *
method_count(const BuiltinCall *call)
{
	const char *needle = template_string_argument(call, 0, NULL);
	int64 start;
	const char *text = searched_part(call, &start);
	int count = 0;

	if (text != NULL && *needle == '\0')
		return template_int(template_string_length(text) + 1);
	for (; text != NULL && (text = template_find_string(text, needle)) != NULL;
		 text += strlen(needle))
	{
		CHECK_FOR_INTERRUPTS();
		count++;
	}
	return template_int(count);
}

static bool
has_affix(const BuiltinCall *call, const char *text, const char *affix)
{
	int64 spare;

	if (!is_from_right(call))
		return strncmp(text, affix, strlen(affix)) == 0;
	spare = template_string_length(text) - template_string_length(affix);
	return strcmp(template_skip_chars(text, spare), affix) == 0;
}

static TemplateValue *
method_startswith(const BuiltinCall *call)
{
	TemplateValue *wanted = call->arguments[0];
	int64 start;
	const char *text = searched_part(call, &start);

	foreach_ptr(const TemplateValue, affix,
				wanted->kind == TEMPLATE_TUPLE ? wanted->items : list_make1(wanted))
	{
		CHECK_FOR_INTERRUPTS();
		if (affix->kind != TEMPLATE_STRING)
			template_type_error(call, affix, "a string or a tuple of strings");
		if (text != NULL && has_affix(call, text, affix->string))
			return template_bool(true);
	}
	return template_bool(false);
}

static TemplateValue *
method_removeprefix(const BuiltinCall *call)
{
	const char *text = call->self->string;
	const char *affix = template_string_argument(call, 0, NULL);

	if (!has_affix(call, text, affix))
		return call->self;
	if (is_from_right(call))
		return template_substring(text, text + strlen(text) - strlen(affix));
	return template_string(text + strlen(affix));
}

static const char *
separator_argument(const BuiltinCall *call)
{
	const char *separator = template_string_argument(call, 0, NULL);

	if (*separator == '\0')
		template_argument_error(call, "the separator is empty",
								"For a string's characters, apply the filter \"list\".");
	return separator;
}

static TemplateValue *
method_partition(const BuiltinCall *call)
{
	const char *text = call->self->string;
	const char *separator = separator_argument(call);
	const char *match = find_from_side(call, text, separator);

	if (match == NULL)
	{
		separator = "";
		match = is_from_right(call) ? text : text + strlen(text);
	}
	return template_tuple(list_make3(template_substring(text, match), template_string(separator),
									 template_string(match + strlen(separator))));
}

/* A negative limit is none. */
static List *
split_at_spaces(const char *text, int64 limit)
{
	List *parts = NIL;

	for (text = template_skip_space(text); *text != '\0'; text = template_skip_space(text))
	{
		const char *start = text;

		if (list_length(parts) == limit)
			return template_append_item(parts, template_string(text));
		while (*text != '\0' && !template_is_space(text))
			text = template_skip_chars(text, 1);
		parts = template_append_item(parts, template_substring(start, text));
	}
	return parts;
}

static List *
split_at_separator(const char *text, const char *separator, int64 limit)
{
	List *parts = NIL;
	const char *match;

	while (list_length(parts) != limit && (match = template_find_string(text, separator)) != NULL)
	{
		parts = template_append_item(parts, template_substring(text, match));
		text = match + strlen(separator);
	}
	return template_append_item(parts, template_string(text));
}

static TemplateValue *
method_split(const BuiltinCall *call)
{
	const char *text = call->self->string;
	const char *separator = template_has_argument(call, 0) ? separator_argument(call) : NULL;
	int64 limit = template_integer_argument(call, 1, -1);

	return template_list(separator != NULL ? split_at_separator(text, separator, limit)
										   : split_at_spaces(text, limit));
}

/* Splits the mirror image, since some encodings cannot be read backward. */
static TemplateValue *
method_rsplit(const BuiltinCall *call)
{
	BuiltinCall mirrored = *call;
	TemplateValue *parts;
	ListCell *cell;

	mirrored.self = template_reverse(call->self);
	if (template_has_argument(call, 0))
		mirrored.arguments[0] = template_reverse(template_string(separator_argument(call)));

	parts = template_reverse(method_split(&mirrored));
	foreach(cell, parts->items)
	{
		template_check_memory(call->written->evaluator);
		lfirst(cell) = template_reverse(lfirst(cell));
	}
	return parts;
}

static bool
ends_line(const char *at)
{
	pg_wchar code = template_code_point(at);

	return (code >= '\n' && code <= '\r') || (code >= 0x1C && code <= 0x1E) || code == 0x85 ||
		   code == 0x2028 || code == 0x2029;
}

List *
template_split_lines(const char *text, bool keeps_ends)
{
	List *lines = NIL;

	while (*text != '\0')
	{
		const char *end = text;
		const char *next;

		while (*end != '\0' && !ends_line(end))
			end = template_skip_chars(end, 1);
		next = template_skip_chars(end, end[0] == '\r' && end[1] == '\n' ? 2 : 1);
		lines = template_append_item(lines, template_substring(text, keeps_ends ? next : end));
		text = next;
	}
	return lines;
}

static TemplateValue *
method_splitlines(const BuiltinCall *call)
{
	return template_list(
		template_split_lines(call->self->string, template_integer_argument(call, 0, 0) != 0));
}

const TemplateBuiltin template_search_methods[] = {
	{"count", method_count, 1, {"sub", "start", "end"}},
	{"endswith", method_startswith, 1, {"suffix", "start", "end"}, .variant = FROM_RIGHT},
	{"find", method_find, 1, {"sub", "start", "end"}},
	{"index", method_find, 1, {"sub", "start", "end"}, .variant = MUST_FIND},
	{"partition", method_partition, 1, {"sep"}},
	{"removeprefix", method_removeprefix, 1, {"prefix"}},
	{"removesuffix", method_removeprefix, 1, {"suffix"}, .variant = FROM_RIGHT},
	{"rfind", method_find, 1, {"sub", "start", "end"}, .variant = FROM_RIGHT},
	{"rindex", method_find, 1, {"sub", "start", "end"}, .variant = FROM_RIGHT | MUST_FIND},
	{"rpartition", method_partition, 1, {"sep"}, .variant = FROM_RIGHT},
	{"rsplit", method_rsplit, 0, {"sep", "maxsplit"}},
	{"split", method_split, 0, {"sep", "maxsplit"}},
	{"splitlines", method_splitlines, 0, {"keepends"}},
	{"startswith", method_startswith, 1, {"prefix", "start", "end"}},
	{NULL},
};
