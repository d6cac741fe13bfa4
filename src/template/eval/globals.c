/*
 * globals.c
 *	  Answers, without running a template, what it asks of its host.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "template/builtins/builtins.h"
#include "template/eval/evaluator.h"

typedef struct NameCheck
{
	TemplateEvaluator *evaluator;
	const Template *parsed;
} NameCheck;

/* What directly follows the name, if it is such a step. */
static const TemplateStep *
first_step(const TemplateGlobalUse *use, TemplateOperator op)
{
	const TemplateStep *step = use->steps != NIL ? linitial(use->steps) : NULL;

	return step != NULL && step->op == op ? step : NULL;
}

/* A dict serves as a set.  Returns whether the name is new to it. */
static bool
add_name(TemplateValue *set, const char *name)
{
	int count = list_length(set->keys);

	template_set(set, template_string(name), template_none());
	return list_length(set->keys) > count;
}

bool
template_mentions(const Template *parsed, const char *name)
{
	ListCell *cell;

	foreach(cell, parsed->globals)
	{
		if (strcmp(((TemplateGlobalUse *) lfirst(cell))->name->name, name) == 0)
			return true;
	}
	return false;
}

static bool
read_literals(const List *exprs, List **strings)
{
	foreach_ptr(const TemplateExpr, expr, exprs)
	{
		if (expr->kind != EXPR_CONSTANT || expr->constant->kind != TEMPLATE_STRING)
			return false;
		*strings = lappend(*strings, pstrdup(expr->constant->string));
	}
	return true;
}

List *
template_literal_calls(const Template *parsed, const char *name)
{
	List *calls = NIL;

	foreach_ptr(const TemplateGlobalUse, use, parsed->globals)
	{
		const TemplateStep *call = first_step(use, OPERATOR_CALL);
		List *strings = NIL;

		if (call != NULL && call->more_positional == NULL && strcmp(use->name->name, name) == 0 &&
			read_literals(call->positional, &strings))
			calls = lappend(calls, strings);
	}
	return calls;
}

static bool
is_guarded(const TemplateGlobalUse *use)
{
	const TemplateStep *test = first_step(use, OPERATOR_TEST);
	const TemplateStep *filter = first_step(use, OPERATOR_FILTER);

	if (test != NULL)
		return strcmp(test->builtin->name, "defined") == 0 ||
			   strcmp(test->builtin->name, "undefined") == 0;
	return filter != NULL && (strcmp(filter->builtin->name, "default") == 0 ||
							  strcmp(filter->builtin->name, "d") == 0);
}

static void
look_up_names(void *argument)
{
	const NameCheck *check = argument;
	TemplateValue *settled = template_dict();
	ListCell *cell;

	foreach_ptr(const TemplateGlobalUse, use, check->parsed->globals)
		if (is_guarded(use))
			(void) add_name(settled, use->name->name);
	foreach(cell, check->parsed->globals)
	{
		const TemplateExpr *name = ((TemplateGlobalUse *) lfirst(cell))->name;

		if (name->variable == NULL && add_name(settled, name->name))
			template_check_defined(template_evaluate(check->evaluator, name));
	}
}

void
template_check_names(const Template *parsed, const TemplateHost *host)
{
	NameCheck check = {template_evaluator_start(parsed, host), parsed};

	template_with_position(&check.evaluator->position, look_up_names, &check);
}
