/*
 * helpers.c
 *	  dbt's functions for messages, JSON and hooks.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "model/access.h"
#include "model/json.h"
#include "model/json_text.h"
#include "render/helpers.h"
#include "template/builtins/json.h"

/* A run renders its template several times, and a message is wanted from one of them only. */
static bool
is_news(const RenderPass *pass, const char *message)
{
	Renderer *renderer = pass->renderer;
	const TemplateValue *first;

	if (renderer->messages == NULL)
		return false;
	first = template_get(renderer->messages, template_string(message));

	if (first != NULL)
		return first->integer == pass->number;
	dict_set(renderer->messages, pstrdup(message), template_int(pass->number));
	return true;
}

/* Whoever may only run a model may not read its template, or what its queries return. */
static TemplateValue *
report(const BoundCall *call, int level)
{
	const RenderPass *pass = call->pass;
	const char *message = builtin_text(call, 0);

	if (pass->executes && access_caller_is_owner(pass->renderer->model) &&
		(pass->is_hook || is_news(pass, message)))
		ereport(level, errmsg("model \"%s\": %s", pass->renderer->model->name, message));
	return template_string("");
}

static TemplateValue *
call_log(const BoundCall *call)
{
	return report(call, builtin_flag(call, 1) ? NOTICE : DEBUG1);
}

static TemplateValue *
call_print(const BoundCall *call)
{
	return report(call, NOTICE);
}

static TemplateValue *
call_warn(const BoundCall *call)
{
	return report(call, WARNING);
}

static TemplateValue *
call_raise(const BoundCall *call)
{
	ereport(ERROR, errcode(ERRCODE_RAISE_EXCEPTION), errmsg("%s", builtin_text(call, 0)),
			errhint("The template raised this itself, with exceptions.%s().", call->name));
}

static TemplateValue *
call_tojson(const BoundCall *call)
{
	return template_string(template_json_text(call->arguments[0], builtin_flag(call, 2)));
}

static TemplateValue *
call_fromjson(const BoundCall *call)
{
	TemplateValue *value = json_text_read(builtin_text(call, 0));

	return value != NULL ? value : call->arguments[1];
}

static TemplateValue *
call_local_md5(const BoundCall *call)
{
	return template_string(TextDatumGetCString(
		DirectFunctionCall1(md5_text, CStringGetTextDatum(builtin_text(call, 0)))));
}

static TemplateValue *
hook_text(const BoundCall *call, bool in_transaction)
{
	TemplateValue *hook = template_dict();

	dict_set(hook, "sql", template_string(builtin_text(call, 0)));
	dict_set(hook, "transaction", template_bool(in_transaction));
	return template_string(template_json_text(hook, false));
}

static TemplateValue *
call_in_transaction(const BoundCall *call)
{
	return hook_text(call, true);
}

static TemplateValue *
call_outside_transaction(const BoundCall *call)
{
	return hook_text(call, false);
}

const Builtin helper_functions[] = {
	{"after_commit", {"sql"}, call_outside_transaction},
	{"before_begin", {"sql"}, call_outside_transaction},
	{"fromjson", {"string", "default=none"}, call_fromjson},
	{"in_transaction", {"sql"}, call_in_transaction},
	{"local_md5", {"value"}, call_local_md5},
	{"log", {"msg", "info=false"}, call_log},
	{"print", {"msg"}, call_print},
	{"tojson", {"value", "default=none", "sort_keys=false"}, call_tojson},
	{NULL},
};

TemplateValue *
helpers_exceptions(RenderPass *pass)
{
	static const Builtin methods[] = {
		{"raise_compiler_error", {"msg", "node?"}, call_raise},
		{"raise_database_error", {"msg", "node?"}, call_raise},
		{"raise_fail_fast_error", {"msg", "node?"}, call_raise},
		{"raise_not_implemented", {"msg"}, call_raise},
		{"warn", {"msg"}, call_warn},
		{NULL},
	};

	return builtin_object("exceptions", methods, NULL);
}
