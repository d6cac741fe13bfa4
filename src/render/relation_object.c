/*
 * relation_object.c
 *	  What a template can do with a relation.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "base/sql.h"
#include "base/text.h"
#include "model/json.h"
#include "render/builtin.h"
#include "render/ephemeral.h"
#include "render/relation_object.h"
#include "template/operators.h"

enum
{
	PART_DATABASE,
	PART_SCHEMA,
	PART_IDENTIFIER,
	PART_COUNT
};

typedef struct Spelling
{
	TemplateValue header;
	Referent referent;
	bool is_left_out[PART_COUNT];
	bool is_unquoted[PART_COUNT];
	const char *type; /* dbt's word for it, or NULL if the relation does not exist */
} Spelling;

static const char *const part_names[] = {"database", "schema", "identifier"};

static TemplateValue *object_of(Spelling spelling, bool is_filtered);

/* In quotes unless told otherwise, so that it cannot fuse with a word beside it. */
static const char *
printed_name(const Spelling *spelling, bool is_filtered)
{
	const Referent *referent = &spelling->referent;
	const char *parts[] = {get_database_name(MyDatabaseId), referent->name.schema,
						   referent->name.name};
	List *printed = NIL;

	if (referent->is_ephemeral)
		return sql_always_quoted(ephemeral_name(referent, is_filtered));
	if (!is_filtered && (!referent->prints_database || parts[PART_SCHEMA] == NULL ||
						 spelling->is_left_out[PART_SCHEMA]))
		parts[PART_DATABASE] = NULL;
	for (int i = 0; i < PART_COUNT; i++)
		if (parts[i] != NULL && !spelling->is_left_out[i])
			printed =
				lappend(printed,
						pstrdup(spelling->is_unquoted[i] ? parts[i] : sql_always_quoted(parts[i])));
	return text_join(printed, ".");
}

static Spelling
spelling_of(const BoundCall *call)
{
	return *(const Spelling *) ((const TemplateValue *) call->self)->receiver;
}

static TemplateValue *
call_render(const BoundCall *call)
{
	Spelling spelling = spelling_of(call);

	call->pass->renderer->asks_for_all_rows = true;
	return template_string(printed_name(&spelling, false));
}

static TemplateValue *
call_policy(const BoundCall *call)
{
	Spelling spelling = spelling_of(call);
	bool *is_off = strcmp(call->name, "quote") == 0 ? spelling.is_unquoted : spelling.is_left_out;

	for (int i = 0; i < PART_COUNT; i++)
		if (builtin_is_given(call, i))
			is_off[i] = !builtin_flag(call, i);
	return object_of(spelling, false);
}

static Spelling
renamed(Spelling spelling, const char *schema, const char *identifier)
{
	ModelName name = spelling.referent.name;

	if (schema != NULL || identifier != NULL)
		spelling.referent = (Referent){
			{schema != NULL ? schema : name.schema, identifier != NULL ? identifier : name.name},
			.prints_database = spelling.referent.prints_database};
	return spelling;
}

static const char *
optional_text(const BoundCall *call, int index)
{
	return builtin_is_given(call, index) ? builtin_text(call, index) : NULL;
}

static TemplateValue *
call_replace_path(const BoundCall *call)
{
	return object_of(renamed(spelling_of(call), optional_text(call, PART_SCHEMA),
							 optional_text(call, PART_IDENTIFIER)),
					 false);
}

static TemplateValue *
call_incorporate(const BoundCall *call)
{
	Spelling spelling = spelling_of(call);

	if (call->arguments[0]->kind == TEMPLATE_DICT)
		spelling = renamed(spelling, dict_text(call->arguments[0], "schema"),
						   dict_text(call->arguments[0], "identifier"));
	if (builtin_is_given(call, 1))
		spelling.type = builtin_text(call, 1);
	return object_of(spelling, false);
}

static TemplateValue *
call_without_identifier(const BoundCall *call)
{
	Spelling spelling = spelling_of(call);

	spelling.is_left_out[PART_IDENTIFIER] = true;
	return object_of(spelling, false);
}

static TemplateValue *
call_information_schema(const BoundCall *call)
{
	return template_string(builtin_is_given(call, 0)
							   ? psprintf("information_schema.%s", builtin_text(call, 0))
							   : "information_schema");
}

static TemplateValue *
call_matches(const BoundCall *call)
{
	for (int i = 0; i < PART_COUNT; i++)
		if (builtin_is_given(call, i) &&
			!text_equal(builtin_text(call, i), dict_text(call->self, part_names[i])))
			return template_bool(false);
	return template_bool(true);
}

/* Packages tell a relation from a text by the type in its metadata. */
static TemplateValue *
call_get(const BoundCall *call)
{
	TemplateValue *value = template_get(call->self, call->arguments[0]);

	if (text_equal(call->arguments[0]->string, "metadata"))
	{
		value = template_dict();
		dict_set(value, "type", template_string("PostgresRelation"));
	}
	return value != NULL ? value : call->arguments[1];
}

static const Builtin methods[] = {
	{"get", {"key", "default=none"}, call_get},
	{"include", {"database?", "schema?", "identifier?"}, call_policy},
	{"incorporate", {"path=none", "type?"}, call_incorporate},
	{"information_schema", {"view_name?"}, call_information_schema},
	{"matches", {"database?", "schema?", "identifier?"}, call_matches},
	{"quote", {"database?", "schema?", "identifier?"}, call_policy},
	{"render", {NULL}, call_render},
	{"replace_path", {"database?", "schema?", "identifier?"}, call_replace_path},
	{"without_identifier", {NULL}, call_without_identifier},
	{NULL},
};

static TemplateValue *
resolve_attribute(const TemplateValue *object, const char *name, void *unused)
{
	TemplateValue *path = strcmp(name, "path") == 0 ? template_dict() : NULL;

	for (int i = 0; path != NULL && i < PART_COUNT; i++)
		dict_set(path, part_names[i], dict_get(object, part_names[i]));
	return builtin_find(methods, name) != NULL ? builtin_value(builtin_find(methods, name), object)
											   : path;
}

/* Two that name one table are equal, although only one of them may print its database. */
static TemplateValue *
operate(TemplateOperator op, const TemplateValue *left, const TemplateValue *right)
{
	if (op != OPERATOR_EQUAL || !template_object_has(left, resolve_attribute) ||
		!template_object_has(right, resolve_attribute))
		return NULL;
	return template_bool(text_equal(dict_text(left, "schema"), dict_text(right, "schema")) &&
						 text_equal(dict_text(left, "identifier"), dict_text(right, "identifier")));
}

static TemplateValue *
object_of(Spelling spelling, bool is_filtered)
{
	ModelName name = spelling.referent.name;
	TemplateValue *object = template_object(printed_name(&spelling, is_filtered));
	Spelling *self = palloc(sizeof(Spelling));

	*self = spelling;
	object->receiver = &self->header;
	template_set_resolver(object, resolve_attribute);
	template_object_details(object)->is_mapping = true;
	template_object_details(object)->operation = operate;
	dict_set(object, "database", template_string(get_database_name(MyDatabaseId)));
	dict_set(object, "schema", template_string_or_none(name.schema));
	dict_set(object, "name", template_string_or_none(name.name));
	dict_set(object, "identifier", template_string_or_none(name.name));
	dict_set(object, "table", template_string_or_none(name.name));
	dict_set(object, "type", template_string_or_none(spelling.type));
	dict_set(object, "is_table", template_bool(text_equal(spelling.type, "table")));
	dict_set(object, "is_view", template_bool(text_equal(spelling.type, "view")));
	dict_set(object, "is_materialized_view",
			 template_bool(text_equal(spelling.type, "materialized_view")));
	dict_set(object, "is_cte", template_bool(spelling.referent.is_ephemeral));
	return object;
}

TemplateValue *
relations_object(Referent referent, bool is_filtered)
{
	char kind = get_rel_relkind(referent.relation);

	return object_of((Spelling){.referent = referent,
								.type = kind == '\0'			  ? NULL
										: kind == RELKIND_VIEW	  ? "view"
										: kind == RELKIND_MATVIEW ? "materialized_view"
																  : "table"},
					 is_filtered);
}
