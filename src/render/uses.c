/*
 * uses.c
 *	  How a template uses global names, in any branch, as far as its text tells.
 */
#include "postgres.h"

#include "base/list.h"
#include "render/uses.h"
#include "template/error.h"
#include "template/syntax/ast.h"

/* The argument in that place, where those with a keyword follow the others. */
static const char *
literal_at(const TemplateStep *call, int index)
{
	const List *arguments = list_concat_copy(call->positional, call->keyword_values);
	const TemplateExpr *argument =
		index < list_length(arguments) ? list_nth(arguments, index) : NULL;

	return argument != NULL && argument->kind == EXPR_CONSTANT &&
				   argument->constant->kind == TEMPLATE_STRING
			   ? argument->constant->string
			   : NULL;
}

static const TemplateStep *
step_at(const TemplateGlobalUse *use, int index)
{
	return index < list_length(use->steps) ? list_nth(use->steps, index) : NULL;
}

List *
uses_in(const Template *parsed)
{
	List *mentions = NIL;

	foreach_ptr(const TemplateGlobalUse, use, parsed->globals)
	{
		const TemplateStep *step = step_at(use, 0);
		Mention *mention = palloc0(sizeof(Mention));

		mention->name = use->name->name;
		mention->offset = use->name->offset;
		mention->is_variable = use->name->variable != NULL;
		if (step != NULL && step->op == OPERATOR_ATTRIBUTE)
		{
			mention->attribute = step->operand->constant->string;
			step = step_at(use, 1);
		}
		mention->is_called = step != NULL && step->op == OPERATOR_CALL;
		mention->is_tested =
			step != NULL && (step->op == OPERATOR_TEST || step->op == OPERATOR_FILTER);
		mention->argument = mention->is_called ? literal_at(step, 0) : NULL;
		mention->namespace = mention->is_called ? literal_at(step, 1) : NULL;
		mentions = lappend(mentions, mention);
	}
	return mentions;
}

const char *
uses_position(const Template *parsed, const Mention *mention)
{
	return template_describe_offset(parsed->source, mention->offset);
}
