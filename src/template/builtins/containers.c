/*
 * containers.c
 *	  The methods of lists, tuples and dicts.
 */
#include "postgres.h"

#include "template/builtins/builtins.h"
#include "template/iterator.h"
#include "template/sort.h"

static int
find_item(const BuiltinCall *call, int64 start, int64 stop)
{
	const List *items = call->self->items;
	int length = list_length(items);

	start = start < 0 ? Max(start + length, 0) : start;
	stop = stop < 0 ? stop + length : Min(stop, length);
	for (int64 i = start; i < stop; i++)
	{
		if (template_equal(list_nth(items, i), call->arguments[0]))
			return i;
	}
	template_argument_error(
		call, psprintf("the %s does not hold that value", template_kind_name(call->self)),
		"Test with \"in\" first.");
}

static TemplateValue *
sequence_index(const BuiltinCall *call)
{
	return template_int(find_item(call, template_integer_argument(call, 1, 0),
								  template_integer_argument(call, 2, PG_INT32_MAX)));
}

static TemplateValue *
sequence_count(const BuiltinCall *call)
{
	int count = 0;
	ListCell *cell;

	foreach(cell, call->self->items)
		count += template_equal(lfirst(cell), call->arguments[0]);
	return template_int(count);
}

static void
append_item(TemplateValue *list, const TemplateValue *item)
{
	template_check_storable(list, item);
	list->items = template_append_item(list->items, item);
}

static TemplateValue *
list_method_append(const BuiltinCall *call)
{
	append_item(call->self, call->arguments[0]);
	return template_none();
}

static TemplateValue *
list_method_extend(const BuiltinCall *call)
{
	const TemplateValue *source = call->arguments[0];
	TemplateIterator iterator;
	const TemplateValue *item;

	template_iterate(&iterator,
					 source == call->self ? template_list(list_copy(source->items)) : source);
	while ((item = template_next(&iterator)) != NULL)
		append_item(call->self, item);
	return template_none();
}

static TemplateValue *
list_method_insert(const BuiltinCall *call)
{
	int length = list_length(call->self->items);
	int64 index = template_integer_argument(call, 0, 0);

	template_check_storable(call->self, call->arguments[1]);
	template_check_size((length + 1.0) * sizeof(int64));
	call->self->items =
		list_insert_nth(call->self->items, index < 0 ? Max(index + length, 0) : Min(index, length),
						call->arguments[1]);
	return template_none();
}

static TemplateValue *
list_method_pop(const BuiltinCall *call)
{
	int length = list_length(call->self->items);
	int64 index = template_integer_argument(call, 0, -1);
	TemplateValue *item;

	if (index < -length || index >= length)
		template_undefined_error(
			template_undefined(call->written->evaluator, call->self, template_int(index)));
	if (index < 0)
		index += length;
	item = list_nth(call->self->items, index);
	call->self->items = list_delete_nth_cell(call->self->items, index);
	return item;
}

static TemplateValue *
list_method_remove(const BuiltinCall *call)
{
	call->self->items = list_delete_nth_cell(call->self->items, find_item(call, 0, PG_INT32_MAX));
	return template_none();
}

static TemplateValue *
list_method_reverse(const BuiltinCall *call)
{
	call->self->items = template_reversed(call->self->items);
	return template_none();
}

static TemplateValue *
list_method_sort(const BuiltinCall *call)
{
	List *items = list_copy(call->self->items);
	List *keys = template_has_argument(call, 0) ? NIL : items;

	if (call->written->positional != NIL)
		template_argument_error(call, "it takes only keyword arguments",
								"Write sort(reverse=true).");
	for (int i = list_length(keys); i < list_length(items); i++)
		keys = lappend(keys, template_call(call->written, call->arguments[0],
										   list_make1(list_nth(items, i)), NIL, NIL));
	call->self->items = template_sorted(items, keys, template_integer_argument(call, 1, 0) != 0);
	return template_none();
}

static TemplateValue *
list_method_copy(const BuiltinCall *call)
{
	return template_list(list_copy(call->self->items));
}

static TemplateValue *
list_method_clear(const BuiltinCall *call)
{
	call->self->items = NIL;
	return template_none();
}

static TemplateValue *
dict_method_clear(const BuiltinCall *call)
{
	TemplateValue *dict = call->self;

	*dict = (TemplateValue){.kind = TEMPLATE_DICT, .key_changes = dict->key_changes + 1};
	return template_none();
}

static TemplateValue *
dict_method_view(const BuiltinCall *call)
{
	return template_view(call->self, call->builtin->variant);
}

static TemplateValue *
argument_or_none(const BuiltinCall *call, int index)
{
	return call->arguments[index] != NULL ? call->arguments[index] : template_none();
}

static TemplateValue *
dict_method_get(const BuiltinCall *call)
{
	TemplateValue *value = template_get(call->self, call->arguments[0]);

	return value != NULL ? value : argument_or_none(call, 1);
}

static TemplateValue *
dict_method_pop(const BuiltinCall *call)
{
	TemplateValue *value = template_remove(call->self, call->arguments[0]);

	if (value == NULL && call->arguments[1] == NULL)
		template_undefined_error(
			template_undefined(call->written->evaluator, call->self, call->arguments[0]));
	return value != NULL ? value : call->arguments[1];
}

static void
store(TemplateValue *dict, TemplateValue *key, TemplateValue *value)
{
	template_check_storable(dict, value);
	template_set(dict, key, value);
}

static TemplateValue *
dict_method_setdefault(const BuiltinCall *call)
{
	if (template_get(call->self, call->arguments[0]) == NULL)
		store(call->self, call->arguments[0], argument_or_none(call, 1));
	return template_get(call->self, call->arguments[0]);
}

static void
store_entries(const BuiltinCall *call, TemplateValue *dict, const TemplateValue *source)
{
	TemplateIterator iterator;
	const TemplateValue *entry;

	if (source->kind == TEMPLATE_DICT)
	{
		for (int i = 0; i < list_length(source->keys); i++)
			store(dict, list_nth(source->keys, i), list_nth(source->items, i));
		return;
	}

	template_iterate(&iterator, source);
	while ((entry = template_next(&iterator)) != NULL)
	{
		List *pair = template_elements(entry);

		if (list_length(pair) != 2)
			template_argument_error(call, "an item is not a pair",
									"Give it a dict, or pairs of key and value.");
		store(dict, linitial(pair), lsecond(pair));
		list_free(pair);
	}
}

void
template_update(const BuiltinCall *call, TemplateValue *dict)
{
	const TemplateCall *written = call->written;

	if (list_length(written->positional) > 1)
		template_argument_error(call, "too many arguments",
								"Give it one dict, or keyword arguments.");
	if (written->positional != NIL)
		store_entries(call, dict, linitial(written->positional));
	for (int i = 0; i < list_length(written->keyword_names); i++)
		store(dict, template_string(list_nth(written->keyword_names, i)),
			  list_nth(written->keyword_values, i));
}

static TemplateValue *
dict_method_update(const BuiltinCall *call)
{
	template_update(call, call->self);
	return template_none();
}

static TemplateValue *
dict_method_copy(const BuiltinCall *call)
{
	TemplateValue *copy = template_dict();

	store_entries(call, copy, call->self);
	return copy;
}

const TemplateBuiltin template_sequence_methods[] = {
	{"count", sequence_count, 1, {"value"}},
	{"index", sequence_index, 1, {"value", "start", "stop"}},
	{NULL},
};

const TemplateBuiltin template_list_methods[] = {
	{"append", list_method_append, 1, {"value"}, CHANGES_SELF},
	{"clear", list_method_clear, .flags = CHANGES_SELF},
	{"copy", list_method_copy},
	{"extend", list_method_extend, 1, {"values"}, CHANGES_SELF},
	{"insert", list_method_insert, 2, {"index", "value"}, CHANGES_SELF},
	{"pop", list_method_pop, 0, {"index"}, CHANGES_SELF},
	{"remove", list_method_remove, 1, {"value"}, CHANGES_SELF},
	{"reverse", list_method_reverse, .flags = CHANGES_SELF},
	{"sort", list_method_sort, 0, {"key", "reverse"}, CHANGES_SELF},
	{NULL},
};

const TemplateBuiltin template_dict_methods[] = {
	{"clear", dict_method_clear, .flags = CHANGES_SELF},
	{"copy", dict_method_copy},
	{"get", dict_method_get, 1, {"key", "default"}, TAKES_UNDEFINED},
	{"items", dict_method_view, .variant = VIEW_ITEMS},
	{"keys", dict_method_view, .variant = VIEW_KEYS},
	{"pop", dict_method_pop, 1, {"key", "default"}, CHANGES_SELF},
	{"setdefault", dict_method_setdefault, 1, {"key", "default"}, CHANGES_SELF},
	{"update", dict_method_update, ANY_ARGUMENTS, .flags = CHANGES_SELF},
	{"values", dict_method_view, .variant = VIEW_VALUES},
	{NULL},
};
