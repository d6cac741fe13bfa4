/*
 * lexer.h
 *	  Splits a template into tokens, on demand.
 *
 * Comments, raw blocks and whitespace control end here: the parser sees only the text they leave.
 */
#ifndef INCMODEL_TEMPLATE_SYNTAX_LEXER_H
#define INCMODEL_TEMPLATE_SYNTAX_LEXER_H

#include "template/error.h"
#include "template/value.h"

typedef enum TemplateTokenKind
{
	TOKEN_END,
	TOKEN_TEXT,
	TOKEN_OUTPUT_OPEN, /* {{ */
	TOKEN_BLOCK_OPEN,  /* {% */
	TOKEN_TAG_CLOSE,   /* }} or %}, whichever matches */
	TOKEN_NAME,
	TOKEN_SYMBOL,
	TOKEN_NUMBER,
	TOKEN_STRING
} TemplateTokenKind;

typedef struct TemplateToken
{
	TemplateTokenKind kind;
	const char *text; /* points into the source */
	int length;
	int offset;
	TemplateValue *value; /* of a number or string */
} TemplateToken;

typedef struct TemplateLexer
{
	TemplatePosition position; /* the source, and the place to blame for an error */
	const char *next;
	const char *tag;   /* where the open tag starts, or NULL outside tags */
	int open_brackets; /* a tag cannot close inside brackets: {{ {'a': {}} }} */
} TemplateLexer;

/* lexer.c */
extern void template_lexer_start(TemplateLexer *lexer, const char *source, const char *macro);
extern TemplateToken template_next_token(TemplateLexer *lexer);
extern bool template_skip_to_tag(TemplateLexer *lexer, const char *word);

/* literal.c: each reads the literal at lexer->next, and moves past it */
extern TemplateValue *template_scan_number(TemplateLexer *lexer);
extern TemplateValue *template_scan_string(TemplateLexer *lexer);

static inline int
template_lexer_offset(const TemplateLexer *lexer, const char *at)
{
	return at - lexer->position.source;
}

/* An ereport() clause that blames this place in the source. */
static inline int
template_lexer_errposition(TemplateLexer *lexer, const char *at)
{
	return template_errposition(&lexer->position, template_lexer_offset(lexer, at));
}

#endif
