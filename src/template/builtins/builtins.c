/*
 * builtins.c
 *	  Finds and calls filters, tests and methods.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "template/builtins/builtins.h"
#include "template/eval/evaluator.h"

/*
 * Attributes that Python has and this language lacks.  They must not pass for undefined, nor, in
 * a dict, for the key of that name.
 */
static const char *const missing_attributes[] = {
	[TEMPLATE_INT] =
		" as_integer_ratio bit_count bit_length conjugate denominator from_bytes imag numerator real to_bytes ",
	[TEMPLATE_FLOAT] = " as_integer_ratio conjugate fromhex hex imag is_integer real ",
	[TEMPLATE_STRING] =
		" casefold encode expandtabs format_map isascii isidentifier isprintable istitle maketrans swapcase translate ",
	[TEMPLATE_DICT] = " fromkeys popitem ",
	[TEMPLATE_RANGE] = " count index start step stop ",
	[TEMPLATE_VIEW] = " isdisjoint mapping ",
	[TEMPLATE_ITERATOR] = " close send throw ",
};

const TemplateBuiltin *
template_find_builtin(const TemplateBuiltin *table, const char *name)
{
	for (; table->name != NULL; table++)
	{
		if (table->name[0] == name[0] && strcmp(table->name, name) == 0)
			return table;
	}
	return NULL;
}

const TemplateBuiltin *
template_find_filter(const char *name)
{
	static const TemplateBuiltin *const tables[] = {template_value_filters, template_text_filters,
													template_sequence_filters,
													template_iterator_filters};

	for (int i = 0; i < lengthof(tables); i++)
	{
		const TemplateBuiltin *filter = template_find_builtin(tables[i], name);

		if (filter != NULL)
			return filter;
	}
	template_unsupported(psprintf("filter \"%s\"", template_quotable(name)),
						 "Check its spelling, or compute the result in SQL.");
}

const TemplateBuiltin *
template_find_test(const char *name)
{
	const TemplateBuiltin *test = template_find_builtin(template_tests, name);

	if (test == NULL)
		template_unsupported(psprintf("test \"%s\"", template_quotable(name)),
							 "Check its spelling; \"==\" compares values.");
	return test;
}

/* Each word of the list has a space on either side. */
static bool
is_listed(const char *words, const char *name)
{
	size_t length = strlen(name);

	for (const char *space = words; space[1] != '\0'; space = strchr(space + 1, ' '))
	{
		if (strcspn(space + 1, " ") == length && strncmp(space + 1, name, length) == 0)
			return true;
	}
	return false;
}

static void
refuse_missing_attribute(const TemplateValue *value, const char *name)
{
	TemplateValueKind kind = template_is_integer(value) ? TEMPLATE_INT : value->kind;
	const char *missing = kind < lengthof(missing_attributes) ? missing_attributes[kind] : NULL;
	bool is_special = strncmp(name, "__", 2) == 0 && strcmp(name + strlen(name) - 2, "__") == 0;

	if (is_special || (missing != NULL && is_listed(missing, name)))
		template_unsupported(
			psprintf("%s attribute \"%s\"", template_kind_name(value), template_quotable(name)),
			kind == TEMPLATE_DICT ? "For the key of that name, use get()."
								  : "Compute the result in SQL.");
}

TemplateValue *
template_find_method(const TemplateValue *value, const char *name)
{
	const TemplateBuiltin *method = NULL;

	if (value->kind == TEMPLATE_STRING)
	{
		method = template_find_builtin(template_string_methods, name);
		if (method == NULL)
			method = template_find_builtin(template_search_methods, name);
	}
	else if (template_has_items(value))
	{
		method = template_find_builtin(template_sequence_methods, name);
		if (method == NULL && value->kind == TEMPLATE_LIST)
			method = template_find_builtin(template_list_methods, name);
	}
	else if (value->kind == TEMPLATE_DICT)
		method = template_find_builtin(template_dict_methods, name);

	if (method != NULL)
		return template_bind_builtin(method, value);
	refuse_missing_attribute(value, name);
	return NULL;
}

static TemplateValue *
call_bound_builtin(const TemplateCall *call)
{
	TemplateCall written = *call;
	ListCell *cell;

	foreach(cell, call->positional)
	{
		if (((TemplateValue *) lfirst(cell))->kind == TEMPLATE_STRING)
			template_check_unescaped(call->receiver, lfirst(cell));
	}
	return template_apply_builtin(call->callee->details, &written,
								  unconstify(TemplateValue *, call->receiver));
}

TemplateValue *
template_bind_builtin(const TemplateBuiltin *builtin, const TemplateValue *self)
{
	TemplateValue *function = template_function(builtin->name, call_bound_builtin);

	function->details = unconstify(TemplateBuiltin *, builtin);
	function->receiver = self;
	return function;
}

/* A lenient one is stored as it is, and is otherwise the nearest thing that the builtin takes. */
static List *
defined_arguments(const TemplateBuiltin *builtin, const List *values)
{
	List *defined = NIL;

	foreach_ptr(TemplateValue, value, values)
	{
		template_check_usable(value);
		defined = lappend(defined, value->kind != TEMPLATE_UNDEFINED	  ? value
								   : strcmp(builtin->name, "append") == 0 ? value
								   : (builtin->flags & TAKES_TEXT) != 0 ||
										   strcmp(builtin->name, "format") == 0
									   ? template_string("")
								   : (builtin->flags & CHANGES_SELF) != 0 ? template_list(NIL)
																		  : template_none());
	}
	return defined;
}

TemplateValue *
template_apply_builtin(const TemplateBuiltin *builtin, TemplateCall *written, TemplateValue *self)
{
	BuiltinCall call = {.self = self, .builtin = builtin, .written = written};

	check_stack_depth();
	template_check_memory(written->evaluator);
	written->function_name = builtin->name;

	if ((builtin->flags & TAKES_TEXT) != 0 && self->kind != TEMPLATE_STRING)
		call.self = template_string(template_value_text(self));
	if ((builtin->flags & TAKES_UNDEFINED) == 0)
	{
		if (template_is_lenient(call.self))
			call.self = template_list(NIL);
		template_check_defined(call.self);
		written->positional = defined_arguments(builtin, written->positional);
		written->keyword_values = defined_arguments(builtin, written->keyword_values);
	}
	if (builtin->required != ANY_ARGUMENTS)
		template_bind_arguments(written, builtin->parameters, builtin->required, call.arguments);
	return template_inherit_markup(self, builtin->function(&call));
}

void
template_type_error(const BuiltinCall *call, const TemplateValue *value, const char *expected)
{
	template_check_defined(value);
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("\"%s\" cannot take a value of type %s", call->builtin->name,
				   template_kind_name(value)),
			errhint("It takes %s.", expected));
}

void
template_argument_error(const BuiltinCall *call, const char *problem, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("\"%s\" failed: %s", call->builtin->name, problem), errhint("%s", hint));
}

int64
template_integer_argument(const BuiltinCall *call, int index, int64 otherwise)
{
	const TemplateValue *value = call->arguments[index];

	if (value == NULL)
		return otherwise;
	if (!template_is_integer(value))
		template_type_error(call, value, "an integer");
	return template_as_integer(value);
}

const char *
template_string_argument(const BuiltinCall *call, int index, const char *otherwise)
{
	const TemplateValue *value = call->arguments[index];

	if (value == NULL)
		return otherwise;
	if (value->kind != TEMPLATE_STRING)
		template_type_error(call, value, "a string");
	return value->string;
}
