/*
 * snapshot.c
 *	  The options of a snapshot, and the columns that it adds to its query.
 */
#include "postgres.h"

#include "parser/scansup.h"
#include "utils/builtins.h"

#include "base/list.h"
#include "base/text.h"
#include "model/json.h"
#include "model/option_rules.h"
#include "model/option_values.h"
#include "model/snapshot.h"

static void
check_column_names(const TemplateValue *names, List **found)
{
	List *known = list_make5("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to",
							 "dbt_is_deleted");

	foreach_ptr(const TemplateValue, key, names != NULL ? names->keys : NIL)
		if (!text_list_contains(known, template_value_text(key)))
			rules_contradict(
				found, "",
				psprintf("a snapshot has no column \"%s\" to rename", template_value_text(key)),
				psprintf("The keys of snapshot_meta_column_names are %s.", text_join(known, ", ")));
}

void
snapshot_check_options(const ModelOptions *options, List **found)
{
	check_column_names(options->snapshot.column_names, found);
	if (options->unique_key == NIL)
		rules_contradict(found, "", "a snapshot needs a unique_key",
						 "Name the columns that tell its rows apart.");
	if (options->strategy != STRATEGY_TIMESTAMP && options->strategy != STRATEGY_CHECK)
		rules_contradict(
			found, "", "a snapshot needs strategy timestamp or check",
			"Set strategy='timestamp' with updated_at, or strategy='check' with check_cols.");
	if (options->strategy == STRATEGY_TIMESTAMP && options->snapshot.updated_at == NULL)
		rules_contradict(found, "", "strategy timestamp needs updated_at",
						 "Name the column that says when a row last changed.");
	if (options->strategy == STRATEGY_CHECK && options->snapshot.check_cols == NIL)
		rules_contradict(found, "", "strategy check needs check_cols",
						 "List the columns whose changes count, or set check_cols='all'.");
	if (options->snapshot.invalidates && options->snapshot.hard_deletes != HARD_DELETES_UNSET)
		rules_contradict(found, "invalidate_hard_deletes",
						 "hard_deletes and invalidate_hard_deletes exclude each other",
						 "Keep hard_deletes.");
	if (options->distribute_by != NULL || options->partition_field != NULL || options->unlogged)
		rules_contradict(found, "distribute_by partition_by unlogged",
						 "a snapshot cannot be distributed, partitioned or unlogged",
						 "Remove the option.");
	if (options->on_schema_change != ON_SCHEMA_CHANGE_APPEND &&
		options->on_schema_change != ON_SCHEMA_CHANGE_FAIL &&
		options->on_schema_change != ON_SCHEMA_CHANGE_IGNORE)
		rules_contradict(found, "on_schema_change materialized",
						 "a snapshot keeps the columns of its old versions",
						 "Set on_schema_change to append_new_columns, fail or ignore.");
}

const char *
snapshot_column(const ModelOptions *options, const char *name)
{
	const TemplateValue *given = options->snapshot.column_names != NULL
									 ? dict_get(options->snapshot.column_names, name)
									 : NULL;
	const char *spelling = given != NULL && given->kind != TEMPLATE_NONE
							   ? option_read_text(given, "snapshot_meta_column_names")
							   : name;

	return spelling[0] == '"' ? option_read_name(given, "snapshot_meta_column_names")
							  : downcase_identifier(spelling, (int) strlen(spelling), false, true);
}

bool
snapshot_marks_deletes(const ModelOptions *options)
{
	return options->snapshot.hard_deletes == HARD_DELETES_NEW_RECORD;
}

bool
snapshot_follows_deletes(const ModelOptions *options)
{
	return options->snapshot.invalidates ||
		   options->snapshot.hard_deletes == HARD_DELETES_INVALIDATE ||
		   snapshot_marks_deletes(options);
}

static char *
output(const ModelOptions *options, const char *value, const char *name)
{
	return psprintf("%s AS %s", value, quote_identifier(snapshot_column(options, name)));
}

char *
snapshot_select(const char *sql, const ModelOptions *options)
{
	const SnapshotOptions *snapshot = &options->snapshot;
	const char *time = snapshot->updated_at != NULL ? psprintf("(%s\n)", snapshot->updated_at)
													: "NULL::pg_catalog.timestamp";
	List *outputs = list_make4(
		output(options, "NULL::pg_catalog.text", "dbt_scd_id"),
		output(options, time, "dbt_updated_at"), output(options, time, "dbt_valid_from"),
		output(options,
			   psprintf("CASE WHEN false THEN %s ELSE (%s\n) END", time,
						snapshot->valid_to_current != NULL ? snapshot->valid_to_current : "NULL"),
			   "dbt_valid_to"));

	if (snapshot_marks_deletes(options))
		outputs = lappend(outputs, output(options, "'False'::pg_catalog.text", "dbt_is_deleted"));
	return psprintf("SELECT *, %s FROM (\n%s\n) AS incmodel_snapshot", text_join(outputs, ", "),
					sql);
}
