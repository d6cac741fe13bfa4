/*
 * strings.c
 *	  The methods and filters that make one string from another.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "template/builtins/builtins.h"
#include "template/chars.h"
#include "template/format.h"
#include "template/iterator.h"
#include "template/letters.h"

#define LEFT_END 0x01
#define RIGHT_END 0x02
#define BOTH_ENDS (LEFT_END | RIGHT_END)

#define ANY_LETTER (CLASS_UPPER | CLASS_LOWER | CLASS_CASELESS_LETTER)

static void
append_string(StringInfo buffer, const char *text)
{
	template_append_text(buffer, text, strlen(text));
}

static TemplateValue *
change_case(const BuiltinCall *call)
{
	return template_string(template_change_case(call->self->string, call->builtin->variant));
}

static TemplateValue *
has_case(const BuiltinCall *call)
{
	return template_bool(template_has_case(call->self->string, call->builtin->variant));
}

static TemplateValue *
is_all_of_class(const BuiltinCall *call)
{
	for (const char *at = call->self->string; *at != '\0'; at += template_char_length(at))
	{
		if ((template_char_class(at) & call->builtin->variant) == 0)
			return template_bool(false);
	}
	return template_bool(template_is_true(call->self));
}

/* NULL for "characters" is white space. */
static bool
is_among(const char *at, const char *characters)
{
	char character[MAX_MULTIBYTE_CHAR_LEN + 1];

	CHECK_FOR_INTERRUPTS();
	if (characters == NULL)
		return template_is_space(at);
	memcpy(character, at, template_char_length(at));
	character[template_char_length(at)] = '\0';
	return template_find_string(characters, character) != NULL;
}

static TemplateValue *
strip(const BuiltinCall *call)
{
	const char *characters =
		template_has_argument(call, 0) ? template_string_argument(call, 0, NULL) : NULL;
	const char *start = call->self->string;
	const char *end;

	if (characters != NULL)
		template_check_unescaped(call->self, call->arguments[0]);
	while ((call->builtin->variant & LEFT_END) != 0 && *start != '\0' &&
		   is_among(start, characters))
		start += template_char_length(start);
	if ((call->builtin->variant & RIGHT_END) == 0)
		return template_string(start);

	end = start;
	for (const char *at = start; *at != '\0'; at += template_char_length(at))
	{
		if (!is_among(at, characters))
			end = at + template_char_length(at);
	}
	return template_substring(start, end);
}

/* A negative count is no limit.  An empty "old" is found before and after every character. */
static TemplateValue *
replace(const char *text, const char *old, const char *replacement, int64 count)
{
	size_t old_length = strlen(old);
	const char *match;
	StringInfoData buffer;

	initStringInfo(&buffer);
	for (int64 done = 0; done != count && (match = template_find_string(text, old)) != NULL; done++)
	{
		CHECK_FOR_INTERRUPTS();
		if (old_length == 0 && done > 0)
		{
			if (*text == '\0')
				break;
			match += template_char_length(text);
		}
		template_append_text(&buffer, text, match - text);
		append_string(&buffer, replacement);
		text = match + old_length;
	}
	append_string(&buffer, text);
	return template_finish_string(&buffer);
}

static TemplateValue *
method_replace(const BuiltinCall *call)
{
	return replace(call->self->string, template_string_argument(call, 0, NULL),
				   template_string_argument(call, 1, NULL), template_integer_argument(call, 2, -1));
}

static TemplateValue *
filter_replace(const BuiltinCall *call)
{
	return replace(call->self->string, template_value_text(call->arguments[0]),
				   template_value_text(call->arguments[1]),
				   template_has_argument(call, 2) ? template_integer_argument(call, 2, -1) : -1);
}

static TemplateValue *
method_join(const BuiltinCall *call)
{
	TemplateIterator iterator;
	const TemplateValue *item;
	StringInfoData buffer;

	initStringInfo(&buffer);
	template_iterate(&iterator, call->arguments[0]);
	for (bool is_first = true; (item = template_next(&iterator)) != NULL; is_first = false)
	{
		if (item->kind != TEMPLATE_STRING)
			template_type_error(call, item, "strings; the filter \"join\" takes any values");
		template_check_unescaped(call->self, item);
		template_check_memory(call->written->evaluator);
		if (!is_first)
			append_string(&buffer, call->self->string);
		append_string(&buffer, item->string);
	}
	return template_finish_string(&buffer);
}

/* How many characters the text is short of the width that the first argument gives. */
static int64
shortfall(const BuiltinCall *call)
{
	int64 width = template_integer_argument(call, 0, 80);
	int length = template_length(call->self);

	return width > length ? width - length : 0;
}

/* The variant says which ends get the padding. */
static TemplateValue *
justify(const BuiltinCall *call)
{
	const char *fill = template_string_argument(call, 1, " ");
	int64 padding = shortfall(call);
	int64 left = call->builtin->variant == LEFT_END ? padding : 0;
	StringInfoData buffer;

	if (template_string_length(fill) != 1)
		template_argument_error(call, "the fill is not one character", "Give it one character.");

	/* An odd one out goes to the left if the width is odd. */
	if (call->builtin->variant == BOTH_ENDS)
		left = padding / 2 + (padding & template_integer_argument(call, 0, 80) & 1);

	initStringInfo(&buffer);
	template_append_repeated(&buffer, fill, left);
	append_string(&buffer, call->self->string);
	template_append_repeated(&buffer, fill, padding - left);
	return template_finish_string(&buffer);
}

static TemplateValue *
method_zfill(const BuiltinCall *call)
{
	const char *text = call->self->string;
	int sign_length = text[0] == '-' || text[0] == '+';
	StringInfoData buffer;

	initStringInfo(&buffer);
	template_append_text(&buffer, text, sign_length);
	template_append_repeated(&buffer, "0", shortfall(call));
	append_string(&buffer, text + sign_length);
	return template_finish_string(&buffer);
}

static TemplateValue *
filter_indent(const BuiltinCall *call)
{
	bool is_text = call->arguments[0] != NULL && call->arguments[0]->kind == TEMPLATE_STRING;
	const char *unit = is_text ? call->arguments[0]->string : " ";
	int64 count = is_text ? 1 : template_integer_argument(call, 0, 4);
	StringInfoData buffer;

	if (call->self->kind != TEMPLATE_STRING && call->self->kind != TEMPLATE_OBJECT)
		template_type_error(call, call->self, "a string");

	initStringInfo(&buffer);
	foreach_ptr(const TemplateValue, line,
				template_split_lines(psprintf("%s\n", call->self->string), false))
	{
		bool is_first = foreach_current_index(line) == 0;

		if (!is_first)
			append_string(&buffer, "\n");
		if (is_first ? template_flag_argument(call, 1)
					 : template_is_true(line) || template_flag_argument(call, 2))
			template_append_repeated(&buffer, unit, count);
		append_string(&buffer, line->string);
	}
	return template_finish_string(&buffer);
}

static TemplateValue *
filter_truncate(const BuiltinCall *call)
{
	const char *text = call->self->string;
	int64 length = template_integer_argument(call, 0, 255);
	const char *ending = template_string_argument(call, 2, "...");
	int64 leeway = template_has_argument(call, 3) ? template_integer_argument(call, 3, 0) : 5;
	char *kept;

	if (call->self->kind != TEMPLATE_STRING && call->self->kind != TEMPLATE_OBJECT)
		template_type_error(call, call->self, "a string");
	if (length < template_string_length(ending) || leeway < 0)
		template_argument_error(
			call, "the length or leeway is too small",
			"The length must have room for the ending, and the leeway cannot be negative.");
	if (template_string_length(text) - length <= leeway)
		return template_string(text);

	template_check_unescaped(call->self, template_string(ending));
	kept =
		pnstrdup(text, template_skip_chars(text, length - template_string_length(ending)) - text);
	if (!template_flag_argument(call, 1) && strchr(kept, ' ') != NULL)
		*strrchr(kept, ' ') = '\0';
	return template_string(psprintf("%s%s", kept, ending));
}

static TemplateValue *
filter_format(const BuiltinCall *call)
{
	const TemplateCall *written = call->written;
	TemplateValue *values;

	if (written->keyword_names == NIL)
		return template_percent_format(call->self, template_tuple(written->positional));
	if (written->positional != NIL)
		template_argument_error(call, "it has both positional and keyword arguments",
								"Use one kind.");
	values = template_dict();
	template_update(call, values);
	return template_percent_format(call->self, values);
}

static TemplateValue *
method_format(const BuiltinCall *call)
{
	return template_brace_format(call->self, call->written);
}

static TemplateValue *
filter_string(const BuiltinCall *call)
{
	return call->self;
}

static TemplateValue *
filter_safe(const BuiltinCall *call)
{
	return template_markup(call->self->string);
}

const TemplateBuiltin template_string_methods[] = {
	{"capitalize", change_case, .variant = CASE_CAPITALIZED},
	{"center", justify, 1, {"width", "fillchar"}, .variant = BOTH_ENDS},
	{"format", method_format, ANY_ARGUMENTS},
	{"isalnum", is_all_of_class, .variant = ANY_LETTER | CLASS_DIGIT},
	{"isalpha", is_all_of_class, .variant = ANY_LETTER},
	{"isdecimal", is_all_of_class, .variant = CLASS_DIGIT},
	{"isdigit", is_all_of_class, .variant = CLASS_DIGIT},
	{"islower", has_case, .variant = CASE_LOWER},
	{"isnumeric", is_all_of_class, .variant = CLASS_DIGIT},
	{"isspace", is_all_of_class, .variant = CLASS_SPACE},
	{"isupper", has_case, .variant = CASE_UPPER},
	{"join", method_join, 1, {"values"}},
	{"ljust", justify, 1, {"width", "fillchar"}, .variant = RIGHT_END},
	{"lower", change_case, .variant = CASE_LOWER},
	{"lstrip", strip, 0, {"chars"}, .variant = LEFT_END},
	{"replace", method_replace, 2, {"old", "new", "count"}},
	{"rjust", justify, 1, {"width", "fillchar"}, .variant = LEFT_END},
	{"rstrip", strip, 0, {"chars"}, .variant = RIGHT_END},
	{"strip", strip, 0, {"chars"}, .variant = BOTH_ENDS},
	{"title", change_case, .variant = CASE_TITLE},
	{"upper", change_case, .variant = CASE_UPPER},
	{"zfill", method_zfill, 1, {"width"}},
	{NULL},
};

const TemplateBuiltin template_text_filters[] = {
	{"capitalize", change_case, .flags = TAKES_TEXT, .variant = CASE_CAPITALIZED},
	{"center", justify, 0, {"width"}, TAKES_TEXT, BOTH_ENDS},
	{"format", filter_format, ANY_ARGUMENTS, .flags = TAKES_TEXT},
	{"indent", filter_indent, 0, {"width", "first", "blank"}},
	{"lower", change_case, .flags = TAKES_TEXT, .variant = CASE_LOWER},
	{"replace", filter_replace, 2, {"old", "new", "count"}, TAKES_TEXT},
	{"safe", filter_safe, .flags = TAKES_TEXT},
	{"string", filter_string, .flags = TAKES_TEXT},
	{"title", change_case, .flags = TAKES_TEXT, .variant = CASE_WORDS},
	{"trim", strip, 0, {"chars"}, TAKES_TEXT, BOTH_ENDS},
	{"truncate", filter_truncate, 0, {"length", "killwords", "end", "leeway"}},
	{"upper", change_case, .flags = TAKES_TEXT, .variant = CASE_UPPER},
	{NULL},
};
