/*
 * project_macros.c
 *	  The macros that dbt calls for a project: its four generic tests, and those that name a table.
 */
#include "postgres.h"

#include "base/list.h"
#include "base/text.h"
#include "model/json.h"
#include "render/project_macros.h"

static TemplateValue *
call_accepted_values(const BoundCall *call)
{
	List *values = NIL;

	foreach_ptr(const TemplateValue, value, builtin_items(call, 2))
		if (value->kind != TEMPLATE_NONE)
			values =
				lappend(values, psprintf(builtin_flag(call, 3) ? "'%s'" : "%s",
										 builtin_flag(call, 3)
											 ? builtin_doubled(template_value_text(value), '\'')
											 : template_value_text(value)));
	return template_string(psprintf(
		"select %s as value_field, count(*) as n_records from %s where (%s) not in (%s) group by 1",
		builtin_text(call, 1), builtin_text(call, 0), builtin_text(call, 1),
		text_join(values, ", ")));
}

static const char *
own_schema(const BoundCall *call)
{
	return call->pass->renderer->model->schema;
}

static TemplateValue *
call_schema_name(const BoundCall *call)
{
	return template_string(builtin_is_given(call, 0) ? psprintf("%s_%s", own_schema(call),
																text_trim(builtin_text(call, 0)))
													 : own_schema(call));
}

static TemplateValue *
call_schema_name_for_env(const BoundCall *call)
{
	const Deployment *deployment = call->pass->renderer->deployment;
	bool is_production =
		deployment == NULL || text_equal(dict_text(deployment->project, "target"), "prod");

	return template_string(is_production && builtin_is_given(call, 0)
							   ? text_trim(builtin_text(call, 0))
							   : own_schema(call));
}

static TemplateValue *
call_alias_name(const BoundCall *call)
{
	const TemplateValue *node = call->arguments[1];

	if (builtin_flag(call, 0) || node->kind != TEMPLATE_DICT || dict_text(node, "name") == NULL)
		return template_string(text_trim(builtin_text(call, 0)));
	return template_string(dict_text(node, "version") == NULL
							   ? dict_text(node, "name")
							   : psprintf("%s_v%s", dict_text(node, "name"),
										  text_translate(dict_text(node, "version"), '.', '_')));
}

const Builtin project_macros[] = {
	{"generate_alias_name", {"custom_alias_name=none", "node=none"}, call_alias_name},
	{"generate_schema_name", {"custom_schema_name=none", "node=none"}, call_schema_name},
	{"generate_schema_name_for_env", {"custom_schema_name", "node"}, call_schema_name_for_env},
	{"test_accepted_values",
	 {"model", "column_name", "values", "quote=true"},
	 call_accepted_values},
	{"test_not_null", {"model", "column_name"}, .sql = "select * from $1 where ($2) is null"},
	{"test_relationships",
	 {"model", "column_name", "to", "field"},
	 .sql =
		 "select from_field from (select $2 as from_field from $1) child where from_field is not null "
		 "and not exists (select from (select $4 as to_field from $3) parent where to_field = from_field)"},
	{"test_unique",
	 {"model", "column_name"},
	 .sql =
		 "select $2 as unique_field, count(*) as n_records from $1 where ($2) is not null group by 1 having count(*) > 1"},
	{NULL},
};
