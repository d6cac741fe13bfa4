/*
 * lexer.c
 *	  Splits a template into tokens, on demand.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/text.h"
#include "template/bounds.h"
#include "template/chars.h"
#include "template/syntax/lexer.h"

#define DELIMITER_LENGTH 2

/*
 * Takes a clean copy of the source: no byte order mark, LF for every line ending, and no final
 * one.  The size limit applies to the copy, so it does not depend on how the file was saved.
 */
void
template_lexer_start(TemplateLexer *lexer, const char *source, const char *macro)
{
	const char *at = text_skip_byte_order_mark(source);
	char *clean = palloc(strnlen(at, TEMPLATE_MAX_SOURCE_SIZE + 1) + 1);
	int length = 0;

	for (; *at != '\0' && length <= TEMPLATE_MAX_SOURCE_SIZE; at++)
	{
		if (at[0] != '\r' || at[1] != '\n')
			clean[length++] = *at == '\r' ? '\n' : *at;
	}
	clean[length] = '\0';
	*lexer = (TemplateLexer){.position = {.source = clean, .macro = macro}, .next = clean};

	if (length > TEMPLATE_MAX_SOURCE_SIZE)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("template is larger than %d MB", TEMPLATE_MAX_SOURCE_SIZE / TEMPLATE_MEGABYTE),
			errhint("Split it up, or keep its data in a table."),
			template_errposition(&lexer->position, TEMPLATE_MAX_SOURCE_SIZE));

	if (length > 0 && clean[length - 1] == '\n')
		clean[length - 1] = '\0';
}

static TemplateToken
make_token(const TemplateLexer *lexer, TemplateTokenKind kind, const char *start, const char *end)
{
	return (TemplateToken){.kind = kind,
						   .text = start,
						   .length = end - start,
						   .offset = template_lexer_offset(lexer, start)};
}

static bool
starts_with(const char *at, const char *prefix)
{
	return strncmp(at, prefix, strlen(prefix)) == 0;
}

pg_noreturn static void
unclosed_error(TemplateLexer *lexer, const char *start, const char *what, const char *closer)
{
	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("unclosed %s in template", what),
			errhint("Close it with \"%s\".", closer), template_lexer_errposition(lexer, start));
}

/* The next "{{", "{%" or "{#", or else the end of the source. */
static const char *
find_opener(const char *at)
{
	for (;; at++)
	{
		CHECK_FOR_INTERRUPTS();
		at += strcspn(at, "{");
		if (at[0] == '\0' || at[1] == '{' || at[1] == '%' || at[1] == '#')
			return at;
	}
}

static const char *
skip_opener(const char *opener)
{
	const char *at = opener + DELIMITER_LENGTH;

	return *at == '-' || *at == '+' ? at + 1 : at;
}

/*
 * If "closer" is here, with or without a sign, returns where the text after it starts; else NULL.
 * A plus changes nothing, as no white space is removed by default, but not every tag takes one.
 */
static const char *
match_closer(const char *at, const char *closer, bool takes_plus)
{
	if (*at == '-' && starts_with(at + 1, closer))
		return template_skip_space(at + 1 + DELIMITER_LENGTH);
	if (*at == '+' && takes_plus)
		at++;
	return starts_with(at, closer) ? at + DELIMITER_LENGTH : NULL;
}

/* Likewise for a whole block tag that holds only "word". */
static const char *
match_bare_tag(const char *opener, const char *word, bool takes_plus)
{
	const char *at;

	if (opener[1] != '%')
		return NULL;
	at = template_skip_space(skip_opener(opener));
	if (!starts_with(at, word))
		return NULL;
	return match_closer(template_skip_space(at + strlen(word)), "%}", takes_plus);
}

static TemplateToken
text_before(const TemplateLexer *lexer, const char *start, const char *opener)
{
	bool trims = opener[0] != '\0' && opener[DELIMITER_LENGTH] == '-';

	return make_token(lexer, TOKEN_TEXT, start,
					  trims ? template_trim_space(start, opener) : opener);
}

static void
skip_comment(TemplateLexer *lexer)
{
	const char *body = skip_opener(lexer->next);
	const char *closer = strstr(body, "#}");

	if (closer == NULL)
		unclosed_error(lexer, lexer->next, "comment", "#}");
	if (closer > body && closer[-1] == '-')
		closer--;
	lexer->next = match_closer(closer, "#}", false);
}

static TemplateToken
scan_raw_block(TemplateLexer *lexer, const char *body)
{
	for (const char *opener = find_opener(body); *opener != '\0'; opener = find_opener(opener + 1))
	{
		const char *after = match_bare_tag(opener, "endraw", true);

		if (after != NULL)
		{
			lexer->next = after;
			return text_before(lexer, body, opener);
		}
	}
	unclosed_error(lexer, lexer->next, "\"raw\" block", "{% endraw %}");
}

/* Moves past the next block tag that holds only "word", whatever lies before it. */
bool
template_skip_to_tag(TemplateLexer *lexer, const char *word)
{
	for (const char *opener = find_opener(lexer->next); *opener != '\0';
		 opener = find_opener(opener + 1))
	{
		const char *after = match_bare_tag(opener, word, true);

		if (after != NULL)
		{
			lexer->next = after;
			lexer->tag = NULL;
			return true;
		}
	}
	return false;
}

static TemplateToken
scan_outside_tag(TemplateLexer *lexer)
{
	const char *start;
	const char *raw_body;

	while (starts_with(lexer->next, "{#"))
	{
		CHECK_FOR_INTERRUPTS();
		skip_comment(lexer);
	}

	start = lexer->next;
	if (*start == '\0')
		return make_token(lexer, TOKEN_END, start, start);

	lexer->next = find_opener(start);
	if (lexer->next > start)
		return text_before(lexer, start, lexer->next);

	raw_body = match_bare_tag(start, "raw", false);
	if (raw_body != NULL)
		return scan_raw_block(lexer, raw_body);

	lexer->tag = start;
	lexer->next = skip_opener(start);
	return make_token(lexer, start[1] == '{' ? TOKEN_OUTPUT_OPEN : TOKEN_BLOCK_OPEN, start,
					  lexer->next);
}

/* Not isalpha(), which would depend on the locale. */
static bool
starts_name(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

pg_noreturn static void
character_error(TemplateLexer *lexer)
{
	const char *at = lexer->next;
	pg_wchar code = template_code_point(at);
	const char *hint;

	if ((code >= 0x2018 && code <= 0x201F) || code == '`')
		hint = "Write strings in straight quotes, ' or \".";
	else if (!template_is_printable(code))
		hint = "Delete the character, which an editor may not show.";
	else if (code == '&' || code == '!')
		hint = "The logical operators are \"and\", \"or\" and \"not\".";
	else if (IS_HIGHBIT_SET(*at))
		hint = "Outside strings, a tag can hold only ASCII characters and white space.";
	else
		hint = "Put it in a string, or close the tag before it.";

	ereport(
		ERROR, errcode(ERRCODE_SYNTAX_ERROR),
		template_is_printable(code)
			? errmsg("unexpected character \"%.*s\" in template tag", template_char_length(at), at)
			: errmsg("unexpected character U+%04X in template tag", code),
		errhint("%s", hint), template_lexer_errposition(lexer, at));
}

static void
scan_symbol(TemplateLexer *lexer)
{
	const char *at = lexer->next;

	if ((strchr("=!<>", at[0]) != NULL && at[1] == '=') ||
		(strchr("*/", at[0]) != NULL && at[1] == at[0]))
		lexer->next++;
	else if (strchr("([{", at[0]) != NULL)
		lexer->open_brackets++;
	else if (strchr(")]}", at[0]) != NULL)
		lexer->open_brackets--;
	else if (strchr("+-*/%~<>=.,:;|", at[0]) == NULL)
		character_error(lexer);
	lexer->next++;
}

static TemplateToken
scan_inside_tag(TemplateLexer *lexer)
{
	bool is_block = lexer->tag[1] == '%';
	const char *closer = is_block ? "%}" : "}}";
	const char *start = template_skip_space(lexer->next);
	const char *after = lexer->open_brackets == 0 ? match_closer(start, closer, is_block) : NULL;
	TemplateToken token;

	if (*start == '\0')
		unclosed_error(lexer, lexer->tag, "tag", closer);
	if (after != NULL)
	{
		lexer->tag = NULL;
		lexer->next = after;
		return make_token(lexer, TOKEN_TAG_CLOSE, start, strstr(start, closer) + DELIMITER_LENGTH);
	}

	token = make_token(lexer, TOKEN_SYMBOL, start, start);
	lexer->next = start;
	lexer->position.offset = token.offset;

	if (starts_name(*start))
	{
		token.kind = TOKEN_NAME;
		while (starts_name(*lexer->next) || isdigit((unsigned char) *lexer->next))
			lexer->next++;
	}
	else if (isdigit((unsigned char) *start))
	{
		token.kind = TOKEN_NUMBER;
		token.value = template_scan_number(lexer);
	}
	else if (*start == '\'' || *start == '"')
	{
		token.kind = TOKEN_STRING;
		token.value = template_scan_string(lexer);
	}
	else
		scan_symbol(lexer);

	token.length = lexer->next - start;
	return token;
}

TemplateToken
template_next_token(TemplateLexer *lexer)
{
	CHECK_FOR_INTERRUPTS();
	return lexer->tag != NULL ? scan_inside_tag(lexer) : scan_outside_tag(lexer);
}
