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
#include "parser/parse_type.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/attempt.h"
#include "base/compat.h"
#include "base/list.h"
#include "base/sql.h"
#include "model/json.h"
#include "query/select.h"
#include "render/adapter.h"
#include "render/ddl.h"
#include "render/ephemeral.h"
#include "render/macros.h"
#include "render/queries.h"
#include "render/relation_object.h"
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

static TemplateValue *
call_literal(const BoundCall *call)
{
	const ColumnType *column = call->self;

	return template_string(psprintf("%s::%s", builtin_text(call, 0),
									format_type_with_typemod(column->type, column->modifier)));
}

static const Builtin column_methods[] = {
	{"literal", {"value"}, call_literal},	   {"is_float", {NULL}, call_is_float},
	{"is_integer", {NULL}, call_is_integer},   {"is_number", {NULL}, call_is_number},
	{"is_numeric", {NULL}, call_is_numeric},   {"is_string", {NULL}, call_is_string},
	{"string_size", {NULL}, call_string_size}, {NULL},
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
column_object(const char *name, Oid type, int32 modifier)
{
	ColumnType *column = palloc(sizeof(ColumnType));
	TemplateValue *object = builtin_object(psprintf("<Column %s>", name), column_methods, column);
	bool has_size;

	column->modifier = modifier;
	column->type = getBaseTypeAndTypmod(type, &column->modifier);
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
	has_size &= column->type == NUMERICOID;
	dict_set(object, "numeric_precision",
			 has_size ? template_int((column->modifier - VARHDRSZ) >> 16) : template_none());
	dict_set(object, "numeric_scale",
			 has_size ? template_int((column->modifier - VARHDRSZ) & 0x7FF) : template_none());
	return object;
}

typedef struct TypeGuess
{
	const char *spelling;
	ColumnType found;
} TypeGuess;

static void
guess_type(void *state)
{
	TypeGuess *guess = state;

	typenameTypeIdAndMod(NULL, compat_parse_type_name(guess->spelling), &guess->found.type,
						 &guess->found.modifier);
}

/* The type stays as it was spelled, and need not be one that the server knows. */
static TemplateValue *
call_create_column(const BoundCall *call)
{
	TypeGuess guess = {pg_strcasecmp(builtin_text(call, 1), "string") == 0 ? "TEXT"
																		   : builtin_text(call, 1),
					   {UNKNOWNOID, -1}};
	const char *type = guess.spelling;
	TemplateValue *object;

	if (builtin_is_given(call, 2))
		guess.spelling = psprintf("character varying(%s)", builtin_text(call, 2));
	else if (builtin_is_given(call, 3) && builtin_is_given(call, 4))
		guess.spelling = psprintf("%s(%s,%s)", type, builtin_text(call, 3), builtin_text(call, 4));
	(void) attempt_to_learn(guess_type, &guess);
	object = column_object(builtin_text(call, 0), guess.found.type, guess.found.modifier);
	dict_set(object, "dtype", template_string(type));
	dict_set(object, "data_type", template_string(guess.spelling));
	return object;
}

static TemplateValue *
call_get_column_schema_from_query(const BoundCall *call)
{
	TupleDesc all =
		pass_executes(call->pass)
			? select_analyze(ephemeral_inline(call->pass->renderer, builtin_text(call, 0)), NULL)
				  ->columns
			: NULL;
	List *columns = NIL;

	for (int i = 0; all != NULL && i < all->natts; i++)
		columns = lappend(columns, column_object(NameStr(TupleDescAttr(all, i)->attname),
												 TupleDescAttr(all, i)->atttypid, -1));
	return template_list(columns);
}

TemplateValue *
adapter_columns_in_query(const BoundCall *call)
{
	List *names = NIL;

	foreach_ptr(const TemplateValue, column, call_get_column_schema_from_query(call)->items)
		names = lappend(names, dict_get(column, "name"));
	return template_list(names);
}

static List *
columns_in(const BoundCall *call, int index)
{
	Oid relation = pass_executes(call->pass)
					   ? relations_of_value(call->arguments[index], call->name).relation
					   : InvalidOid;
	List *columns = NIL;

	foreach_ptr(const FormData_pg_attribute, column,
				OidIsValid(relation) ? adapter_columns(relation) : NIL)
		columns = lappend(
			columns, column_object(NameStr(column->attname), column->atttypid, column->atttypmod));
	return columns;
}

static TemplateValue *
call_get_missing_columns(const BoundCall *call)
{
	TemplateValue *missing = template_dict();

	foreach_ptr(TemplateValue, column, columns_in(call, 0))
		template_set(missing, dict_get(column, "name"), column);
	foreach_ptr(const TemplateValue, column, columns_in(call, 1))
		(void) template_remove(missing, dict_get(column, "name"));
	return template_list(missing->items);
}

static TemplateValue *
call_get_columns_in_relation(const BoundCall *call)
{
	return template_list(columns_in(call, 0));
}

static TemplateValue *
object_if_exists(const BoundCall *call, Referent referent)
{
	referent.prints_database = pass_prints_database(call->pass);
	return OidIsValid(referent.relation) ? relations_object(referent, false) : template_none();
}

static TemplateValue *
call_load_relation(const BoundCall *call)
{
	if (!pass_executes(call->pass))
		return template_none();
	return object_if_exists(call, relations_of_value(call->arguments[0], call->name));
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
	return pass_executes(call->pass) ? object_if_exists(call, named_relation(call))
									 : template_none();
}

static TemplateValue *
call_create_relation(const BoundCall *call)
{
	Referent referent = {{builtin_is_given(call, 1) ? builtin_name(call, 1) : NULL}};
	TemplateValue *object;

	if (builtin_is_given(call, 2) || referent.name.schema == NULL)
		referent = named_relation(call);
	referent.prints_database = pass_prints_database(call->pass) && builtin_is_given(call, 0);
	object = relations_object(referent, false);
	if (builtin_is_given(call, 3) && !OidIsValid(referent.relation))
		dict_set(object, "type", call->arguments[3]);
	return object;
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
	{"commit", {NULL}, .sql = ""},
	{"execute", {"sql", "auto_begin?", "fetch?"}, queries_call_execute},
	{"get_column_schema_from_query", {"sql"}, call_get_column_schema_from_query},
	{"get_missing_columns", {"from_relation", "to_relation"}, call_get_missing_columns},
	{"dispatch", {"macro_name", "macro_namespace?", "packages?"}, call_dispatch},
	{"get_columns_in_relation", {"relation"}, call_get_columns_in_relation},
	{"get_relation", {"database", "schema", "identifier"}, call_get_relation},
	{"quote", {"identifier"}, call_quote},
	{"type", {NULL}, .sql = "postgres"},
	{NULL},
};

const Builtin adapter_functions[] = {
	{"get_column_schema_from_query",
	 {"select_sql", "select_sql_header?"},
	 call_get_column_schema_from_query},
	{"get_columns_in_relation", {"relation"}, call_get_columns_in_relation},
	{"load_cached_relation", {"relation"}, call_load_relation},
	{"load_relation", {"relation"}, call_load_relation},
	{NULL},
};

static const Builtin new_column = {
	"Column",
	{"column", "dtype", "char_size?", "numeric_precision?", "numeric_scale?"},
	call_create_column};

static const Builtin column_class[] = {
	{"create", {"name", "label_or_dtype"}, call_create_column},
	{"from_description", {"name", "raw_data_type"}, call_create_column},
	{"numeric_type", {"dtype", "precision", "scale"}, .sql = "$1($2,$3)"},
	{"string_type", {"size"}, .sql = "character varying($1)"},
	{"translate_type", {"dtype"}, call_translate_type},
	{NULL},
};

static const Builtin relation_class[] = {
	{"add_ephemeral_prefix", {"name"}, .sql = EPHEMERAL_PREFIX "$1"},
	{"create",
	 {"database=none", "schema=none", "identifier=none", "type?", "quote_policy?"},
	 call_create_relation},
	{NULL},
};

TemplateValue *
adapter_object(RenderPass *pass)
{
	TemplateValue *adapter = builtin_object("adapter", adapter_methods, NULL);

	dict_update(adapter, builtin_object("adapter", ddl_functions, NULL));
	return adapter;
}

TemplateValue *
adapter_api(RenderPass *pass)
{
	TemplateValue *api = template_object("api");

	dict_set(api, "Column", builtin_callable_object(&new_column, column_class));
	dict_set(api, "Relation", builtin_object("Relation", relation_class, NULL));
	return api;
}
