/*
 * parse_postfix.c
 *	  Parses what follows a value: attributes, subscripts, calls, filters and tests.
 */
#include "postgres.h"

#include "template/builtins/builtins.h"
#include "template/syntax/parser.h"

/* "seen" is a dict of the keywords so far. */
static void
parse_keyword_argument(TemplateParser *parser, TemplateStep *call, TemplateValue *seen)
{
	char *name = pnstrdup(parser->token.text, parser->token.length);
	TemplateValue *key = template_string(name);

	if (template_get(seen, key) != NULL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("keyword argument \"%s\" is given twice",
					   template_token_excerpt(&parser->token)),
				errhint("Remove one of them."),
				template_errposition(&parser->lexer.position, parser->token.offset));
	template_set(seen, key, key);

	template_advance(parser); /* the name */
	template_advance(parser); /* the "=" */
	call->keyword_names = lappend(call->keyword_names, name);
	call->keyword_values = lappend(call->keyword_values, template_parse_expression(parser));
}

static void
parse_arguments(TemplateParser *parser, TemplateStep *call)
{
	TemplateValue *seen = template_dict();

	template_enter_nesting(parser);
	while (!template_is_at(parser, ")"))
	{
		if (call->more_keywords != NULL)
			template_syntax_error(parser, "\")\", since the argument with \"**\" is the last");

		if (template_accept(parser, "**"))
			call->more_keywords = template_parse_expression(parser);
		else if (call->more_positional == NULL && template_accept(parser, "*"))
			call->more_positional = template_parse_expression(parser);
		else if (parser->token.kind == TOKEN_NAME && template_is_followed_by(parser, "="))
			parse_keyword_argument(parser, call, seen);
		else if (call->keyword_names == NIL && call->more_positional == NULL)
			call->positional = lappend(call->positional, template_parse_expression(parser));
		else
			template_syntax_error(parser, "\")\" or another keyword argument, as in name=value");

		if (!template_accept(parser, ","))
			break;
	}
	template_close_bracket(parser, ")");
}

TemplateStep *
template_parse_call(TemplateParser *parser, int offset)
{
	TemplateStep *call = template_make_step(OPERATOR_CALL, offset);

	parse_arguments(parser, call);
	return call;
}

static TemplateStep *
parse_attribute(TemplateParser *parser)
{
	TemplateStep *step;
	TemplateValue *key;

	template_advance(parser);
	step = template_make_step(OPERATOR_ATTRIBUTE, parser->token.offset);
	if (parser->token.kind == TOKEN_NUMBER && parser->token.value->kind == TEMPLATE_INT)
	{
		step->op = OPERATOR_SUBSCRIPT;
		key = parser->token.value;
		template_advance(parser);
	}
	else
		key = template_string(template_expect_name(parser, "the name of an attribute"));
	step->operand = template_make_constant(key, step->offset);
	return step;
}

static TemplateExpr *
parse_slice_part(TemplateParser *parser)
{
	if (template_is_at(parser, ":") || template_is_at(parser, "]"))
		return template_make_constant(template_none(), parser->token.offset);
	return template_parse_expression(parser);
}

/* Anything but a slice or one key is a tuple of keys. */
static TemplateStep *
parse_subscript(TemplateParser *parser)
{
	TemplateStep *step = template_make_step(OPERATOR_SUBSCRIPT, parser->token.offset);
	TemplateExpr *keys = template_make_expr(EXPR_TUPLE, parser->token.offset);

	template_enter_nesting(parser);
	if (!template_is_at(parser, "]"))
		keys->items = list_make1(parse_slice_part(parser));

	if (template_is_at(parser, ":"))
	{
		step->op = OPERATOR_SLICE;
		step->positional = keys->items;
		while (list_length(step->positional) < 3 && template_accept(parser, ":"))
			step->positional = lappend(step->positional, parse_slice_part(parser));
	}
	else
	{
		while (template_accept(parser, ","))
			keys->items = lappend(keys->items, template_parse_expression(parser));
		step->operand = list_length(keys->items) == 1 ? linitial(keys->items) : keys;
	}
	template_close_bracket(parser, "]");
	return step;
}

TemplateExpr *
template_parse_postfix(TemplateParser *parser, TemplateExpr *operand)
{
	List *steps = NIL;

	for (;;)
	{
		if (template_is_at(parser, "."))
			steps = lappend(steps, parse_attribute(parser));
		else if (template_is_at(parser, "["))
			steps = lappend(steps, parse_subscript(parser));
		else if (template_is_at(parser, "("))
			steps =
				lappend(steps, template_parse_call(
								   parser, steps == NIL ? operand->offset
														: ((TemplateStep *) llast(steps))->offset));
		else
			return template_make_chain(EXPR_POSTFIX, operand, steps);
	}
}

static TemplateStep *
parse_builtin_name(TemplateParser *parser, TemplateOperator op, const char *expected)
{
	TemplateStep *step = template_make_step(op, parser->token.offset);
	const char *name = template_expect_name(parser, expected);

	if (template_is_at(parser, "."))
		template_syntax_error(parser, "parentheses around the value before its attribute");
	parser->lexer.position.offset = step->offset;
	step->builtin = op == OPERATOR_FILTER ? template_find_filter(name) : template_find_test(name);
	return step;
}

/* The parser is at the filter's name. */
TemplateStep *
template_parse_filter(TemplateParser *parser)
{
	TemplateStep *step =
		parse_builtin_name(parser, OPERATOR_FILTER, "the name of a filter; \"~\" joins strings");

	if (template_is_at(parser, "("))
		parse_arguments(parser, step);
	return step;
}

/* A test's one argument needs no parentheses: x is divisibleby 3. */
static bool
is_at_bare_argument(const TemplateParser *parser)
{
	if (parser->token.kind == TOKEN_NAME)
		return !template_is_at(parser, "else") && !template_is_at(parser, "or") &&
			   !template_is_at(parser, "and");
	return parser->token.kind == TOKEN_STRING || parser->token.kind == TOKEN_NUMBER ||
		   template_is_at(parser, "[") || template_is_at(parser, "{");
}

static TemplateStep *
parse_test(TemplateParser *parser)
{
	bool is_negated = template_accept(parser, "not");
	TemplateStep *step =
		parse_builtin_name(parser, OPERATOR_TEST, "the name of a test; \"==\" compares values");

	step->is_negated = is_negated;
	if (template_is_at(parser, "is"))
		template_syntax_error(parser, "parentheses around the first test");
	if (template_is_at(parser, "("))
		parse_arguments(parser, step);
	else if (is_at_bare_argument(parser))
		step->positional =
			list_make1(template_parse_postfix(parser, template_parse_primary(parser)));
	return step;
}

TemplateExpr *
template_parse_filters_and_tests(TemplateParser *parser, TemplateExpr *operand)
{
	List *steps = NIL;

	for (;;)
	{
		if (template_accept(parser, "|"))
			steps = lappend(steps, template_parse_filter(parser));
		else if (template_accept(parser, "is"))
			steps = lappend(steps, parse_test(parser));
		else if (template_is_at(parser, "("))
			steps = lappend(steps, template_parse_call(parser, parser->token.offset));
		else
			return template_make_chain(EXPR_POSTFIX, operand, steps);
	}
}
