/*
 * dbt_utils.c
 *	  The macros of the dbt_utils package that models use most.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "utils/builtins.h"
#include "utils/formatting.h"

#include "base/list.h"
#include "model/json.h"
#include "render/dbt_macros.h"
#include "render/macros.h"
#include "render/queries.h"
#include "render/reflection.h"
#include "render/relations.h"

static TemplateValue *
hash_fields(const BoundCall *call, const char *if_null)
{
	const char *type = dbt_macro_text(call, "type_string", TEXTS(NULL));
	List *parts = NIL;
	ListCell *cell;

	foreach(cell, builtin_texts(call, 0))
	{
		if (parts != NIL)
			parts = lappend(parts, template_string("'-'"));
		parts = lappend(parts, template_string(builtin_expand("coalesce(cast($1 as $2), '$3')",
															  TEXTS(lfirst(cell), type, if_null))));
	}
	if (parts == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s() was given no fields", call->name),
				errhint("List the columns that make up the key."));
	return macros_call_builtin(
		call, "hash",
		list_make1(macros_call_builtin(call, "concat", list_make1(template_list(parts)))));
}

/* Its name before version 1.0, when NULL hashed as the empty string. */
static TemplateValue *
call_surrogate_key(const BoundCall *call)
{
	return hash_fields(call, "");
}

static TemplateValue *
call_generate_surrogate_key(const BoundCall *call)
{
	const TemplateValue *legacy =
		dict_get(call->pass->renderer->vars, "surrogate_key_treat_nulls_as_empty_strings");

	return hash_fields(
		call, legacy != NULL && template_is_true(legacy) ? "" : "_dbt_utils_surrogate_key_null_");
}

static TemplateValue *
call_group_by(const BoundCall *call)
{
	int64 count = builtin_integer(call, 0);
	StringInfoData sql;

	if (count > MaxTupleAttributeNumber)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("group_by() takes at most %d columns", MaxTupleAttributeNumber),
				errhint("Give the number of leading columns to group by."));
	initStringInfo(&sql);
	appendStringInfoString(&sql, "group by ");
	for (int i = 1; i <= count; i++)
		appendStringInfo(&sql, "%s%d", i > 1 ? "," : "", i);
	return template_string(sql.data);
}

static TemplateValue *
join_as_zero_if_null(const BoundCall *call, const char *operator)
{
	List *terms = NIL;
	ListCell *cell;

	foreach(cell, builtin_texts(call, 0))
		terms = lappend(terms, psprintf("coalesce(%s, 0)", (char *) lfirst(cell)));
	return builtin_join(terms, operator);
}

static TemplateValue *
call_safe_add(const BoundCall *call)
{
	return join_as_zero_if_null(call, " + ");
}

static TemplateValue *
call_safe_subtract(const BoundCall *call)
{
	return join_as_zero_if_null(call, " - ");
}

/* Lower case; a run of spaces and dashes becomes an underscore, and any other sign is dropped. */
static const char *
slug_of(const char *text)
{
	StringInfoData slug;

	initStringInfo(&slug);
	text = str_tolower(text, strlen(text), DEFAULT_COLLATION_OID);
	for (const char *at = text; *at != '\0'; at++)
	{
		if (strchr(" -", *at) != NULL && (at == text || strchr(" -", at[-1]) == NULL))
			appendStringInfoChar(&slug, '_');
		else if (strchr("abcdefghijklmnopqrstuvwxyz0123456789_", *at) != NULL)
			appendStringInfoChar(&slug, *at);
	}
	return psprintf("%s%s", isdigit((unsigned char) slug.data[0]) ? "_" : "", slug.data);
}

static TemplateValue *
call_slugify(const BoundCall *call)
{
	return template_string(builtin_flag(call, 0) ? slug_of(builtin_text(call, 0)) : "");
}

enum
{
	PIVOT_COLUMN,
	PIVOT_VALUES,
	PIVOT_ALIAS,
	PIVOT_AGGREGATE,
	PIVOT_COMPARISON,
	PIVOT_PREFIX,
	PIVOT_SUFFIX,
	PIVOT_THEN,
	PIVOT_ELSE,
	PIVOT_QUOTES,
	PIVOT_DISTINCT,
};

static TemplateValue *
call_pivot(const BoundCall *call)
{
	StringInfoData sql;

	initStringInfo(&sql);
	foreach_ptr(const char, value, builtin_texts(call, PIVOT_VALUES))
	{
		const char *alias = psprintf("%s%s%s", builtin_text(call, PIVOT_PREFIX), value,
									 builtin_text(call, PIVOT_SUFFIX));

		builtin_append(&sql, sql.len > 0 ? ",\n  " : "");
		builtin_append(
			&sql,
			builtin_expand("$1($2case when $3 $4 '$5' then $6 else $7 end)",
						   TEXTS(builtin_text(call, PIVOT_AGGREGATE),
								 builtin_flag(call, PIVOT_DISTINCT) ? "distinct " : "",
								 builtin_text(call, PIVOT_COLUMN),
								 builtin_text(call, PIVOT_COMPARISON), builtin_doubled(value, '\''),
								 builtin_text(call, PIVOT_THEN), builtin_text(call, PIVOT_ELSE))));
		if (builtin_flag(call, PIVOT_ALIAS))
			builtin_append(&sql, psprintf(" as %s", builtin_flag(call, PIVOT_QUOTES)
														? builtin_quoted(alias)
														: slug_of(alias)));
	}
	return template_string(sql.data);
}

static List *
first_values(const QueryResult *result)
{
	return result->columns != NIL ? linitial(result->columns) : NIL;
}

static TemplateValue *
call_get_column_values(const BoundCall *call)
{
	TemplateValue *fallback = call->arguments[4];
	Referent table;
	List *values;

	if (!pass_executes(call->pass))
		return template_is_true(fallback) ? fallback : template_list(NIL);
	if (builtin_is_given(call, 4) &&
		!OidIsValid(relations_of_value(call->arguments[0], call->name).relation))
		return fallback;

	table = relations_existing(call->arguments[0], call->name);
	values = first_values(queries_run(
		call->pass,
		builtin_expand("select $1 as value\nfrom $2\nwhere $3\ngroup by $1\norder by $4\nlimit $5",
					   TEXTS(builtin_text(call, 1),
							 quote_qualified_identifier(table.name.schema, table.name.name),
							 builtin_is_given(call, 5) ? builtin_text(call, 5) : "true",
							 builtin_text(call, 2),
							 builtin_is_given(call, 3) ? builtin_text(call, 3) : "all"))));
	return values != NIL ? template_list(list_copy(values)) : fallback;
}

static TemplateValue *
call_get_single_value(const BoundCall *call)
{
	List *values = pass_executes(call->pass)
					   ? first_values(queries_run(call->pass, builtin_text(call, 0)))
					   : NIL;

	return values != NIL ? linitial(values) : call->arguments[1];
}

static TemplateValue *
call_get_query_results_as_dict(const BoundCall *call)
{
	TemplateValue *dict = template_dict();
	const QueryResult *result;
	ListCell *name;
	ListCell *values;

	if (!pass_executes(call->pass))
		return dict;
	result = queries_run(call->pass, builtin_text(call, 0));
	forboth(name, result->names, values, result->columns)
		template_set(dict, lfirst(name), template_tuple(list_copy(lfirst(values))));
	return dict;
}

/* The package's own checks look into dbt's Python objects.  With these, its files can be stored. */
static TemplateValue *
call_is_relation(const BoundCall *call)
{
	if (pass_executes(call->pass) && call->arguments[0]->kind != TEMPLATE_OBJECT)
		(void) relations_of_value(call->arguments[0], builtin_text(call, 1));
	return template_string("");
}

const Builtin dbt_utils_macros[] = {
	{"_is_ephemeral", {"obj", "macro"}, call_is_relation},
	{"_is_relation", {"obj", "macro"}, call_is_relation},
	{"date_spine", {"datepart", "start_date", "end_date"}, dbt_date_spine},
	{"deduplicate",
	 {"relation", "partition_by", "order_by"},
	 .sql = "select distinct on ($2) * from $1 order by $2, $3\n"},
	{"generate_series", {"upper_bound"}, .sql = GENERATE_SERIES_SQL},
	{"generate_surrogate_key", {"field_list"}, call_generate_surrogate_key},
	{"get_column_values",
	 {"table", "column", "order_by=count(*) desc", "max_records=none", "default=none",
	  "where=none"},
	 call_get_column_values},
	{"get_filtered_columns_in_relation", {"from", "except=[]"}, reflection_filtered_columns},
	{"get_query_results_as_dict", {"query"}, call_get_query_results_as_dict},
	{"get_single_value", {"query", "default=none"}, call_get_single_value},
	{"get_url_host",
	 {"field"},
	 .sql =
		 "split_part(split_part(regexp_replace($1, 'android-app://|https?://', '', 'g'), '/', 1), "
		 "'?', 1)"},
	{"get_url_parameter",
	 {"field", "url_parameter"},
	 .sql = "nullif(split_part(split_part($1, '$2=', 2), '&', 1), '')"},
	{"group_by", {"n"}, call_group_by},
	{"pivot",
	 {"column", "values", "alias=true", "agg=sum", "cmp==", "prefix=", "suffix=", "then_value=1",
	  "else_value=0", "quote_identifiers=true", "distinct=false"},
	 call_pivot},
	{"safe_add", {"field_list"}, call_safe_add},
	{"safe_divide", {"numerator", "denominator"}, .sql = "($1) / nullif(($2), 0)"},
	{"safe_subtract", {"field_list"}, call_safe_subtract},
	{"slugify", {"string"}, call_slugify},
	{"star",
	 {"from", "relation_alias=false", "except=[]", "prefix=", "suffix=", "quote_identifiers=true",
	  "unquote_aliases=false", "rename={}"},
	 reflection_star},
	{"surrogate_key", {"field_list"}, call_surrogate_key},
	{"union_relations",
	 {"relations", "column_override=none", "include=[]", "exclude=[]",
	  "source_column_name=_dbt_source_relation", "where=none"},
	 reflection_union_relations},
	{NULL},
};
