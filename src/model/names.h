/*
 * names.h
 *	  Finding a model by its name.
 */
#ifndef INCMODEL_MODEL_NAMES_H
#define INCMODEL_MODEL_NAMES_H

#include "catalog/models.h"
#include "model/options.h"

typedef struct ModelName
{
	const char *schema; /* NULL for a bare name */
	const char *name;
} ModelName;

/* Reads an SQL name, with or without a schema. */
extern ModelName names_parse(const char *spelling);

/* These return NULL if there is no such model, and raise if there are two. */
extern Model *names_find(ModelName name);

/* Also accepts a name as the status views show it, without quotes. */
extern Model *names_find_spelled(const char *spelling);

/* For a registration: a bare name means only a model in a schema of the search_path. */
extern Model *names_find_to_replace(ModelName name);

/*
 * For ref(): an exact match, or else one ignoring case.  Of several, the user's own comes first,
 * then one of "earlier", which holds ids, and then one of a role that the user trusts.
 */
extern Model *names_find_referenced(const char *name, const List *earlier);

/* Where the model's target is, or will be. */
extern ModelName names_of_target(const Model *model);

/* Where these options put it. */
extern ModelName names_wanted(const Model *model, const ModelOptions *options);

extern bool names_equal(ModelName left, ModelName right);

/* Only by the schema in its own name, and not by where its target is. */
extern Model *names_find_exactly(ModelName name);

#endif
