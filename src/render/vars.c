/*
 * vars.c
 *	  var() and env_var().
 */
#include "postgres.h"

#include "model/json.h"
#include "render/context.h"
#include "render/library.h"
#include "render/vars.h"

#define MAX_NESTED_VARS 10
#define SECRET_PREFIX "DBT_ENV_SECRET"

static TemplateValue *
find_var(const BoundCall *call)
{
	RenderPass *pass = call->pass;
	const char *name = builtin_name(call, 0);
	TemplateValue *value;

	/* The rendered SQL is shown by incmodel_compile, and kept in views and in errors. */
	if (strncmp(name, SECRET_PREFIX, strlen(SECRET_PREFIX)) == 0)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("a model cannot use the secret \"%s\"", name),
			errhint(
				"Keep the value in a table that only the model's owner can read. If it is no secret, give it another name."));

	/* A template can change a list or dict, and the next pass must not see that. */
	if (pass->vars == NULL)
		pass->vars = template_copy(pass->renderer->vars);
	value = dict_get(pass->renderer->deployment != NULL && strcmp(call->name, "env_var") == 0
						 ? dict_part(pass->renderer->deployment->project, "env")
						 : pass->vars,
					 name);
	if (value != NULL || call->arguments[1] != NULL)
		return value != NULL ? value : call->arguments[1];

	if (!pass->renderer->request.only_parses)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_PARAMETER),
				errmsg("%s \"%s\" is not set", call->name, name),
				errhint("Set it, or give %s() a default as its second argument.", call->name));
	pass_note_guess(pass);
	return template_none();
}

/* Like "{{ ref('x') }}" or "{{ target.schema }}_raw", but unlike the array "{{1,2},{3,4}}". */
static bool
is_template(const TemplateValue *value)
{
	const char *name = value->kind == TEMPLATE_STRING ? strstr(value->string, "{{") : NULL;
	size_t length;

	if (name == NULL)
		return false;
	name += strspn(name, "{ ");
	length = strspn(name, "abcdefghijklmnopqrstuvwxyz_");
	return (name[length] == '(' || name[length] == '.') && context_has(pnstrdup(name, length));
}

static TemplateValue *
call_var(const BoundCall *call)
{
	RenderPass *pass = call->pass;
	TemplateValue *value = find_var(call);

	if (value == call->arguments[1] ||
		!(is_template(value) ||
		  (pass->renderer->deployment != NULL && value->kind == TEMPLATE_STRING &&
		   strchr(value->string, '{') != NULL)))
		return value;
	if (++pass->var_depth > MAX_NESTED_VARS)
		ereport(ERROR, errcode(ERRCODE_STATEMENT_TOO_COMPLEX),
				errmsg("vars are nested more than %d levels deep", MAX_NESTED_VARS),
				errhint("Check that the value of var \"%s\" does not use itself.",
						builtin_name(call, 0)));
	value = template_string(pass_render(pass, value->string));
	pass->var_depth--;
	return value;
}

static TemplateValue *
call_has_var(const BoundCall *call)
{
	return template_bool(dict_get(call->pass->renderer->vars, builtin_name(call, 0)) != NULL);
}

/* An object only where it has to be: unlike a function, an object could be printed by mistake. */
TemplateValue *
vars_var(RenderPass *pass)
{
	static const Builtin var = {"var", {"name", "default?"}, call_var};
	static const Builtin methods[] = {{"has_var", {"name"}, call_has_var}, {NULL}};

	return pass->renderer->library->has_var_method ? builtin_callable_object(&var, methods)
												   : builtin_value(&var, NULL);
}

/* The server's environment is no business of a model's.  Its values would all be strings. */
TemplateValue *
vars_env_var(const BoundCall *call)
{
	TemplateValue *value = find_var(call);

	if (value == call->arguments[1])
		return value;
	if (value->kind == TEMPLATE_BOOL)
		return template_string(value->boolean ? "true" : "false");
	return template_string(template_value_text(value));
}
