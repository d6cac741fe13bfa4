/*
 * access.c
 *	  value.name, value[key] and value[start:stop:step].
 *
 * As in Jinja, a dot tries the value's own attributes and then its keys, and brackets try the same
 * in the other order.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "template/builtins/builtins.h"
#include "template/chars.h"
#include "template/eval/evaluator.h"
#include "template/iterator.h"

static TemplateValue *
object_attribute(TemplateEvaluator *evaluator, const TemplateValue *object,
				 const TemplateValue *name)
{
	const TemplateObjectDetails *details = object->details;
	TemplateValue *found = template_get(object, name);

	if (found == NULL && details != NULL && details->resolver != NULL)
		return details->resolver(object, name->string, evaluator->host->state);
	return found;
}

/* NULL if there is none. */
TemplateValue *
template_own_attribute(TemplateEvaluator *evaluator, const TemplateValue *value,
					   const TemplateValue *name)
{
	switch (value->kind)
	{
		case TEMPLATE_OBJECT:
			return object_attribute(evaluator, value, name);
		case TEMPLATE_NAMESPACE:
			return template_get(value, name);
		case TEMPLATE_LOOP:
			return template_loop_attribute(evaluator, value, name->string);
		case TEMPLATE_FUNCTION:
			template_unsupported(psprintf("attribute \"%s\" of function \"%s\"",
										  template_quotable(name->string),
										  template_quotable(value->string)),
								 "Call the function first, with parentheses.");
		default:
			return template_find_method(value, name->string);
	}
}

TemplateValue *
template_attribute(TemplateEvaluator *evaluator, const TemplateValue *value,
				   const TemplateValue *name)
{
	TemplateValue *found;

	template_check_defined(value);
	found = template_own_attribute(evaluator, value, name);
	if (found == NULL && value->kind == TEMPLATE_DICT)
		found = template_get(value, name);
	return found != NULL ? found : template_undefined(evaluator, value, name);
}

static bool
is_indexed_by_number(const TemplateValue *value)
{
	return template_is_sequence(value) || value->kind == TEMPLATE_RANGE ||
		   template_has_elements(value);
}

/* A negative index counts from the end. */
static TemplateValue *
item_by_number(const TemplateValue *value, int64 index)
{
	int length = template_length(value);

	if (index < -length || index >= length)
		return NULL;
	return template_item_at(value, index < 0 ? index + length : index);
}

TemplateValue *
template_subscript(TemplateEvaluator *evaluator, const TemplateValue *value,
				   const TemplateValue *key)
{
	TemplateValue *found = NULL;

	template_check_defined(value);
	if (template_is_lenient(key))
		return unconstify(TemplateValue *, key);
	template_check_defined(key);
	if (value->kind == TEMPLATE_DICT)
		found = template_get(value, key);
	else if (template_is_integer(key) && is_indexed_by_number(value))
		found = item_by_number(value, template_as_integer(key));

	if (found == NULL && key->kind == TEMPLATE_STRING)
		found = template_own_attribute(evaluator, value, key);
	return found != NULL ? found : template_undefined(evaluator, value, key);
}

static int64
slice_part(const List *parts, int index, int64 otherwise)
{
	const TemplateValue *part = index < list_length(parts) ? list_nth(parts, index) : NULL;

	if (part == NULL || part->kind == TEMPLATE_NONE)
		return otherwise;
	template_check_defined(part);
	if (!template_is_integer(part))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot slice with a value of type %s", template_kind_name(part)),
				errhint("The parts of a slice are integers."));

	/* No value is nearly this long, and the cut keeps sums from overflowing. */
	return Max(Min(template_as_integer(part), PG_INT32_MAX), -PG_INT32_MAX);
}

/* Going backward, the place before the first item is -1. */
static int64
clamp_bound(int64 bound, int length, int64 step)
{
	if (bound < 0)
		return Max(bound + length, step < 0 ? -1 : 0);
	return Min(bound, step < 0 ? length - 1 : length);
}

static TemplateValue *
slice_string(const char *text, int length, int64 start, int64 stop, int64 step)
{
	int *offsets;
	StringInfoData buffer;

	if (step == 1)
	{
		const char *first = template_skip_chars(text, start);

		return template_substring(first, template_skip_chars(first, stop - start));
	}

	offsets = palloc0((length + 1) * sizeof(int));
	for (int i = 0; i < length; i++)
	{
		CHECK_FOR_INTERRUPTS();
		offsets[i + 1] = offsets[i] + template_char_length(text + offsets[i]);
	}

	initStringInfo(&buffer);
	for (int64 i = start; step > 0 ? i < stop : i > stop; i += step)
		appendBinaryStringInfo(&buffer, text + offsets[i], offsets[i + 1] - offsets[i]);
	pfree(offsets);
	return template_finish_string(&buffer);
}

TemplateValue *
template_slice(const TemplateValue *value, const List *parts)
{
	int64 step = slice_part(parts, 2, 1);
	int64 start = slice_part(parts, 0, step > 0 ? 0 : PG_INT32_MAX);
	int64 stop = slice_part(parts, 1, step > 0 ? PG_INT32_MAX : -PG_INT32_MAX);
	int length;
	List *items = NIL;

	template_check_defined(value);
	if (value->kind == TEMPLATE_RANGE)
		template_unsupported("a slice of a range", "Apply the filter \"list\" first.");
	if (!is_indexed_by_number(value))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot slice a value of type %s", template_kind_name(value)),
				errhint("Only a list, tuple or string can be sliced."));
	if (step == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("slice step cannot be zero"), errhint("Leave it out to take every item."));

	length = template_length(value);
	start = clamp_bound(start, length, step);
	stop = clamp_bound(stop, length, step);
	if (value->kind == TEMPLATE_STRING)
		return template_inherit_markup(value,
									   slice_string(value->string, length, start, stop, step));

	for (int64 i = start; step > 0 ? i < stop : i > stop; i += step)
		items = template_append_item(items, template_item_at(value, i));
	return value->kind == TEMPLATE_LIST ? template_list(items) : template_tuple(items);
}

/* sequence[::-1] */
TemplateValue *
template_reverse(const TemplateValue *sequence)
{
	TemplateValue backward = {.kind = TEMPLATE_INT, .integer = -1};
	List *parts = list_make3(template_none(), template_none(), &backward);
	TemplateValue *reversed = template_slice(sequence, parts);

	list_free(parts);
	return reversed;
}
