/*
 * json.c
 *	  Conversion between jsonb and template values.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "model/json.h"
#include "model/option_values.h"

static TemplateValue *container_to_value(JsonbContainer *container);

/* Like Python's JSON reader: a number is an integer unless it is written with a fraction. */
static TemplateValue *
number_to_value(Numeric number)
{
	char *digits = DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(number)));

	if (strchr(digits, '.') == NULL)
		return template_int(pg_strtoint64(digits));
	return template_float(DatumGetFloat8(DirectFunctionCall1(float8in, CStringGetDatum(digits))));
}

static TemplateValue *
element_to_value(const JsonbValue *element)
{
	switch (element->type)
	{
		case jbvString:
			return template_string(pnstrdup(element->val.string.val, element->val.string.len));
		case jbvNumeric:
			return number_to_value(element->val.numeric);
		case jbvBool:
			return template_bool(element->val.boolean);
		case jbvBinary:
			return container_to_value(element->val.binary.data);
		default:
			return template_none();
	}
}

static TemplateValue *
container_to_value(JsonbContainer *container)
{
	TemplateValue *value = JsonContainerIsObject(container) ? template_dict() : template_list(NIL);
	JsonbIterator *iterator = JsonbIteratorInit(container);
	TemplateValue *key = NULL;
	JsonbIteratorToken token;
	JsonbValue element;

	check_stack_depth();
	while ((token = JsonbIteratorNext(&iterator, &element, true)) != WJB_DONE)
	{
		CHECK_FOR_INTERRUPTS();
		if (token == WJB_KEY)
			key = element_to_value(&element);
		else if (token == WJB_VALUE)
			template_set(value, key, element_to_value(&element));
		else if (token == WJB_ELEM)
			value->items = lappend(value->items, element_to_value(&element));
	}
	return value;
}

TemplateValue *
json_to_dict(Jsonb *json, const char *argument)
{
	if (json == NULL)
		return template_dict();
	if (!JB_ROOT_IS_OBJECT(json))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be a JSON object", argument),
				errhint("Write %s => '{\"name\": \"value\"}'.", argument));
	return container_to_value(&json->root);
}

static void
append_json(StringInfo json, const TemplateValue *value)
{
	bool is_dict = value->kind == TEMPLATE_DICT;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (value->kind == TEMPLATE_NONE)
		appendStringInfoString(json, "null");
	else if (value->kind == TEMPLATE_BOOL)
		appendStringInfoString(json, value->boolean ? "true" : "false");
	else if (value->kind == TEMPLATE_INT ||
			 (value->kind == TEMPLATE_FLOAT && isfinite(value->real)))
		appendStringInfoString(json, template_value_text(value));
	else if (is_dict || template_has_items(value))
	{
		appendStringInfoChar(json, is_dict ? '{' : '[');
		for (int i = 0; i < list_length(value->items); i++)
		{
			if (i > 0)
				appendStringInfoChar(json, ',');
			if (is_dict)
			{
				escape_json(json, template_value_text(list_nth(value->keys, i)));
				appendStringInfoChar(json, ':');
			}
			append_json(json, list_nth(value->items, i));
		}
		appendStringInfoChar(json, is_dict ? '}' : ']');
	}
	else
		escape_json(json, template_value_text(value));
}

char *
json_text_of(const TemplateValue *value)
{
	StringInfoData json;

	initStringInfo(&json);
	append_json(&json, value);
	return json.data;
}

Jsonb *
json_from_dict(const TemplateValue *dict)
{
	return DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(json_text_of(dict))));
}

TemplateValue *
dict_get(const TemplateValue *dict, const char *key)
{
	return dict->keys != NIL
			   ? template_get(dict, &(TemplateValue){.kind = TEMPLATE_STRING, .string = key})
			   : NULL;
}

void
dict_set(TemplateValue *dict, const char *key, TemplateValue *value)
{
	template_set(dict, template_string(key), value);
}

void
dict_update(TemplateValue *dict, const TemplateValue *other)
{
	ListCell *key;
	ListCell *item;

	forboth(key, other->keys, item, other->items)
		template_set(dict, lfirst(key), lfirst(item));
}

TemplateValue *
dict_take(TemplateValue *dict, const char *key)
{
	return template_remove(dict, template_string(key));
}

const char *
dict_text(const TemplateValue *dict, const char *key)
{
	const TemplateValue *value = dict_get(dict, key);

	return value != NULL && value->kind != TEMPLATE_NONE ? template_value_text(value) : NULL;
}

TemplateValue *
dict_part(const TemplateValue *dict, const char *key)
{
	TemplateValue *value = dict_get(dict, key);

	return value != NULL && value->kind == TEMPLATE_DICT ? value : template_dict();
}

List *
dict_items(const TemplateValue *dict, const char *key)
{
	TemplateValue *value = dict_get(dict, key);

	return value == NULL || value->kind == TEMPLATE_NONE ? NIL
		   : template_has_items(value)					 ? value->items
														 : list_make1(value);
}

bool
dict_flag(const TemplateValue *dict, const char *key, bool otherwise)
{
	return dict_text(dict, key) != NULL ? option_read_bool(dict_get(dict, key), key) : otherwise;
}

/* A list prints its items as they would be written. */
char *
dict_literal(const TemplateValue *value)
{
	const char *list =
		template_value_text(template_list(list_make1(unconstify(TemplateValue *, value))));

	return pnstrdup(list + 1, strlen(list) - 2);
}
