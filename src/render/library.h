/*
 * library.h
 *	  Which macro a name means: one that the model's owner has stored, or a built-in one.
 */
#ifndef INCMODEL_RENDER_LIBRARY_H
#define INCMODEL_RENDER_LIBRARY_H

#include "catalog/macros.h"
#include "model/deployment.h"
#include "render/builtin.h"

typedef struct Macro
{
	StoredMacro stored;

	/* reach.c sets these. */
	Template *parsed;
	List *callees;	 /* Macro */
	bool configures; /* it calls config(), or one of its callees does */
} Macro;

/* With neither, there is no such macro.  With both, the macro takes the built-in one's place. */
typedef struct Callee
{
	Macro *macro;
	const Builtin *builtin;
} Callee;

typedef struct Library
{
	Oid owner;
	const Deployment *deployment; /* whose macros then stand in for the owner's */
	Macro *macros;				  /* by name; NULL until one is looked for */
	int count;

	/* What reach.c has found in the templates that it was given, and in the macros they reach. */
	List *reached;			 /* Macro */
	TemplateValue *called;	 /* a dict of the names that are called */
	TemplateValue *tested;	 /* a dict of the names that a template is prepared to miss */
	TemplateValue *packages; /* a dict of the names before a called one, and if any such exists */
	bool has_var_method;	 /* one of them says var.something */
} Library;

extern Library *library_create(Oid owner, const Deployment *deployment);

/* These two look in one place only, and return NULL if it is not there. */
extern Macro *library_find_stored(Library *library, const char *package, const char *name);
extern const Builtin *library_find_builtin(const char *package, const char *name);

/* Has the name a meaning that no macro can take? */
extern bool library_is_reserved(const char *name);

static inline bool
library_is_builtin_package(const char *name)
{
	return strcmp(name, "dbt") == 0 || strcmp(name, "dbt_utils") == 0;
}

static inline bool
callee_exists(Callee callee)
{
	return callee.macro != NULL || callee.builtin != NULL;
}

/* For package.name, or with no package, the bare name. */
extern Callee library_find(Library *library, const char *package, const char *name);

/* For adapter.dispatch(name, namespace).  The latter may be NULL. */
extern Callee library_dispatch(Library *library, const char *name, const char *namespace);

/* The built-in name that this one is probably a slip for, or NULL. */
extern const char *library_near_miss(const char *package, const char *name);

#endif
