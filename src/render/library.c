/*
 * library.c
 *	  Which macro a name means: one that the model's owner has stored, or a built-in one.
 *
 * Stored macros have one namespace, whatever package they came from.  As in dbt, a built-in macro
 * x is replaced everywhere by postgres__x or default__x, but by x only where it is called without
 * its package.  So a macro can wrap the built-in one of its own name.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/varlena.h"

#include "base/list.h"
#include "base/text.h"
#include "catalog/deployments.h"
#include "model/json.h"
#include "render/context.h"
#include "render/dbt_macros.h"
#include "render/ddl.h"
#include "render/library.h"
#include "render/packages.h"
#include "render/project_macros.h"

static const char *const dispatch_prefixes[] = {"postgres__", "default__"};

/* The template language's own. */
static const char *const language_names[] = {"caller", "cycler",  "dict",	   "joiner", "kwargs",
											 "lipsum", "loop",	  "namespace", "range",	 "return",
											 "self",   "varargs", "zip"};

Library *
library_create(Oid owner, const Deployment *deployment)
{
	Library *library = palloc(sizeof(Library));

	*library = (Library){.owner = owner,
						 .deployment = deployment,
						 .called = template_dict(),
						 .tested = template_dict(),
						 .packages = template_dict()};
	return library;
}

bool
library_is_reserved(const char *name)
{
	for (size_t i = 0; i < lengthof(language_names); i++)
		if (strcmp(name, language_names[i]) == 0)
			return true;
	return library_is_builtin_package(name) || context_has(name);
}

/* The macros of one deployment, as of one deploy. */
typedef struct Shelf
{
	const char *key;
	List *macros;
	struct Shelf *next;
} Shelf;

static Shelf *shelves;

static void
forget_shelves(void *unused)
{
	shelves = NULL;
}

/*
 * A deploy or a build renders thousands of templates, which share one copy until the client's
 * statement ends.  The project's digest tells whether another deploy has changed them meanwhile.
 */
static List *
deployed_macros(const Deployment *deployment)
{
	const char *key =
		psprintf("%s %s", dict_text(deployment->project, "macros"), deployment->schema);
	MemoryContext caller;
	MemoryContextCallback *callback;
	Shelf *shelf;
	List *loaded;

	for (shelf = shelves; shelf != NULL; shelf = shelf->next)
		if (strcmp(shelf->key, key) == 0)
			return shelf->macros;
	loaded = catalog_load_deployed(deployment->schema, DEPLOYED_MACRO, NULL);

	/* A background worker has no client, and does one job. */
	caller = MemoryContextSwitchTo(MessageContext != NULL ? MessageContext : TopMemoryContext);
	callback = palloc0(sizeof(MemoryContextCallback));
	callback->func = forget_shelves;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
	shelf = palloc(sizeof(Shelf));
	*shelf = (Shelf){pstrdup(key), NIL, shelves};
	foreach_ptr(const Deployed, macro, loaded)
	{
		shelf->macros = lappend(shelf->macros, palloc(sizeof(StoredMacro)));
		*(StoredMacro *) llast(shelf->macros) =
			(StoredMacro){pstrdup(macro->name), pstrdup(macro->body), pstrdup(macro->package)};
	}
	MemoryContextSwitchTo(caller);
	shelves = shelf;
	return shelf->macros;
}

/* All at once, so that a run cannot get half of a file that is being replaced. */
static void
load(Library *library)
{
	List *stored = library->deployment == NULL ? catalog_load_macros(library->owner)
											   : deployed_macros(library->deployment);

	library->macros = palloc0(sizeof(Macro) * list_length(stored));
	foreach_ptr(const StoredMacro, macro, stored)
		library->macros[library->count++].stored = *macro;
}

static int
compare_name(const void *key, const void *macro)
{
	const StoredMacro *wanted = key;
	const StoredMacro *stored = &((const Macro *) macro)->stored;
	int order = strcmp(wanted->name, stored->name);

	return order != 0 || wanted->package == NULL ? order : strcmp(wanted->package, stored->package);
}

Macro *
library_find_stored(Library *library, const char *package, const char *name)
{
	if (library->macros == NULL)
		load(library);
	return bsearch(&(StoredMacro){name, NULL, package}, library->macros, library->count,
				   sizeof(Macro), compare_name);
}

static Macro *
find_stored(Library *library, const char *name)
{
	return library_find_stored(library, NULL, name);
}

const Builtin *
library_find_builtin(const char *package, const char *name)
{
	const Builtin *builtin = NULL;

	for (size_t i = 0; i < lengthof(dispatch_prefixes); i++)
		if (strncmp(name, dispatch_prefixes[i], strlen(dispatch_prefixes[i])) == 0)
			name += strlen(dispatch_prefixes[i]);
	if (!library_is_builtin_package(package))
		return NULL;
	builtin = builtin_find(strcmp(package, "dbt") == 0 ? project_macros : dbt_utils_macros, name);
	if (builtin == NULL)
		builtin = builtin_find(ddl_functions, name);
	return builtin != NULL ? builtin : builtin_find(dbt_macros, name);
}

static Macro *
find_variant(Library *library, const char *name)
{
	Macro *macro = NULL;

	for (size_t i = 0; i < lengthof(dispatch_prefixes) && macro == NULL; i++)
		macro = find_stored(library, psprintf("%s%s", dispatch_prefixes[i], name));
	return macro;
}

/* Under its name with a prefix, a built-in macro is itself and nothing else. */
static Callee
find_builtin(Library *library, const Builtin *table, const char *name)
{
	const Builtin *builtin = builtin_find(table, name);

	if (builtin != NULL)
		return (Callee){find_variant(library, name), builtin};
	for (size_t i = 0; i < lengthof(dispatch_prefixes); i++)
		if (strncmp(name, dispatch_prefixes[i], strlen(dispatch_prefixes[i])) == 0)
			return (Callee){NULL, builtin_find(table, name + strlen(dispatch_prefixes[i]))};
	return (Callee){NULL};
}

static Callee
find_in_dbt_utils(Library *library, const char *name)
{
	Callee callee = find_builtin(library, dbt_utils_macros, name);
	Macro *stored = find_stored(library, name);

	/* A macro stored with its variant is the package's own, which may have newer parameters. */
	if (stored != NULL && (callee.macro != NULL || callee.builtin == NULL))
		return (Callee){stored};
	if (callee.builtin != NULL)
		return callee;

	/* Before version 1.0, the package had what dbt has now. */
	return find_builtin(library, dbt_macros,
						strcmp(name, "current_timestamp") == 0 ? "current_timestamp_backcompat"
															   : name);
}

Callee
library_find(Library *library, const char *package, const char *name)
{
	Callee callee = {NULL};

	if (library->deployment != NULL)
		return packages_find(library, package, name);
	if (text_equal(package, "dbt_utils"))
		return find_in_dbt_utils(library, name);
	if (text_equal(package, "dbt"))
		callee = find_builtin(library, dbt_macros, name);
	if (!callee_exists(callee))
		callee.macro = find_stored(library, name);
	if (!callee_exists(callee) && package == NULL)
		callee = find_builtin(library, dbt_macros, name);
	return callee;
}

Callee
library_dispatch(Library *library, const char *name, const char *namespace)
{
	Callee callee = {NULL};

	if (library->deployment != NULL)
		return packages_dispatch(library, name, namespace);
	callee.macro = find_variant(library, name);

	if (!callee_exists(callee))
		callee.builtin = builtin_find(dbt_macros, name);
	if (!callee_exists(callee))
		callee.builtin = builtin_find(dbt_utils_macros, name);
	return callee;
}

/*
 * One wrong letter, or two that changed places.  That is strict, since the name may as well be
 * that of a macro which is yet to be stored.
 */
static bool
is_near(const char *name, const char *known)
{
	int length = (int) strlen(name);
	int same = 0;

	if (length >= NAMEDATALEN || pg_strncasecmp(name, known, 1) != 0 || strcmp(name, known) == 0)
		return false;
	while (name[same] != '\0' && name[same] == known[same])
		same++;
	if (length == (int) strlen(known) && same + 1 < length && name[same] == known[same + 1] &&
		name[same + 1] == known[same] && strcmp(name + same + 2, known + same + 2) == 0)
		return true;
	return pg_strcasecmp(name, known) == 0 ||
		   varstr_levenshtein_less_equal(name, length, known, (int) strlen(known), 1, 1, 1, 1,
										 true) <= 1;
}

static const char *
near_builtin(const Builtin *table, const char *name)
{
	for (; table->name != NULL; table++)
		if (is_near(name, table->name))
			return table->name;
	return NULL;
}

static const char *
near_global(const char *name)
{
	ListCell *cell;

	foreach(cell, lappend(lappend(context_names(), "dbt"), "dbt_utils"))
		if (is_near(name, lfirst(cell)))
			return lfirst(cell);
	return NULL;
}

const char *
library_near_miss(const char *package, const char *name)
{
	const char *near;

	if (package == NULL)
		return near_global(name) != NULL ? near_global(name) : near_builtin(dbt_macros, name);
	if (!library_is_builtin_package(package))
		return near_global(package);
	near = near_builtin(strcmp(package, "dbt") == 0 ? dbt_macros : dbt_utils_macros, name);
	return near != NULL ? psprintf("%s.%s", package, near) : NULL;
}
