/*
 * dependencies.c
 *	  Finds the top-level statements that must run for some global names to be used as they would
 *	  be in a whole rendering.
 *
 * Those are the statements that mention a name, and the earlier ones that assign or may change
 * the variables which they read.  A value may be changed through a method such as append(), an
 * attribute of a namespace, or a call that it is passed to, and under any name that shares it.
 * Where that is in doubt, the statement is run.
 *
 * Variables go by the numbers of their slots.  Those of macros are not followed: whatever is
 * passed or assigned to one counts as changed.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/bitmapset.h"

#include "base/list.h"
#include "template/builtins/builtins.h"
#include "template/syntax/ast.h"

/* What a top-level statement does.  The lists are of variables. */
typedef struct Effects
{
	TemplateStatement *statement;
	bool mentions;
	bool is_needed;
	List *reads;
	List *assigns;
	List *changes; /* the value, or anything in it */
	List *adjusts; /* only the value itself, as in name.append() */
} Effects;

typedef struct VariableFacts
{
	bool may_change; /* it is not known to hold only text or numbers */
	List *shares;	 /* variables whose values may be, or be part of, its value */
	List *holds;	 /* variables whose values a method may have stored in it */
	List *macros;	 /* Effects *: the statements that define it as a macro */
} VariableFacts;

typedef struct Analysis
{
	const List *names;
	VariableFacts *variables;
	Effects *current;
	int link_count;
} Analysis;

static void scan_body(Analysis *analysis, const List *body);

static List *
add_variable(List *variables, const TemplateVariable *variable)
{
	/* One that a block assigns starts as the one outside. */
	for (; variable != NULL; variable = variable->outer)
	{
		if (variable->level == 0)
			variables = lappend_int(variables, variable->slot);
	}
	return variables;
}

/* One statement can link each of many variables to each of many others. */
static List *
link_variables(Analysis *analysis, List *links, const List *more)
{
	CHECK_FOR_INTERRUPTS();
	analysis->link_count += list_length(more);
	template_check_size((double) analysis->link_count * sizeof(ListCell));
	return list_concat(links, more);
}

/* Adds to a List * the variables whose values may be, or be part of, the expression's. */
static void
collect_shared(TemplateExpr *expr, void *variables)
{
	if (expr->kind == EXPR_NAME)
		*(List **) variables = add_variable(*(List **) variables, expr->variable);
	else if (expr->kind != EXPR_CONCATENATION && expr->kind != EXPR_COMPARISON &&
			 expr->kind != EXPR_UNARY)
		template_visit_operands(expr, collect_shared, variables);
}

static bool
is_changing_method(const char *name)
{
	const TemplateBuiltin *method = template_find_builtin(template_list_methods, name);

	if (method == NULL)
		method = template_find_builtin(template_dict_methods, name);
	return method != NULL && (method->flags & CHANGES_SELF) != 0;
}

static bool
is_builtin_method(const char *name)
{
	return template_find_builtin(template_string_methods, name) != NULL ||
		   template_find_builtin(template_search_methods, name) != NULL ||
		   template_find_builtin(template_list_methods, name) != NULL ||
		   template_find_builtin(template_dict_methods, name) != NULL;
}

static void
scan_changing_method(Analysis *analysis, TemplateExpr *chain)
{
	Effects *effects = analysis->current;
	List *receivers = NIL;
	List *stored = NIL;
	ListCell *cell;

	collect_shared(chain->operand, &receivers);
	if (chain->operand->kind == EXPR_NAME && list_length(chain->steps) == 2)
		effects->adjusts = list_concat(effects->adjusts, receivers);
	else
		effects->changes = list_concat(effects->changes, receivers);

	template_visit_steps(chain->steps, collect_shared, &stored);
	foreach(cell, receivers)
	{
		VariableFacts *facts = &analysis->variables[lfirst_int(cell)];

		facts->holds = link_variables(analysis, facts->holds, stored);
	}
}

static void
scan_calls(Analysis *analysis, TemplateExpr *chain)
{
	const TemplateExpr *first = chain->operand;
	bool is_builtin = first->kind == EXPR_NAME && first->variable == NULL &&
					  template_find_builtin(template_functions, first->name) != NULL;
	bool changes_receiver = false;

	foreach_ptr(TemplateStep, step, chain->steps)
	{
		const char *attribute =
			step->op == OPERATOR_ATTRIBUTE ? step->operand->constant->string : NULL;

		changes_receiver |= attribute != NULL && is_changing_method(attribute);
		if (step->op == OPERATOR_CALL && !is_builtin)
			template_visit_steps(list_make1(step), collect_shared, &analysis->current->changes);
		is_builtin = attribute != NULL && is_builtin_method(attribute);
	}
	if (changes_receiver)
		scan_changing_method(analysis, chain);
}

static void
scan_expr(TemplateExpr *expr, void *state)
{
	Analysis *analysis = state;
	ListCell *cell;

	if (expr->kind == EXPR_NAME)
	{
		analysis->current->reads = add_variable(analysis->current->reads, expr->variable);
		foreach(cell, analysis->names)
			analysis->current->mentions |=
				expr->may_be_global && strcmp(expr->name, lfirst(cell)) == 0;
	}
	else if (expr->kind == EXPR_POSTFIX)
		scan_calls(analysis, expr);
	template_visit_operands(expr, scan_expr, state);
}

/* "value" is where the target's value comes from, or NULL if that is text or a macro. */
static void
scan_target(Analysis *analysis, TemplateExpr *target, TemplateExpr *value)
{
	const TemplateVariable *variable =
		target->kind == EXPR_POSTFIX ? target->operand->variable : target->variable;
	VariableFacts *facts;
	ListCell *cell;

	foreach(cell, target->items)
		scan_target(analysis, lfirst(cell), value);
	if (variable != NULL && variable->level > 0 && value != NULL)
		collect_shared(value, &analysis->current->changes);
	if (variable == NULL || variable->level > 0)
		return;

	facts = &analysis->variables[variable->slot];
	if (target->kind == EXPR_POSTFIX)
	{
		scan_expr(target->operand, analysis);
		collect_shared(target->operand, &analysis->current->changes);
	}
	else
		analysis->current->assigns = lappend_int(analysis->current->assigns, variable->slot);

	/* Whatever uses another name for one of the names mentions it too. */
	if (value != NULL && value->kind == EXPR_NAME && analysis->current->mentions)
		facts->macros = lappend(facts->macros, analysis->current);
	if (value != NULL && value->kind != EXPR_CONSTANT && value->kind != EXPR_CONCATENATION)
	{
		List *shared = NIL;

		collect_shared(value, &shared);
		facts->shares = link_variables(analysis, facts->shares, shared);
		facts->may_change = true;
		list_free(shared);
	}
}

static void
scan_block(Analysis *analysis, const TemplateBlock *block, TemplateExpr *value)
{
	ListCell *cell;

	if (block == NULL)
		return;
	foreach(cell, block->targets)
		scan_target(analysis, lfirst(cell), value);
	scan_body(analysis, block->body);
}

static void
scan_statement(Analysis *analysis, const TemplateStatement *statement)
{
	CHECK_FOR_INTERRUPTS();
	check_stack_depth();
	if (statement->expr != NULL)
		scan_expr(statement->expr, analysis);
	if (statement->target != NULL)
		scan_target(analysis, statement->target, statement->expr);
	if (statement->macro != NULL)
		template_visit_each(statement->macro->defaults, scan_expr, analysis);

	template_visit_steps(statement->filters, scan_expr, analysis);
	scan_block(analysis, statement->sieve, statement->expr);
	scan_block(analysis, statement->block, statement->expr);
	scan_block(analysis, statement->otherwise, NULL);
	foreach_ptr(const TemplateBranch, branch, statement->branches)
	{
		if (branch->condition != NULL)
			scan_expr(branch->condition, analysis);
		scan_body(analysis, branch->body);
	}

	if (statement->kind == STATEMENT_MACRO && statement->target->variable->level == 0)
	{
		VariableFacts *facts = &analysis->variables[statement->target->variable->slot];

		facts->macros = lappend(facts->macros, analysis->current);

		/* It may return what it reads. */
		facts->shares = link_variables(analysis, facts->shares, analysis->current->reads);
		facts->may_change = true;
	}
}

static void
scan_body(Analysis *analysis, const List *body)
{
	ListCell *cell;

	foreach(cell, body)
		scan_statement(analysis, lfirst(cell));
}

/*
 * What the statement does when it runs: a definition does nothing, and a call what its macro does.
 */
static Effects
effects_of_running(const Analysis *analysis, const Effects *own)
{
	Effects all = {0};
	Bitmapset *seen = NULL;
	List *called = NIL;

	if (own->statement->kind == STATEMENT_MACRO)
		return all;

	all = (Effects){.mentions = own->mentions,
					.reads = list_copy(own->reads),
					.changes = list_copy(own->changes),
					.adjusts = list_copy(own->adjusts)};
	for (int i = 0; i < list_length(all.reads); i++)
	{
		int variable = list_nth_int(all.reads, i);

		CHECK_FOR_INTERRUPTS();
		if (bms_is_member(variable, seen))
			continue;
		seen = bms_add_member(seen, variable);
		all.reads = list_concat(all.reads, analysis->variables[variable].shares);
		all.reads = list_concat(all.reads, analysis->variables[variable].holds);
		foreach_ptr(Effects, macro, analysis->variables[variable].macros)
		{
			if (list_member_ptr(called, macro))
				continue;
			called = lappend(called, macro);
			all.mentions |= macro->mentions;
			all.reads = list_concat(all.reads, macro->reads);
			all.changes = list_concat(all.changes, macro->changes);
			all.adjusts = list_concat(all.adjusts, macro->adjusts);
		}
	}
	bms_free(seen);
	list_free(called);
	return all;
}

/* May the statement change the value of a wanted variable?  Uses up its lists of changes. */
static bool
changes_wanted(const Analysis *analysis, Effects *running, const Bitmapset *wanted)
{
	List *changed = running->changes;
	Bitmapset *seen = NULL;
	bool found = false;
	ListCell *cell;

	foreach(cell, running->adjusts)
	{
		found |= bms_is_member(lfirst_int(cell), wanted);
		if (!bms_is_member(lfirst_int(cell), seen))
			changed = list_concat(changed, analysis->variables[lfirst_int(cell)].shares);
		seen = bms_add_member(seen, lfirst_int(cell));
	}
	list_free(running->adjusts);
	bms_free(seen);
	seen = NULL;

	for (int i = 0; i < list_length(changed) && !found; i++)
	{
		int variable = list_nth_int(changed, i);

		CHECK_FOR_INTERRUPTS();
		if (bms_is_member(variable, seen) || !analysis->variables[variable].may_change)
			continue;
		seen = bms_add_member(seen, variable);
		found = bms_is_member(variable, wanted);
		changed = list_concat(changed, analysis->variables[variable].shares);
		changed = list_concat(changed, analysis->variables[variable].holds);
	}
	bms_free(seen);
	list_free(changed);
	return found;
}

List *
template_statements_behind(const Template *parsed, const List *names)
{
	const List *body = parsed->block.body;
	Analysis analysis = {.names = names,
						 .variables = palloc0(parsed->slot_count * sizeof(VariableFacts))};
	Effects *effects = palloc0(list_length(body) * sizeof(Effects));
	Bitmapset *wanted = NULL;
	List *statements = NIL;

	for (int i = 0; i < list_length(body); i++)
	{
		analysis.current = &effects[i];
		effects[i].statement = list_nth(body, i);
		scan_statement(&analysis, effects[i].statement);
	}

	for (int i = list_length(body) - 1; i >= 0; i--)
	{
		Effects running = effects_of_running(&analysis, &effects[i]);
		bool is_needed = changes_wanted(&analysis, &running, wanted) || running.mentions;
		ListCell *cell;

		foreach(cell, effects[i].assigns)
			is_needed |= bms_is_member(lfirst_int(cell), wanted);
		if (is_needed)
		{
			foreach(cell, running.reads)
				wanted = bms_add_member(wanted, lfirst_int(cell));
		}
		effects[i].is_needed = is_needed;
		list_free(running.reads);
	}

	for (int i = 0; i < list_length(body); i++)
	{
		if (effects[i].is_needed)
			statements = lappend(statements, effects[i].statement);
	}
	return statements;
}
