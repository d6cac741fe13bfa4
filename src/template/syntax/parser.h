/*
 * parser.h
 *	  What the parts of the recursive-descent parser share.
 */
#ifndef INCMODEL_TEMPLATE_SYNTAX_PARSER_H
#define INCMODEL_TEMPLATE_SYNTAX_PARSER_H

#include "template/syntax/ast.h"
#include "template/syntax/lexer.h"

typedef struct TemplateParser
{
	TemplateLexer lexer;
	TemplateToken token; /* the first one not consumed yet */
	int block_depth;
	int expression_depth;
	Template *result;
	bool has_assignments;

	/* Where the parser is. */
	bool in_loop; /* "break" and "continue" have a loop to act on */
	bool in_macro;
	int for_depth;

	/* Where each of a macro's special names was last read, or 0. */
	int caller_offset;
	int kwargs_offset;
	int varargs_offset;

	int block_end; /* the offset just past the tag that last closed a block */
} TemplateParser;

/* parser.c */
extern void template_advance(TemplateParser *parser);
extern bool template_accept(TemplateParser *parser, const char *word);
extern void template_descend(TemplateParser *parser, int *depth, int offset);
pg_noreturn extern void template_syntax_error(TemplateParser *parser, const char *expected);
pg_noreturn extern void template_refuse(TemplateParser *parser, int offset, const char *construct,
										const char *hint);

extern bool template_is_followed_by(TemplateParser *parser, const char *word);
extern void template_enter_nesting(TemplateParser *parser);
extern void template_close_bracket(TemplateParser *parser, const char *closer);
extern void template_close_tag(TemplateParser *parser, const char *expected);
extern char *template_expect_name(TemplateParser *parser, const char *expected);
extern TemplateExpr *template_make_expr(TemplateExprKind kind, int offset);
extern TemplateExpr *template_make_constant(TemplateValue *value, int offset);
extern TemplateExpr *template_make_name(const char *name, int offset);
extern TemplateStep *template_make_step(TemplateOperator op, int offset);
extern TemplateExpr *template_make_chain(TemplateExprKind kind, TemplateExpr *operand, List *steps);

/* parse_expr.c */
typedef TemplateExpr *(*TemplateExprParser)(TemplateParser *parser);

extern TemplateExpr *template_parse_primary(TemplateParser *parser);
extern TemplateExpr *template_parse_without_if(TemplateParser *parser);
extern TemplateExpr *template_parse_expression(TemplateParser *parser);
extern TemplateExpr *template_parse_tuple(TemplateParser *parser, TemplateExprParser parse_item);

/* parse_postfix.c: each takes what stands before */
extern TemplateExpr *template_parse_postfix(TemplateParser *parser, TemplateExpr *operand);
extern TemplateExpr *template_parse_filters_and_tests(TemplateParser *parser,
													  TemplateExpr *operand);
extern TemplateStep *template_parse_filter(TemplateParser *parser);
extern TemplateStep *template_parse_call(TemplateParser *parser, int offset);

/* parse_statement.c */
extern TemplateExpr *template_parse_variable(TemplateParser *parser);
extern TemplateBlock *template_parse_block(TemplateParser *parser,
										   const TemplateStatement *statement, const char *tag);
extern TemplateStatement *template_parse_statement(TemplateParser *parser,
												   const TemplateToken *first);
extern Template *template_parse_named(const char *source, const char *macro_name);
pg_noreturn extern void template_unclosed_block_error(TemplateParser *parser, const char *tag,
													  int offset);

/* parse_macro.c: the parser is past the tag's name */
extern void template_parse_macro_tag(TemplateParser *parser, TemplateStatement *statement);
extern void template_parse_call_tag(TemplateParser *parser, TemplateStatement *statement);

/* Is the token this name or symbol? */
static inline bool
template_token_is(const TemplateToken *token, const char *word)
{
	return (token->kind == TOKEN_NAME || token->kind == TOKEN_SYMBOL) &&
		   token->text[0] == word[0] && strncmp(token->text, word, token->length) == 0 &&
		   word[token->length] == '\0';
}

static inline bool
template_is_at(const TemplateParser *parser, const char *word)
{
	return template_token_is(&parser->token, word);
}

static inline char *
template_token_excerpt(const TemplateToken *token)
{
	return template_excerpt(token->text, token->length);
}

#endif
