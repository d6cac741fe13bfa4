/*
 * percent.c
 *	  Formats a string with Python's operator "%".
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "template/chars.h"
#include "template/format.h"

typedef struct Formatter
{
	const TemplateValue *format;
	const char *at;
	const TemplateValue *values;
	const List *positional;
	int used; /* of those */
	StringInfoData output;
} Formatter;

static const TemplateValue *
next_value(Formatter *formatter)
{
	if (formatter->used >= list_length(formatter->positional))
		template_format_error(
			"there are too few values",
			"Give a tuple with a value for each field, and write %% for a percent sign.");
	return list_nth(formatter->positional, formatter->used++);
}

/* %(name)s */
static const TemplateValue *
named_value(Formatter *formatter)
{
	const char *name = formatter->at + 1;
	const char *end = name + strcspn(name, "()");
	const TemplateValue *value;

	if (*end != ')' || formatter->values->kind != TEMPLATE_DICT)
		template_format_error("a named field is malformed or has no dict",
							  "Write '%(name)s' % {'name': value}.");
	value = template_get(formatter->values, template_substring(name, end));
	if (value == NULL)
		template_format_error(
			psprintf("the dict has no key \"%s\"", template_excerpt(name, end - name)),
			"Check its spelling.");
	formatter->at = end + 1;
	formatter->used = list_length(formatter->positional);
	return value;
}

static TemplateField
scan_field(Formatter *formatter)
{
	TemplateField field = {.fill = " ", .align = '>', .precision = -1};
	const char *at = formatter->at;
	bool has_zeros = false;

	for (; *at != '\0' && strchr("-+ #0", *at) != NULL; at++)
	{
		if (*at == '-')
			field.align = '<';
		if (*at == '+' || (*at == ' ' && field.sign == 0))
			field.sign = *at;
		field.has_prefix |= *at == '#';
		has_zeros |= *at == '0';
	}
	field.width = template_scan_width(&at);
	if (*at == '.')
	{
		at++;
		field.precision = template_scan_width(&at);
	}
	if (*at == 'h' || *at == 'l' || *at == 'L')
		at++;

	field.type = *at;
	if (*at == '*' || *at == 'c' || *at == 'a')
		template_unsupported(psprintf("\"%c\" in a format", *at),
							 "Use s, r, d, x, o, e, f or g, with a fixed width.");
	if (*at == '\0' || strchr("srdiuxXoeEfFgG", *at) == NULL)
		template_format_error("a field is malformed",
							  "Use %s, %d or %f, and write %% for a percent sign.");
	if (has_zeros && field.align == '>' && *at != 's' && *at != 'r')
	{
		field.fill = "0";
		field.align = '=';
	}
	formatter->at = at + 1;
	return field;
}

static void
append_field(Formatter *formatter)
{
	const TemplateValue *named = *formatter->at == '(' ? named_value(formatter) : NULL;
	TemplateField field = scan_field(formatter);
	const TemplateValue *value = named != NULL ? named : next_value(formatter);

	if (field.type == 's' || field.type == 'r')
	{
		const char *text = field.type == 's' ? template_value_text(value) : template_repr(value);

		template_check_unescaped(formatter->format,
								 field.type == 's' ? value : template_string(text));
		template_append_text_field(&formatter->output, &field, text);
		return;
	}

	template_check_usable(value);
	if (!template_is_number(value) ||
		(value->kind == TEMPLATE_FLOAT && strchr("xXo", field.type) != NULL))
		template_format_error(
			psprintf("%%%c cannot take a value of type %s", field.type, template_kind_name(value)),
			"Use %s, or apply the filter \"int\" or \"float\".");
	if (strchr("diuxXo", field.type) != NULL)
		template_append_integer_field(&formatter->output, &field, template_truncate(value));
	else
		template_append_float_field(&formatter->output, &field, template_as_float(value));
}

TemplateValue *
template_percent_format(const TemplateValue *format, const TemplateValue *values)
{
	Formatter formatter = {.format = format,
						   .at = format->string,
						   .values = values,
						   .positional = values->kind == TEMPLATE_TUPLE
											 ? values->items
											 : list_make1(unconstify(TemplateValue *, values))};
	const char *percent;
	MemoryContext scratch;
	MemoryContext caller_context;

	template_check_usable(values);
	initStringInfo(&formatter.output);

	/* A field can print a large value only to cut it short. */
	scratch = AllocSetContextCreate(CurrentMemoryContext, "template field", ALLOCSET_SMALL_SIZES);
	caller_context = MemoryContextSwitchTo(scratch);
	while ((percent = strchr(formatter.at, '%')) != NULL)
	{
		bool is_literal = percent[1] == '%';

		CHECK_FOR_INTERRUPTS();
		template_append_text(&formatter.output, formatter.at, percent - formatter.at + is_literal);
		formatter.at = percent + 1 + is_literal;
		if (!is_literal)
			append_field(&formatter);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller_context);
	MemoryContextDelete(scratch);
	template_append_text(&formatter.output, formatter.at, strlen(formatter.at));

	/* Python takes whatever else has subscripts for a dict, which need not be used. */
	if (formatter.used < list_length(formatter.positional) && values->kind != TEMPLATE_DICT &&
		values->kind != TEMPLATE_LIST && values->kind != TEMPLATE_RANGE)
		template_format_error("there are more values than fields",
							  "Write a field, such as %s, for each value.");
	return template_inherit_markup(format, template_finish_string(&formatter.output));
}
