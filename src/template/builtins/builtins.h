/*
 * builtins.h
 *	  Filters, tests, methods and Jinja's own functions: tables of one shape.
 */
#ifndef INCMODEL_TEMPLATE_BUILTINS_BUILTINS_H
#define INCMODEL_TEMPLATE_BUILTINS_BUILTINS_H

#include "template/operators.h"

#define MAX_BUILTIN_PARAMETERS 4

/* For "required": the function reads the arguments from "written" itself. */
#define ANY_ARGUMENTS (-1)

/* Flags.  Without the first two, an undefined value is an error. */
#define TAKES_UNDEFINED 0x01 /* as "self", and as an argument */
#define TAKES_TEXT 0x02		 /* "self" is first made a string */
#define CHANGES_SELF 0x04

typedef struct BuiltinCall
{
	TemplateValue *self; /* what is filtered or tested, or has the method */
	TemplateValue *arguments[MAX_BUILTIN_PARAMETERS]; /* NULL if not given */
	const struct TemplateBuiltin *builtin;
	const TemplateCall *written;
} BuiltinCall;

typedef struct TemplateBuiltin
{
	const char *name; /* NULL ends a table */
	TemplateValue *(*function)(const BuiltinCall *call);
	int required;
	const char *parameters[MAX_BUILTIN_PARAMETERS + 1];
	int flags;
	int variant; /* tells apart the entries that share a function */
} TemplateBuiltin;

extern const TemplateBuiltin template_functions[];
extern const TemplateBuiltin template_tests[];
extern const TemplateBuiltin template_value_filters[];
extern const TemplateBuiltin template_text_filters[];
extern const TemplateBuiltin template_sequence_filters[];
extern const TemplateBuiltin template_iterator_filters[];
extern const TemplateBuiltin template_string_methods[];
extern const TemplateBuiltin template_search_methods[];
extern const TemplateBuiltin template_sequence_methods[];
extern const TemplateBuiltin template_list_methods[];
extern const TemplateBuiltin template_dict_methods[];

/* These two raise if there is none. */
extern const TemplateBuiltin *template_find_filter(const char *name);
extern const TemplateBuiltin *template_find_test(const char *name);

/* These two give NULL if there is none. */
extern const TemplateBuiltin *template_find_builtin(const TemplateBuiltin *table, const char *name);
extern TemplateValue *template_find_method(const TemplateValue *value, const char *name);

/* A function value that applies the builtin to "self". */
extern TemplateValue *template_bind_builtin(const TemplateBuiltin *builtin,
											const TemplateValue *self);

extern TemplateValue *template_apply_builtin(const TemplateBuiltin *builtin, TemplateCall *written,
											 TemplateValue *self);

/* Each gives "otherwise" for an argument that was left out, and raises for one of another type. */
extern int64 template_integer_argument(const BuiltinCall *call, int index, int64 otherwise);
extern const char *template_string_argument(const BuiltinCall *call, int index,
											const char *otherwise);

static inline bool
template_flag_argument(const BuiltinCall *call, int index)
{
	return call->arguments[index] != NULL && template_is_true(call->arguments[index]);
}

/* Was it given, as something other than none? */
static inline bool
template_has_argument(const BuiltinCall *call, int index)
{
	return call->arguments[index] != NULL && call->arguments[index]->kind != TEMPLATE_NONE;
}

/* "expected" completes "It takes ...". */
pg_noreturn extern void template_type_error(const BuiltinCall *call, const TemplateValue *value,
											const char *expected);
pg_noreturn extern void template_argument_error(const BuiltinCall *call, const char *problem,
												const char *hint);

/* containers.c: as Python's dict.update() */
extern void template_update(const BuiltinCall *call, TemplateValue *dict);

/* json.c */
extern TemplateValue *template_filter_tojson(const BuiltinCall *call);

/* search.c */
extern List *template_split_lines(const char *text, bool keeps_ends);

/* sequences.c: the argument "attribute" of many filters */
extern List *template_key_path(TemplateValue *attribute);
extern TemplateValue *template_follow_path(TemplateEvaluator *evaluator, TemplateValue *item,
										   const List *path, TemplateValue *otherwise);
extern TemplateValue *template_comparison_key(TemplateEvaluator *evaluator, TemplateValue *item,
											  const List *path, bool is_case_sensitive);

#endif
