/*
 * dbt_macros.c
 *	  dbt's cross-database macros.
 *
 * Each gives the values, and the type, that dbt's gives on PostgreSQL.  Like dbt's, they put their
 * arguments into the SQL as they are.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "utils/formatting.h"

#include "render/adapter.h"
#include "render/dbt_macros.h"
#include "render/macros.h"
#include "render/queries.h"

const char *
dbt_macro_text(const BoundCall *from, const char *name, const char *const *texts)
{
	List *arguments = NIL;

	for (; *texts != NULL; texts++)
		arguments = lappend(arguments, template_string(*texts));
	return template_value_text(macros_call_builtin(from, name, arguments));
}

static const char *
date_part_argument(const BoundCall *call, int index)
{
	const char *part = builtin_text(call, index);

	return asc_tolower(part, strlen(part));
}

/* An interval cannot be spelled in quarters. */
static TemplateValue *
call_dateadd(const BoundCall *call)
{
	const char *part = date_part_argument(call, 0);

	return template_string(psprintf(
		"%s + ((interval '%s') * (%s))", builtin_text(call, 2),
		strcmp(part, "quarter") == 0 ? "3 month" : psprintf("1 %s", part), builtin_text(call, 1)));
}

#define FIELD_CHANGE(field, type)                                                                  \
	"date_part('" field "', ($2)::" type ") - date_part('" field "', ($1)::" type ")"
#define WHOLE_CHANGE(field)                                                                        \
	"floor(date_part('" field "', ($2)::timestamp)) - floor(date_part('" field                     \
	"', ($1)::timestamp))"

#define YEARS "(" FIELD_CHANGE("year", "date") ")"
#define DAYS "(($2)::date - ($1)::date)"
#define HOURS "(" DAYS " * 24 + " FIELD_CHANGE("hour", "timestamp") ")"
#define MINUTES "(" HOURS " * 60 + " FIELD_CHANGE("minute", "timestamp") ")"

/* Sundays are counted.  Going back to the same day of the week, dbt counts one too many. */
#define WEEKDAYS "(" FIELD_CHANGE("dow", "date") ")::integer"
#define WEEKS "((" DAYS " - " WEEKDAYS ") / 7 - (" WEEKDAYS " = 0 and ($1) > ($2))::integer)"

/* How many boundaries of the unit lie between $1 and $2. */
static const struct
{
	const char *unit;
	const char *sql;
} differences[] = {
	{"year", YEARS},
	{"quarter", "(" YEARS " * 4 + " FIELD_CHANGE("quarter", "date") ")"},
	{"month", "(" YEARS " * 12 + " FIELD_CHANGE("month", "date") ")"},
	{"week", WEEKS},
	{"day", DAYS},
	{"hour", HOURS},
	{"minute", MINUTES},
	{"second", "(" MINUTES " * 60 + " WHOLE_CHANGE("second") ")"},
	{"millisecond", "(" MINUTES " * 60000 + " WHOLE_CHANGE("millisecond") ")"},
	{"microsecond", "(" MINUTES " * 60000000 + " WHOLE_CHANGE("microsecond") ")"},
};

static TemplateValue *
call_datediff(const BoundCall *call)
{
	const char *part = date_part_argument(call, 2);

	for (size_t i = 0; i < lengthof(differences); i++)
		if (strcmp(part, differences[i].unit) == 0)
			return template_string(builtin_expand(
				differences[i].sql, TEXTS(builtin_text(call, 0), builtin_text(call, 1))));
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("datediff() cannot count in \"%s\"", part),
			errhint("Its third argument is year, quarter, month, week, day, hour, minute, second, "
					"millisecond or microsecond."));
}

static TemplateValue *
call_last_day(const BoundCall *call)
{
	const char *part = builtin_text(call, 1);
	const char *first = dbt_macro_text(call, "date_trunc", TEXTS(part, builtin_text(call, 0)));
	const char *next = dbt_macro_text(call, "dateadd", TEXTS(part, "1", first));

	return template_string(
		psprintf("cast(%s as date)", dbt_macro_text(call, "dateadd", TEXTS("day", "-1", next))));
}

static TemplateValue *
call_date(const BoundCall *call)
{
	return template_string(
		psprintf("make_date(" INT64_FORMAT ", " INT64_FORMAT ", " INT64_FORMAT ")",
				 builtin_integer(call, 0), builtin_integer(call, 1), builtin_integer(call, 2)));
}

/* The end is left out.  The server counts the periods, so a view of them does not go stale. */
TemplateValue *
dbt_date_spine(const BoundCall *call)
{
	const char *part = builtin_text(call, 0);
	const char *start = builtin_text(call, 1);
	const char *end = builtin_text(call, 2);

	return template_string(builtin_expand(
		"select * from (select ($1) as date_$2 from generate_series(0, ($3)::bigint - 1) "
		"as periods (_period_number)) as spine where date_$2 <= $4",
		TEXTS(dbt_macro_text(call, "dateadd", TEXTS(part, "_period_number", start)), part,
			  dbt_macro_text(call, "datediff", TEXTS(start, end, part)), end)));
}

static TemplateValue *
call_concat(const BoundCall *call)
{
	return builtin_join(builtin_texts(call, 0), " || ");
}

static TemplateValue *
call_escape_single_quotes(const BoundCall *call)
{
	return template_string(builtin_doubled(builtin_text(call, 0), '\''));
}

static TemplateValue *
call_listagg(const BoundCall *call)
{
	return template_string(
		builtin_expand(builtin_flag(call, 3) ? "array_to_string((array_agg($1$3))[1:$4], $2)"
											 : "string_agg($1, $2$3)",
					   TEXTS(builtin_text(call, 0), builtin_text(call, 1),
							 builtin_flag(call, 2) ? psprintf(" %s", builtin_text(call, 2)) : "",
							 builtin_text(call, 3))));
}

static TemplateValue *
call_array_construct(const BoundCall *call)
{
	List *elements = builtin_texts(call, 0);

	return template_string(elements != NIL
							   ? psprintf("array[%s]", builtin_join(elements, ", ")->string)
							   : psprintf("array[]::%s[]", builtin_text(call, 1)));
}

static TemplateValue *
call_get_powers_of_two(const BoundCall *call)
{
	return template_int(pg_ceil_log2_64(Max(builtin_integer(call, 0), 2)));
}

static TemplateValue *
call_get_intervals_between(const BoundCall *call)
{
	const char *difference =
		dbt_macro_text(call, "datediff",
					   TEXTS(builtin_text(call, 0), builtin_text(call, 1), builtin_text(call, 2)));
	const QueryResult *result =
		pass_executes(call->pass)
			? queries_run(call->pass, psprintf("select (%s\n)::bigint", difference))
			: NULL;

	return result != NULL && result->row_count > 0 && result->columns != NIL
			   ? linitial(linitial(result->columns))
			   : template_int(1);
}

static TemplateValue *
call_create_table_as(const BoundCall *call)
{
	return template_string(builtin_expand("create $1table $2 as ($3\n);",
										  TEXTS(builtin_flag(call, 0) ? "temporary " : "",
												builtin_text(call, 1), builtin_text(call, 2))));
}

const Builtin dbt_macros[] = {
	{"any_value", {"expression"}, .sql = "min($1)"},
	{"array_append", {"array", "new_element"}, .sql = "array_append($1, $2)"},
	{"array_concat", {"array_1", "array_2"}, .sql = "array_cat($1, $2)"},
	{"array_construct", {"inputs=[]", "data_type=integer"}, call_array_construct},
	{"bool_or", {"expression"}, .sql = "bool_or($1)"},
	{"cast", {"field", "type"}, .sql = "cast($1 as $2)"},
	{"cast_bool_to_text", {"field"}, .sql = "cast($1 as TEXT)"},
	{"concat", {"fields"}, call_concat},
	{"create_table_as", {"temporary", "relation", "compiled_code"}, call_create_table_as},
	{"create_view_as", {"relation", "sql"}, .sql = "create view $1 as ($2\n);"},
	{"current_timestamp", {NULL}, .sql = "now()"},
	{"current_timestamp_backcompat", {NULL}, .sql = "current_timestamp::timestamp"},
	{"current_timestamp_in_utc_backcompat",
	 {NULL},
	 .sql = "(current_timestamp at time zone 'utc')::timestamp"},
	{"date", {"year", "month", "day"}, call_date},
	{"date_spine", {"datepart", "start_date", "end_date"}, dbt_date_spine},
	{"date_trunc", {"datepart", "date"}, .sql = "date_trunc('$1', $2)"},
	{"dateadd", {"datepart", "interval", "from_date_or_timestamp"}, call_dateadd},
	{"datediff", {"first_date", "second_date", "datepart"}, call_datediff},
	{"equals", {"expr1", "expr2"}, .sql = "(($1) is not distinct from ($2))"},
	{"escape_single_quotes", {"expression"}, call_escape_single_quotes},
	{"except", {NULL}, .sql = " except "},
	{"generate_series", {"upper_bound"}, .sql = GENERATE_SERIES_SQL},
	{"get_columns_in_query", {"select_sql"}, adapter_columns_in_query},
	{"get_create_table_as_sql", {"temporary", "relation", "sql"}, call_create_table_as},
	{"get_create_view_as_sql", {"relation", "sql"}, .sql = "create view $1 as ($2\n);"},
	{"get_empty_subquery_sql", {"select_sql"}, .sql = "select * from ($1\n) as no_rows limit 0"},
	{"get_intervals_between", {"start_date", "end_date", "datepart"}, call_get_intervals_between},
	{"get_powers_of_two", {"upper_bound"}, call_get_powers_of_two},
	{"hash", {"field"}, .sql = "md5(cast($1 as TEXT))"},
	{"intersect", {NULL}, .sql = " intersect "},
	{"last_day", {"date", "datepart"}, call_last_day},
	{"length", {"expression"}, .sql = "length($1)"},
	{"listagg",
	 {"measure", "delimiter_text=','", "order_by_clause=none", "limit_num=none"},
	 call_listagg},
	{"position", {"substring_text", "string_text"}, .sql = "position($1 in $2)"},
	{"replace", {"field", "old_chars", "new_chars"}, .sql = "replace($1, $2, $3)"},
	{"right", {"string_text", "length_expression"}, .sql = "right($1, $2)"},
	{"safe_cast", {"field", "type"}, .sql = "cast($1 as $2)"},
	{"snapshot_get_time", {NULL}, .sql = "now()::timestamp"},
	{"split_part",
	 {"string_text", "delimiter_text", "part_number"},
	 .sql = "split_part($1, $2, $3)"},
	{"string_literal", {"value"}, .sql = "'$1'"},
	{"type_bigint", {NULL}, .sql = "bigint"},
	{"type_boolean", {NULL}, .sql = "boolean"},
	{"type_float", {NULL}, .sql = "float"},
	{"type_int", {NULL}, .sql = "integer"},
	{"type_numeric", {NULL}, .sql = "numeric(28,6)"},
	{"type_string", {NULL}, .sql = "TEXT"},
	{"type_timestamp", {NULL}, .sql = "timestamp"},
	{NULL},
};
