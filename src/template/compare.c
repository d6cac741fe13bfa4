/*
 * compare.c
 *	  Equality, order and membership.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "template/chars.h"
#include "template/iterator.h"
#include "template/operators.h"

typedef enum Order
{
	ORDER_LESS,
	ORDER_EQUAL,
	ORDER_GREATER,
	ORDER_NONE /* one side is NaN */
} Order;

#define ORDER_OF(left, right)                                                                      \
	((left) < (right) ? ORDER_LESS : (left) > (right) ? ORDER_GREATER : ORDER_EQUAL)

/* Exact, although a double cannot hold every integer. */
static Order
order_numbers(const TemplateValue *left, const TemplateValue *right)
{
	double left_real = template_as_float(left);
	double right_real = template_as_float(right);
	int64 left_integer;
	int64 right_integer;

	if (isnan(left_real) || isnan(right_real))
		return ORDER_NONE;
	if (left_real != right_real || (left->kind == TEMPLATE_FLOAT && right->kind == TEMPLATE_FLOAT))
		return ORDER_OF(left_real, right_real);

	/* The tie may come from rounding.  A float in it is whole, and at most 2^63. */
	if (left->kind == TEMPLATE_FLOAT && !FLOAT8_FITS_IN_INT64(left_real))
		return ORDER_GREATER;
	if (right->kind == TEMPLATE_FLOAT && !FLOAT8_FITS_IN_INT64(right_real))
		return ORDER_LESS;

	left_integer = left->kind == TEMPLATE_FLOAT ? (int64) left_real : template_as_integer(left);
	right_integer = right->kind == TEMPLATE_FLOAT ? (int64) right_real : template_as_integer(right);
	return ORDER_OF(left_integer, right_integer);
}

/* How many leading items two lists have in common. */
static int
count_equal_items(const List *left, const List *right)
{
	int shorter = Min(list_length(left), list_length(right));
	int count = 0;

	while (count < shorter && template_equal(list_nth(left, count), list_nth(right, count)))
		count++;
	return count;
}

static bool
has_all_entries(const TemplateValue *dict, const TemplateValue *wanted)
{
	ListCell *key;
	ListCell *item;

	forboth(key, wanted->keys, item, wanted->items)
	{
		const TemplateValue *found = template_get(dict, lfirst(key));

		if (found == NULL || !template_equal(found, lfirst(item)))
			return false;
	}
	return true;
}

bool
template_equal(const TemplateValue *left, const TemplateValue *right)
{
	const TemplateValue *answer = template_operate(OPERATOR_EQUAL, left, right);

	CHECK_FOR_INTERRUPTS();
	template_check_usable(left);
	template_check_usable(right);
	if (answer != NULL)
		return answer->boolean;

	if (template_is_number(left) && template_is_number(right))
		return order_numbers(left, right) == ORDER_EQUAL;
	if (left->kind != right->kind)
		return false;
	if (left->kind == TEMPLATE_RANGE || left->kind == TEMPLATE_VIEW)
		template_unsupported(psprintf("comparing one %s with another", template_kind_name(left)),
							 "Apply the filter \"list\" to both.");
	if (left == right || left->kind == TEMPLATE_NONE || left->kind == TEMPLATE_UNDEFINED)
		return true;
	if (left->string != NULL)
		return strcmp(left->string, right->string) == 0;
	if (!template_has_items(left) && left->kind != TEMPLATE_DICT)
		return false;
	if (list_length(left->items) != list_length(right->items))
		return false;

	check_stack_depth();
	if (left->kind == TEMPLATE_DICT)
		return has_all_entries(left, right);
	return count_equal_items(left->items, right->items) == list_length(left->items);
}

/* "op" is only for the error. */
static Order
order_values(TemplateOperator op, const TemplateValue *left, const TemplateValue *right)
{
	const TemplateValue *is_less = template_operate(OPERATOR_LESS, left, right);
	int common;

	if (is_less != NULL)
		return is_less->boolean										   ? ORDER_LESS
			   : template_equal(left, right)						   ? ORDER_EQUAL
			   : template_operate(OPERATOR_LESS, right, left)->boolean ? ORDER_GREATER
																	   : ORDER_NONE;

	if (template_is_number(left) && template_is_number(right))
		return order_numbers(left, right);
	if (left->kind != right->kind || !template_is_sequence(left))
		template_operand_error(op, left, right);
	if (left->kind == TEMPLATE_STRING)
	{
		int difference = template_compare_strings(left->string, right->string);

		return ORDER_OF(difference, 0);
	}

	check_stack_depth();
	common = count_equal_items(left->items, right->items);
	if (common < list_length(left->items) && common < list_length(right->items))
		return order_values(op, list_nth(left->items, common), list_nth(right->items, common));
	return ORDER_OF(list_length(left->items), list_length(right->items));
}

static bool
is_member(TemplateOperator op, const TemplateValue *member, const TemplateValue *container)
{
	TemplateIterator iterator;
	const TemplateValue *item = template_operate(OPERATOR_IN, member, container);

	template_check_usable(member);
	if (item != NULL)
		return item->boolean;
	if (container->kind == TEMPLATE_VIEW && container->integer == VIEW_KEYS)
		container = container->receiver;
	if (container->kind == TEMPLATE_STRING && member->kind == TEMPLATE_STRING)
		return template_find_string(container->string, member->string) != NULL;
	if (container->kind == TEMPLATE_DICT)
		return !template_is_lenient(member) && template_get(container, member) != NULL;
	if (container->kind == TEMPLATE_STRING || !template_is_iterable(container))
		template_operand_error(op, member, container);

	template_iterate(&iterator, container);
	while ((item = template_next(&iterator)) != NULL)
	{
		if (template_equal(member, item))
			return true;
	}
	return false;
}

bool
template_compare(TemplateOperator op, const TemplateValue *left, const TemplateValue *right)
{
	Order order;

	if (op == OPERATOR_EQUAL || op == OPERATOR_NOT_EQUAL)
		return template_equal(left, right) == (op == OPERATOR_EQUAL);
	if (op == OPERATOR_IN || op == OPERATOR_NOT_IN)
		return is_member(op, left, right) == (op == OPERATOR_IN);

	order = order_values(op, left, right);
	if (order == ORDER_EQUAL)
		return op == OPERATOR_LESS_EQUAL || op == OPERATOR_GREATER_EQUAL;
	if (op == OPERATOR_LESS || op == OPERATOR_LESS_EQUAL)
		return order == ORDER_LESS;
	return order == ORDER_GREATER;
}
