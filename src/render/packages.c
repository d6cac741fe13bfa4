/*
 * packages.c
 *	  Which macro a name means in a deployment, where each package has its own namespace.
 *
 * As in dbt, a bare name is looked for in the model's package, then in the project, then among
 * dbt's.
 */
#include "postgres.h"

#include "base/list.h"
#include "model/json.h"
#include "render/packages.h"

static const char *
root_of(const Library *library)
{
	return dict_text(library->deployment->project, "name");
}

bool
packages_has(const Library *library, const char *name)
{
	return library->deployment != NULL &&
		   dict_get(dict_part(library->deployment->project, "vars"), name) != NULL;
}

static List *
search_order(const Library *library, const char *namespace)
{
	List *packages = NIL;

	if (namespace == NULL)
		return list_make2(pstrdup(library->deployment->package), pstrdup(root_of(library)));
	foreach_ptr(const TemplateValue, package,
				dict_items(dict_part(library->deployment->project, "dispatch"), namespace))
		packages = lappend(packages, pstrdup(template_value_text(package)));
	return packages != NIL ? packages : list_make2(pstrdup(root_of(library)), pstrdup(namespace));
}

static Macro *
find_variant(Library *library, const char *name, const char *namespace)
{
	foreach_ptr(const char, package, search_order(library, namespace))
	{
		Macro *macro = library_find_stored(library, package, psprintf("postgres__%s", name));

		if (macro == NULL)
			macro = library_find_stored(library, package, psprintf("default__%s", name));
		if (macro != NULL)
			return macro;
	}
	return NULL;
}

/* A project replaces a built-in macro by a variant of it. */
static Callee
find_builtin(Library *library, const char *package, const char *name)
{
	Callee callee = {NULL, library_find_builtin(package, name)};

	if (callee.builtin != NULL && strcmp(callee.builtin->name, name) == 0)
		callee.macro = find_variant(library, name, package);
	return callee;
}

Callee
packages_find(Library *library, const char *package, const char *name)
{
	if (package != NULL)
		return packages_has(library, package)
				   ? (Callee){library_find_stored(library, package, name)}
				   : find_builtin(library, package, name);
	foreach_ptr(const char, own, search_order(library, NULL))
		if (library_find_stored(library, own, name) != NULL)
			return (Callee){library_find_stored(library, own, name)};
	return find_builtin(library, "dbt", name);
}

Callee
packages_dispatch(Library *library, const char *name, const char *namespace)
{
	Callee callee = {find_variant(library, name, namespace)};

	if (callee.macro == NULL)
		callee.builtin = library_find_builtin(namespace != NULL ? namespace : "dbt", name);
	return callee;
}
