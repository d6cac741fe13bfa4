/*
 * reach.c
 *	  What a template can do, in any branch and through the stored macros that it can call.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/list.h"
#include "base/text.h"
#include "model/json.h"
#include "render/context.h"
#include "render/reach.h"
#include "render/uses.h"

typedef struct MacroName
{
	const char *package; /* may be NULL */
	const char *name;	 /* NULL if the mention cannot be of a macro */
} MacroName;

/* dbt.is_incremental() is is_incremental(). */
static const char *
plain_name(const Mention *mention)
{
	return mention->attribute != NULL && strcmp(mention->name, "dbt") == 0 ? mention->attribute
																		   : mention->name;
}

static bool
calls_config(const Mention *mention)
{
	return mention->attribute == NULL && strcmp(mention->name, "config") == 0;
}

static MacroName
macro_name(const Mention *mention)
{
	if (mention->attribute != NULL && library_is_builtin_package(mention->name))
		return context_has(plain_name(mention)) ? (MacroName){NULL}
												: (MacroName){mention->name, mention->attribute};
	if (library_is_reserved(mention->name))
		return (MacroName){NULL};
	if (mention->attribute != NULL && !mention->is_variable)
		return (MacroName){mention->name, mention->attribute};
	if (mention->attribute == NULL && (mention->is_called || !mention->is_variable))
		return (MacroName){NULL, mention->name};
	return (MacroName){NULL};
}

static bool
has_entry(const TemplateValue *dict, const char *name)
{
	const TemplateValue *entry = template_get(dict, template_string(name));

	return entry != NULL && template_is_true(entry);
}

/* The stored macro that is meant, if any.  Notes how the name is used. */
static Macro *
follow(Library *library, const Mention *mention)
{
	MacroName name = macro_name(mention);
	Callee callee;

	if (strcmp(mention->name, "adapter") == 0 && text_equal(mention->attribute, "dispatch") &&
		mention->argument != NULL)
		return library_dispatch(library, mention->argument, mention->namespace).macro;
	library->has_var_method |= strcmp(mention->name, "var") == 0 && mention->attribute != NULL;
	if (name.name == NULL)
		return NULL;

	callee = library_find(library, name.package, name.name);
	if (mention->is_tested)
		dict_set(library->tested, name.name, template_bool(true));
	if (name.package == NULL && mention->is_called && !mention->is_variable)
		dict_set(library->called, name.name, template_bool(true));
	if (name.package != NULL && (mention->is_called || callee_exists(callee)) &&
		!has_entry(library->packages, name.package))
		dict_set(library->packages, name.package, template_bool(callee_exists(callee)));
	return callee.macro;
}

static void
note_use(TemplateUse *use, const Mention *mention)
{
	use->is_incremental |= strcmp(plain_name(mention), "is_incremental") == 0;
	use->watermark |= strcmp(plain_name(mention), "watermark") == 0;
	use->stream |= strcmp(plain_name(mention), "stream") == 0;
	use->batch |= text_equal(mention->name, "model") && text_equal(mention->attribute, "batch");
	use->own_target |= strcmp(plain_name(mention), "this") == 0;
}

static void
enqueue(Library *library, Macro *macro)
{
	if (macro == NULL || macro->parsed != NULL)
		return;
	macro->parsed = template_parse_macro(macro->stored.name, macro->stored.source);
	library->reached = lappend(library->reached, macro);
}

static void
spread_configuring(const List *macros)
{
	bool has_spread = true;
	ListCell *callee;

	while (has_spread)
	{
		has_spread = false;
		foreach_ptr(Macro, macro, macros)
		{
			CHECK_FOR_INTERRUPTS();
			foreach(callee, macro->configures ? NIL : macro->callees)
				if (((Macro *) lfirst(callee))->configures)
					has_spread = macro->configures = true;
		}
	}
}

/* Reads the reached macros from "first" on, and those that they add. */
static void
read_macros(Library *library, int first, TemplateUse *use)
{
	ListCell *cell;

	for (int i = first; i < list_length(library->reached); i++)
	{
		Macro *macro = list_nth(library->reached, i);

		foreach(cell, uses_in(macro->parsed))
		{
			Macro *callee = follow(library, lfirst(cell));

			CHECK_FOR_INTERRUPTS();
			note_use(use, lfirst(cell));
			macro->configures |= calls_config(lfirst(cell));
			enqueue(library, callee);
			if (callee != NULL)
				macro->callees = lappend(macro->callees, callee);
		}
	}
	spread_configuring(library->reached);
}

Reach
reach_template(Library *library, const Template *parsed)
{
	Reach reach = {.configuring_names = list_make1("config")};
	List *mentions = uses_in(parsed);
	List *callees = NIL;
	int first = list_length(library->reached);
	ListCell *mention;
	ListCell *callee;

	foreach(mention, mentions)
	{
		CHECK_FOR_INTERRUPTS();
		note_use(&reach.use, lfirst(mention));
		callees = lappend(callees, follow(library, lfirst(mention)));
		enqueue(library, llast(callees));
	}
	read_macros(library, first, &reach.use);

	forboth(mention, mentions, callee, callees)
	{
		const char *name = ((Mention *) lfirst(mention))->name;

		CHECK_FOR_INTERRUPTS();
		if (lfirst(callee) != NULL && ((Macro *) lfirst(callee))->configures &&
			!text_list_contains(reach.configuring_names, name))
			reach.configuring_names = lappend(reach.configuring_names, unconstify(char *, name));
	}
	return reach;
}

void
reach_macro(Library *library, Macro *macro)
{
	int first = list_length(library->reached);
	TemplateUse unwanted = {false};

	enqueue(library, macro);
	read_macros(library, first, &unwanted);
}

void
reach_report_missing(Library *library, const Template *parsed, const char *model)
{
	TemplateValue *reported = template_dict();

	foreach_ptr(const Mention, mention, uses_in(parsed))
	{
		MacroName name = macro_name(mention);
		const char *spelling;
		const char *near;

		CHECK_FOR_INTERRUPTS();
		if (name.name == NULL || !mention->is_called || mention->is_variable ||
			has_entry(library->tested, name.name) || has_entry(library->tested, mention->name) ||
			callee_exists(library_find(library, name.package, name.name)))
			continue;

		spelling = name.package != NULL ? psprintf("%s.%s", name.package, name.name) : name.name;
		near = library_near_miss(name.package, name.name);
		if (near != NULL)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
					errmsg("macro \"%s\" does not exist (%s)", spelling,
						   uses_position(parsed, mention)),
					errhint("Perhaps you meant \"%s\". If not, store the macro first.", near));
		if (!has_entry(reported, spelling))
			ereport(NOTICE,
					errmsg("model \"%s\": macro \"%s\" does not exist yet", model, spelling),
					errhint("Store it with incmodel_register_macros before the model runs."));
		dict_set(reported, spelling, template_bool(true));
	}
}
