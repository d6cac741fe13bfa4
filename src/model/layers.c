/*
 * layers.c
 *	  Laying one set of options over another, where some add up and the rest override.
 *
 * A value of the wrong shape is passed on as it is, for the reader of its option to refuse.
 */
#include "postgres.h"

#include "utils/formatting.h"

#include "base/list.h"
#include "base/text.h"
#include "model/layers.h"
#include "model/option_values.h"

typedef TemplateValue *(*Adder)(const TemplateValue *earlier, TemplateValue *later);

static bool
is_given(const TemplateValue *value)
{
	return value != NULL && value->kind != TEMPLATE_NONE;
}

/* A model that repeats a default's hook means it to run once. */
static TemplateValue *
add_lists(const TemplateValue *earlier, TemplateValue *later)
{
	List *items = is_given(earlier) ? list_copy(option_one_or_several(earlier)) : NIL;
	TemplateValue *known = template_dict();
	ListCell *cell;

	foreach(cell, items)
		dict_set(known, template_value_text(lfirst(cell)), lfirst(cell));
	foreach(cell, is_given(later) ? option_one_or_several(later) : NIL)
		if (dict_get(known, template_value_text(lfirst(cell))) == NULL)
			items = lappend(items, lfirst(cell));
	return template_list(items);
}

static TemplateValue *
find_column(const List *columns, const TemplateValue *name)
{
	foreach_ptr(TemplateValue, column, columns)
		if (column->kind == TEMPLATE_DICT && dict_get(column, "name") != NULL &&
			text_equal_ignoring_case(template_value_text(dict_get(column, "name")),
									 template_value_text(name)))
			return column;
	return NULL;
}

/* Of the earlier columns, only the tests stay. */
static TemplateValue *
add_column_tests(const TemplateValue *earlier, TemplateValue *later)
{
	List *columns = list_copy(option_one_or_several(template_copy(later)));

	foreach_ptr(const TemplateValue, old, option_one_or_several(earlier))
	{
		TemplateValue *tests;
		TemplateValue *column;

		if (old->kind != TEMPLATE_DICT || dict_get(old, "name") == NULL)
			continue;
		tests = add_lists(dict_get(old, "tests"), dict_get(old, "data_tests"));
		if (tests->items == NIL)
			continue;
		column = find_column(columns, dict_get(old, "name"));
		if (column == NULL)
		{
			column = template_dict();
			dict_set(column, "name", dict_get(old, "name"));
			columns = lappend(columns, column);
		}
		dict_set(column, "tests", add_lists(tests, dict_get(column, "tests")));
	}
	return template_list(columns);
}

static const char *
privilege_of(const TemplateValue *key)
{
	const char *spelling = template_value_text(key);

	spelling += spelling[0] == '+';
	return asc_tolower(spelling, strlen(spelling));
}

/* A privilege keeps its "+" until it meets one without, since a weaker layer may yet be added. */
static TemplateValue *
add_grants(const TemplateValue *earlier, TemplateValue *later)
{
	TemplateValue *grants = template_dict();
	List *replaced = NIL;
	ListCell *key;
	ListCell *roles;

	if (earlier->kind != TEMPLATE_DICT || later->kind != TEMPLATE_DICT)
		return later;
	foreach(key, later->keys)
		if (template_value_text(lfirst(key))[0] != '+')
			replaced = lappend(replaced, pstrdup(privilege_of(lfirst(key))));
	forboth(key, earlier->keys, roles, earlier->items)
		if (!text_list_contains(replaced, privilege_of(lfirst(key))))
			template_set(grants, lfirst(key), lfirst(roles));
	forboth(key, later->keys, roles, later->items)
		template_set(grants, lfirst(key),
					 add_lists(template_get(grants, lfirst(key)), lfirst(roles)));
	return grants;
}

static TemplateValue *
add_entries(const TemplateValue *earlier, TemplateValue *later)
{
	TemplateValue *sum = template_dict();

	if (earlier->kind != TEMPLATE_DICT || later->kind != TEMPLATE_DICT)
		return later;
	dict_update(sum, earlier);
	dict_update(sum, later);
	return sum;
}

static const struct
{
	const char *option;
	Adder add;
} additive[] = {
	{"columns", add_column_tests}, {"grants", add_grants},	 {"column_types", add_entries},
	{"meta", add_entries},		   {"post_hook", add_lists}, {"pre_hook", add_lists},
	{"tags", add_lists},		   {"tests", add_lists},
};

TemplateValue *
layers_add_up(const TemplateValue *earlier, const TemplateValue *later)
{
	TemplateValue *sum = template_dict();

	dict_update(sum, later);
	for (size_t i = 0; i < lengthof(additive); i++)
	{
		const char *option = additive[i].option;

		if (is_given(dict_get(earlier, option)) && is_given(dict_get(later, option)))
			dict_set(sum, option,
					 additive[i].add(dict_get(earlier, option), dict_get(later, option)));
	}
	return sum;
}
