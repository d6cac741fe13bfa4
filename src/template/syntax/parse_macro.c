/*
 * parse_macro.c
 *	  Parses "macro" and "call" blocks, and files of macros.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "template/syntax/parser.h"

/* The other blocks that dbt keeps in such files. */
static const char *const skipped_tags[] = {"data_test", "docs", "materialization", "snapshot",
										   "test"};

typedef struct SplitRequest
{
	TemplateParser parser;
	const char *source;
	List *macros;
	List *skipped;
} SplitRequest;

/* "names" is a dict, and gets the names of the parameters. */
static List *
parse_parameters(TemplateParser *parser, TemplateMacro *macro, TemplateValue *names)
{
	List *parameters = NIL;

	if (!template_is_at(parser, "("))
		template_syntax_error(parser, "\"(\" and the macro's parameters");
	template_enter_nesting(parser);
	while (parameters != NIL || !template_is_at(parser, ")"))
	{
		TemplateExpr *parameter = template_parse_variable(parser);
		TemplateValue *name = template_string(parameter->name);

		if (template_get(names, name) != NULL)
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("parameter \"%s\" is declared twice", template_quotable(name->string)),
					errhint("Rename one of them."),
					template_errposition(&parser->lexer.position, parameter->offset));
		template_set(names, name, name);
		parameters = lappend(parameters, parameter);

		if (template_accept(parser, "="))
			macro->defaults = lappend(macro->defaults, template_parse_expression(parser));
		else if (macro->defaults != NIL)
			template_syntax_error(parser,
								  "\"=\" and a default, since an earlier parameter has one");
		if (!template_accept(parser, ","))
			break;
	}
	template_close_bracket(parser, ")");
	macro->parameter_count = list_length(parameters);
	return parameters;
}

/* A macro has the parameter "caller", "kwargs" or "varargs" just by using it. */
static TemplateExpr *
add_special_parameter(TemplateStatement *statement, const TemplateValue *names, const char *name,
					  bool is_used)
{
	TemplateExpr *parameter;

	if (!is_used || template_get(names, template_string(name)) != NULL)
		return NULL;
	parameter = template_make_name(name, statement->offset);
	statement->block->targets = lappend(statement->block->targets, parameter);
	return parameter;
}

static void
parse_call_expression(TemplateParser *parser, TemplateStatement *statement)
{
	TemplateExpr *expr = template_parse_expression(parser);

	if (expr->kind != EXPR_POSTFIX || ((TemplateStep *) llast(expr->steps))->op != OPERATOR_CALL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("tag \"call\" needs a call"),
				errhint("Write {%% call name(arguments) %%}."),
				template_errposition(&parser->lexer.position, expr->offset));
	statement->expr = expr;
}

static void
parse_definition(TemplateParser *parser, TemplateStatement *statement, const char *name)
{
	bool is_macro = statement->kind == STATEMENT_MACRO;
	bool in_loop = parser->in_loop;
	bool in_macro = parser->in_macro;
	TemplateMacro *macro = palloc0(sizeof(TemplateMacro));
	TemplateValue *names = template_dict();
	List *parameters = NIL;
	int body_offset;

	macro->name = name;
	macro->parsed = parser->result;
	statement->macro = macro;
	if (is_macro || template_is_at(parser, "("))
		parameters = parse_parameters(parser, macro, names);
	if (!is_macro)
		parse_call_expression(parser, statement);

	body_offset = parser->token.offset;
	parser->in_loop = false;
	parser->in_macro |= is_macro;
	statement->block = template_parse_block(parser, statement, is_macro ? "macro" : "call");
	parser->in_loop = in_loop;
	parser->in_macro = in_macro;

	statement->block->targets = parameters;
	macro->caller =
		add_special_parameter(statement, names, "caller", parser->caller_offset > body_offset);
	macro->kwargs =
		add_special_parameter(statement, names, "kwargs", parser->kwargs_offset > body_offset);
	macro->varargs =
		add_special_parameter(statement, names, "varargs", parser->varargs_offset > body_offset);
}

void
template_parse_macro_tag(TemplateParser *parser, TemplateStatement *statement)
{
	statement->target = template_parse_variable(parser);
	parse_definition(parser, statement, statement->target->name);
}

void
template_parse_call_tag(TemplateParser *parser, TemplateStatement *statement)
{
	parse_definition(parser, statement, "caller");
}

Template *
template_parse_macro(const char *name, const char *source)
{
	Template *parsed = template_parse_named(source, name);
	const List *body = parsed->block.body;

	foreach_ptr(TemplateStatement, statement, body)
		if (statement->kind == STATEMENT_MACRO)
		{
			parsed->block.body = list_make1(statement);
			return parsed;
		}
	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("the text of macro \"%s\" defines no macro", template_quotable(name)),
			errhint("Write {%% macro name(parameters) %%} ... {%% endmacro %%}."));
}

/* The parser is at the name of a tag.  Returns false if that is not one to skip. */
static bool
skip_block(SplitRequest *request, int offset)
{
	TemplateParser *parser = &request->parser;

	for (int i = 0; i < lengthof(skipped_tags); i++)
	{
		if (!template_accept(parser, skipped_tags[i]))
			continue;
		if (parser->token.kind != TOKEN_NAME)
			template_syntax_error(parser, "the name of the block");
		request->skipped =
			lappend(request->skipped, pnstrdup(parser->token.text, parser->token.length));
		if (!template_skip_to_tag(&parser->lexer, psprintf("end%s", skipped_tags[i])))
			template_unclosed_block_error(parser, skipped_tags[i], offset);
		template_advance(parser);
		return true;
	}
	return false;
}

/*
 * dbt does not parse what stands between a file's blocks, and people write examples there.  A tag
 * is taken for one if it is in an SQL comment that begins in this text.
 */
static void
skip_open_comment(TemplateLexer *lexer, TemplateToken text)
{
	const char *at = text.text;

	while (at < lexer->next)
	{
		const char *end = at + 1;

		if (strncmp(at, "--", 2) == 0)
			end = at + strcspn(at, "\n");
		else if (strncmp(at, "/*", 2) == 0 && strstr(at, "*/") != NULL)
			end = strstr(at, "*/");
		CHECK_FOR_INTERRUPTS();
		at = end;
	}

	/* A macro counts even there, as in dbt. */
	for (const char *tag = lexer->next; tag < at; tag++)
		if (strncmp(tag, "{%", 2) == 0 &&
			strncmp(tag + 2 + strspn(tag + 2, "-+ \t\n"), "macro", strlen("macro")) == 0)
			at = tag;
	lexer->next = Max(at, lexer->next);
}

static void
split_macros(void *argument)
{
	SplitRequest *request = argument;
	TemplateParser *parser = &request->parser;

	template_lexer_start(&parser->lexer, request->source, NULL);
	template_advance(parser);
	while (parser->token.kind != TOKEN_END)
	{
		TemplateToken first = parser->token;
		TemplateStatement *statement;
		TemplateMacroText *text;

		if (first.kind == TOKEN_TEXT)
			skip_open_comment(&parser->lexer, first);
		template_advance(parser);
		if (first.kind == TOKEN_TEXT ||
			(first.kind == TOKEN_BLOCK_OPEN && skip_block(request, first.offset)))
			continue;

		statement = template_parse_statement(parser, &first);
		if (statement->kind != STATEMENT_MACRO)
			template_refuse(parser, first.offset, "a tag outside the macros of a file",
							"Move it into a macro, or remove it.");
		parser->result->block.body = lappend(parser->result->block.body, statement);

		text = palloc(sizeof(TemplateMacroText));
		text->name = statement->macro->name;
		text->source = pnstrdup(first.text, parser->block_end - first.offset);
		request->macros = lappend(request->macros, text);
	}

	/* For the errors that it finds. */
	template_resolve_names(parser->result, true, &parser->lexer.position);
}

List *
template_split_macros(const char *source, List **skipped)
{
	SplitRequest request = {.source = source, .parser.result = palloc0(sizeof(Template))};

	template_with_position(&request.parser.lexer.position, split_macros, &request);
	*skipped = request.skipped;
	return request.macros;
}
