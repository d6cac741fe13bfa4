/*
 * parser.c
 *	  The parser's hold on the token stream, its errors, and the nodes that it makes.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "template/bounds.h"
#include "template/syntax/parser.h"

void
template_advance(TemplateParser *parser)
{
	parser->token = template_next_token(&parser->lexer);
}

/* Consumes the token if it is this name or symbol. */
bool
template_accept(TemplateParser *parser, const char *word)
{
	if (!template_token_is(&parser->token, word))
		return false;
	template_advance(parser);
	return true;
}

/* Enters one more level of nesting.  The caller decrements "depth" when it leaves. */
void
template_descend(TemplateParser *parser, int *depth, int offset)
{
	check_stack_depth();
	if (++*depth > TEMPLATE_MAX_DEPTH)
		ereport(ERROR, errcode(ERRCODE_STATEMENT_TOO_COMPLEX),
				errmsg("template is nested more than %d levels deep", TEMPLATE_MAX_DEPTH),
				errhint("Flatten it; a chain of operators or of \"elif\" can be any length."),
				template_errposition(&parser->lexer.position, offset));
}

void
template_syntax_error(TemplateParser *parser, const char *expected)
{
	TemplateLexer *lexer = &parser->lexer;
	const char *tag = lexer->tag;

	/* A tag that was left open is noticed only further on, in what was meant as text. */
	bool far_from_tag = tag != NULL && memchr(tag, '\n', parser->token.text - tag) != NULL;

	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("template syntax error at \"%s\"", template_token_excerpt(&parser->token)),
			far_from_tag ? errdetail("This is inside the tag that opens at %s.",
									 template_describe_offset(lexer->position.source,
															  template_lexer_offset(lexer, tag)))
						 : 0,
			errhint("Expected %s.", expected),
			template_errposition(&lexer->position, parser->token.offset));
}

/* For valid Jinja that is outside the language. */
void
template_refuse(TemplateParser *parser, int offset, const char *construct, const char *hint)
{
	parser->lexer.position.offset = offset;
	template_unsupported(construct, hint);
}

TemplateExpr *
template_make_expr(TemplateExprKind kind, int offset)
{
	TemplateExpr *expr = palloc0(sizeof(TemplateExpr));

	expr->kind = kind;
	expr->offset = offset;
	return expr;
}

TemplateExpr *
template_make_constant(TemplateValue *value, int offset)
{
	TemplateExpr *expr = template_make_expr(EXPR_CONSTANT, offset);

	expr->constant = value;
	return expr;
}

TemplateExpr *
template_make_name(const char *name, int offset)
{
	TemplateExpr *expr = template_make_expr(EXPR_NAME, offset);

	expr->name = name;
	return expr;
}

TemplateStep *
template_make_step(TemplateOperator op, int offset)
{
	TemplateStep *step = palloc0(sizeof(TemplateStep));

	step->op = op;
	step->offset = offset;
	return step;
}

TemplateExpr *
template_make_chain(TemplateExprKind kind, TemplateExpr *operand, List *steps)
{
	TemplateExpr *chain;

	if (steps == NIL)
		return operand;

	chain = template_make_expr(kind, operand->offset);
	chain->operand = operand;
	chain->steps = steps;
	return chain;
}

/* Consumes an opening bracket or a prefix operator. */
void
template_enter_nesting(TemplateParser *parser)
{
	template_descend(parser, &parser->expression_depth, parser->token.offset);
	template_advance(parser);
}

void
template_close_bracket(TemplateParser *parser, const char *closer)
{
	if (!template_accept(parser, closer))
		template_syntax_error(parser, psprintf("\",\" or \"%s\"", closer));
	parser->expression_depth--;
}

/* Is the token after the current one this name or symbol? */
bool
template_is_followed_by(TemplateParser *parser, const char *word)
{
	TemplateLexer saved = parser->lexer;
	TemplateToken next = template_next_token(&parser->lexer);

	parser->lexer = saved;
	return template_token_is(&next, word);
}

void
template_close_tag(TemplateParser *parser, const char *expected)
{
	if (parser->token.kind != TOKEN_TAG_CLOSE)
		template_syntax_error(parser, expected);
	template_advance(parser);
}

char *
template_expect_name(TemplateParser *parser, const char *expected)
{
	TemplateToken token = parser->token;

	if (token.kind != TOKEN_NAME)
		template_syntax_error(parser, expected);
	template_advance(parser);
	return pnstrdup(token.text, token.length);
}
