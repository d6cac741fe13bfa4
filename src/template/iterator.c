/*
 * iterator.c
 *	  Reads the items of a value one at a time.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "template/chars.h"
#include "template/iterator.h"
#include "template/operators.h"

static bool
reads_dict(const TemplateValue *value)
{
	return value->kind == TEMPLATE_DICT || value->kind == TEMPLATE_VIEW;
}

static int64
key_changes(const TemplateValue *value)
{
	if (value->kind == TEMPLATE_VIEW)
		value = value->receiver;
	return value->kind == TEMPLATE_DICT ? value->key_changes : 0;
}

bool
template_has_length(const TemplateValue *value)
{
	return template_is_sequence(value) || reads_dict(value) || value->kind == TEMPLATE_RANGE ||
		   template_has_elements(value) || template_is_lenient(value);
}

bool
template_is_iterable(const TemplateValue *value)
{
	return template_has_length(value) || value->kind == TEMPLATE_ITERATOR;
}

int
template_length(const TemplateValue *value)
{
	switch (value->kind)
	{
		case TEMPLATE_STRING:
			return template_string_length(value->string);
		case TEMPLATE_RANGE:
			return ((TemplateRange *) value->details)->length;
		case TEMPLATE_VIEW:
			return list_length(value->receiver->items);
		case TEMPLATE_OBJECT:
			return list_length(((TemplateObjectDetails *) value->details)->elements);
		default:
			return list_length(value->items);
	}
}

static TemplateValue *
character_at(const TemplateValue *string, const char *at)
{
	return template_inherit_markup(string, template_substring(at, at + template_char_length(at)));
}

static TemplateValue *
range_item(const TemplateRange *range, int index)
{
	/* The result is in range, but the product alone need not be. */
	return template_int((int64) ((uint64) range->start + (uint64) range->step * index));
}

static TemplateValue *
view_item(const TemplateValue *view, int index)
{
	TemplateValue *key = list_nth(view->receiver->keys, index);
	TemplateValue *item = list_nth(view->receiver->items, index);

	if (view->integer == VIEW_ITEMS)
		return template_tuple(list_make2(key, item));
	return view->integer == VIEW_KEYS ? key : item;
}

TemplateValue *
template_item_at(const TemplateValue *value, int index)
{
	switch (value->kind)
	{
		case TEMPLATE_STRING:
			return character_at(value, template_skip_chars(value->string, index));
		case TEMPLATE_DICT:
			return list_nth(value->keys, index);
		case TEMPLATE_RANGE:
			return range_item(value->details, index);
		case TEMPLATE_VIEW:
			return view_item(value, index);
		case TEMPLATE_OBJECT:
			return list_nth(((TemplateObjectDetails *) value->details)->elements, index);
		default:
			return list_nth(value->items, index);
	}
}

void
template_iterate(TemplateIterator *iterator, const TemplateValue *value)
{
	template_check_usable(value);
	if (!template_is_iterable(value))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot loop over a value of type %s", template_kind_name(value)),
				errhint("Use a list, tuple, dict, string or range()."));
	*iterator = (TemplateIterator){.source = value, .key_changes = key_changes(value)};
}

static TemplateValue *
next_generated(TemplateGenerator *generator)
{
	TemplateValue *item;

	check_stack_depth();
	item = generator->is_done ? NULL : generator->next(generator);
	generator->is_done = item == NULL;
	return item;
}

TemplateValue *
template_next(TemplateIterator *iterator)
{
	const TemplateValue *source = iterator->source;

	CHECK_FOR_INTERRUPTS();
	if (source->kind == TEMPLATE_ITERATOR)
		return next_generated(source->details);
	if (source->kind == TEMPLATE_STRING)
	{
		const char *at = source->string + iterator->position;

		if (*at == '\0')
			return NULL;
		iterator->position += template_char_length(at);
		return template_substring(at, source->string + iterator->position);
	}

	if (key_changes(source) != iterator->key_changes)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("dict gained or lost a key during a loop over it"),
				errhint("Loop over a copy, made with copy() or the filter \"list\"."));
	if (iterator->position >= template_length(source))
		return NULL;
	return template_item_at(source, iterator->position++);
}

List *
template_elements(const TemplateValue *value)
{
	TemplateIterator iterator;
	TemplateValue *item;
	List *items = NIL;

	template_iterate(&iterator, value);
	if (template_has_length(value))
		template_check_size((double) template_length(value) * sizeof(int64));
	while ((item = template_next(&iterator)) != NULL)
		items = template_append_item(items, item);
	return items;
}

TemplateValue *
template_view(const TemplateValue *dict, TemplateViewKind kind)
{
	TemplateValue *view = template_opaque(TEMPLATE_VIEW, NULL);

	view->integer = kind;
	view->receiver = dict;
	return view;
}
