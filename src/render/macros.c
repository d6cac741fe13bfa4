/*
 * macros.c
 *	  Storing macros, and handing them to a template.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "model/json.h"
#include "render/context.h"
#include "render/macros.h"
#include "render/packages.h"
#include "render/reach.h"
#include "template/operators.h"

/* dbt calls these itself, and many projects define them. */
static const char *const naming_macros[] = {"generate_alias_name", "generate_database_name",
											"generate_schema_name"};

static bool
is_naming_macro(const char *name)
{
	for (size_t i = 0; i < lengthof(naming_macros); i++)
		if (strcmp(name, naming_macros[i]) == 0)
			return true;
	return false;
}

static void
check_names(const List *macros)
{
	TemplateValue *seen = template_dict();
	ListCell *cell;

	foreach(cell, macros)
	{
		const char *name = ((TemplateMacroText *) lfirst(cell))->name;

		CHECK_FOR_INTERRUPTS();
		if (library_is_reserved(name))
			ereport(ERROR, errcode(ERRCODE_RESERVED_NAME),
					errmsg("a macro cannot take the place of \"%s\"", name),
					errhint("Rename the macro, or remove it from the file."));
		if (template_get(seen, template_string(name)) != NULL)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
					errmsg("macro \"%s\" is defined twice", name),
					errhint("Rename or remove one of them."));
		dict_set(seen, name, template_none());
	}
}

void
macros_register(const char *source)
{
	List *names = NIL;
	List *sources = NIL;
	List *skipped;
	List *macros;

	PreventCommandIfReadOnly("a registration");
	macros = template_split_macros(source, &skipped);
	check_names(macros);

	if (skipped != NIL)
		ereport(NOTICE,
				errmsg("skipping blocks that are not macros: %s", text_join(skipped, ", ")));
	else if (macros == NIL)
		ereport(WARNING, errmsg("the text defines no macro"),
				errhint("Pass the contents of a file of {%% macro %%} blocks, not its name."));
	foreach_ptr(const TemplateMacroText, macro, macros)
	{
		if (is_naming_macro(macro->name))
		{
			ereport(NOTICE, errmsg("skipping macro \"%s\", which has no effect here", macro->name),
					errhint("A target is named by the model's name and its options schema and "
							"alias, as they are."));
			continue;
		}
		names = lappend(names, unconstify(char *, macro->name));
		sources = lappend(sources, unconstify(char *, macro->source));
	}

	sql_connect();
	catalog_store_macros(GetUserId(), names, sources);
	SPI_finish();
}

static void
report_missing(const RenderPass *pass, const char *spelling)
{
	Renderer *renderer = pass->renderer;

	if (renderer->deployment != NULL)
	{
		renderer->has_guessed = false;
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("macro \"%s\" does not exist", spelling),
				errhint("Correct its name, or install the package that has it."));
	}
	pass_note_guess(pass);
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("macro \"%s\" does not exist", spelling),
			errhint("Store it with incmodel_register_macros, as role \"%s\", which owns the model.",
					GetUserNameFromId(renderer->model->owner, false)));
}

static TemplateValue *
call_missing(const TemplateCall *call)
{
	report_missing(call->host_state, call->function_name);
	return NULL;
}

static bool
is_among(const TemplateValue *dict, const char *name)
{
	return template_get(dict, template_string(name)) != NULL;
}

/* As dbt's own macro would: with every argument, by position. */
static TemplateValue *
call_replacement(const BoundCall *call)
{
	return template_call(call->written, template_macro(call->self), builtin_arguments(call), NIL,
						 NIL);
}

static TemplateValue *
callee_value(const RenderPass *pass, Callee callee)
{
	Builtin *replaced;

	if (callee.macro == NULL)
		return builtin_value(callee.builtin, NULL);
	if (callee.macro->parsed == NULL)
	{
		reach_macro(pass->renderer->library, callee.macro);
		if (callee.macro->configures)
			pass_check_foreseen(pass, false, "config");
	}
	if (callee.builtin == NULL)
		return template_macro(callee.macro->parsed);

	replaced = palloc(sizeof(Builtin));
	*replaced = *callee.builtin;
	replaced->function = call_replacement;
	return builtin_value(replaced, callee.macro->parsed);
}

static TemplateValue *
resolve_member(const TemplateValue *package, const char *name, void *state)
{
	RenderPass *pass = state;
	Library *library = pass->renderer->library;
	Callee callee;

	if (strcmp(package->string, "dbt") == 0 && context_has(name))
		return context_look_up(pass, name);
	callee = library_find(library, package->string, name);
	if (callee_exists(callee))
		return callee_value(pass, callee);
	pass_note_guess(pass);
	return is_among(library->tested, name)
			   ? NULL
			   : template_function(psprintf("%s.%s", package->string, name), call_missing);
}

static bool
is_package(const Library *library, const char *name)
{
	const TemplateValue *has_members = template_get(library->packages, template_string(name));

	return library_is_builtin_package(name) ||
		   (packages_has(library, name) && !is_among(library->called, name)) ||
		   (has_members != NULL && (has_members->boolean || !is_among(library->tested, name)));
}

TemplateValue *
macros_look_up(RenderPass *pass, const char *name)
{
	Library *library = pass->renderer->library;
	Callee callee;

	if (is_package(library, name))
	{
		TemplateValue *package = template_object(name);

		template_set_resolver(package, resolve_member);
		return package;
	}

	/* The macros were read if the template has a name that can be one. */
	if (library->macros == NULL || library_is_reserved(name))
		return NULL;
	callee = library_find(library, NULL, name);
	if (callee_exists(callee))
		return callee_value(pass, callee);
	if (is_among(library->tested, name))
		pass_note_guess(pass);
	else if (is_among(library->called, name))
		return template_function(name, call_missing);
	return NULL;
}

TemplateValue *
macros_override(RenderPass *pass, const char *name)
{
	const Deployment *deployment = pass->renderer->deployment;
	Callee callee = {NULL};

	if (deployment != NULL && dict_get(deployment->project, "overrides") != NULL &&
		dict_get(dict_get(deployment->project, "overrides"), name) != NULL)
		callee = packages_find(pass->renderer->library, NULL, name);
	return callee.macro != NULL ? callee_value(pass, callee) : NULL;
}

/* The receiver of "context", or of a package that is reached through it. */
typedef struct Scope
{
	TemplateValue header;
	RenderPass *pass;
	const char *package;
} Scope;

static TemplateValue *scope_object(RenderPass *pass, const char *package);

/* The name is computed, so nothing has been noted of it beforehand. */
static TemplateValue *
find_in_scope(const Scope *scope, const char *name)
{
	Library *library = scope->pass->renderer->library;
	Callee callee;

	if (scope->package == NULL && (library_is_builtin_package(name) || packages_has(library, name)))
		return scope_object(scope->pass, name);
	if (scope->package == NULL && context_has(name))
		return pass_look_up(scope->pass, name);
	callee = library_find(library, scope->package, name);
	return callee_exists(callee) ? callee_value(scope->pass, callee) : NULL;
}

static TemplateValue *
call_scope_get(const BoundCall *call)
{
	TemplateValue *value = find_in_scope(call->self, builtin_text(call, 0));

	return value != NULL ? value : call->arguments[1];
}

static TemplateValue *
resolve_in_scope(const TemplateValue *object, const char *name, void *unused)
{
	static const Builtin get = {"get", {"key", "default=none"}, call_scope_get};

	return strcmp(name, get.name) == 0 ? builtin_value(&get, object->receiver)
									   : find_in_scope((const Scope *) object->receiver, name);
}

static TemplateValue *
operate_on_scope(TemplateOperator op, const TemplateValue *left, const TemplateValue *right)
{
	if (op != OPERATOR_IN || !template_object_has(right, resolve_in_scope))
		return NULL;
	return template_bool(
		find_in_scope((const Scope *) right->receiver, template_value_text(left)) != NULL);
}

static TemplateValue *
scope_object(RenderPass *pass, const char *package)
{
	TemplateValue *object = template_object(package != NULL ? package : "context");
	Scope *scope = palloc(sizeof(Scope));

	*scope = (Scope){{TEMPLATE_NONE}, pass, package};
	object->receiver = &scope->header;
	template_set_resolver(object, resolve_in_scope);
	template_object_details(object)->operation = operate_on_scope;
	template_object_details(object)->is_mapping = true;
	return object;
}

TemplateValue *
macros_context(RenderPass *pass)
{
	return scope_object(pass, NULL);
}

static TemplateValue *
resolve_builtin(const TemplateValue *object, const char *name, void *pass)
{
	return context_look_up(pass, name);
}

TemplateValue *
macros_builtins(RenderPass *pass)
{
	TemplateValue *object = template_object("builtins");

	template_set_resolver(object, resolve_builtin);
	return object;
}

TemplateValue *
macros_dispatch(RenderPass *pass, const char *name, const char *namespace)
{
	Callee callee = library_dispatch(pass->renderer->library, name, namespace);

	if (!callee_exists(callee))
		report_missing(pass, psprintf("default__%s", name));
	return callee_value(pass, callee);
}

TemplateValue *
macros_call_builtin(const BoundCall *from, const char *name, List *arguments)
{
	Callee callee = library_find(from->pass->renderer->library, "dbt", name);

	return template_call(from->written, callee_value(from->pass, callee), arguments, NIL, NIL);
}
