/*
 * builtin.h
 *	  Functions and methods that a template can call, declared in tables.
 */
#ifndef INCMODEL_RENDER_BUILTIN_H
#define INCMODEL_RENDER_BUILTIN_H

#include "render/pass.h"

#define BUILTIN_MAX_PARAMETERS 11

typedef struct BoundCall
{
	RenderPass *pass;
	const char *name;
	const void *self; /* what a method belongs to */
	TemplateValue *arguments[BUILTIN_MAX_PARAMETERS];
	const TemplateCall *written;
} BoundCall;

/*
 * A table of these ends with an entry that has no name.
 *
 * A parameter is "name" if it is required, "name?" if it is NULL when left out, or "name=default".
 * A default is none, true, false, [], {}, a number, or else a string without its quotes.
 */
typedef struct Builtin
{
	const char *name;
	const char *parameters[BUILTIN_MAX_PARAMETERS + 1];
	TemplateValue *(*function)(const BoundCall *call);
	const char *sql; /* instead of a function: the result, with $1 to $9 for the arguments */
} Builtin;

/* NULL if the table has no such name. */
extern const Builtin *builtin_find(const Builtin *table, const char *name);

/* As a value that a template can call. */
extern TemplateValue *builtin_value(const Builtin *builtin, const void *self);

/* An object with a table's entries as its methods. */
extern TemplateValue *builtin_object(const char *text, const Builtin *methods, const void *self);

/* An object that can itself be called, as "builtin". */
extern TemplateValue *builtin_callable_object(const Builtin *builtin, const Builtin *methods);

/* The call's arguments in the order of the parameters, with the defaults filled in. */
extern List *builtin_arguments(const BoundCall *call);

/* These read an argument, and raise if it is of the wrong kind. */
extern const char *builtin_text(const BoundCall *call, int index); /* as it would print */
extern const char *builtin_name(const BoundCall *call, int index); /* a string, not empty */
extern int64 builtin_integer(const BoundCall *call, int index);
extern List *builtin_items(const BoundCall *call, int index);
extern List *builtin_texts(const BoundCall *call, int index);

static inline bool
builtin_flag(const BoundCall *call, int index)
{
	return template_is_true(call->arguments[index]);
}

static inline bool
builtin_is_given(const BoundCall *call, int index)
{
	return call->arguments[index] != NULL && call->arguments[index]->kind != TEMPLATE_NONE;
}

/* Appends to a result, within the limit on the size of a value. */
extern void builtin_append(StringInfo result, const char *text);

/* The texts with a separator between them, within the same limit. */
extern TemplateValue *builtin_join(const List *texts, const char *separator);

#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* "pattern" with the texts in place of $1 to $9. */
extern const char *builtin_expand(const char *pattern, const char *const *texts);

/* The text with each such quote doubled. */
extern const char *builtin_doubled(const char *text, char quote);

/* As an SQL name, in quotes even where it needs none. */
extern const char *builtin_quoted(const char *name);

#endif
