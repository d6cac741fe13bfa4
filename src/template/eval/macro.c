/*
 * macro.c
 *	  Runs a macro.
 */
#include "postgres.h"

#include "base/list.h"
#include "template/bounds.h"
#include "template/eval/evaluator.h"

typedef struct Closure
{
	const TemplateStatement *definition;
	TemplateFrame *frame; /* in which it was defined */
} Closure;

typedef struct CallSite
{
	const char *macro;
	TemplatePosition position;
} CallSite;

static void
describe_call_site(void *argument)
{
	const CallSite *site = argument;

	errcontext("macro \"%s\", called from %s", template_quotable(site->macro),
			   template_describe_position(&site->position));
}

/* An ereport() clause. */
static int
errhint_parameters(const TemplateStatement *definition)
{
	StringInfoData names;

	initStringInfo(&names);
	for (int i = 0; i < definition->macro->parameter_count; i++)
		appendStringInfo(&names, "%s%s", i > 0 ? ", " : "",
						 ((TemplateExpr *) list_nth(definition->block->targets, i))->name);
	return errhint("Call it as %s(%s).", definition->macro->name, names.data);
}

pg_noreturn static void
keyword_error(const TemplateStatement *definition, const char *keyword)
{
	const char *macro = template_quotable(definition->macro->name);

	for (int i = 0; i < definition->macro->parameter_count; i++)
	{
		if (strcmp(((TemplateExpr *) list_nth(definition->block->targets, i))->name, keyword) == 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("argument \"%s\" of macro \"%s\" is given twice",
						   template_quotable(keyword), macro),
					errhint_parameters(definition));
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("macro \"%s\" has no parameter \"%s\"", macro, template_quotable(keyword)),
			strcmp(keyword, "caller") == 0
				? errhint("A macro that is used with {%% call %%} must call caller().")
				: errhint_parameters(definition));
}

/* Assigns what the call gives, and returns the positions of the parameters that it leaves out. */
static List *
bind_arguments(const TemplateCall *call, const TemplateStatement *definition)
{
	TemplateEvaluator *evaluator = call->evaluator;
	const TemplateMacro *macro = definition->macro;
	TemplateValue *keywords = template_dict();
	List *missing = NIL;

	for (int i = 0; i < list_length(call->keyword_names); i++)
		template_set(keywords, template_string(list_nth(call->keyword_names, i)),
					 list_nth(call->keyword_values, i));

	for (int i = 0; i < macro->parameter_count; i++)
	{
		const TemplateExpr *parameter = list_nth(definition->block->targets, i);
		TemplateValue name = {.kind = TEMPLATE_STRING, .string = parameter->name};
		TemplateValue *value = i < list_length(call->positional) ? list_nth(call->positional, i)
																 : template_remove(keywords, &name);

		template_assign(evaluator, parameter, value);
		if (value == NULL)
			missing = lappend_int(missing, i);
	}

	if (macro->caller != NULL)
	{
		TemplateValue *caller = template_remove(keywords, template_string("caller"));

		template_assign(evaluator, macro->caller,
						caller != NULL && caller->kind != TEMPLATE_NONE ? caller : NULL);
	}

	if (macro->kwargs != NULL)
		template_assign(evaluator, macro->kwargs, keywords);
	else if (keywords->keys != NIL)
		keyword_error(definition, ((TemplateValue *) linitial(keywords->keys))->string);
	else
		pfree(keywords);

	if (macro->varargs != NULL)
		template_assign(evaluator, macro->varargs,
						template_tuple(list_copy_tail(call->positional, macro->parameter_count)));
	else if (list_length(call->positional) > macro->parameter_count)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("too many arguments for macro \"%s\"", template_quotable(macro->name)),
				errhint_parameters(definition));
	return missing;
}

/* A default is computed anew for each call, and can use the other parameters. */
static void
fill_in_parameters(TemplateEvaluator *evaluator, const TemplateStatement *definition,
				   const List *missing)
{
	const TemplateMacro *macro = definition->macro;
	int first_with_default = macro->parameter_count - list_length(macro->defaults);

	foreach_int(i, missing)
	{
		const TemplateExpr *parameter = list_nth(definition->block->targets, i);
		TemplateValue *value;

		evaluator->position.offset = parameter->offset;
		if (i >= first_with_default)
			value = template_evaluate(evaluator, list_nth(macro->defaults, i - first_with_default));
		else
			value = template_undefined_because(
				evaluator,
				psprintf("argument \"%s\" of macro \"%s\" is missing",
						 template_quotable(parameter->name), template_quotable(macro->name)));
		template_assign(evaluator, parameter, value);
	}
}

/* In dbt it ends whatever called the block, and a macro cannot be ended in mid-expression. */
static void
report_return_from_block(const TemplateCall *call)
{
	if (call->block_returned == NULL)
		template_unsupported("return() in the \"call\" block of a macro",
							 "Use {% if %} to leave out the rest of the block.");
	*call->block_returned = true;
}

static TemplateValue *
call_macro(const TemplateCall *call)
{
	TemplateEvaluator *evaluator = call->evaluator;
	const Closure *closure = call->callee->details;
	const TemplateStatement *definition = closure->definition;
	const TemplateMacro *macro = definition->macro;
	TemplateFrame *caller_frame = evaluator->frame;
	CallSite site = {macro->name, evaluator->position};
	ErrorContextCallback context = {
		.previous = error_context_stack, .callback = describe_call_site, .arg = &site};
	StringInfoData output;
	TemplateValue *result;
	List *missing;

	if (evaluator->call_depth >= TEMPLATE_MAX_DEPTH)
		ereport(ERROR, errcode(ERRCODE_STATEMENT_TOO_COMPLEX),
				errmsg("macro calls are nested more than %d levels deep", TEMPLATE_MAX_DEPTH),
				errhint("Check that macro \"%s\" stops calling itself.",
						template_quotable(macro->name)));

	/* Wrong arguments are the caller's fault, so the position is still there. */
	evaluator->frame = template_make_frame(closure->frame, macro->slot_count);
	template_enter_block(evaluator, definition->block);
	missing = bind_arguments(call, definition);

	error_context_stack = &context;
	evaluator->position = (TemplatePosition){.source = macro->parsed->source,
											 .macro = macro->parsed->macro_name,
											 .offset = definition->offset};
	evaluator->call_depth++;

	fill_in_parameters(evaluator, definition, missing);
	initStringInfo(&output);
	(void) template_run_body(evaluator, definition->block->body, &output);
	if (evaluator->returned != NULL && definition->kind == STATEMENT_CALL)
		report_return_from_block(call);
	result =
		evaluator->returned != NULL ? evaluator->returned : template_string(pstrdup(output.data));
	pfree(output.data);

	evaluator->returned = NULL;
	evaluator->call_depth--;
	evaluator->position = site.position;
	evaluator->frame = caller_frame;
	error_context_stack = context.previous;
	return result;
}

/* The macro as a value that sees the variables of "frame". */
TemplateValue *
template_close_macro(const TemplateStatement *definition, TemplateFrame *frame)
{
	TemplateValue *value = template_function(definition->macro->name, call_macro);
	Closure *closure = palloc(sizeof(Closure));

	*closure = (Closure){definition, frame};
	value->details = closure;
	return value;
}

TemplateValue *
template_macro(const Template *parsed)
{
	const TemplateStatement *definition = linitial(parsed->block.body);
	TemplateFrame *frame = template_make_frame(NULL, parsed->slot_count);
	TemplateValue *value = template_close_macro(definition, frame);

	frame->slots[definition->target->variable->slot] = value;
	return value;
}
