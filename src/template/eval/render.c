/*
 * render.c
 *	  Runs a parsed template's statements.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "template/eval/evaluator.h"

typedef struct Rendering
{
	TemplateEvaluator *evaluator;
	const Template *parsed;
	const List *statements; /* the top-level ones to run */
	StringInfoData output;
} Rendering;

static TemplateFlow
run_if(TemplateEvaluator *evaluator, const TemplateStatement *statement, StringInfo output)
{
	foreach_ptr(const TemplateBranch, branch, statement->branches)
		if (branch->condition == NULL ||
			template_is_true(template_evaluate(evaluator, branch->condition)))
			return template_run_body(evaluator, branch->body, output);
	return FLOW_NEXT;
}

/* {{ }}, "do" and "set" */
static TemplateFlow
run_expression(TemplateEvaluator *evaluator, const TemplateStatement *statement, StringInfo output)
{
	TemplateValue *value = template_evaluate(evaluator, statement->expr);

	if (evaluator->returned != NULL)
		return FLOW_RETURN;

	evaluator->position.offset = statement->expr->offset;
	if (statement->kind == STATEMENT_OUTPUT)
		template_append_value(output, value);
	else if (statement->kind == STATEMENT_SET)
		template_assign(evaluator, statement->target, value);
	return FLOW_NEXT;
}

/* "set" and "filter" blocks.  One that is left early has no effect. */
static TemplateFlow
run_captured(TemplateEvaluator *evaluator, const TemplateStatement *statement, StringInfo output)
{
	StringInfoData text;
	TemplateValue *value;
	TemplateFlow flow;

	initStringInfo(&text);
	template_enter_block(evaluator, statement->block);
	flow = template_run_body(evaluator, statement->block->body, &text);
	value = template_finish_string(&text);
	if (flow != FLOW_NEXT)
		return flow;
	value =
		template_apply_steps(evaluator, value, statement->filters, list_length(statement->filters));
	template_leave_block(evaluator, statement->block);

	if (statement->kind == STATEMENT_SET_BLOCK)
		template_assign(evaluator, statement->target, value);
	else if (value->kind == TEMPLATE_STRING)
		template_append_value(output, value);
	else
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("\"filter\" block gives a value of type %s", template_kind_name(value)),
				errhint("End its filters with \"string\"."));
	return FLOW_NEXT;
}

static TemplateFlow
run_with(TemplateEvaluator *evaluator, const TemplateStatement *statement, StringInfo output)
{
	const TemplateBlock *block = statement->block;
	TemplateFlow flow;

	template_enter_block(evaluator, block);
	for (int i = 0; i < list_length(block->targets); i++)
		template_assign(evaluator, list_nth(block->targets, i),
						template_evaluate(evaluator, list_nth(statement->expr->items, i)));
	flow = template_run_body(evaluator, block->body, output);
	if (flow == FLOW_NEXT)
		template_leave_block(evaluator, block);
	return flow;
}

static TemplateFlow
run_statement(TemplateEvaluator *evaluator, const TemplateStatement *statement, StringInfo output)
{
	switch (statement->kind)
	{
		case STATEMENT_TEXT:
			template_append_text(output, evaluator->position.source + statement->offset,
								 statement->length);
			return FLOW_NEXT;
		case STATEMENT_OUTPUT:
		case STATEMENT_DO:
		case STATEMENT_SET:
			return run_expression(evaluator, statement, output);
		case STATEMENT_IF:
			return run_if(evaluator, statement, output);
		case STATEMENT_SET_BLOCK:
		case STATEMENT_FILTER:
			return run_captured(evaluator, statement, output);
		case STATEMENT_WITH:
			return run_with(evaluator, statement, output);
		case STATEMENT_FOR:
			return template_run_loop(evaluator, statement, output);
		case STATEMENT_BREAK:
			return FLOW_BREAK;
		case STATEMENT_CONTINUE:
			return FLOW_CONTINUE;
		case STATEMENT_MACRO:
			template_assign(evaluator, statement->target,
							template_close_macro(statement, evaluator->frame));
			return FLOW_NEXT;
		case STATEMENT_CALL:
			template_append_value(output, template_call_with_caller(evaluator, statement));
			return FLOW_NEXT;
	}
	pg_unreachable();
}

TemplateFlow
template_run_body(TemplateEvaluator *evaluator, const List *body, StringInfo output)
{
	check_stack_depth();
	foreach_ptr(const TemplateStatement, statement, body)
	{
		TemplateFlow flow;

		CHECK_FOR_INTERRUPTS();
		evaluator->position.offset = statement->offset;
		template_check_memory(evaluator);
		flow = run_statement(evaluator, statement, output);
		if (flow != FLOW_NEXT)
			return flow;
	}
	return FLOW_NEXT;
}

static void
render_top_level(void *argument)
{
	Rendering *rendering = argument;

	template_enter_block(rendering->evaluator, &rendering->parsed->block);
	(void) template_run_body(rendering->evaluator, rendering->statements, &rendering->output);
}

static char *
render_statements(const Template *parsed, const TemplateHost *host, const List *statements)
{
	Rendering rendering = {.evaluator = template_evaluator_start(parsed, host),
						   .parsed = parsed,
						   .statements = statements};

	initStringInfo(&rendering.output);
	template_with_position(&rendering.evaluator->position, render_top_level, &rendering);
	return rendering.output.data;
}

char *
template_render(const Template *parsed, const TemplateHost *host)
{
	return render_statements(parsed, host, parsed->block.body);
}

void
template_evaluate_mentions(const Template *parsed, const TemplateHost *host, const List *names)
{
	ListCell *cell;

	foreach(cell, names)
	{
		if (template_mentions(parsed, lfirst(cell)))
		{
			pfree(render_statements(parsed, host, template_statements_behind(parsed, names)));
			return;
		}
	}
}
