/*
 * ast.h
 *	  The parsed form of a template.
 *
 * Whatever repeats without nesting (a + b + c, a.b.c, elif after elif) is a flat list, so the
 * tree is only as deep as the source is nested, and that is limited.  Offsets are into "source".
 */
#ifndef INCMODEL_TEMPLATE_SYNTAX_AST_H
#define INCMODEL_TEMPLATE_SYNTAX_AST_H

#include "template/operators.h"
#include "template/template.h"

typedef enum TemplateExprKind
{
	EXPR_CONSTANT,	  /* constant */
	EXPR_NAME,		  /* name, variable */
	EXPR_LIST,		  /* items */
	EXPR_TUPLE,		  /* items */
	EXPR_DICT,		  /* items: a key, its value, and so on */
	EXPR_UNARY,		  /* op, operand */
	EXPR_CONDITIONAL, /* items: the condition, the value, and perhaps the one after "else" */
	EXPR_RETURN,	  /* operand */

	/* Chains, loosest first: an operand, then steps of one precedence, from left to right. */
	EXPR_OR,
	EXPR_AND,
	EXPR_COMPARISON,
	EXPR_SUM,
	EXPR_CONCATENATION,
	EXPR_PRODUCT,
	EXPR_POWER,
	EXPR_POSTFIX
} TemplateExprKind;

/*
 * A name that one scope assigns.  The template and each macro call have an array of slots for the
 * variables of all their scopes.
 */
typedef struct TemplateVariable
{
	int level; /* how many macros lie around it */
	int slot;

	/* What it holds when its scope is entered: the value of "outer", or of the global name. */
	struct TemplateVariable *outer;
	bool starts_undefined; /* or neither */
} TemplateVariable;

typedef struct TemplateExpr
{
	TemplateExprKind kind;
	int offset;
	TemplateValue *constant;
	const char *name;
	TemplateVariable *variable; /* NULL if no scope assigns the name */
	bool may_be_global;
	List *items; /* TemplateExpr * */
	TemplateOperator op;
	struct TemplateExpr *operand;
	List *steps; /* TemplateStep * */
} TemplateExpr;

typedef struct TemplateStep
{
	TemplateOperator op;
	int offset;
	TemplateExpr *operand; /* the right side, the key, or an attribute's name as a constant */

	/*
	 * Of a call, filter or test, instead.  A slice has its three parts, or none, as "positional".
	 */
	List *positional;			   /* TemplateExpr * */
	List *keyword_names;		   /* char * */
	List *keyword_values;		   /* TemplateExpr * */
	TemplateExpr *more_positional; /* after "*" */
	TemplateExpr *more_keywords;   /* after "**" */
	const struct TemplateBuiltin *builtin;
	bool is_negated;
} TemplateStep;

/* A body with a scope of its own. */
typedef struct TemplateBlock
{
	List *targets;	 /* TemplateExpr *: what is assigned on entry */
	List *body;		 /* TemplateStatement * */
	List *variables; /* TemplateVariable * */
} TemplateBlock;

/* Its parameters are its block's targets: those declared, then the special ones that it uses. */
typedef struct TemplateMacro
{
	const char *name;
	const Template *parsed;
	int parameter_count;
	List *defaults; /* TemplateExpr *: of the last parameters */
	TemplateExpr *caller;
	TemplateExpr *kwargs;
	TemplateExpr *varargs;
	int slot_count;
} TemplateMacro;

/* A target is a name, a tuple of targets, or a name and one attribute. */
typedef enum TemplateStatementKind
{
	STATEMENT_TEXT,		 /* the "length" bytes at "offset" */
	STATEMENT_OUTPUT,	 /* expr */
	STATEMENT_DO,		 /* expr */
	STATEMENT_IF,		 /* branches */
	STATEMENT_SET,		 /* target, expr */
	STATEMENT_SET_BLOCK, /* target, block, filters */
	STATEMENT_FILTER,	 /* block, filters */
	STATEMENT_WITH,		 /* expr: a tuple with a value for each target of block */
	STATEMENT_FOR,		 /* expr, block with the item and "loop" as targets, sieve, otherwise */
	STATEMENT_BREAK,
	STATEMENT_CONTINUE,
	STATEMENT_MACRO, /* target, macro, block */
	STATEMENT_CALL	 /* expr, and the caller as macro and block */
} TemplateStatementKind;

typedef struct TemplateBranch
{
	TemplateExpr *condition; /* NULL for else */
	List *body;				 /* TemplateStatement * */
} TemplateBranch;

typedef struct TemplateStatement
{
	TemplateStatementKind kind;
	int offset;
	int length;
	TemplateExpr *target;
	TemplateExpr *expr;
	List *branches; /* TemplateBranch * */
	List *filters;	/* TemplateStep * */
	TemplateBlock *block;
	TemplateBlock *sieve;	  /* a loop's "if", as a body of one "do" */
	TemplateBlock *otherwise; /* a loop's "else" */
	TemplateMacro *macro;
} TemplateStatement;

/* One use of a name that the host may have to supply. */
typedef struct TemplateGlobalUse
{
	const TemplateExpr *name;
	const List *steps; /* TemplateStep *: what follows it */
} TemplateGlobalUse;

struct Template
{
	const char *source;
	const char *macro_name; /* of a stored macro */
	TemplateBlock block;
	int slot_count;
	List *globals; /* TemplateGlobalUse * */
};

/* walk.c */
typedef void (*TemplateExprVisitor)(TemplateExpr *expr, void *state);

/* Each visits only the expressions directly inside. */
extern void template_visit_operands(const TemplateExpr *expr, TemplateExprVisitor visit,
									void *state);
extern void template_visit_steps(const List *steps, TemplateExprVisitor visit, void *state);
extern void template_visit_each(const List *exprs, TemplateExprVisitor visit, void *state);

/* scope.c: ties every name to its variable.  Without assignments there is less to do. */
extern void template_resolve_names(Template *parsed, bool has_assignments,
								   TemplatePosition *position);

/* dependencies.c: the top-level statements for template_evaluate_mentions() */
extern List *template_statements_behind(const Template *parsed, const List *names);

#endif
