/*
 * builtin.c
 *	  Functions and methods that a template can call, declared in tables.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "model/json.h"
#include "render/builtin.h"
#include "template/operators.h"

/* The receiver of a function that builtin_value() made. */
typedef struct Binding
{
	TemplateValue header;
	const Builtin *builtin;
	const void *self;
} Binding;

const Builtin *
builtin_find(const Builtin *table, const char *name)
{
	for (; table->name != NULL; table++)
		if (strcmp(table->name, name) == 0)
			return table;
	return NULL;
}

static TemplateValue *
default_value(const char *spelling)
{
	if (strcmp(spelling, "none") == 0)
		return template_none();
	if (strcmp(spelling, "true") == 0 || strcmp(spelling, "false") == 0)
		return template_bool(spelling[0] == 't');
	if (strcmp(spelling, "[]") == 0)
		return template_list(NIL);
	if (strcmp(spelling, "{}") == 0)
		return template_dict();
	if (isdigit((unsigned char) spelling[0]))
		return template_int(pg_strtoint64(spelling));
	return template_string(spelling);
}

static void
bind_arguments(BoundCall *call, const char *const *parameters)
{
	const char *names[BUILTIN_MAX_PARAMETERS + 1] = {NULL};
	int required = 0;

	for (int i = 0; parameters[i] != NULL; i++)
	{
		size_t length = strcspn(parameters[i], "=?");

		names[i] = pnstrdup(parameters[i], length);
		if (parameters[i][length] == '\0')
			required++;
	}
	template_bind_arguments(call->written, names, required, call->arguments);

	for (int i = 0; parameters[i] != NULL; i++)
	{
		const char *equals = strchr(parameters[i], '=');
		TemplateValue *given = call->arguments[i];

		/* A macro often hands on a parameter of its own that it was not given. */
		if (given != NULL && given->kind == TEMPLATE_UNDEFINED)
			call->arguments[i] = i < required || (equals == NULL && template_is_lenient(given))
									 ? template_for_host(given)
									 : NULL;

		if (call->arguments[i] == NULL && equals != NULL)
			call->arguments[i] = default_value(equals + 1);
	}
}

static TemplateValue *
call_builtin(const TemplateCall *written)
{
	const Binding *binding = (const Binding *) written->receiver;
	const Builtin *builtin = binding->builtin;
	BoundCall call = {written->host_state, builtin->name, binding->self, .written = written};
	const char *texts[BUILTIN_MAX_PARAMETERS];

	check_stack_depth();
	bind_arguments(&call, builtin->parameters);
	if (builtin->function != NULL)
		return builtin->function(&call);

	for (int i = 0; builtin->parameters[i] != NULL; i++)
		texts[i] = builtin_text(&call, i);
	return template_string(builtin_expand(builtin->sql, texts));
}

TemplateValue *
builtin_value(const Builtin *builtin, const void *self)
{
	TemplateValue *function = template_function(builtin->name, call_builtin);
	Binding *binding = palloc(sizeof(Binding));

	*binding = (Binding){{TEMPLATE_NONE}, builtin, self};
	function->receiver = &binding->header;
	function->takes_undefined = true;
	return function;
}

TemplateValue *
builtin_object(const char *text, const Builtin *methods, const void *self)
{
	TemplateValue *object = template_object(text);

	for (; methods->name != NULL; methods++)
		dict_set(object, methods->name, builtin_value(methods, self));
	return object;
}

TemplateValue *
builtin_callable_object(const Builtin *builtin, const Builtin *methods)
{
	TemplateValue *object = builtin_object(builtin->name, methods, NULL);
	const TemplateValue *function = builtin_value(builtin, NULL);

	object->function = function->function;
	object->receiver = function->receiver;
	object->takes_undefined = true;
	return object;
}

List *
builtin_arguments(const BoundCall *call)
{
	List *arguments = NIL;

	for (int i = 0; i < BUILTIN_MAX_PARAMETERS && call->arguments[i] != NULL; i++)
		arguments = lappend(arguments, call->arguments[i]);
	return arguments;
}

const char *
builtin_text(const BoundCall *call, int index)
{
	return template_value_text(call->arguments[index]);
}

const char *
builtin_name(const BoundCall *call, int index)
{
	const TemplateValue *value = call->arguments[index];

	if (value->kind != TEMPLATE_STRING || value->string[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s() takes a name, not \"%s\"", call->name, template_value_text(value)),
				errhint("Write the name in quotes."));
	return value->string;
}

static void
reject_kind(const BoundCall *call, int index, const char *wanted, const char *hint)
{
	const Builtin *builtin = ((const Binding *) call->written->receiver)->builtin;
	const char *parameter = builtin->parameters[index];

	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("argument \"%.*s\" of %s() must be %s, not %s", (int) strcspn(parameter, "=?"),
				   parameter, call->name, wanted, template_kind_name(call->arguments[index])),
			errhint("%s", hint));
}

int64
builtin_integer(const BoundCall *call, int index)
{
	if (call->arguments[index]->kind != TEMPLATE_INT)
		reject_kind(call, index, "an integer", "Write a whole number without quotes.");
	return call->arguments[index]->integer;
}

/* Python would take a string for its letters, which nobody means. */
List *
builtin_items(const BoundCall *call, int index)
{
	const TemplateValue *value = call->arguments[index];

	if (value->kind == TEMPLATE_STRING || value->kind == TEMPLATE_NONE || template_is_number(value))
		reject_kind(call, index, "a list", "Put it in brackets, as in ['a', 'b'].");
	return template_elements(value);
}

List *
builtin_texts(const BoundCall *call, int index)
{
	List *texts = NIL;
	ListCell *cell;

	foreach(cell, builtin_items(call, index))
		texts = lappend(texts, unconstify(char *, template_value_text(lfirst(cell))));
	return texts;
}

void
builtin_append(StringInfo result, const char *text)
{
	CHECK_FOR_INTERRUPTS();
	template_append_text(result, text, strlen(text));
}

TemplateValue *
builtin_join(const List *texts, const char *separator)
{
	StringInfoData result;
	ListCell *cell;

	initStringInfo(&result);
	foreach(cell, texts)
	{
		if (foreach_current_index(cell) > 0)
			builtin_append(&result, separator);
		builtin_append(&result, lfirst(cell));
	}
	return template_finish_string(&result);
}

const char *
builtin_expand(const char *pattern, const char *const *texts)
{
	StringInfoData result;

	initStringInfo(&result);
	for (const char *at = pattern; *at != '\0'; at++)
	{
		if (*at == '$')
			builtin_append(&result, texts[*++at - '1']);
		else
			appendStringInfoChar(&result, *at);
	}
	return template_finish_string(&result)->string;
}

const char *
builtin_doubled(const char *text, char quote)
{
	StringInfoData result;

	initStringInfo(&result);
	for (; *text != '\0'; text++)
	{
		if (*text == quote)
			appendStringInfoChar(&result, quote);
		appendStringInfoChar(&result, *text);
	}
	return template_finish_string(&result)->string;
}

const char *
builtin_quoted(const char *name)
{
	return psprintf("\"%s\"", builtin_doubled(name, '"'));
}
