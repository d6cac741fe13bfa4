/*
 * walk.c
 *	  Visits the parts of an expression.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "template/syntax/ast.h"

void
template_visit_each(const List *exprs, TemplateExprVisitor visit, void *state)
{
	ListCell *cell;

	foreach(cell, exprs)
		visit(lfirst(cell), state);
}

void
template_visit_steps(const List *steps, TemplateExprVisitor visit, void *state)
{
	foreach_ptr(const TemplateStep, step, steps)
	{
		if (step->operand != NULL)
			visit(step->operand, state);
		template_visit_each(step->positional, visit, state);
		if (step->more_positional != NULL)
			visit(step->more_positional, state);
		template_visit_each(step->keyword_values, visit, state);
		if (step->more_keywords != NULL)
			visit(step->more_keywords, state);
	}
}

void
template_visit_operands(const TemplateExpr *expr, TemplateExprVisitor visit, void *state)
{
	CHECK_FOR_INTERRUPTS();
	check_stack_depth();
	if (expr->operand != NULL)
		visit(expr->operand, state);
	template_visit_each(expr->items, visit, state);
	template_visit_steps(expr->steps, visit, state);
}
