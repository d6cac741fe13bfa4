/*
 * loop.c
 *	  Runs a "for" block, and answers for its variable "loop".
 *
 * Items are fetched as late as Jinja does it, since the body may change the list, or what the
 * loop's condition looks at.
 */
#include "postgres.h"

#include "template/bounds.h"
#include "template/builtins/builtins.h"
#include "template/eval/evaluator.h"
#include "template/iterator.h"

typedef struct Loop
{
	const TemplateStatement *statement;
	TemplateFrame *frame;
	TemplatePosition position;
	TemplateIterator source;
	bool is_exhausted;
	List *ahead; /* items that were fetched early, from "ahead_start" on */
	int ahead_start;
	int index;	/* of the current item */
	int length; /* or -1 until it is asked for */
	TemplateValue *previous;
	TemplateValue *current;
	TemplateValue *last_changed;
} Loop;

static void
count_step(TemplateEvaluator *evaluator)
{
	if (++evaluator->loop_steps > TEMPLATE_MAX_LOOP_STEPS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("template takes more than %d loop steps", TEMPLATE_MAX_LOOP_STEPS),
				errhint("Generate the rows in SQL, as with generate_series()."));
	template_check_memory(evaluator);
}

/* The item, or NULL if it fails the loop's condition. */
static TemplateValue *
sift(TemplateEvaluator *evaluator, const TemplateBlock *sieve, TemplateValue *item)
{
	const TemplateStatement *condition = linitial(sieve->body);

	template_assign(evaluator, linitial(sieve->targets), item);
	if (!template_is_true(template_evaluate(evaluator, condition->expr)))
		return NULL;

	/* Jinja hands on an item that it unpacked as a tuple. */
	return template_evaluate(evaluator, linitial(sieve->targets));
}

/* The next item that the body is to get, or NULL.  A macro that was given "loop" may be asking. */
static TemplateValue *
fetch(TemplateEvaluator *evaluator, Loop *loop)
{
	TemplateFrame *frame = evaluator->frame;
	TemplatePosition position = evaluator->position;
	TemplateValue *item = NULL;

	evaluator->frame = loop->frame;
	while (item == NULL && !loop->is_exhausted)
	{
		evaluator->position = loop->position;
		item = template_next(&loop->source);
		loop->is_exhausted = item == NULL;
		if (item == NULL)
			break;
		count_step(evaluator);
		if (loop->statement->sieve != NULL)
			item = sift(evaluator, loop->statement->sieve, item);
	}
	evaluator->frame = frame;
	evaluator->position = position;
	return item;
}

static bool
fetch_ahead(TemplateEvaluator *evaluator, Loop *loop)
{
	TemplateValue *item = fetch(evaluator, loop);

	if (item != NULL)
		loop->ahead = lappend(loop->ahead, item);
	return item != NULL;
}

static TemplateValue *
peek(TemplateEvaluator *evaluator, Loop *loop)
{
	if (loop->ahead_start == list_length(loop->ahead) && !fetch_ahead(evaluator, loop))
		return NULL;
	return list_nth(loop->ahead, loop->ahead_start);
}

static bool
advance(TemplateEvaluator *evaluator, Loop *loop)
{
	TemplateValue *item = loop->ahead_start < list_length(loop->ahead)
							  ? list_nth(loop->ahead, loop->ahead_start++)
							  : fetch(evaluator, loop);

	if (item == NULL)
		return false;
	loop->previous = loop->current;
	loop->current = item;
	loop->index++;
	return true;
}

static int
loop_length(TemplateEvaluator *evaluator, Loop *loop)
{
	if (loop->length >= 0)
		return loop->length;

	if (loop->statement->sieve == NULL && template_has_length(loop->source.source))
		loop->length = template_length(loop->source.source);
	else
	{
		while (fetch_ahead(evaluator, loop))
			continue;
		loop->length = loop->index + 1 + list_length(loop->ahead) - loop->ahead_start;
	}
	return loop->length;
}

static List *
positional_only(const BuiltinCall *call)
{
	if (call->written->keyword_names != NIL)
		template_argument_error(call, "it takes no keyword arguments", "Give just the values.");
	return call->written->positional;
}

static TemplateValue *
loop_cycle(const BuiltinCall *call)
{
	const Loop *loop = call->self->details;
	const List *values = positional_only(call);

	if (values == NIL)
		template_argument_error(call, "it has nothing to cycle through",
								"Write loop.cycle('a', 'b').");
	return list_nth(values, loop->index % list_length(values));
}

static TemplateValue *
loop_changed(const BuiltinCall *call)
{
	Loop *loop = call->self->details;
	TemplateValue *values = template_tuple(positional_only(call));

	if (loop->last_changed != NULL && template_equal(loop->last_changed, values))
		return template_bool(false);
	loop->last_changed = values;
	return template_bool(true);
}

static const TemplateBuiltin loop_methods[] = {
	{"changed", loop_changed, ANY_ARGUMENTS},
	{"cycle", loop_cycle, ANY_ARGUMENTS},
	{NULL},
};

static TemplateValue *
item_or_undefined(TemplateEvaluator *evaluator, TemplateValue *item, const char *reason)
{
	return item != NULL ? item : template_undefined_because(evaluator, reason);
}

/* NULL if there is none. */
TemplateValue *
template_loop_attribute(TemplateEvaluator *evaluator, const TemplateValue *loop_value,
						const char *name)
{
	Loop *loop = loop_value->details;
	const TemplateBuiltin *method;

	if (strcmp(name, "last") == 0)
		return template_bool(peek(evaluator, loop) == NULL);
	if (strcmp(name, "first") == 0)
		return template_bool(loop->index == 0);
	if (strcmp(name, "index") == 0)
		return template_int(loop->index + 1);
	if (strcmp(name, "index0") == 0)
		return template_int(loop->index);
	if (strcmp(name, "length") == 0)
		return template_int(loop_length(evaluator, loop));
	if (strcmp(name, "revindex") == 0)
		return template_int(loop_length(evaluator, loop) - loop->index);
	if (strcmp(name, "revindex0") == 0)
		return template_int(loop_length(evaluator, loop) - loop->index - 1);
	if (strcmp(name, "previtem") == 0)
		return item_or_undefined(evaluator, loop->previous, "loop has no previous item");
	if (strcmp(name, "nextitem") == 0)
		return item_or_undefined(evaluator, peek(evaluator, loop), "loop has no next item");
	if (strcmp(name, "depth") == 0)
		return template_int(1);
	if (strcmp(name, "depth0") == 0)
		return template_int(0);

	method = template_find_builtin(loop_methods, name);
	return method != NULL ? template_bind_builtin(method, loop_value) : NULL;
}

TemplateFlow
template_run_loop(TemplateEvaluator *evaluator, const TemplateStatement *statement,
				  StringInfo output)
{
	const TemplateBlock *block = statement->block;
	const TemplateValue *source = template_evaluate(evaluator, statement->expr);
	Loop *loop = palloc(sizeof(Loop));
	TemplateValue *loop_value = template_opaque(TEMPLATE_LOOP, loop);
	TemplateFlow flow = FLOW_NEXT;
	bool finished_a_pass = false;

	evaluator->position.offset = statement->expr->offset;
	*loop = (Loop){.statement = statement,
				   .frame = evaluator->frame,
				   .position = evaluator->position,
				   .index = -1,
				   .length = -1};
	template_iterate(&loop->source, source);

	while (flow != FLOW_BREAK && advance(evaluator, loop))
	{
		template_enter_block(evaluator, block);
		template_assign(evaluator, linitial(block->targets), loop->current);
		template_assign(evaluator, lsecond(block->targets), loop_value);
		flow = template_run_body(evaluator, block->body, output);
		if (flow == FLOW_RETURN)
			return flow;
		finished_a_pass |= flow == FLOW_NEXT;
	}
	template_leave_block(evaluator, block);

	/* Jinja also takes "else" if every pass was cut short by "break" or "continue". */
	if (finished_a_pass || statement->otherwise == NULL)
		return FLOW_NEXT;
	template_enter_block(evaluator, statement->otherwise);
	flow = template_run_body(evaluator, statement->otherwise->body, output);
	template_leave_block(evaluator, statement->otherwise);
	return flow;
}
