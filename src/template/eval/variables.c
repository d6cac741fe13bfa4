/*
 * variables.c
 *	  Reads and assigns names while a template runs.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "template/builtins/builtins.h"
#include "template/eval/evaluator.h"

/* In a slot.  The undefined value is made where the variable is read, to point there. */
static TemplateValue unassigned;

TemplateFrame *
template_make_frame(TemplateFrame *outer, int slot_count)
{
	TemplateFrame *frame =
		palloc0(offsetof(TemplateFrame, slots) + slot_count * sizeof(TemplateValue *));

	frame->outer = outer;
	frame->level = outer != NULL ? outer->level + 1 : 0;
	return frame;
}

static TemplateValue **
slot_of(const TemplateEvaluator *evaluator, const TemplateVariable *variable)
{
	TemplateFrame *frame = evaluator->frame;

	while (frame->level > variable->level)
		frame = frame->outer;
	return &frame->slots[variable->slot];
}

void
template_enter_block(TemplateEvaluator *evaluator, const TemplateBlock *block)
{
	foreach_ptr(const TemplateVariable, variable, block->variables)
	{
		if (variable->outer != NULL)
			*slot_of(evaluator, variable) = *slot_of(evaluator, variable->outer);
		else
			*slot_of(evaluator, variable) = variable->starts_undefined ? &unassigned : NULL;
	}
}

/* A macro that outlives the block no longer sees its variables. */
void
template_leave_block(TemplateEvaluator *evaluator, const TemplateBlock *block)
{
	ListCell *cell;

	foreach(cell, block->variables)
		*slot_of(evaluator, lfirst(cell)) = &unassigned;
}

static TemplateValue *
read_global(const TemplateEvaluator *evaluator, const char *name)
{
	TemplateValue *value = evaluator->host->lookup(name, evaluator->host->state);
	const TemplateBuiltin *function;

	if (value != NULL)
		return value;
	function = template_find_builtin(template_functions, name);
	return function != NULL ? template_bind_builtin(function, template_none()) : NULL;
}

TemplateValue *
template_read_name(TemplateEvaluator *evaluator, const TemplateExpr *name)
{
	TemplateValue *value = name->variable != NULL ? *slot_of(evaluator, name->variable) : NULL;

	if (value == NULL)
		value = read_global(evaluator, name->name);
	if (value == NULL || value == &unassigned)
		return template_undefined(evaluator, NULL, template_string(name->name));
	return value;
}

static void
unpack(TemplateEvaluator *evaluator, const TemplateExpr *target, const TemplateValue *value)
{
	List *items;

	check_stack_depth();
	evaluator->position.offset = target->offset;
	items = template_elements(value);
	if (list_length(items) != list_length(target->items))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot unpack a %s of length %d into %d variables", template_kind_name(value),
				   list_length(items), list_length(target->items)),
			errhint("The numbers must match. For a dict's keys and values, loop over items()."));
	for (int i = 0; i < list_length(items); i++)
		template_assign(evaluator, list_nth(target->items, i), list_nth(items, i));
	list_free(items);
}

static void
assign_attribute(TemplateEvaluator *evaluator, const TemplateExpr *target, TemplateValue *value)
{
	const TemplateStep *step = linitial(target->steps);
	TemplateValue *owner = template_evaluate(evaluator, target->operand);

	template_check_defined(owner);
	if (owner->kind != TEMPLATE_NAMESPACE)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot set an attribute of a value of type %s", template_kind_name(owner)),
				errhint("Use a namespace(), or a dict's update()."));
	template_set(owner, step->operand->constant, value);
}

/* A NULL value makes a name undefined. */
void
template_assign(TemplateEvaluator *evaluator, const TemplateExpr *target, TemplateValue *value)
{
	if (target->kind == EXPR_NAME)
		*slot_of(evaluator, target->variable) = value != NULL ? value : &unassigned;
	else if (target->kind == EXPR_TUPLE)
		unpack(evaluator, target, value);
	else
		assign_attribute(evaluator, target, value);
}
