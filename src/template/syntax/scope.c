/*
 * scope.c
 *	  Ties every name to the variable that it means, by Jinja's rules.
 *
 * The template has a scope, and so has the body of every block but "if".  An assignment makes a
 * variable of the scope that it stands in.  On entry that variable holds what the name meant
 * outside, except that it is undefined if the scope assigns it, unconditionally, before reading
 * it, and no scope around mentions it.  So each scope takes two passes: one to find its
 * variables, and one to resolve its names and the scopes inside it.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "template/syntax/ast.h"

/* A name that a scope mentions. */
typedef struct Symbol
{
	TemplateVariable *variable; /* its own, or else the one that it sees, or NULL */
	bool is_own;
	bool starts_undefined;
	bool is_set; /* on every path to where the second pass is */
	struct Symbol *outer;
} Symbol;

typedef struct Scope
{
	struct Scope *outer;
	TemplateBlock *block;
	TemplateValue *names; /* a dict: the position of each in "symbols" */
	List *symbols;
	List *set_symbols; /* those with is_set, in the order they got it */
	int branch_depth;
	int level;
	int *slot_count;
	Template *parsed;
	TemplatePosition *position;
} Scope;

static void resolve_body(Scope *scope, const List *body);

static Symbol *
find_own_symbol(const Scope *scope, const char *name)
{
	TemplateValue key = {.kind = TEMPLATE_STRING, .string = name};
	const TemplateValue *position = scope->names ? template_get(scope->names, &key) : NULL;

	return position != NULL ? list_nth(scope->symbols, position->integer) : NULL;
}

static Symbol *
find_symbol(const Scope *scope, const char *name)
{
	Symbol *symbol = NULL;

	for (; scope != NULL && symbol == NULL; scope = scope->outer)
		symbol = find_own_symbol(scope, name);
	return symbol;
}

static Symbol *
mention(Scope *scope, const char *name, bool is_assignment)
{
	Symbol *symbol = find_own_symbol(scope, name);

	if (symbol != NULL)
		return symbol;

	symbol = palloc0(sizeof(Symbol));
	symbol->outer = find_symbol(scope->outer, name);
	symbol->variable = symbol->outer != NULL ? symbol->outer->variable : NULL;
	symbol->starts_undefined = is_assignment && scope->branch_depth == 0 && symbol->outer == NULL;

	if (scope->names == NULL)
		scope->names = template_dict();
	template_set(scope->names, template_string(name), template_int(list_length(scope->symbols)));
	scope->symbols = lappend(scope->symbols, symbol);
	return symbol;
}

static void
declare_reads(TemplateExpr *expr, void *scope)
{
	if (expr->kind == EXPR_NAME)
		(void) mention(scope, expr->name, false);
	template_visit_operands(expr, declare_reads, scope);
}

static void
declare_target(TemplateExpr *target, void *state)
{
	Scope *scope = state;
	Symbol *symbol;
	TemplateVariable *variable;

	if (target->kind != EXPR_NAME)
	{
		template_visit_operands(target, target->kind == EXPR_TUPLE ? declare_target : declare_reads,
								scope);
		return;
	}

	symbol = mention(scope, target->name, true);
	if (symbol->is_own)
		return;

	variable = palloc(sizeof(TemplateVariable));
	*variable = (TemplateVariable){.level = scope->level,
								   .slot = (*scope->slot_count)++,
								   .outer = symbol->variable,
								   .starts_undefined = symbol->starts_undefined};
	symbol->variable = variable;
	symbol->is_own = true;
	scope->block->variables = lappend(scope->block->variables, variable);
}

static void
declare_body(Scope *scope, const List *body)
{
	check_stack_depth();
	foreach_ptr(const TemplateStatement, statement, body)
	{
		if (statement->expr != NULL)
			declare_reads(statement->expr, scope);
		if (statement->kind == STATEMENT_FILTER)
			template_visit_steps(statement->filters, declare_reads, scope);
		if (statement->target != NULL)
			declare_target(statement->target, scope);

		scope->branch_depth++;
		foreach_ptr(const TemplateBranch, branch, statement->branches)
		{
			if (branch->condition != NULL)
				declare_reads(branch->condition, scope);
			declare_body(scope, branch->body);
		}
		scope->branch_depth--;
	}
}

static void
resolve_name(Scope *scope, TemplateExpr *name, const List *steps)
{
	const Symbol *symbol = find_symbol(scope, name->name);
	TemplateGlobalUse *use;

	name->variable = symbol != NULL ? symbol->variable : NULL;
	for (; symbol != NULL; symbol = symbol->outer)
	{
		if (symbol->is_set || symbol->starts_undefined)
			return;
	}

	name->may_be_global = true;
	use = palloc(sizeof(TemplateGlobalUse));
	*use = (TemplateGlobalUse){name, steps};
	scope->parsed->globals = lappend(scope->parsed->globals, use);
}

static void
resolve_expr(TemplateExpr *expr, void *state)
{
	Scope *scope = state;

	if (expr->kind == EXPR_RETURN)
	{
		scope->position->offset = expr->offset;
		template_unsupported("return() inside a larger expression",
							 "Give it a tag of its own, as in {{ return(value) }}.");
	}

	if (expr->kind == EXPR_NAME)
		resolve_name(scope, expr, NIL);
	else if (expr->kind == EXPR_POSTFIX && expr->operand->kind == EXPR_NAME)
	{
		resolve_name(scope, expr->operand, expr->steps);
		template_visit_steps(expr->steps, resolve_expr, scope);
	}
	else
		template_visit_operands(expr, resolve_expr, scope);
}

/* For an expression whose value goes straight to its statement, and so may be a return(). */
static void
resolve_result(Scope *scope, TemplateExpr *expr)
{
	check_stack_depth();
	if (expr->kind == EXPR_RETURN)
		resolve_expr(expr->operand, scope);
	else if (expr->kind == EXPR_POSTFIX && expr->operand->kind == EXPR_RETURN)
	{
		resolve_result(scope, expr->operand);
		template_visit_steps(expr->steps, resolve_expr, scope);
	}
	else if (expr->kind == EXPR_CONDITIONAL)
	{
		resolve_expr(linitial(expr->items), scope);
		for (int i = 1; i < list_length(expr->items); i++)
			resolve_result(scope, list_nth(expr->items, i));
	}
	else if (expr->kind == EXPR_AND || expr->kind == EXPR_OR)
	{
		resolve_expr(expr->operand, scope);
		for (int i = 0; i < list_length(expr->steps) - 1; i++)
			resolve_expr(((TemplateStep *) list_nth(expr->steps, i))->operand, scope);
		resolve_result(scope, ((TemplateStep *) llast(expr->steps))->operand);
	}
	else
		resolve_expr(expr, scope);
}

static void
mark_set(Scope *scope, Symbol *symbol)
{
	if (!symbol->is_set)
		scope->set_symbols = lappend(scope->set_symbols, symbol);
	symbol->is_set = true;
}

static void
resolve_target(TemplateExpr *target, void *scope)
{
	if (target->kind == EXPR_NAME)
	{
		Symbol *symbol = find_own_symbol(scope, target->name);

		target->variable = symbol->variable;
		mark_set(scope, symbol);
	}
	else if (target->kind == EXPR_TUPLE)
		template_visit_operands(target, resolve_target, scope);
	else
		resolve_expr(target, scope);
}

/* Afterward a variable counts as set only if every branch sets it, and one of them must run. */
static void
resolve_branches(Scope *scope, const List *branches)
{
	int set_before = list_length(scope->set_symbols);
	List *set_by_all = NIL;
	ListCell *cell;

	foreach(cell, branches)
	{
		const TemplateBranch *branch = lfirst(cell);
		ListCell *symbol;

		if (branch->condition != NULL)
			resolve_expr(branch->condition, scope);
		resolve_body(scope, branch->body);

		if (foreach_current_index(cell) == 0)
			set_by_all = list_copy_tail(scope->set_symbols, set_before);
		foreach(symbol, set_by_all)
		{
			if (!((Symbol *) lfirst(symbol))->is_set)
				set_by_all = foreach_delete_current(set_by_all, symbol);
		}
		for_each_from(symbol, scope->set_symbols, set_before)
			((Symbol *) lfirst(symbol))->is_set = false;
		scope->set_symbols = list_truncate(scope->set_symbols, set_before);
	}

	if (((TemplateBranch *) llast(branches))->condition == NULL)
	{
		foreach(cell, set_by_all)
			mark_set(scope, lfirst(cell));
	}
}

/* A macro's defaults are computed inside its block, and so are the filters on a block's text. */
static void
resolve_block(Scope *outer, TemplateBlock *block, TemplateMacro *macro, const List *filters)
{
	Scope scope = {.outer = outer,
				   .block = block,
				   .level = outer->level + (macro != NULL),
				   .slot_count = macro != NULL ? &macro->slot_count : outer->slot_count,
				   .parsed = outer->parsed,
				   .position = outer->position};
	const List *defaults = macro != NULL ? macro->defaults : NIL;

	template_visit_each(block->targets, declare_target, &scope);
	template_visit_each(defaults, declare_reads, &scope);
	declare_body(&scope, block->body);

	template_visit_each(block->targets, resolve_target, &scope);
	template_visit_each(defaults, resolve_expr, &scope);
	resolve_body(&scope, block->body);
	template_visit_steps(filters, resolve_expr, &scope);
}

static void
resolve_statement(Scope *scope, const TemplateStatement *statement)
{
	if (statement->kind == STATEMENT_OUTPUT || statement->kind == STATEMENT_DO ||
		statement->kind == STATEMENT_SET)
		resolve_result(scope, statement->expr);
	else if (statement->expr != NULL)
		resolve_expr(statement->expr, scope);

	if (statement->branches != NIL)
		resolve_branches(scope, statement->branches);
	if (statement->sieve != NULL)
		resolve_block(scope, statement->sieve, NULL, NIL);

	/* A macro cannot run before it has its name. */
	if (statement->kind == STATEMENT_MACRO)
		resolve_target(statement->target, scope);
	if (statement->block != NULL)
		resolve_block(scope, statement->block, statement->macro, statement->filters);
	if (statement->otherwise != NULL)
		resolve_block(scope, statement->otherwise, NULL, NIL);
	if (statement->target != NULL)
		resolve_target(statement->target, scope);
}

static void
resolve_body(Scope *scope, const List *body)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, body)
		resolve_statement(scope, lfirst(cell));
}

void
template_resolve_names(Template *parsed, bool has_assignments, TemplatePosition *position)
{
	Scope scope = {.block = &parsed->block,
				   .slot_count = &parsed->slot_count,
				   .parsed = parsed,
				   .position = position};

	if (has_assignments)
		declare_body(&scope, parsed->block.body);
	resolve_body(&scope, parsed->block.body);
}
