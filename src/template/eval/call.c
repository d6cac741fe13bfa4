/*
 * call.c
 *	  Gathers the arguments of a call, and makes it.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "template/eval/evaluator.h"

static void
add_keyword(TemplateCall *call, const char *name, TemplateValue *value, int written)
{
	for (int i = 0; i < written; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (strcmp(list_nth(call->keyword_names, i), name) == 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("keyword argument \"%s\" is given twice", template_quotable(name)),
					errhint("Remove one of them."));
	}
	call->keyword_names = lappend(call->keyword_names, unconstify(char *, name));
	call->keyword_values = lappend(call->keyword_values, value);
}

static void
add_keywords(TemplateCall *call, const TemplateValue *dict)
{
	int written = list_length(call->keyword_names);

	template_check_defined(dict);
	if (dict->kind != TEMPLATE_DICT)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("operator \"**\" cannot unpack a value of type %s", template_kind_name(dict)),
			errhint("It takes a dict."));

	for (int i = 0; i < list_length(dict->keys); i++)
	{
		const TemplateValue *key = list_nth(dict->keys, i);

		if (key->kind != TEMPLATE_STRING)
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("a value of type %s cannot name an argument", template_kind_name(key)),
					errhint("The keys of a dict after \"**\" must be strings."));
		add_keyword(call, key->string, list_nth(dict->items, i), written);
	}
}

/* Leaves the position at the call. */
TemplateCall
template_evaluate_arguments(TemplateEvaluator *evaluator, const TemplateStep *step)
{
	TemplateCall call = {.keyword_names = list_copy(step->keyword_names),
						 .host_state = evaluator->host->state,
						 .evaluator = evaluator};

	call.positional = template_evaluate_all(evaluator, step->positional);
	if (step->more_positional != NULL)
		call.positional =
			list_concat(call.positional,
						template_elements(template_evaluate(evaluator, step->more_positional)));
	call.keyword_values = template_evaluate_all(evaluator, step->keyword_values);
	if (step->more_keywords != NULL)
		add_keywords(&call, template_evaluate(evaluator, step->more_keywords));

	evaluator->position.offset = step->offset;
	return call;
}

static List *
values_for_host(const TemplateValue *callee, const List *values)
{
	List *passed = NIL;

	foreach_ptr(TemplateValue, value, values)
		passed = lappend(passed, callee->takes_undefined && value->kind == TEMPLATE_UNDEFINED
									 ? value
									 : template_for_host(value));
	return passed;
}

static TemplateValue *
call_host(TemplateCall *call)
{
	TemplateEvaluator *evaluator = call->evaluator;
	TemplateEvaluator before = *evaluator;
	TemplateValue *result;

	call->positional = values_for_host(call->callee, call->positional);
	call->keyword_values = values_for_host(call->callee, call->keyword_values);
	result = call->callee->function(call);

	/* The host may have caught an error from the middle of a macro. */
	evaluator->position = before.position;
	evaluator->frame = before.frame;
	evaluator->call_depth = before.call_depth;
	return result;
}

TemplateValue *
template_invoke(TemplateCall *call, const TemplateValue *callee)
{
	check_stack_depth();
	template_check_defined(callee);
	if (callee->function == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot call a value of type %s", template_kind_name(callee)),
				errhint("Remove the parentheses, or add the operator or comma before them."));

	call->callee = callee;
	call->function_name = callee->string;
	call->receiver = callee->receiver;

	/* Of functions, only the engine's own have details. */
	if (callee->kind == TEMPLATE_OBJECT || callee->details == NULL)
		return call_host(call);
	return callee->function(call);
}

static TemplateValue *
call_from_host(const TemplateCall *from, TemplateValue *callable, TemplateCall *call)
{
	call->host_state = from->host_state;
	call->evaluator = from->evaluator;
	return template_for_host(template_invoke(call, callable));
}

TemplateValue *
template_call(const TemplateCall *from, TemplateValue *callable, List *positional,
			  List *keyword_names, List *keyword_values)
{
	TemplateCall call = {
		.positional = positional, .keyword_names = keyword_names, .keyword_values = keyword_values};

	return call_from_host(from, callable, &call);
}

TemplateValue *
template_call_block(const TemplateCall *from, TemplateValue *caller, bool *returned)
{
	*returned = false;
	return call_from_host(from, caller, &(TemplateCall){.block_returned = returned});
}

/* {% call %} */
TemplateValue *
template_call_with_caller(TemplateEvaluator *evaluator, const TemplateStatement *statement)
{
	const TemplateExpr *expr = statement->expr;
	TemplateValue *callee =
		template_apply_steps(evaluator, template_evaluate(evaluator, expr->operand), expr->steps,
							 list_length(expr->steps) - 1);
	TemplateCall call = template_evaluate_arguments(evaluator, llast(expr->steps));

	add_keyword(&call, "caller", template_close_macro(statement, evaluator->frame),
				list_length(call.keyword_names));
	return template_invoke(&call, callee);
}
