/*
 * overwrite.c
 *	  Strategy insert_overwrite, which replaces whole partitions.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"

#include "base/list.h"
#include "base/sql.h"
#include "model/columns.h"
#include "plan/overwrite.h"
#include "plan/partitioning.h"

/* A cast that cut or rounded the value would name another partition. */
static char *
exact_cast(const char *sql, Form_pg_attribute column)
{
	char *cast = sql_cast(sql, column);

	if (column->atttypmod >= 0 &&
		sql_query(psprintf("SELECT WHERE %s IS DISTINCT FROM (%s)::%s", cast, sql,
						   format_type_with_typemod(column->atttypid, -1))) > 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("entry %s of option partitions does not fit type %s", sql,
					   format_type_with_typemod(column->atttypid, column->atttypmod)),
				errhint("List values that column \"%s\" can hold.", NameStr(column->attname)));
	return cast;
}

/* A listed value, or as in dbt's BigQuery models, an SQL expression for one. */
static char *
listed_value(const TemplateValue *value, Form_pg_attribute column)
{
	const char *text = template_value_text(value);
	bool is_sql = text[0] == '\'';

	if (TypeCategory(column->atttypid) == TYPCATEGORY_DATETIME)
		is_sql |= strpbrk(text, "('") != NULL ||
				  pg_strncasecmp(text, "current_", strlen("current_")) == 0;
	if (value->kind == TEMPLATE_NONE)
		return "NULL";
	return exact_cast(is_sql ? select_condition(text, "partitions") : quote_literal_cstr(text),
					  column);
}

/* For each listed partition, a list of SQL for its values. */
static List *
listed_partitions(const RunPlan *plan, const List *columns)
{
	TupleDesc desc = plan->job.layout->columns;
	List *partitions = NIL;

	foreach_ptr(TemplateValue, entry,
				plan->mode == RUN_INCREMENTAL ? plan->options->partitions : NIL)
	{
		List *values = template_has_items(entry) ? entry->items : list_make1(entry);
		List *sql = NIL;
		ListCell *value;
		ListCell *column;

		forboth(value, values, column, columns)
			sql =
				lappend(sql, listed_value(lfirst(value), TupleDescAttr(desc, lfirst_int(column))));
		partitions = lappend(partitions, sql);
	}
	return partitions;
}

void
overwrite_plan(const RunPlan *plan, WriteJob *job)
{
	WritePolicy *policy = &job->policy;
	ListCell *cell;

	policy->overwrites = true;
	policy->max_shrink = plan->options->max_shrink;
	if (plan->options->partition_field == NULL)
	{
		/* By value it is delete+insert, with the listed partitions as keys to remove. */
		policy->scope = SCOPE_KEYS;
		policy->key = columns_resolve_list(job->layout->columns, plan->options->partition_columns,
										   "partition_by");
		policy->listed_columns = policy->key;
		policy->listed_keys = listed_partitions(plan, policy->key);
		policy->has_removals = policy->listed_keys != NIL;
		job->indexes.key = layout_attnums(job->layout, policy->key);
		return;
	}

	policy->scope = SCOPE_WINDOWS;
	policy->windows = window_set_create(partitioning_calendar(plan, &policy->window_column));
	foreach(cell, listed_partitions(plan, list_make1_int(policy->window_column)))
		sql_for_each_row(psprintf("SELECT %s", (char *) linitial(lfirst(cell))), window_set_add_row,
						 policy->windows);
}
