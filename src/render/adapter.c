/*
 * adapter.c
 *	  dbt's "adapter" and "api": what a template can learn of relations and their columns.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/sql.h"
#include "model/json.h"
#include "render/adapter.h"
#include "render/macros.h"
#include "render/relations.h"

/* What dbt takes for the size of a string that has no limit. */
#define UNLIMITED_STRING_SIZE 256

/* A column's type, with any domain resolved. */
typedef struct ColumnType
{
	Oid type;
	int32 modifier;
} ColumnType;

/* A role that was granted only some columns is shown only those, as information_schema does. */
List *
adapter_columns(Oid relation)
{
	TupleDesc all = sql_table_columns(relation);
	bool hides_some =
		pg_class_aclcheck(relation, GetUserId(), ACL_SELECT) != ACLCHECK_OK &&
		pg_attribute_aclcheck_all(relation, GetUserId(), ACL_SELECT, ACLMASK_ANY) == ACLCHECK_OK;
	List *columns = NIL;

	for (int i = 0; i < all->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(all, i);

		if (!column->attisdropped &&
			(!hides_some || pg_attribute_aclcheck(relation, column->attnum, GetUserId(),
												  ACL_SELECT) == ACLCHECK_OK))
			columns = lappend(columns, column);
	}
	return columns;
}

static bool
is_string(Oid type)
{
	return type == TEXTOID || type == VARCHAROID || type == BPCHAROID;
}

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

static bool
is_float(Oid type)
{
	return type == FLOAT4OID || type == FLOAT8OID;
}

static TemplateValue *
call_is_string(const BoundCall *call)
{
	return template_bool(is_string(((const ColumnType *) call->self)->type));
}

static TemplateValue *
call_is_integer(const BoundCall *call)
{
	return template_bool(is_integer(((const ColumnType *) call->self)->type));
}

static TemplateValue *
call_is_float(const BoundCall *call)
{
	return template_bool(is_float(((const ColumnType *) call->self)->type));
}

static TemplateValue *
call_is_numeric(const BoundCall *call)
{
	return template_bool(((const ColumnType *) call->self)->type == NUMERICOID);
}

static TemplateValue *
call_is_number(const BoundCall *call)
{
	Oid type = ((const ColumnType *) call->self)->type;

	return template_bool(is_integer(type) || is_float(type) || type == NUMERICOID);
}

static TemplateValue *
character_limit(const ColumnType *column)
{
	return is_string(column->type) && column->modifier >= 0
			   ? template_int(column->modifier - VARHDRSZ)
			   : template_none();
}

static TemplateValue *
call_string_size(const BoundCall *call)
{
	TemplateValue *limit = character_limit(call->self);

	if (!is_string(((const ColumnType *) call->self)->type))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("string_size() was called on a column that is not a string"),
				errhint("Ask is_string() first."));
	return limit->kind == TEMPLATE_INT ? limit : template_int(UNLIMITED_STRING_SIZE);
}

static const Builtin column_methods[] = {
	{"is_float", {NULL}, call_is_float},
	{"is_integer", {NULL}, call_is_integer},
	{"is_number", {NULL}, call_is_number},
	{"is_numeric", {NULL}, call_is_numeric},
	{"is_string", {NULL}, call_is_string},
	{"string_size", {NULL}, call_string_size},
	{NULL},
};

/* As information_schema.columns has it, where dbt reads it. */
static const char *
standard_type_name(Oid type)
{
	if (type_is_array(type))
		return "ARRAY";
	if (GetSysCacheOid1(TYPEOID, Anum_pg_type_typnamespace, ObjectIdGetDatum(type)) !=
		PG_CATALOG_NAMESPACE)
		return "USER-DEFINED";
	return format_type_be(type);
}

static TemplateValue *
column_object(Form_pg_attribute attribute)
{
	const char *name = NameStr(attribute->attname);
	ColumnType *column = palloc(sizeof(ColumnType));
	TemplateValue *object = builtin_object(psprintf("<Column %s>", name), column_methods, column);
	bool has_size;

	column->modifier = attribute->atttypmod;
	column->type = getBaseTypeAndTypmod(attribute->atttypid, &column->modifier);
	has_size = column->modifier >= 0 && (is_string(column->type) || column->type == NUMERICOID);

	dict_set(object, "name", template_string(name));
	dict_set(object, "column", template_string(name));
	dict_set(object, "quoted", template_string(builtin_quoted(name)));
	dict_set(object, "dtype", template_string(standard_type_name(column->type)));
	dict_set(object, "data_type",
			 template_string(has_size ? format_type_with_typemod(
											is_string(column->type) ? VARCHAROID : column->type,
											column->modifier)
									  : standard_type_name(column->type)));
	dict_set(object, "char_size", character_limit(column));
	return object;
}

static TemplateValue *
call_get_columns_in_relation(const BoundCall *call)
{
	Oid relation = pass_executes(call->pass)
					   ? relations_of_value(call->arguments[0], call->name).relation
					   : InvalidOid;
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, OidIsValid(relation) ? adapter_columns(relation) : NIL)
		columns = lappend(columns, column_object(lfirst(cell)));
	return template_list(columns);
}

static TemplateValue *
object_if_exists(Referent referent)
{
	return OidIsValid(referent.relation) ? relations_object(referent, false) : template_none();
}

static TemplateValue *
call_load_relation(const BoundCall *call)
{
	if (!pass_executes(call->pass))
		return template_none();
	return object_if_exists(relations_of_value(call->arguments[0], call->name));
}

/* The arguments are a database, a schema and a name. */
static Referent
named_relation(const BoundCall *call)
{
	if (builtin_is_given(call, 0) &&
		pg_strcasecmp(builtin_name(call, 0), get_database_name(MyDatabaseId)) != 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("%s() cannot look into database \"%s\"", call->name, builtin_name(call, 0)),
				errhint("Pass target.database."));
	return relations_find((ModelName){builtin_is_given(call, 1) ? builtin_name(call, 1) : NULL,
									  builtin_name(call, 2)});
}

static TemplateValue *
call_get_relation(const BoundCall *call)
{
	return pass_executes(call->pass) ? object_if_exists(named_relation(call)) : template_none();
}

static TemplateValue *
call_create_relation(const BoundCall *call)
{
	return relations_object(named_relation(call), false);
}

static TemplateValue *
call_check_schema_exists(const BoundCall *call)
{
	return template_bool(pass_executes(call->pass) &&
						 OidIsValid(get_namespace_oid(builtin_name(call, 1), true)));
}

static TemplateValue *
call_quote(const BoundCall *call)
{
	return template_string(builtin_quoted(builtin_text(call, 0)));
}

static TemplateValue *
call_dispatch(const BoundCall *call)
{
	return macros_dispatch(call->pass, builtin_name(call, 0),
						   builtin_is_given(call, 1) ? builtin_name(call, 1) : NULL);
}

static TemplateValue *
call_translate_type(const BoundCall *call)
{
	const char *type = builtin_name(call, 0);

	return template_string(pg_strcasecmp(type, "string") == 0 ? "TEXT" : type);
}

static const Builtin adapter_methods[] = {
	{"check_schema_exists", {"database", "schema"}, call_check_schema_exists},
	{"dispatch", {"macro_name", "macro_namespace?", "packages?"}, call_dispatch},
	{"get_columns_in_relation", {"relation"}, call_get_columns_in_relation},
	{"get_relation", {"database", "schema", "identifier"}, call_get_relation},
	{"quote", {"identifier"}, call_quote},
	{"type", {NULL}, .sql = "postgres"},
	{NULL},
};

const Builtin adapter_functions[] = {
	{"get_columns_in_relation", {"relation"}, call_get_columns_in_relation},
	{"load_cached_relation", {"relation"}, call_load_relation},
	{"load_relation", {"relation"}, call_load_relation},
	{NULL},
};

static const Builtin column_class[] = {
	{"numeric_type", {"dtype", "precision", "scale"}, .sql = "$1($2,$3)"},
	{"string_type", {"size"}, .sql = "character varying($1)"},
	{"translate_type", {"dtype"}, call_translate_type},
	{NULL},
};

static const Builtin relation_class[] = {
	{"create", {"database=none", "schema=none", "identifier=none", "type?"}, call_create_relation},
	{NULL},
};

TemplateValue *
adapter_object(RenderPass *pass)
{
	return builtin_object("adapter", adapter_methods, NULL);
}

TemplateValue *
adapter_api(RenderPass *pass)
{
	TemplateValue *api = template_object("api");

	dict_set(api, "Column", builtin_object("Column", column_class, NULL));
	dict_set(api, "Relation", builtin_object("Relation", relation_class, NULL));
	return api;
}
