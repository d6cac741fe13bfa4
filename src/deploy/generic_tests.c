/*
 * generic_tests.c
 *	  Turning the tests in a project's properties into templates that call their macros.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "deploy/findings.h"
#include "deploy/generic_tests.h"
#include "deploy/nodes.h"
#include "deploy/yaml.h"
#include "model/json.h"
#include "model/option_values.h"

/* These may stand beside a test's arguments. */
static const char *const settings[] = {
	"alias",  "database", "enabled",		"error_if",			 "fail_calc", "limit",	 "meta",
	"schema", "severity", "store_failures", "store_failures_as", "tags",	  "warn_if", "where"};
static const char *const functions[] = {"doc(", "env_var(", "ref(", "source(", "var("};

typedef struct Declaration
{
	Deploy *deploy;
	ProjectNode *owner;
	bool is_source;
	const TemplateValue *column; /* or NULL */
	TemplateValue *entry;
	Place place;
	List **tests;

	const char *macro; /* with any package */
	const char *name;
	TemplateValue *arguments;
	TemplateValue *config;
	StringInfoData preamble;
} Declaration;

static bool
is_setting(const char *key)
{
	for (size_t i = 0; i < lengthof(settings); i++)
		if (strcmp(key, settings[i]) == 0)
			return true;
	return false;
}

/* 'unique', {'unique': {...}} or {'test_name': 'unique', ...} */
static void
read_declaration(Declaration *declaration)
{
	TemplateValue *entry = template_copy(declaration->entry);
	TemplateValue *body = template_dict();

	if (entry->kind == TEMPLATE_STRING)
		declaration->macro = entry->string;
	else if (dict_text(entry, "test_name") != NULL)
		declaration->macro = template_value_text(dict_take(body = entry, "test_name"));
	else if (entry->kind == TEMPLATE_DICT && list_length(entry->keys) == 1)
		body = dict_part(entry, declaration->macro = template_value_text(linitial(entry->keys)));
	if (declaration->macro == NULL ||
		declaration->macro[strspn(declaration->macro, NAME_LETTERS ".")] != '\0')
		option_reject(declaration->entry, "tests",
					  "a test's name, or that name as the only key of a mapping");

	declaration->name = dict_text(body, "name");
	declaration->config = dict_part(body, "config");
	declaration->arguments = dict_part(body, "arguments");
	foreach_ptr(TemplateValue, key, body->keys)
		if (is_setting(key->string))
			template_set(declaration->config, key, template_get(body, key));
		else if (!text_list_contains(list_make4("arguments", "config", "description", "name"),
									 key->string))
			template_set(declaration->arguments, key, template_get(body, key));
	if (declaration->column != NULL)
	{
		const char *column = dict_text(declaration->column, "name");

		dict_set(declaration->arguments, "column_name",
				 template_string(dict_flag(declaration->column, "quote", false)
									 ? sql_always_quoted(column)
									 : column));
	}
}

/* An expression for a text.  dbt takes one that is a call of ref() or the like for that call. */
static const char *
text_expression(Declaration *declaration, const TemplateValue *value)
{
	const char *text = text_trim(value->string);
	size_t length = strlen(text);
	const char *variable = psprintf("incmodel_argument_%d", declaration->preamble.len);

	for (size_t i = 0; i < lengthof(functions); i++)
		if (strncmp(text, functions[i], strlen(functions[i])) == 0 && text[length - 1] == ')')
			return text;
	if (strstr(text, "{{") == NULL && strstr(text, "{%") == NULL)
		return dict_literal(value);
	if (strncmp(text, "{{", 2) == 0 && strstr(text, "}}") == text + length - 2 && text[2] != '-' &&
		text[length - 3] != '-')
		return psprintf("(%.*s)", (int) length - 4, text + 2);
	appendStringInfo(&declaration->preamble, "{%% set %s %%}%s{%% endset %%}", variable,
					 value->string);
	return variable;
}

static const char *
expression_of(Declaration *declaration, const TemplateValue *value)
{
	List *parts = NIL;

	check_stack_depth();
	if (value->kind == TEMPLATE_STRING)
		return text_expression(declaration, value);
	if (value->kind != TEMPLATE_DICT && value->kind != TEMPLATE_LIST)
		return dict_literal(value);
	foreach_ptr(const TemplateValue, item, value->items)
		parts = lappend(
			parts, psprintf("%s%s%s",
							value->keys != NIL
								? dict_literal(list_nth(value->keys, foreach_current_index(item)))
								: "",
							value->keys != NIL ? ": " : "", expression_of(declaration, item)));
	return psprintf(value->kind == TEMPLATE_DICT ? "{ %s }" : "[%s]", text_join(parts, ", "));
}

static char *
macro_call(const char *macro)
{
	const char *dot = strrchr(macro, '.');

	return dot != NULL ? psprintf("%.*s.test_%s", (int) (dot - macro), macro, dot + 1)
					   : psprintf("test_%s", macro);
}

static char *
template_of(Declaration *declaration)
{
	const ProjectNode *owner = declaration->owner;
	const char *model =
		declaration->is_source
			? owner->text
			: psprintf("builtins.ref(%s)", dict_literal(template_string(owner->model_name)));
	const char *arguments = expression_of(declaration, declaration->arguments);

	return psprintf(
		"%s{%% set incmodel_rows = %s %%}{{ %s(model=('(select * from ' ~ incmodel_rows ~ ' where ' ~ config.get('where') ~ ') dbt_subquery') "
		"if config.get('where') else incmodel_rows, **%s) }}",
		declaration->preamble.data, model, macro_call(declaration->macro), arguments);
}

/* As dbt does, but with no arguments in it besides the column. */
static const char *
usual_name(const Declaration *declaration)
{
	const char *column = dict_text(declaration->arguments, "column_name");
	char *name = psprintf("%s%s_%s%s%s", declaration->is_source ? "source_" : "",
						  declaration->macro, declaration->owner->model_name,
						  column != NULL ? "_" : "", column != NULL ? column : "");

	for (char *at = name; *(at += strspn(at, NAME_LETTERS)) != '\0';)
		*at = '_';
	return name;
}

static bool
is_plain_name(const char *text)
{
	return text != NULL && text[strspn(text, NAME_LETTERS)] == '\0';
}

/* Such a test looks only at the rows that a run has written. */
static TemplateValue *
as_built_in(const Declaration *declaration)
{
	const TemplateValue *arguments = declaration->arguments;
	TemplateValue *test = template_copy(declaration->arguments);

	if (!text_list_contains(list_make4("accepted_values", "not_null", "relationships", "unique"),
							declaration->macro) ||
		!render_macro_is_built_in(declaration->owner->package->renderer,
								  macro_call(declaration->macro)) ||
		!is_plain_name(dict_text(arguments, "column_name")) ||
		(dict_get(arguments, "field") != NULL &&
		 (!is_plain_name(dict_text(arguments, "field")) ||
		  strstr(template_value_text(arguments), "ref(") == NULL)) ||
		strstr(template_value_text(arguments), "{{") != NULL ||
		(dict_get(arguments, "values") != NULL &&
		 dict_get(arguments, "values")->kind != TEMPLATE_LIST))
		return NULL;
	dict_set(test, "test_name", template_string(declaration->macro));
	return test;
}

static void
add_test(void *state)
{
	Declaration *declaration = state;
	ProjectNode *owner = declaration->owner;
	GenericTest *test = palloc(sizeof(GenericTest));
	TemplateValue *properties = template_dict();

	read_declaration(declaration);
	initStringInfo(&declaration->preamble);
	*test = (GenericTest){
		nodes_create(ROLE_TEST, owner->package,
					 declaration->name != NULL ? declaration->name : usual_name(declaration),
					 owner->inner_path, declaration->place),
		declaration->is_source ? NULL : owner, as_built_in(declaration)};
	dict_set(properties, "config", yaml_render(owner->package, declaration->config));
	test->node->properties = properties;
	test->node->text = template_of(declaration);
	*declaration->tests = lappend(*declaration->tests, test);
}

static void
add_tests_in(Declaration declaration, const TemplateValue *mapping)
{
	Place around = yaml_place(mapping, declaration.owner->properties_place);

	foreach_ptr(TemplateValue, entry,
				list_concat_copy(dict_items(mapping, "tests"), dict_items(mapping, "data_tests")))
	{
		Declaration own = declaration;

		own.entry = entry;
		own.place = yaml_place(entry, around);
		(void) findings_try(own.deploy, own.place, own.owner->name, add_test, &own);
	}
}

List *
generic_tests_of(Deploy *deploy, ProjectNode *owner, bool is_source)
{
	List *tests = NIL;

	add_tests_in((Declaration){deploy, owner, is_source, .tests = &tests}, owner->properties);
	foreach_ptr(const TemplateValue, column, dict_items(owner->properties, "columns"))
		add_tests_in((Declaration){deploy, owner, is_source, column, .tests = &tests}, column);
	return tests;
}
