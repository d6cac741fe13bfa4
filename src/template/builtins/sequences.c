/*
 * sequences.c
 *	  The filters that read a sequence and give their whole result at once.
 */
#include "postgres.h"

#include "template/builtins/builtins.h"
#include "template/iterator.h"
#include "template/letters.h"
#include "template/sort.h"

/* A number, or 'name.0.name': the keys to follow.  NULL and none are no keys. */
List *
template_key_path(TemplateValue *attribute)
{
	List *path = NIL;

	if (attribute == NULL || attribute->kind == TEMPLATE_NONE)
		return NIL;
	if (attribute->kind != TEMPLATE_STRING)
		return list_make1(attribute);

	for (const char *at = attribute->string;; at++)
	{
		size_t length = strcspn(at, ".");
		bool is_number = length > 0 && strspn(at, "0123456789") == length;

		path = template_append_item(path, is_number ? template_int(strtoi64(at, NULL, 10))
													: template_substring(at, at + length));
		at += length;
		if (*at == '\0')
			return path;
	}
}

/* "otherwise", unless NULL, stands in for whatever is missing on the way. */
TemplateValue *
template_follow_path(TemplateEvaluator *evaluator, TemplateValue *item, const List *path,
					 TemplateValue *otherwise)
{
	ListCell *cell;

	template_check_memory(evaluator);
	foreach(cell, path)
	{
		item = template_subscript(evaluator, item, lfirst(cell));
		if (otherwise != NULL && item->kind == TEMPLATE_UNDEFINED)
			item = otherwise;
	}
	return item;
}

/* What an item is compared by. */
TemplateValue *
template_comparison_key(TemplateEvaluator *evaluator, TemplateValue *item, const List *path,
						bool is_case_sensitive)
{
	TemplateValue *key = template_follow_path(evaluator, item, path, NULL);

	template_check_defined(key);
	if (is_case_sensitive || key->kind != TEMPLATE_STRING)
		return key;
	return template_string(template_change_case(key->string, CASE_LOWER));
}

static TemplateValue *
item_or_undefined(const BuiltinCall *call, TemplateValue *item)
{
	if (item != NULL)
		return item;
	return template_undefined_because(
		call->written->evaluator,
		psprintf("filter \"%s\" got an empty sequence", call->builtin->name));
}

static int
length_of_self(const BuiltinCall *call)
{
	if (call->self->kind == TEMPLATE_LOOP)
		template_unsupported("the variable \"loop\" as a sequence", "Use loop.length.");
	if (!template_has_length(call->self))
		template_type_error(
			call, call->self,
			"a string, list, tuple or dict; the filter \"list\" makes a list of an iterator");
	return template_length(call->self);
}

static TemplateValue *
filter_length(const BuiltinCall *call)
{
	return template_int(length_of_self(call));
}

static TemplateValue *
filter_list(const BuiltinCall *call)
{
	return template_list(template_elements(call->self));
}

static TemplateValue *
filter_first(const BuiltinCall *call)
{
	TemplateIterator iterator;

	template_iterate(&iterator, call->self);
	return item_or_undefined(call, template_next(&iterator));
}

static TemplateValue *
filter_last(const BuiltinCall *call)
{
	int length = length_of_self(call);

	return item_or_undefined(call, length > 0 ? template_item_at(call->self, length - 1) : NULL);
}

static TemplateValue *
filter_join(const BuiltinCall *call)
{
	const char *separator =
		call->arguments[0] != NULL ? template_value_text(call->arguments[0]) : "";
	List *path = template_key_path(call->arguments[1]);
	TemplateIterator iterator;
	TemplateValue *item;
	StringInfoData buffer;

	initStringInfo(&buffer);
	template_iterate(&iterator, call->self);
	for (bool is_first = true; (item = template_next(&iterator)) != NULL; is_first = false)
	{
		if (!is_first)
			template_append_text(&buffer, separator, strlen(separator));
		template_append_value(&buffer,
							  template_follow_path(call->written->evaluator, item, path, NULL));
	}
	return template_finish_string(&buffer);
}

/* A sort may be by several attributes, with commas between them. */
static List *
sort_paths(TemplateValue *attribute)
{
	List *paths = NIL;

	if (attribute == NULL || attribute->kind != TEMPLATE_STRING)
		return list_make1(template_key_path(attribute));

	for (const char *at = attribute->string;; at++)
	{
		const char *end = at + strcspn(at, ",");

		template_check_size((double) list_length(paths) * sizeof(TemplateValue));
		paths = lappend(paths, template_key_path(template_substring(at, end)));
		at = end;
		if (*at == '\0')
			return paths;
	}
}

static TemplateValue *
filter_sort(const BuiltinCall *call)
{
	List *paths = sort_paths(call->arguments[2]);
	List *items = template_elements(call->self);
	List *keys = NIL;
	ListCell *item;

	foreach(item, items)
	{
		List *parts = NIL;
		ListCell *path;

		foreach(path, paths)
			parts = template_append_item(
				parts, template_comparison_key(call->written->evaluator, lfirst(item), lfirst(path),
											   template_flag_argument(call, 1)));
		keys = lappend(keys, template_tuple(parts));
	}
	return template_list(template_sorted(items, keys, template_integer_argument(call, 0, 0) != 0));
}

static TemplateValue *
filter_dictsort(const BuiltinCall *call)
{
	const char *by = template_string_argument(call, 1, "key");
	List *keys = NIL;
	ListCell *cell;

	if (call->self->kind != TEMPLATE_DICT)
		template_type_error(call, call->self, "a dict");
	if (strcmp(by, "key") != 0 && strcmp(by, "value") != 0)
		template_argument_error(call, "it cannot sort by that", "Use by='key' or by='value'.");

	foreach(cell, by[0] == 'k' ? call->self->keys : call->self->items)
		keys = template_append_item(keys,
									template_comparison_key(call->written->evaluator, lfirst(cell),
															NIL, template_flag_argument(call, 0)));
	return template_list(template_sorted(template_elements(template_view(call->self, VIEW_ITEMS)),
										 keys, template_integer_argument(call, 2, 0) != 0));
}

/* The variant is the comparison that a better item wins. */
static TemplateValue *
filter_extreme(const BuiltinCall *call)
{
	List *path = template_key_path(call->arguments[1]);
	TemplateValue *best = NULL;
	TemplateValue *best_key = NULL;
	TemplateIterator iterator;
	TemplateValue *item;

	template_iterate(&iterator, call->self);
	while ((item = template_next(&iterator)) != NULL)
	{
		TemplateValue *key = template_comparison_key(call->written->evaluator, item, path,
													 template_flag_argument(call, 0));

		if (best == NULL || template_compare(call->builtin->variant, key, best_key))
		{
			best = item;
			best_key = key;
		}
	}
	return item_or_undefined(call, best);
}

static TemplateValue *
filter_sum(const BuiltinCall *call)
{
	List *path = template_key_path(call->arguments[0]);
	TemplateValue *sum = call->arguments[1] != NULL ? call->arguments[1] : template_int(0);
	TemplateIterator iterator;
	TemplateValue *item;

	if (sum->kind == TEMPLATE_STRING)
		template_type_error(call, sum, "a number or a list; the filter \"join\" joins strings");
	template_iterate(&iterator, call->self);
	while ((item = template_next(&iterator)) != NULL)
	{
		item = template_follow_path(call->written->evaluator, item, path, NULL);
		if (template_has_items(sum) && item->kind == sum->kind)
		{
			List *items = list_concat_copy(sum->items, item->items);

			template_check_size((double) list_length(items) * sizeof(int64));
			sum = sum->kind == TEMPLATE_LIST ? template_list(items) : template_tuple(items);
		}
		else
			sum = template_arithmetic(OPERATOR_PLUS, sum, item);
	}
	return sum;
}

const TemplateBuiltin template_sequence_filters[] = {
	{"count", filter_length},
	{"dictsort", filter_dictsort, 0, {"case_sensitive", "by", "reverse"}},
	{"first", filter_first},
	{"join", filter_join, 0, {"d", "attribute"}},
	{"last", filter_last},
	{"length", filter_length},
	{"list", filter_list},
	{"max", filter_extreme, 0, {"case_sensitive", "attribute"}, .variant = OPERATOR_GREATER},
	{"min", filter_extreme, 0, {"case_sensitive", "attribute"}, .variant = OPERATOR_LESS},
	{"sort", filter_sort, 0, {"reverse", "case_sensitive", "attribute"}},
	{"sum", filter_sum, 0, {"attribute", "start"}},
	{NULL},
};
