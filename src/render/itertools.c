/*
 * itertools.c
 *	  The parts of Python's itertools that combine lists.  Each gives a list.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "model/json.h"
#include "render/itertools.h"
#include "template/operators.h"

static TemplateValue *
call_chain(const TemplateCall *call)
{
	List *items = NIL;

	foreach_ptr(const TemplateValue, source, call->positional)
		foreach_ptr(const TemplateValue, item, template_elements(source))
			items = template_append_item(items, item);
	return template_list(items);
}

static TemplateValue *
call_product(const TemplateCall *call)
{
	static const char *const keywords[] = {"repeat", NULL};
	TemplateCall named = *call;
	TemplateValue *sources = template_list(NIL);
	TemplateValue *repeat;
	List *tuples = list_make1(template_tuple(NIL));

	named.positional = NIL;
	template_bind_arguments(&named, keywords, 0, &repeat);
	foreach_ptr(const TemplateValue, source, call->positional)
		sources->items = lappend(sources->items, template_list(template_elements(source)));
	if (repeat != NULL)
		sources = template_arithmetic(OPERATOR_MULTIPLY, sources, repeat);
	foreach_ptr(const TemplateValue, source, sources->items)
	{
		List *shorter = tuples;

		tuples = NIL;
		foreach_ptr(const TemplateValue, start, shorter)
			foreach_ptr(TemplateValue, item, source->items)
			{
				template_check_memory(call->evaluator);
				tuples = template_append_item(
					tuples, template_tuple(lappend(list_copy(start->items), item)));
			}
	}
	return template_list(tuples);
}

/* Adds each way to put "count" more of the pool after those that are chosen. */
static List *
choose(const BoundCall *call, List *tuples, List *chosen, const List *pool, int64 count)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	template_check_memory(call->written->evaluator);
	if (count == 0)
		return template_append_item(tuples, template_tuple(chosen));
	foreach_ptr(TemplateValue, item, count > 0 && count <= list_length(pool) ? pool : NIL)
		tuples = choose(call, tuples, lappend(list_copy(chosen), item),
						strcmp(call->name, "permutations") == 0
							? list_delete_nth_cell(list_copy(pool), foreach_current_index(item))
							: list_copy_tail(pool, foreach_current_index(item) + 1),
						count - 1);
	return tuples;
}

static TemplateValue *
call_choose(const BoundCall *call)
{
	const List *pool = template_elements(call->arguments[0]);

	return template_list(
		choose(call, NIL, NIL, pool,
			   builtin_is_given(call, 1) ? builtin_integer(call, 1) : list_length(pool)));
}

TemplateValue *
itertools_module(void)
{
	static const Builtin functions[] = {{"combinations", {"iterable", "r"}, call_choose},
										{"permutations", {"iterable", "r?"}, call_choose},
										{NULL}};
	TemplateValue *module = builtin_object("itertools", functions, NULL);

	dict_set(module, "chain", template_function("chain", call_chain));
	dict_set(module, "product", template_function("product", call_product));
	return module;
}
