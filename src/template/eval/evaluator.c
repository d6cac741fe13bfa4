/*
 * evaluator.c
 *	  Computes the value of an expression.
 *
 * Nothing is freed on the way, since the host may keep the values that it is given.  Instead,
 * the memory in use is held to a budget.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/list.h"
#include "template/bounds.h"
#include "template/builtins/builtins.h"
#include "template/eval/evaluator.h"

TemplateEvaluator *
template_evaluator_start(const Template *parsed, const TemplateHost *host)
{
	TemplateEvaluator *evaluator = palloc(sizeof(TemplateEvaluator));

	*evaluator = (TemplateEvaluator){
		.position = {.source = parsed->source, .macro = parsed->macro_name},
		.host = host,
		.frame = template_make_frame(NULL, parsed->slot_count),
		.memory = CurrentMemoryContext,
		.memory_before = MemoryContextMemAllocated(CurrentMemoryContext, false),
	};
	return evaluator;
}

void
template_check_memory(const TemplateEvaluator *evaluator)
{
	if (MemoryContextMemAllocated(evaluator->memory, false) >
		evaluator->memory_before + TEMPLATE_MAX_TOTAL_SIZE)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("template produces more than %d MB of values in all",
					   TEMPLATE_MAX_TOTAL_SIZE / TEMPLATE_MEGABYTE),
				errhint("Keep large data in a table, or generate it in SQL."));
}

static TemplateValue *
charge(const TemplateEvaluator *evaluator, TemplateValue *value)
{
	template_check_memory(evaluator);
	return value;
}

List *
template_evaluate_all(TemplateEvaluator *evaluator, const List *exprs)
{
	List *values = NIL;
	ListCell *cell;

	foreach(cell, exprs)
		values = lappend(values, template_evaluate(evaluator, lfirst(cell)));
	return values;
}

static TemplateValue *
evaluate_dict(TemplateEvaluator *evaluator, const TemplateExpr *expr)
{
	TemplateValue *dict = template_dict();

	for (int i = 0; i < list_length(expr->items); i += 2)
	{
		const TemplateExpr *key_expr = list_nth(expr->items, i);
		TemplateValue *key = template_evaluate(evaluator, key_expr);
		TemplateValue *value = template_evaluate(evaluator, list_nth(expr->items, i + 1));

		evaluator->position.offset = key_expr->offset;
		template_set(dict, key, value);
	}
	return dict;
}

static TemplateValue *
evaluate_unary(TemplateEvaluator *evaluator, const TemplateExpr *expr)
{
	TemplateValue *operand = template_evaluate(evaluator, expr->operand);

	evaluator->position.offset = expr->offset;
	return template_unary(expr->op, operand);
}

/* Evaluates a step's right side, and leaves the position at its operator. */
static TemplateValue *
evaluate_operand(TemplateEvaluator *evaluator, const TemplateStep *step)
{
	TemplateValue *value = template_evaluate(evaluator, step->operand);

	evaluator->position.offset = step->offset;
	return value;
}

/* "and" and "or" give the operand that decides, not a boolean. */
static TemplateValue *
evaluate_logical(TemplateEvaluator *evaluator, const TemplateExpr *chain)
{
	TemplateValue *value = template_evaluate(evaluator, chain->operand);
	ListCell *cell;

	foreach(cell, chain->steps)
	{
		if (template_is_true(value) == (chain->kind == EXPR_OR))
			break;
		value = evaluate_operand(evaluator, lfirst(cell));
	}
	return value;
}

/* a < b < c is a < b and b < c. */
static TemplateValue *
evaluate_comparison(TemplateEvaluator *evaluator, const TemplateExpr *chain)
{
	TemplateValue *left = template_evaluate(evaluator, chain->operand);

	foreach_ptr(const TemplateStep, step, chain->steps)
	{
		TemplateValue *right = evaluate_operand(evaluator, step);

		if (!template_compare(step->op, left, right))
			return template_bool(false);
		left = right;
	}
	return template_bool(true);
}

/* A sum that starts with a sequence can only add more of the same kind. */
static TemplateValue *
evaluate_addend(TemplateEvaluator *evaluator, const TemplateValue *first, const TemplateStep *step)
{
	TemplateValue *addend = evaluate_operand(evaluator, step);

	if (step->op != OPERATOR_PLUS || addend->kind != first->kind)
		template_operand_error(step->op, first, addend);
	return addend;
}

/* Joins a chain of "~" without copying the result at every step. */
static TemplateValue *
join_text(TemplateEvaluator *evaluator, const TemplateExpr *chain)
{
	List *parts = list_make1(template_evaluate(evaluator, chain->operand));
	StringInfoData buffer;
	ListCell *cell;

	/* A later operand can change an earlier one, so none is printed until all are known. */
	foreach(cell, chain->steps)
		parts = lappend(parts, evaluate_operand(evaluator, lfirst(cell)));

	initStringInfo(&buffer);
	foreach(cell, parts)
		template_append_value(&buffer, lfirst(cell));
	list_free(parts);
	return template_finish_string(&buffer);
}

/* Likewise for a sum of strings. */
static TemplateValue *
join_strings(TemplateEvaluator *evaluator, const TemplateValue *first, const TemplateExpr *chain)
{
	TemplateValue sum = *first;
	StringInfoData buffer;
	ListCell *cell;

	initStringInfo(&buffer);
	template_append_value(&buffer, first);
	foreach(cell, chain->steps)
	{
		const TemplateValue *addend = evaluate_addend(evaluator, first, lfirst(cell));

		sum.string = buffer.data;
		template_check_unescaped(&sum, addend);
		template_check_unescaped(addend, &sum);
		sum.is_markup |= addend->is_markup;
		template_append_value(&buffer, addend);
	}
	return template_inherit_markup(&sum, template_finish_string(&buffer));
}

/* Likewise for a sum of lists or tuples. */
static TemplateValue *
join_items(TemplateEvaluator *evaluator, const TemplateValue *first, const TemplateExpr *chain)
{
	List *items = NIL;
	Size size = template_value_size(first);
	ListCell *cell;

	foreach(cell, chain->steps)
	{
		const TemplateValue *addend = evaluate_addend(evaluator, first, lfirst(cell));

		/* Not before, since computing the addend can change it. */
		if (foreach_current_index(cell) == 0)
			items = list_copy(first->items);
		size += template_value_size(addend);
		template_check_size(size);
		items = list_concat(items, addend->items);
	}
	return first->kind == TEMPLATE_LIST ? template_list(items) : template_tuple(items);
}

static TemplateValue *
evaluate_arithmetic(TemplateEvaluator *evaluator, const TemplateExpr *chain)
{
	int64 lookups_before = evaluator->lookups;
	TemplateValue *left = template_evaluate(evaluator, chain->operand);

	if (chain->kind == EXPR_SUM && left->kind == TEMPLATE_STRING)
		return join_strings(evaluator, left, chain);
	if (chain->kind == EXPR_SUM && template_has_items(left))
		return join_items(evaluator, left, chain);

	foreach_ptr(const TemplateStep, step, chain->steps)
	{
		bool left_is_constant = evaluator->lookups == lookups_before;
		TemplateValue *right = evaluate_operand(evaluator, step);

		/* Jinja loses the parentheses of (-2) ** x.  Neither answer is safe to give. */
		if (step->op == OPERATOR_POWER && left_is_constant && evaluator->lookups > lookups_before &&
			template_is_number(left) && signbit(template_as_float(left)))
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("a variable power of a negative constant is not supported in templates"),
					errdetail("Jinja computes (-2) ** x as -(2 ** x)."),
					errhint("Write the sign outside the power, or compute it in SQL."));

		left = charge(evaluator, template_arithmetic(step->op, left, right));
	}
	return left;
}

static TemplateValue *
apply_step(TemplateEvaluator *evaluator, TemplateValue *value, const TemplateStep *step)
{
	TemplateCall call;
	List *parts;

	switch (step->op)
	{
		case OPERATOR_ATTRIBUTE:
			return template_attribute(evaluator, value, evaluate_operand(evaluator, step));
		case OPERATOR_SUBSCRIPT:
			return template_subscript(evaluator, value, evaluate_operand(evaluator, step));
		case OPERATOR_SLICE:
			parts = template_evaluate_all(evaluator, step->positional);
			evaluator->position.offset = step->offset;
			return template_slice(value, parts);
		case OPERATOR_CALL:
			template_check_defined(value);
			call = template_evaluate_arguments(evaluator, step);
			return template_invoke(&call, value);
		default:
			call = template_evaluate_arguments(evaluator, step);
			value = template_apply_builtin(step->builtin, &call, value);
			return step->is_negated ? template_bool(!value->boolean) : value;
	}
}

TemplateValue *
template_apply_steps(TemplateEvaluator *evaluator, TemplateValue *value, const List *steps,
					 int count)
{
	for (int i = 0; i < count && evaluator->returned == NULL; i++)
		value = charge(evaluator, apply_step(evaluator, value, list_nth(steps, i)));
	return value;
}

static TemplateValue *
evaluate_conditional(TemplateEvaluator *evaluator, const TemplateExpr *expr)
{
	if (template_is_true(template_evaluate(evaluator, linitial(expr->items))))
		return template_evaluate(evaluator, lsecond(expr->items));
	if (list_length(expr->items) > 2)
		return template_evaluate(evaluator, lthird(expr->items));

	evaluator->position.offset = expr->offset;
	return template_blank(evaluator);
}

/* scope.c allows this only where nothing but "returned" need be looked at on the way out. */
static TemplateValue *
evaluate_return(TemplateEvaluator *evaluator, const TemplateExpr *expr)
{
	evaluator->returned = template_evaluate(evaluator, expr->operand);
	evaluator->position.offset = expr->offset;
	return evaluator->returned;
}

TemplateValue *
template_evaluate(TemplateEvaluator *evaluator, const TemplateExpr *expr)
{
	evaluator->position.offset = expr->offset;
	CHECK_FOR_INTERRUPTS();
	check_stack_depth();
	template_check_memory(evaluator);

	switch (expr->kind)
	{
		case EXPR_CONSTANT:
			return expr->constant;
		case EXPR_NAME:
			evaluator->lookups++;
			return template_read_name(evaluator, expr);
		case EXPR_LIST:
			return template_list(template_evaluate_all(evaluator, expr->items));
		case EXPR_TUPLE:
			return template_tuple(template_evaluate_all(evaluator, expr->items));
		case EXPR_DICT:
			return evaluate_dict(evaluator, expr);
		case EXPR_UNARY:
			return evaluate_unary(evaluator, expr);
		case EXPR_CONDITIONAL:
			return evaluate_conditional(evaluator, expr);
		case EXPR_RETURN:
			return evaluate_return(evaluator, expr);
		case EXPR_OR:
		case EXPR_AND:
			return evaluate_logical(evaluator, expr);
		case EXPR_COMPARISON:
			return evaluate_comparison(evaluator, expr);
		case EXPR_CONCATENATION:
			return join_text(evaluator, expr);
		case EXPR_SUM:
		case EXPR_PRODUCT:
		case EXPR_POWER:
			return evaluate_arithmetic(evaluator, expr);
		case EXPR_POSTFIX:
			return template_apply_steps(evaluator, template_evaluate(evaluator, expr->operand),
										expr->steps, list_length(expr->steps));
	}
	pg_unreachable();
}
