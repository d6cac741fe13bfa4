/*
 * json.c
 *	  Writing JSON as Python does, in ASCII.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "template/builtins/builtins.h"
#include "template/builtins/json.h"
#include "template/chars.h"
#include "template/sort.h"

typedef struct JsonWriter
{
	const BuiltinCall *filter; /* if it is Jinja's, which escapes whatever HTML minds */
	bool sorts_keys;
	const char *indent; /* of one level, or NULL for a single line */
	StringInfoData output;
} JsonWriter;

static void write_value(JsonWriter *writer, const TemplateValue *value, int depth);

static void
write_string(JsonWriter *writer, const char *text)
{
	static const char escaped[] = "\"\\\b\f\n\r\t";
	static const char letters[] = "\"\\bfnrt";
	StringInfo output = &writer->output;

	appendStringInfoChar(output, '"');
	for (const char *at = text; *at != '\0'; at = template_skip_chars(at, 1))
	{
		pg_wchar code = template_code_point(at);
		const char *special = strchr(escaped, *at);

		if (special != NULL)
			appendStringInfo(output, "\\%c", letters[special - escaped]);
		else if (code > 0xFFFF)
			appendStringInfo(output, "\\u%04x\\u%04x", 0xD800 + ((code - 0x10000) >> 10),
							 0xDC00 + (code & 0x3FF));
		else if (code < ' ' || code > '~' ||
				 (writer->filter != NULL && strchr("<>&'", *at) != NULL))
			appendStringInfo(output, "\\u%04x", code);
		else
			appendStringInfoChar(output, *at);
		template_check_size(output->len);
	}
	appendStringInfoChar(output, '"');
}

static const char *
scalar_text(const TemplateValue *value)
{
	if (value->kind == TEMPLATE_NONE)
		return "null";
	if (value->kind == TEMPLATE_BOOL)
		return value->boolean ? "true" : "false";
	if (value->kind == TEMPLATE_FLOAT && !isfinite(value->real))
		return isnan(value->real) ? "NaN" : value->real > 0 ? "Infinity" : "-Infinity";
	template_check_defined(value);
	if (!template_is_number(value) && value->kind != TEMPLATE_STRING)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot write %s as JSON", template_kind_name(value)),
				errhint("Turn it into text first, with the string filter."));
	return template_value_text(value);
}

static void
start_line(JsonWriter *writer, int depth)
{
	if (writer->indent == NULL)
		return;
	appendStringInfoChar(&writer->output, '\n');
	template_append_repeated(&writer->output, writer->indent, depth);
}

static void
write_container(JsonWriter *writer, const TemplateValue *container, int depth)
{
	bool is_dict = container->kind == TEMPLATE_DICT;
	bool is_sorted = is_dict && writer->sorts_keys;
	List *keys = is_dict ? container->keys : NIL;
	List *items = container->items;

	check_stack_depth();
	if (is_sorted)
	{
		items = template_sorted(items, keys, false);
		keys = template_sorted(keys, keys, false);
	}
	appendStringInfoChar(&writer->output, is_dict ? '{' : '[');
	for (int i = 0; i < list_length(items); i++)
	{
		if (i > 0)
			appendStringInfoString(&writer->output, writer->indent != NULL ? "," : ", ");
		start_line(writer, depth + 1);
		if (is_dict)
		{
			write_string(writer, scalar_text(list_nth(keys, i)));
			appendStringInfoString(&writer->output, ": ");
		}
		write_value(writer, list_nth(items, i), depth + 1);
	}
	if (items != NIL)
		start_line(writer, depth);
	appendStringInfoChar(&writer->output, is_dict ? '}' : ']');
	if (is_sorted)
	{
		list_free(keys);
		list_free(items);
	}
}

static void
write_value(JsonWriter *writer, const TemplateValue *value, int depth)
{
	CHECK_FOR_INTERRUPTS();
	if (writer->filter != NULL)
		template_check_memory(writer->filter->written->evaluator);
	if (value->kind == TEMPLATE_STRING)
		write_string(writer, value->string);
	else if (value->kind == TEMPLATE_DICT || template_has_items(value))
		write_container(writer, value, depth);
	else
		appendStringInfoString(&writer->output, scalar_text(value));
	template_check_size(writer->output.len);
}

static const char *
write_whole(JsonWriter *writer, const TemplateValue *value)
{
	initStringInfo(&writer->output);
	write_value(writer, value, 0);
	return template_finish_string(&writer->output)->string;
}

const char *
template_json_text(const TemplateValue *value, bool sorts_keys)
{
	return write_whole(&(JsonWriter){.sorts_keys = sorts_keys}, value);
}

TemplateValue *
template_filter_tojson(const BuiltinCall *call)
{
	JsonWriter writer = {.filter = call, .sorts_keys = true};

	if (template_has_argument(call, 0))
		writer.indent = template_arithmetic(OPERATOR_MULTIPLY, template_string(" "),
											template_int(template_integer_argument(call, 0, 0)))
							->string;
	return template_markup(write_whole(&writer, call->self));
}
