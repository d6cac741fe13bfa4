/*
 * value.c
 *	  Making values, and what every kind of value has: a name, a truth and a size.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "template/bounds.h"
#include "template/iterator.h"
#include "template/operators.h"

static const char *const kind_names[] = {
	[TEMPLATE_NONE] = "none",		  [TEMPLATE_BOOL] = "boolean",
	[TEMPLATE_INT] = "integer",		  [TEMPLATE_FLOAT] = "float",
	[TEMPLATE_STRING] = "string",	  [TEMPLATE_LIST] = "list",
	[TEMPLATE_TUPLE] = "tuple",		  [TEMPLATE_DICT] = "dict",
	[TEMPLATE_FUNCTION] = "function", [TEMPLATE_OBJECT] = "object",
	[TEMPLATE_RANGE] = "range",		  [TEMPLATE_VIEW] = "dict view",
	[TEMPLATE_ITERATOR] = "iterator", [TEMPLATE_NAMESPACE] = "namespace",
	[TEMPLATE_LOOP] = "loop",		  [TEMPLATE_UNDEFINED] = "undefined",
};

static TemplateValue *
make_value(TemplateValue contents)
{
	TemplateValue *value = palloc(sizeof(TemplateValue));

	*value = contents;
	return value;
}

TemplateValue *
template_none(void)
{
	static TemplateValue none = {.kind = TEMPLATE_NONE};

	return &none;
}

TemplateValue *
template_bool(bool value)
{
	static TemplateValue booleans[] = {{.kind = TEMPLATE_BOOL, .boolean = false},
									   {.kind = TEMPLATE_BOOL, .boolean = true}};

	return &booleans[value];
}

TemplateValue *
template_int(int64 value)
{
	return make_value((TemplateValue){.kind = TEMPLATE_INT, .integer = value});
}

TemplateValue *
template_float(double value)
{
	return make_value((TemplateValue){.kind = TEMPLATE_FLOAT, .real = value});
}

TemplateValue *
template_string_or_none(const char *value)
{
	return value != NULL ? template_string(value) : template_none();
}

TemplateValue *
template_string(const char *value)
{
	return make_value((TemplateValue){.kind = TEMPLATE_STRING, .string = value});
}

/* Frees the buffer, whose kilobyte or more is too much to keep for every small string. */
TemplateValue *
template_finish_string(StringInfo buffer)
{
	TemplateValue *value = template_string(pstrdup(buffer->data));

	pfree(buffer->data);
	return value;
}

TemplateValue *
template_substring(const char *start, const char *end)
{
	return template_string(pnstrdup(start, end - start));
}

TemplateValue *
template_list(List *items)
{
	return make_value((TemplateValue){.kind = TEMPLATE_LIST, .items = items});
}

TemplateValue *
template_tuple(List *items)
{
	return make_value((TemplateValue){.kind = TEMPLATE_TUPLE, .items = items});
}

TemplateValue *
template_dict(void)
{
	return make_value((TemplateValue){.kind = TEMPLATE_DICT});
}

TemplateValue *
template_function(const char *name, TemplateFunction function)
{
	return make_value(
		(TemplateValue){.kind = TEMPLATE_FUNCTION, .string = name, .function = function});
}

TemplateValue *
template_object(const char *text)
{
	return make_value((TemplateValue){.kind = TEMPLATE_OBJECT, .string = text});
}

TemplateValue *
template_opaque(TemplateValueKind kind, void *details)
{
	return make_value((TemplateValue){.kind = kind, .details = details});
}

TemplateObjectDetails *
template_object_details(TemplateValue *object)
{
	if (object->details == NULL)
		object->details = palloc0(sizeof(TemplateObjectDetails));
	return object->details;
}

void
template_set_elements(TemplateValue *object, List *elements)
{
	template_object_details(object)->has_elements = true;
	template_object_details(object)->elements = elements;
}

void
template_set_resolver(TemplateValue *object, TemplateResolver resolver)
{
	template_object_details(object)->resolver = resolver;
}

/* A host knows its kinds of object by their resolvers. */
bool
template_object_has(const TemplateValue *value, TemplateResolver resolver)
{
	return value != NULL && value->kind == TEMPLATE_OBJECT && value->details != NULL &&
		   ((TemplateObjectDetails *) value->details)->resolver == resolver;
}

/* NULL unless one of the two is an object that knows the operator. */
TemplateValue *
template_operate(TemplateOperator op, const TemplateValue *left, const TemplateValue *right)
{
	const TemplateValue *sides[] = {left, right};
	TemplateValue *result = NULL;

	for (size_t i = 0; i < lengthof(sides) && result == NULL; i++)
	{
		const TemplateObjectDetails *details =
			sides[i] != NULL && sides[i]->kind == TEMPLATE_OBJECT ? sides[i]->details : NULL;

		if (details != NULL && details->operation != NULL)
			result = details->operation(op, left, right);
	}
	return result;
}

TemplateValue *
template_copy(TemplateValue *value)
{
	TemplateValue *copy;
	ListCell *cell;

	if (!template_has_items(value) && value->kind != TEMPLATE_DICT)
		return value;

	check_stack_depth();
	copy = make_value((TemplateValue){.kind = value->kind});
	foreach(cell, value->items)
	{
		TemplateValue *item = template_copy(lfirst(cell));

		CHECK_FOR_INTERRUPTS();
		if (value->kind == TEMPLATE_DICT)
			template_set(copy, list_nth(value->keys, foreach_current_index(cell)), item);
		else
			copy->items = lappend(copy->items, item);
	}
	return copy;
}

/* lappend() within the limit of a value's size. */
List *
template_append_item(List *items, const TemplateValue *item)
{
	CHECK_FOR_INTERRUPTS();
	template_check_size((list_length(items) + 1.0) * sizeof(int64));
	return lappend(items, unconstify(TemplateValue *, item));
}

const char *
template_kind_name(const TemplateValue *value)
{
	return kind_names[value->kind];
}

bool
template_is_true(const TemplateValue *value)
{
	switch (value->kind)
	{
		case TEMPLATE_NONE:
		case TEMPLATE_UNDEFINED:
			return false;
		case TEMPLATE_BOOL:
		case TEMPLATE_INT:
			return template_as_integer(value) != 0;
		case TEMPLATE_FLOAT:
			return value->real != 0;
		case TEMPLATE_STRING:
			return value->string[0] != '\0';
		case TEMPLATE_LIST:
		case TEMPLATE_TUPLE:
		case TEMPLATE_DICT:
			return value->items != NIL;
		case TEMPLATE_RANGE:
		case TEMPLATE_VIEW:
			return template_length(value) > 0;
		case TEMPLATE_OBJECT:
			return !template_has_elements(value) || template_length(value) > 0;
		case TEMPLATE_FUNCTION:
		case TEMPLATE_ITERATOR:
		case TEMPLATE_NAMESPACE:
		case TEMPLATE_LOOP:
			return true;
	}
	pg_unreachable();
}

/* A walk over all that a value holds. */
typedef struct Survey
{
	Size size;
	const TemplateValue *container; /* must not be met */
	bool must_be_defined;
	bool has_lenient;
} Survey;

static void survey_value(Survey *survey, const TemplateValue *value);

static void
survey_items(Survey *survey, const List *items)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, items)
	{
		CHECK_FOR_INTERRUPTS();
		survey->size += sizeof(int64);
		survey_value(survey, lfirst(cell));
		template_check_size(survey->size);
	}
}

static void
survey_value(Survey *survey, const TemplateValue *value)
{
	if (value->kind == TEMPLATE_VIEW)
		value = value->receiver;
	if (survey->container != NULL && value == survey->container)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a %s cannot contain itself", template_kind_name(value)),
				errhint("Store a copy, made with copy()."));
	if (survey->must_be_defined)
		template_check_usable(value);
	survey->has_lenient |= template_is_lenient(value);

	if (value->string != NULL)
		survey->size += strlen(value->string);
	else if (value->kind != TEMPLATE_NAMESPACE)
	{
		survey_items(survey, value->keys);
		survey_items(survey, value->items);
	}
}

/*
 * A string's bytes, or eight for each item plus the items' own sizes.  An item that is shared
 * counts every time, so this bounds the time to compare or print the value as well.
 */
Size
template_value_size(const TemplateValue *value)
{
	Survey survey = {0};

	survey_value(&survey, value);
	return survey.size;
}

/* Whatever adds to a list or dict asks this first, so nothing else need expect a cycle. */
void
template_check_storable(const TemplateValue *container, const TemplateValue *item)
{
	Survey survey = {.container = container};

	survey_value(&survey, item);
}

static TemplateValue *
undefined_to_none(TemplateValue *value)
{
	ListCell *cell;

	check_stack_depth();
	if (value->kind == TEMPLATE_VIEW)
		return undefined_to_none(template_copy(template_list(template_elements(value))));
	foreach(cell, template_has_items(value) || value->kind == TEMPLATE_DICT ? value->items : NIL)
		lfirst(cell) = undefined_to_none(lfirst(cell));
	return value->kind == TEMPLATE_UNDEFINED ? template_none() : value;
}

/* The host gets only values of bounded size, with nothing undefined in them. */
TemplateValue *
template_for_host(TemplateValue *value)
{
	Survey survey = {.must_be_defined = true};

	survey_value(&survey, value);
	return survey.has_lenient ? undefined_to_none(template_copy(value)) : value;
}

/* Takes a double so that callers can multiply without overflow. */
void
template_check_size(double size)
{
	if (size > TEMPLATE_MAX_VALUE_SIZE)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("template produces more than %d MB in one value or in its output",
					   TEMPLATE_MAX_VALUE_SIZE / TEMPLATE_MEGABYTE),
				errhint("Keep large data in a table, or generate it in SQL."));
}
