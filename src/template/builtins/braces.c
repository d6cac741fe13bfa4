/*
 * braces.c
 *	  Formats a string with Python's method format().
 */
#include "postgres.h"

#include "miscadmin.h"

#include "template/builtins/builtins.h"
#include "template/chars.h"
#include "template/format.h"

typedef struct Formatter
{
	const TemplateValue *format;
	const TemplateCall *arguments;
	const char *at;
	int automatic_count; /* of "{}" so far */
	bool has_numbered;
	StringInfoData output;
} Formatter;

pg_noreturn static void
malformed_field_error(void)
{
	template_format_error("a field is malformed",
						  "Write {}, {0}, {name} or {name:format}, and {{ or }} for a brace.");
}

static bool
is_one_of(char c, const char *choices)
{
	return c != '\0' && strchr(choices, c) != NULL;
}

/* Reads up to one of "ends".  Digits are a number, and anything else a string. */
static TemplateValue *
scan_key(Formatter *formatter, const char *ends)
{
	const char *start = formatter->at;
	size_t length = strcspn(start, ends);

	if (length > 0 && strspn(start, "0123456789") == length)
		return template_int(template_scan_width(&formatter->at));
	formatter->at += length;
	return template_substring(start, formatter->at);
}

static const TemplateValue *
scan_argument(Formatter *formatter)
{
	const TemplateCall *arguments = formatter->arguments;
	const TemplateValue *key = scan_key(formatter, ".[!:{}");
	int index = key->kind == TEMPLATE_INT ? key->integer : formatter->automatic_count;

	if (key->kind == TEMPLATE_STRING && template_is_true(key))
	{
		for (int i = 0; i < list_length(arguments->keyword_names); i++)
		{
			if (strcmp(list_nth(arguments->keyword_names, i), key->string) == 0)
				return list_nth(arguments->keyword_values, i);
		}
		template_format_error(
			psprintf("there is no argument \"%s\"", template_quotable(key->string)),
			"Pass it by name, or write {{ and }} for braces.");
	}

	formatter->has_numbered |= key->kind == TEMPLATE_INT;
	formatter->automatic_count += key->kind != TEMPLATE_INT;
	if (formatter->has_numbered && formatter->automatic_count > 0)
		template_format_error("only some fields have numbers", "Number all of them, or none.");
	if (index >= list_length(arguments->positional))
		template_format_error("there are too few values", "Give a value for each field.");
	return list_nth(arguments->positional, index);
}

/* {name.attribute[key]!r */
static const TemplateValue *
scan_value(Formatter *formatter)
{
	TemplateEvaluator *evaluator = formatter->arguments->evaluator;
	const TemplateValue *value = scan_argument(formatter);

	while (is_one_of(*formatter->at, ".["))
	{
		bool is_attribute = *formatter->at++ == '.';
		const TemplateValue *key = scan_key(formatter, is_attribute ? ".[!:{}" : "]");

		if (is_attribute ? key->kind != TEMPLATE_STRING : *formatter->at != ']')
			malformed_field_error();
		formatter->at += !is_attribute;
		value = is_attribute ? template_attribute(evaluator, value, key)
							 : template_subscript(evaluator, value, key);
	}
	if (template_is_lenient(value))
		value = template_string("");
	template_check_defined(value);

	if (*formatter->at != '!')
		return value;
	if (!is_one_of(formatter->at[1], "rs"))
		template_unsupported("this conversion in a format", "Use !s or !r.");
	formatter->at += 2;
	return template_string(formatter->at[-1] == 'r' ? template_repr(value)
													: template_value_text(value));
}

/* [[fill]align][sign][#][0][width][grouping][.precision][type] */
static TemplateField
parse_layout(const char *at, bool is_number)
{
	TemplateField field = {.precision = -1};
	const char *second = template_skip_chars(at, 1);

	if (is_one_of(*second, "<>^="))
	{
		field.fill = pnstrdup(at, second - at);
		at = second;
	}
	if (is_one_of(*at, "<>^="))
		field.align = *at++;
	if (is_one_of(*at, "+- "))
		field.sign = *at++;
	field.has_prefix = *at == '#';
	at += field.has_prefix;

	if (*at == '0' && field.fill == NULL)
	{
		field.fill = "0";
		if (field.align == 0 && is_number)
			field.align = '=';
	}
	field.width = template_scan_width(&at);
	if (is_one_of(*at, ",_"))
		field.grouping = *at++;
	if (at[0] == '.' && isdigit((unsigned char) at[1]))
	{
		at++;
		field.precision = template_scan_width(&at);
	}
	if (is_one_of(*at, "cnz"))
		template_unsupported(psprintf("\"%c\" in a format", *at),
							 "Use s, d, b, o, x, e, f, g or %.");
	field.type = *at;
	if (*at != '\0' && at[1] != '\0')
		malformed_field_error();

	field.fill = field.fill != NULL ? field.fill : " ";
	if (field.align == 0)
		field.align = is_number ? '>' : '<';
	return field;
}

static void
append_laid_out(StringInfo output, const TemplateValue *value, const char *layout)
{
	TemplateField field = parse_layout(layout, template_is_number(value));
	bool is_plain =
		field.sign == 0 && !field.has_prefix && field.grouping == 0 && field.align != '=';

	if (field.sign == '-')
		field.sign = 0;

	if (value->string != NULL && is_plain && (field.type == 0 || field.type == 's'))
		template_append_text_field(output, &field, template_value_text(value));
	else if (template_is_integer(value) && field.precision < 0 &&
			 (field.type == 0 || is_one_of(field.type, "dboxX")))
		template_append_integer_field(output, &field, template_as_integer(value));
	else if (template_is_number(value) && (is_one_of(field.type, "eEfFgG%") ||
										   (field.type == 0 && value->kind == TEMPLATE_FLOAT)))
		template_append_float_field(output, &field, template_as_float(value));
	else
		template_format_error(
			psprintf("\"%s\" does not apply to a value of type %s", template_quotable(layout),
					 template_kind_name(value)),
			"Convert the value with the filter \"string\", \"int\" or \"float\".");
}

/* The formatter is past the opening brace. */
static void
append_field(Formatter *formatter)
{
	const TemplateValue *value = scan_value(formatter);
	const char *layout = formatter->at + (*formatter->at == ':');
	size_t length = *formatter->at == ':' ? strcspn(layout, "{}") : 0;

	if (layout[length] == '{' && *formatter->at == ':')
		template_unsupported("a field inside a field of a format", "Build the format with \"~\".");
	if (layout[length] != '}')
		malformed_field_error();
	formatter->at = layout + length + 1;

	template_check_unescaped(formatter->format, value);
	if (length == 0)
		template_append_value(&formatter->output, value);
	else
		append_laid_out(&formatter->output, value, pnstrdup(layout, length));
}

TemplateValue *
template_brace_format(const TemplateValue *format, const TemplateCall *arguments)
{
	Formatter formatter = {.format = format, .arguments = arguments, .at = format->string};
	const char *brace;

	initStringInfo(&formatter.output);
	while ((brace = strpbrk(formatter.at, "{}")) != NULL)
	{
		bool is_literal = brace[1] == brace[0];

		CHECK_FOR_INTERRUPTS();
		template_check_memory(arguments->evaluator);
		template_append_text(&formatter.output, formatter.at, brace - formatter.at + is_literal);
		formatter.at = brace + 1 + is_literal;
		if (!is_literal && *brace == '}')
			malformed_field_error();
		if (!is_literal)
			append_field(&formatter);
	}
	template_append_text(&formatter.output, formatter.at, strlen(formatter.at));
	return template_finish_string(&formatter.output);
}
