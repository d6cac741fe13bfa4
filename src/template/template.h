/*
 * template.h
 *	  Parsing and rendering of the Jinja subset.  Knows nothing of models.
 *
 * Everything is allocated in the current memory context.  Every error, the host's included,
 * carries the line and column where it arose.
 */
#ifndef INCMODEL_TEMPLATE_TEMPLATE_H
#define INCMODEL_TEMPLATE_TEMPLATE_H

#include "template/value.h"

typedef struct Template Template;

typedef struct TemplateHost
{
	/* The value of a global name, or NULL if there is none.  May raise. */
	TemplateValue *(*lookup)(const char *name, void *state);
	void *state;
	bool is_lenient; /* what is undefined prints as nothing, and is empty, as in dbt */
} TemplateHost;

typedef struct TemplateMacroText
{
	const char *name;
	const char *source; /* from {% macro %} to {% endmacro %} */
} TemplateMacroText;

extern Template *template_parse(const char *source);

/*
 * Parses a file of macros into a list of TemplateMacroText.  dbt's test, materialization, docs
 * and snapshot blocks are passed over, and "skipped" gets their names, as char *.
 */
extern List *template_split_macros(const char *source, List **skipped);

/* Parses one macro's text.  Errors in it, now or when it runs, carry "name". */
extern Template *template_parse_macro(const char *name, const char *source);

/* Such a macro as a value to call.  It sees the host's globals, but not its caller's variables. */
extern TemplateValue *template_macro(const Template *parsed);

/* The next two look at every branch, taken or not, and only at names that the host may supply. */
extern bool template_mentions(const Template *parsed, const char *name);

/* A List of char * for each call of "name" whose positional arguments are all string literals. */
extern List *template_literal_calls(const Template *parsed, const char *name);

/*
 * Looks up every global name of every branch, and raises at the first unknown one.  It passes
 * over a name that the template anywhere tests with "is defined" or gives a "default".
 */
extern void template_check_names(const Template *parsed, const TemplateHost *host);

extern char *template_render(const Template *parsed, const TemplateHost *host);

/*
 * Evaluates only the top-level statements that mention one of "names" (char *), and those that
 * they depend on, and discards the output: for calls whose side effect the host needs before it
 * can render the rest.
 */
extern void template_evaluate_mentions(const Template *parsed, const TemplateHost *host,
									   const List *names);

#endif
