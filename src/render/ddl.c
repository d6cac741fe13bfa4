/*
 * ddl.c
 *	  The methods of dbt's adapter that change the database, which only a hook can call.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/sql.h"
#include "model/json.h"
#include "render/ddl.h"
#include "render/queries.h"
#include "render/relations.h"

static TemplateValue *
execute(const BoundCall *call, const char *sql)
{
	if (pass_executes(call->pass))
		(void) queries_run(call->pass, sql);
	return template_string("");
}

static Oid
relation_argument(const BoundCall *call)
{
	return pass_executes(call->pass) ? relations_of_value(call->arguments[0], call->name).relation
									 : InvalidOid;
}

static TemplateValue *
call_drop_relation(const BoundCall *call)
{
	Oid relation = relation_argument(call);
	char kind = get_rel_relkind(relation);

	if (!OidIsValid(relation))
		return template_string("");
	return execute(call, psprintf("DROP %s %s CASCADE",
								  kind == RELKIND_VIEW		? "VIEW"
								  : kind == RELKIND_MATVIEW ? "MATERIALIZED VIEW"
															: "TABLE",
								  sql_relation_name(relation)));
}

static TemplateValue *
call_truncate_relation(const BoundCall *call)
{
	return execute(call, psprintf("TRUNCATE %s", builtin_text(call, 0)));
}

static const char *
quoted_part(const BoundCall *call, int index, const char *part)
{
	const TemplateValue *relation = call->arguments[index];

	if (relation->kind != TEMPLATE_OBJECT || dict_text(relation, part) == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s() takes a relation that has its %s", call->name, part),
				errhint("Make one with api.Relation.create()."));
	return builtin_quoted(dict_text(relation, part));
}

static TemplateValue *
call_rename_relation(const BoundCall *call)
{
	return execute(call, psprintf("ALTER TABLE %s RENAME TO %s", builtin_text(call, 0),
								  quoted_part(call, 1, "identifier")));
}

static TemplateValue *
call_create_schema(const BoundCall *call)
{
	return execute(call,
				   psprintf("CREATE SCHEMA IF NOT EXISTS %s", quoted_part(call, 0, "schema")));
}

static TemplateValue *
call_drop_schema(const BoundCall *call)
{
	return execute(call,
				   psprintf("DROP SCHEMA IF EXISTS %s CASCADE", quoted_part(call, 0, "schema")));
}

const Builtin ddl_functions[] = {
	{"create_schema", {"relation"}, call_create_schema},
	{"drop_relation", {"relation"}, call_drop_relation},
	{"drop_schema", {"relation"}, call_drop_schema},
	{"rename_relation", {"from_relation", "to_relation"}, call_rename_relation},
	{"truncate_relation", {"relation"}, call_truncate_relation},
	{NULL},
};
