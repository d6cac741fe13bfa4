/*
 * parse_statement.c
 *	  Parses a template's text, output tags and blocks.
 */
#include "postgres.h"

#include "template/syntax/parser.h"

#define SUPPORTED_TAGS_HINT                                                                        \
	"The tags are if, for, break, continue, set, do, with, filter, macro, call and raw."

/* Tags that Jinja, its extensions or dbt have.  Any other is a mistake. */
static const char *const unsupported_tags[] = {
	"autoescape", "block",			 "debug", "docs",	  "extends", "from",  "import",
	"include",	  "materialization", "print", "snapshot", "test",	 "trans",
};

/* Tags that continue or end a block. */
static const char *const closing_tags[] = {
	"elif",	 "else",	 "endcall", "endfilter", "endfor",
	"endif", "endmacro", "endraw",	"endset",	 "endwith",
};

static const char *const constant_names[] = {"true", "True", "false", "False", "none", "None"};

typedef struct ParseRequest
{
	TemplateParser parser;
	const char *source;
} ParseRequest;

static bool
is_at_one_of(const TemplateParser *parser, const char *const *words, int count)
{
	for (int i = 0; i < count; i++)
	{
		if (template_is_at(parser, words[i]))
			return true;
	}
	return false;
}

/* The parser is at the name of a tag that cannot stand here. */
pg_noreturn static void
reject_tag(TemplateParser *parser)
{
	const TemplateToken *token = &parser->token;
	const char *name = template_token_excerpt(token);

	if (token->kind != TOKEN_NAME)
		template_syntax_error(parser, "the name of a tag, such as \"if\"");
	if (is_at_one_of(parser, unsupported_tags, lengthof(unsupported_tags)))
		template_refuse(parser, token->offset, psprintf("tag \"%s\"", name), SUPPORTED_TAGS_HINT);

	parser->lexer.position.offset = token->offset;
	if (template_token_is(token, "raw"))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("malformed tag \"raw\" in template"),
				errhint("Write {%% raw %%} or {%%- raw -%%}."));
	if (is_at_one_of(parser, closing_tags, lengthof(closing_tags)))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("tag \"%s\" has no block to belong to", name),
				errhint("Remove it, or add the tag that opens its block."));
	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("unknown tag \"%s\" in template", name),
			errhint(SUPPORTED_TAGS_HINT));
}

void
template_unclosed_block_error(TemplateParser *parser, const char *tag, int offset)
{
	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("unclosed \"%s\" block in template", tag),
			errhint("Close it with \"{%% end%s %%}\".", tag),
			template_errposition(&parser->lexer.position, offset));
}

/* Stops at the end of the template, or at the name of a tag that ends the body. */
static List *
parse_body(TemplateParser *parser)
{
	List *body = NIL;

	while (parser->token.kind != TOKEN_END)
	{
		TemplateToken first = parser->token;

		template_advance(parser);
		if (first.kind == TOKEN_BLOCK_OPEN &&
			is_at_one_of(parser, closing_tags, lengthof(closing_tags)))
			break;
		body = lappend(body, template_parse_statement(parser, &first));
	}
	return body;
}

/* Takes the end of a tag and the body after it. */
static List *
parse_inner_body(TemplateParser *parser, const TemplateStatement *statement, const char *tag,
				 const char *expected)
{
	List *body;

	template_descend(parser, &parser->block_depth, statement->offset);

	/* Jinja lets a Python programmer's colon pass. */
	(void) template_accept(parser, ":");
	template_close_tag(parser, expected);

	body = parse_body(parser);
	if (parser->token.kind == TOKEN_END)
		template_unclosed_block_error(parser, tag, statement->offset);
	parser->block_depth--;
	return body;
}

static void
parse_end_tag(TemplateParser *parser, const TemplateStatement *statement, const char *tag)
{
	char name[NAMEDATALEN] = "end";

	strlcat(name, tag, sizeof(name));
	if (!template_accept(parser, name))
		template_syntax_error(
			parser,
			psprintf("\"%s\", to close the block at %s", name,
					 template_describe_offset(parser->lexer.position.source, statement->offset)));
	parser->block_end = parser->token.offset + parser->token.length;
	template_close_tag(parser, "\"%}\"");
}

static TemplateBlock *
make_block(List *targets, List *body)
{
	TemplateBlock *block = palloc(sizeof(TemplateBlock));

	*block = (TemplateBlock){.targets = targets, .body = body};
	return block;
}

/* Takes all from the end of the opening tag to the end of the closing one. */
TemplateBlock *
template_parse_block(TemplateParser *parser, const TemplateStatement *statement, const char *tag)
{
	List *body = parse_inner_body(parser, statement, tag, "\"%}\"");

	parse_end_tag(parser, statement, tag);
	return make_block(NIL, body);
}

static void
parse_branch(TemplateParser *parser, TemplateStatement *statement, bool has_condition)
{
	TemplateBranch *branch = palloc0(sizeof(TemplateBranch));

	if (has_condition)
		branch->condition = template_parse_tuple(parser, template_parse_without_if);
	branch->body = parse_inner_body(parser, statement, "if",
									has_condition ? "an operator or \"%}\""
												  : "\"%}\"; a further condition needs \"elif\"");
	statement->branches = lappend(statement->branches, branch);
}

static void
parse_if(TemplateParser *parser, TemplateStatement *statement)
{
	do
		parse_branch(parser, statement, true);
	while (template_accept(parser, "elif"));

	if (template_accept(parser, "else"))
		parse_branch(parser, statement, false);
	parse_end_tag(parser, statement, "if");
}

/* A name to assign to. */
TemplateExpr *
template_parse_variable(TemplateParser *parser)
{
	int offset = parser->token.offset;

	if (is_at_one_of(parser, constant_names, lengthof(constant_names)))
		template_syntax_error(parser, "a name that is not a constant's");
	if (parser->for_depth > 0 && template_is_at(parser, "loop"))
		template_syntax_error(parser, "another name, since \"loop\" is taken inside a loop");
	parser->has_assignments = true;
	return template_make_name(template_expect_name(parser, "the name of a variable"), offset);
}

static TemplateExpr *
parse_target_item(TemplateParser *parser)
{
	TemplateExpr *target;

	if (!template_is_at(parser, "("))
		return template_parse_variable(parser);

	template_enter_nesting(parser);
	target = template_parse_tuple(parser, parse_target_item);
	template_close_bracket(parser, ")");
	return target;
}

static TemplateExpr *
parse_target(TemplateParser *parser)
{
	return template_parse_tuple(parser, parse_target_item);
}

static TemplateExpr *
parse_attribute_target(TemplateParser *parser)
{
	TemplateExpr *owner = template_parse_primary(parser);
	TemplateStep *step;

	template_advance(parser); /* the dot */
	step = template_make_step(OPERATOR_ATTRIBUTE, parser->token.offset);
	step->operand = template_make_constant(
		template_string(template_expect_name(parser, "the name of an attribute")), step->offset);
	return template_make_chain(EXPR_POSTFIX, owner, list_make1(step));
}

static void
parse_more_filters(TemplateParser *parser, TemplateStatement *statement)
{
	while (template_accept(parser, "|"))
		statement->filters = lappend(statement->filters, template_parse_filter(parser));
}

static void
parse_value(TemplateParser *parser, TemplateStatement *statement)
{
	statement->expr = template_parse_tuple(parser, template_parse_expression);
	template_close_tag(parser, statement->kind == STATEMENT_OUTPUT ? "an operator or \"}}\""
																   : "an operator or \"%}\"");
}

static void
parse_set(TemplateParser *parser, TemplateStatement *statement)
{
	if (parser->token.kind == TOKEN_NAME && template_is_followed_by(parser, "."))
		statement->target = parse_attribute_target(parser);
	else
		statement->target = parse_target(parser);

	if (template_accept(parser, "="))
	{
		parse_value(parser, statement);
		return;
	}
	if (template_is_at(parser, "["))
		template_syntax_error(parser,
							  "\"=\"; to set a key, use {% do name.update({key: value}) %}");
	statement->kind = STATEMENT_SET_BLOCK;
	parse_more_filters(parser, statement);
	statement->block = template_parse_block(parser, statement, "set");
}

static void
parse_filter_block(TemplateParser *parser, TemplateStatement *statement)
{
	statement->filters = list_make1(template_parse_filter(parser));
	parse_more_filters(parser, statement);
	statement->block = template_parse_block(parser, statement, "filter");
}

static void
parse_with(TemplateParser *parser, TemplateStatement *statement)
{
	List *targets = NIL;

	statement->expr = template_make_expr(EXPR_TUPLE, statement->offset);
	while (parser->token.kind != TOKEN_TAG_CLOSE)
	{
		if (targets != NIL && !template_accept(parser, ","))
			template_syntax_error(parser, "\",\" or \"%}\"");
		targets = lappend(targets, parse_target(parser));
		if (!template_accept(parser, "="))
			template_syntax_error(parser, "\"=\"");
		statement->expr->items = lappend(statement->expr->items, template_parse_expression(parser));
	}
	statement->block = template_parse_block(parser, statement, "with");
	statement->block->targets = targets;
}

static TemplateExpr *
copy_target(const TemplateExpr *target)
{
	TemplateExpr *copy = template_make_expr(target->kind, target->offset);
	ListCell *cell;

	copy->name = target->name;
	foreach(cell, target->items)
		copy->items = lappend(copy->items, copy_target(lfirst(cell)));
	return copy;
}

/* The condition has variables of its own, since "loop.last" runs it ahead of the body. */
static TemplateBlock *
parse_sieve(TemplateParser *parser, const TemplateExpr *target)
{
	TemplateStatement *condition = palloc0(sizeof(TemplateStatement));
	bool in_macro = parser->in_macro;

	parser->in_macro = false;
	condition->kind = STATEMENT_DO;
	condition->expr = template_parse_expression(parser);
	parser->in_macro = in_macro;
	return make_block(list_make1(copy_target(target)), list_make1(condition));
}

static void
parse_for(TemplateParser *parser, TemplateStatement *statement)
{
	bool in_loop = parser->in_loop;
	TemplateExpr *target;

	parser->for_depth++;
	target = parse_target(parser);
	if (!template_accept(parser, "in"))
		template_syntax_error(parser, "\"in\"");
	statement->expr = template_parse_tuple(parser, template_parse_without_if);
	if (template_accept(parser, "if"))
		statement->sieve = parse_sieve(parser, target);
	if (template_is_at(parser, "recursive"))
		template_refuse(parser, parser->token.offset, "a recursive loop",
						"Write a macro that calls itself.");

	parser->in_loop = true;
	statement->block =
		make_block(list_make2(target, template_make_name("loop", statement->offset)),
				   parse_inner_body(parser, statement, "for", "an operator or \"%}\""));
	parser->in_loop = in_loop;

	if (template_accept(parser, "else"))
		statement->otherwise =
			make_block(NIL, parse_inner_body(parser, statement, "for", "\"%}\""));
	parse_end_tag(parser, statement, "for");
	parser->for_depth--;
}

static void
parse_loop_control(TemplateParser *parser, TemplateStatement *statement)
{
	if (!parser->in_loop)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("tag \"%s\" is outside a loop",
					   statement->kind == STATEMENT_BREAK ? "break" : "continue"),
				errhint("It must stand in the body of a \"for\", and not in a macro inside that."),
				template_errposition(&parser->lexer.position, statement->offset));
	template_close_tag(parser, "\"%}\"");
}

static const struct
{
	const char *name;
	TemplateStatementKind kind;
	void (*parse)(TemplateParser *parser, TemplateStatement *statement);
} tags[] = {
	{"if", STATEMENT_IF, parse_if},
	{"set", STATEMENT_SET, parse_set},
	{"for", STATEMENT_FOR, parse_for},
	{"do", STATEMENT_DO, parse_value},
	{"macro", STATEMENT_MACRO, template_parse_macro_tag},
	{"call", STATEMENT_CALL, template_parse_call_tag},
	{"with", STATEMENT_WITH, parse_with},
	{"filter", STATEMENT_FILTER, parse_filter_block},
	{"break", STATEMENT_BREAK, parse_loop_control},
	{"continue", STATEMENT_CONTINUE, parse_loop_control},
};

/* The parser is just past "first", the statement's text or the opener of its tag. */
TemplateStatement *
template_parse_statement(TemplateParser *parser, const TemplateToken *first)
{
	TemplateStatement *statement = palloc0(sizeof(TemplateStatement));

	statement->offset = first->offset;
	if (first->kind == TOKEN_TEXT)
	{
		statement->kind = STATEMENT_TEXT;
		statement->length = first->length;
		return statement;
	}
	if (first->kind == TOKEN_OUTPUT_OPEN)
	{
		statement->kind = STATEMENT_OUTPUT;
		parse_value(parser, statement);
		return statement;
	}

	for (int i = 0; i < lengthof(tags); i++)
	{
		if (template_accept(parser, tags[i].name))
		{
			statement->kind = tags[i].kind;
			tags[i].parse(parser, statement);
			return statement;
		}
	}
	reject_tag(parser);
}

static void
parse_template(void *argument)
{
	ParseRequest *request = argument;
	TemplateParser *parser = &request->parser;
	Template *result = parser->result;

	template_lexer_start(&parser->lexer, request->source, result->macro_name);
	template_advance(parser);

	result->source = parser->lexer.position.source;
	result->block.body = parse_body(parser);
	if (parser->token.kind != TOKEN_END)
		reject_tag(parser);
	template_resolve_names(result, parser->has_assignments, &parser->lexer.position);
}

Template *
template_parse_named(const char *source, const char *macro_name)
{
	ParseRequest request = {.source = source, .parser.result = palloc0(sizeof(Template))};

	request.parser.result->macro_name = macro_name;
	template_with_position(&request.parser.lexer.position, parse_template, &request);
	return request.parser.result;
}

Template *
template_parse(const char *source)
{
	return template_parse_named(source, NULL);
}
