/*
 * names.c
 *	  Finding a model by its name.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "base/list.h"
#include "base/role.h"
#include "base/text.h"
#include "model/access.h"
#include "model/names.h"

static bool
split_name(const char *spelling, ModelName *name)
{
	List *parts;

	if (!SplitIdentifierString(pstrdup(spelling), '.', &parts) || parts == NIL ||
		list_length(parts) > 2)
		return false;
	name->schema = list_length(parts) == 2 ? linitial(parts) : NULL;
	name->name = llast(parts);
	return name->name[0] != '\0' && !text_equal(name->schema, "");
}

/* Is the last part longer than an identifier?  split_name() cuts it without a word. */
static bool
is_too_long(const char *spelling)
{
	size_t length = 0;
	bool quoted = false;

	for (const char *c = text_trim(spelling); *c != '\0'; c++)
	{
		if (*c == '"' && !(quoted && c[1] == '"'))
			quoted = !quoted;
		else if (*c == '.' && !quoted)
			length = 0;
		else if (quoted || *c != ' ')
		{
			length++;
			c += *c == '"';
		}
	}
	return length >= NAMEDATALEN;
}

ModelName
names_parse(const char *spelling)
{
	ModelName name;

	if (!split_name(spelling, &name))
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("invalid name \"%s\"", spelling),
				errhint("Write name or schema.name, with double quotes where SQL needs them."));

	/* Two long names would silently be one model. */
	if (is_too_long(spelling))
		ereport(ERROR, errcode(ERRCODE_NAME_TOO_LONG), errmsg("name is too long"),
				errhint("Use at most %d bytes.", NAMEDATALEN - 1));
	return name;
}

ModelName
names_of_target(const Model *model)
{
	const char *table = OidIsValid(model->target) ? get_rel_name(model->target) : NULL;

	if (table == NULL)
		return (ModelName){model->target_schema, model->target_name};
	return (ModelName){get_namespace_name(get_rel_namespace(model->target)), table};
}

ModelName
names_wanted(const Model *model, const ModelOptions *options)
{
	return (ModelName){options->schema != NULL ? options->schema : model->schema,
					   options->alias != NULL ? options->alias : model->name};
}

bool
names_equal(ModelName left, ModelName right)
{
	return text_equal(left.schema, right.schema) && text_equal(left.name, right.name);
}

typedef bool (*Preference)(const Model *model, const List *earlier);

static bool
is_own(const Model *model, const List *earlier)
{
	return access_owner(model) == GetUserId();
}

static bool
is_earlier(const Model *model, const List *earlier)
{
	return list_member_int(earlier, model->id);
}

/* Whoever owns the model decides what a query that refers to it executes. */
static bool
is_trusted(const Model *model, const List *earlier)
{
	return role_is_trusted(access_owner(model));
}

/* Those that are preferred, or all if none is. */
static List *
prefer(List *models, Preference is_preferred, const List *earlier)
{
	List *preferred = NIL;
	ListCell *cell;

	foreach(cell, models)
		if (is_preferred(lfirst(cell), earlier))
			preferred = lappend(preferred, lfirst(cell));
	return preferred != NIL ? preferred : models;
}

/* Models that the user has nothing to do with cannot make the user's own names ambiguous. */
static Model *
only_match(List *models, const char *name)
{
	List *names = NIL;
	Model *match = NULL;

	models = prefer(models, is_own, NIL);
	if (list_length(models) <= 1)
		return models == NIL ? NULL : linitial(models);

	foreach_ptr(Model, model, models)
	{
		if (!access_concerns_user(model))
			continue;
		match = model;
		names = lappend(names, quote_qualified_identifier(model->schema, model->name));
	}
	if (list_length(names) > 1)
		ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
				errmsg("model name \"%s\" is ambiguous", name),
				errdetail("It could mean %s.", text_join(names, " or ")),
				errhint("Write the name with its schema."));
	return match;
}

Model *
names_find(ModelName name)
{
	List *models = catalog_find_models(name.name);
	List *moved_here = NIL;

	if (name.schema == NULL)
		return only_match(models, name.name);

	foreach_ptr(Model, model, models)
	{
		if (text_equal(model->schema, name.schema))
			return model;
		if (text_equal(names_of_target(model).schema, name.schema))
			moved_here = lappend(moved_here, model);
	}
	return only_match(moved_here, name.name);
}

Model *
names_find_spelled(const char *spelling)
{
	ModelName name;
	Model *model = NULL;

	if (split_name(spelling, &name) && !is_too_long(spelling))
		model = names_find(name);
	return model != NULL ? model : names_find((ModelName){NULL, spelling});
}

Model *
names_find_to_replace(ModelName name)
{
	List *on_path = NIL;

	if (name.schema != NULL)
		return names_find(name);
	foreach_oid(schema, fetch_search_path(false))
	{
		Model *model = names_find((ModelName){get_namespace_name(schema), name.name});

		/* A stranger's model does not take the name from everyone, but only its own place. */
		if (model != NULL && (access_concerns_user(model) || foreach_current_index(schema) == 0))
			on_path = lappend(on_path, model);
	}
	return on_path != NIL ? linitial(prefer(on_path, is_own, NIL)) : NULL;
}

Model *
names_find_referenced(const char *name, const List *earlier)
{
	List *models = catalog_find_models(name);
	Model *model;

	if (models == NIL)
		models = catalog_find_models_ignoring_case(name);
	model = only_match(
		prefer(prefer(prefer(models, is_own, NIL), is_earlier, earlier), is_trusted, NIL), name);
	if (model == NULL && strchr(name, '.') != NULL)
		model = names_find_spelled(name);
	return model;
}

Model *
names_find_exactly(ModelName name)
{
	foreach_ptr(Model, model, catalog_find_models(name.name))
		if (text_equal(model->schema, name.schema))
			return model;
	return NULL;
}
