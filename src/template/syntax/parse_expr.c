/*
 * parse_expr.c
 *	  Parses expressions.
 *
 * From loosest to tightest: inline if, or, and, not, comparisons, + and -, ~, * / // and %, **,
 * filters and tests, signs, and last attributes, subscripts and calls.  Unlike Python's, Jinja's **
 * groups to the left and is looser than a sign.
 */
#include "postgres.h"

#include "template/syntax/parser.h"

/* Each chain of binary operators takes a run of TemplateOperator. */
static const struct
{
	TemplateOperator first;
	TemplateOperator last;
} chain_operators[] = {
	[EXPR_OR] = {OPERATOR_OR, OPERATOR_OR},
	[EXPR_AND] = {OPERATOR_AND, OPERATOR_AND},
	[EXPR_COMPARISON] = {OPERATOR_EQUAL, OPERATOR_IN},
	[EXPR_SUM] = {OPERATOR_PLUS, OPERATOR_MINUS},
	[EXPR_CONCATENATION] = {OPERATOR_CONCATENATE, OPERATOR_CONCATENATE},
	[EXPR_PRODUCT] = {OPERATOR_MULTIPLY, OPERATOR_MODULO},
	[EXPR_POWER] = {OPERATOR_POWER, OPERATOR_POWER},
};

static TemplateExpr *parse_chain(TemplateParser *parser, TemplateExprKind kind);

static TemplateExpr *
parse_list(TemplateParser *parser)
{
	TemplateExpr *list = template_make_expr(EXPR_LIST, parser->token.offset);

	template_enter_nesting(parser);
	while (!template_is_at(parser, "]"))
	{
		list->items = lappend(list->items, template_parse_expression(parser));
		if (!template_accept(parser, ","))
			break;
	}
	template_close_bracket(parser, "]");
	return list;
}

static TemplateExpr *
parse_dict(TemplateParser *parser)
{
	TemplateExpr *dict = template_make_expr(EXPR_DICT, parser->token.offset);

	template_enter_nesting(parser);
	while (!template_is_at(parser, "}"))
	{
		dict->items = lappend(dict->items, template_parse_expression(parser));
		if (!template_accept(parser, ":"))
			template_syntax_error(parser, "\":\" after a dict key; tags do not nest");
		dict->items = lappend(dict->items, template_parse_expression(parser));
		if (!template_accept(parser, ","))
			break;
	}
	template_close_bracket(parser, "}");
	return dict;
}

static TemplateExpr *
parse_parentheses(TemplateParser *parser)
{
	int offset = parser->token.offset;
	TemplateExpr *expr;

	template_enter_nesting(parser);
	expr = template_is_at(parser, ")") ? template_make_expr(EXPR_TUPLE, offset)
									   : template_parse_tuple(parser, template_parse_expression);
	template_close_bracket(parser, ")");
	return expr;
}

/* Adjacent strings are one. */
static TemplateExpr *
parse_strings(TemplateParser *parser)
{
	int offset = parser->token.offset;
	StringInfoData buffer;

	initStringInfo(&buffer);
	for (; parser->token.kind == TOKEN_STRING; template_advance(parser))
		appendStringInfoString(&buffer, parser->token.value->string);
	return template_make_constant(template_finish_string(&buffer), offset);
}

static TemplateExpr *
parse_return(TemplateParser *parser)
{
	TemplateExpr *expr = template_make_expr(EXPR_RETURN, parser->token.offset);
	TemplateStep *call;

	if (!parser->in_macro)
		template_refuse(parser, expr->offset, "return() outside the body of a macro",
						"Use {% if %} to leave out the rest.");
	template_advance(parser);
	call = template_parse_call(parser, expr->offset);
	if (list_length(call->positional) != 1 || call->keyword_names != NIL ||
		call->more_positional != NULL || call->more_keywords != NULL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("return() takes one value"),
				errhint("Write return(none) for no value, and return([a, b]) for several."),
				template_errposition(&parser->lexer.position, expr->offset));
	expr->operand = linitial(call->positional);
	return expr;
}

static TemplateExpr *
parse_name(TemplateParser *parser)
{
	TemplateToken token = parser->token;

	if (template_accept(parser, "true") || template_accept(parser, "True"))
		return template_make_constant(template_bool(true), token.offset);
	if (template_accept(parser, "false") || template_accept(parser, "False"))
		return template_make_constant(template_bool(false), token.offset);
	if (template_accept(parser, "none") || template_accept(parser, "None"))
		return template_make_constant(template_none(), token.offset);

	if (template_is_at(parser, "return") && template_is_followed_by(parser, "("))
		return parse_return(parser);

	if (template_is_at(parser, "caller"))
		parser->caller_offset = token.offset;
	else if (template_is_at(parser, "kwargs"))
		parser->kwargs_offset = token.offset;
	else if (template_is_at(parser, "varargs"))
		parser->varargs_offset = token.offset;
	return template_make_name(template_expect_name(parser, "a name"), token.offset);
}

static TemplateExpr *
parse_number(TemplateParser *parser)
{
	TemplateExpr *expr = template_make_constant(parser->token.value, parser->token.offset);

	template_advance(parser);
	return expr;
}

TemplateExpr *
template_parse_primary(TemplateParser *parser)
{
	if (parser->token.kind == TOKEN_NAME)
		return parse_name(parser);
	if (parser->token.kind == TOKEN_STRING)
		return parse_strings(parser);
	if (parser->token.kind == TOKEN_NUMBER)
		return parse_number(parser);
	if (template_is_at(parser, "("))
		return parse_parentheses(parser);
	if (template_is_at(parser, "["))
		return parse_list(parser);
	if (template_is_at(parser, "{"))
		return parse_dict(parser);
	template_syntax_error(parser, "an expression");
}

static TemplateExpr *
parse_prefix(TemplateParser *parser, TemplateOperator op, TemplateExprParser parse_operand)
{
	TemplateExpr *expr = template_make_expr(EXPR_UNARY, parser->token.offset);

	template_enter_nesting(parser);
	expr->op = op;
	expr->operand = parse_operand(parser);
	parser->expression_depth--;
	return expr;
}

static TemplateExpr *
parse_signed(TemplateParser *parser)
{
	if (template_is_at(parser, "-"))
		return parse_prefix(parser, OPERATOR_MINUS, parse_signed);
	if (template_is_at(parser, "+"))
		return parse_prefix(parser, OPERATOR_PLUS, parse_signed);
	return template_parse_postfix(parser, template_parse_primary(parser));
}

static TemplateExpr *
parse_negation(TemplateParser *parser)
{
	if (template_is_at(parser, "not"))
		return parse_prefix(parser, OPERATOR_NOT, parse_negation);
	return parse_chain(parser, EXPR_COMPARISON);
}

static TemplateExpr *
parse_chain_operand(TemplateParser *parser, TemplateExprKind kind)
{
	if (kind == EXPR_AND)
		return parse_negation(parser);
	if (kind == EXPR_POWER)
		return template_parse_filters_and_tests(parser, parse_signed(parser));
	return parse_chain(parser, kind + 1);
}

/* Consumes an operator of this kind of chain, if there is one. */
static TemplateStep *
accept_operator(TemplateParser *parser, TemplateExprKind kind)
{
	int offset = parser->token.offset;

	if (parser->token.kind == TOKEN_TAG_CLOSE)
		return NULL;

	for (TemplateOperator op = chain_operators[kind].first; op <= chain_operators[kind].last; op++)
	{
		if (template_accept(parser, template_operator_name(op)))
			return template_make_step(op, offset);
	}
	if (kind == EXPR_COMPARISON && template_accept(parser, "not"))
	{
		if (!template_accept(parser, "in"))
			template_syntax_error(parser, "\"in\" after \"not\"");
		return template_make_step(OPERATOR_NOT_IN, offset);
	}
	return NULL;
}

static TemplateExpr *
parse_chain(TemplateParser *parser, TemplateExprKind kind)
{
	TemplateExpr *first = parse_chain_operand(parser, kind);
	List *steps = NIL;
	TemplateStep *step;

	while ((step = accept_operator(parser, kind)) != NULL)
	{
		step->operand = parse_chain_operand(parser, kind);
		steps = lappend(steps, step);
	}
	return template_make_chain(kind, first, steps);
}

TemplateExpr *
template_parse_without_if(TemplateParser *parser)
{
	return parse_chain(parser, EXPR_OR);
}

TemplateExpr *
template_parse_expression(TemplateParser *parser)
{
	TemplateExpr *expr = parse_chain(parser, EXPR_OR);
	int depth = parser->expression_depth;

	while (template_is_at(parser, "if"))
	{
		TemplateExpr *conditional = template_make_expr(EXPR_CONDITIONAL, expr->offset);

		template_enter_nesting(parser);
		conditional->items = list_make2(parse_chain(parser, EXPR_OR), expr);
		if (template_accept(parser, "else"))
			conditional->items = lappend(conditional->items, template_parse_expression(parser));
		expr = conditional;
	}
	parser->expression_depth = depth;
	return expr;
}

/* One item, or several with commas as a tuple. */
TemplateExpr *
template_parse_tuple(TemplateParser *parser, TemplateExprParser parse_item)
{
	TemplateExpr *first = parse_item(parser);
	TemplateExpr *tuple;

	if (!template_is_at(parser, ","))
		return first;

	tuple = template_make_expr(EXPR_TUPLE, first->offset);
	tuple->items = list_make1(first);
	while (template_accept(parser, ",") && parser->token.kind != TOKEN_TAG_CLOSE &&
		   !template_is_at(parser, ")"))
		tuple->items = lappend(tuple->items, parse_item(parser));
	return tuple;
}
