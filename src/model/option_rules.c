/*
 * option_rules.c
 *	  The rules that tie a model's options together.
 */
#include "postgres.h"

#include "base/list.h"
#include "base/text.h"
#include "model/json.h"
#include "model/option_rules.h"
#include "model/snapshot.h"

#define MAX_LOOKBACK_DIGITS 6

typedef struct Contradiction
{
	const char *culprits;
	const char *message;
	const char *hint;
} Contradiction;

void
rules_contradict(List **found, const char *culprits, const char *message, const char *hint)
{
	Contradiction *contradiction = palloc(sizeof(Contradiction));

	*contradiction = (Contradiction){culprits, message, hint};
	*found = lappend(*found, contradiction);
}

static void
check_consistency(const ModelOptions *options, TemplateUse use, List **found)
{
	if ((options->strategy == STRATEGY_MERGE || options->strategy == STRATEGY_DELETE_INSERT) &&
		options->unique_key == NIL)
		rules_contradict(
			found, "incremental_strategy",
			psprintf("strategy %s needs a unique_key", options_strategy_name(options->strategy)),
			"Name the key's columns in unique_key, or use strategy append.");
	if (list_length(options->unique_key) > INDEX_MAX_KEYS)
		rules_contradict(found, "unique_key",
						 psprintf("unique_key has more than %d columns", INDEX_MAX_KEYS),
						 "Compute one key column from them in the SELECT.");
	if (options->materialized == MATERIALIZED_VIEW && options->unique_key != NIL)
		rules_contradict(found, "unique_key materialized",
						 "option unique_key does not apply to a view model",
						 "Remove the option, or set materialized='incremental'.");
	if (options->lookback != NULL && options->watermark == NULL &&
		options->strategy != STRATEGY_MICROBATCH)
		rules_contradict(found, "lookback", "option lookback needs a watermark",
						 "Name the column to look back on in option watermark.");
	if (use.watermark && options->watermark == NULL)
		rules_contradict(found, "",
						 "the template calls watermark(), but the model has no watermark",
						 "Name the column in option watermark.");
	if (options->merge_update_columns != NIL && options->merge_exclude_columns != NIL)
		rules_contradict(found, "merge_update_columns merge_exclude_columns",
						 "merge_update_columns and merge_exclude_columns exclude each other",
						 "Keep one of them.");
	if (options->on_schema_change == ON_SCHEMA_CHANGE_BACKFILL &&
		options->strategy != STRATEGY_NONE && options->unique_key == NIL)
		rules_contradict(
			found, "on_schema_change",
			"on_schema_change 'backfill' needs a unique_key to find the rows by",
			"Name the key's columns in unique_key, or set on_schema_change to full_refresh.");
	if (options->on_schema_change == ON_SCHEMA_CHANGE_FULL_REFRESH && !options->allow_full_refresh)
		rules_contradict(found, "on_schema_change",
						 "on_schema_change 'full_refresh' contradicts full_refresh=false",
						 "Remove one of them.");
	if (options->on_query_change == ON_QUERY_CHANGE_FULL_REFRESH && !options->allow_full_refresh)
		rules_contradict(found, "on_query_change",
						 "on_query_change 'full_refresh' contradicts full_refresh=false",
						 "Remove one of them.");
	if (options->materialized == MATERIALIZED_VIEW && options->declared.constraints != NIL)
		rules_contradict(found, "constraints columns materialized",
						 "a view cannot have constraints",
						 "Make them tests, or make the model a table.");
	if (!declarations_are_complete(&options->declared))
		rules_contradict(found, "contract",
						 "an enforced contract needs every column's name and data_type",
						 "List them in option columns.");
}

static void
check_grouping(const ModelOptions *options, List **found)
{
	bool is_partitioned = options->partition_columns != NIL || options->partition_field != NULL;

	if (options->strategy == STRATEGY_INSERT_OVERWRITE && !is_partitioned)
		rules_contradict(found, "incremental_strategy",
						 "strategy insert_overwrite needs partition_by",
						 "Name the column that says which rows are replaced together.");
	if (options->partition_columns != NIL && options->strategy != STRATEGY_INSERT_OVERWRITE)
		rules_contradict(
			found, "partition_by incremental_strategy",
			"partition_by with columns applies only to strategy insert_overwrite",
			"For a natively partitioned table, write partition_by={'field': 'ts', 'granularity': 'day'}.");
	if (is_partitioned && options->materialized == MATERIALIZED_VIEW)
		rules_contradict(found, "partition_by materialized",
						 "option partition_by does not apply to a view model",
						 "Remove the option, or set materialized.");
	if (list_length(options->partition_columns) > INDEX_MAX_KEYS)
		rules_contradict(found, "partition_by",
						 psprintf("partition_by has more than %d columns", INDEX_MAX_KEYS),
						 "Compute one column from them in the SELECT.");
	foreach_ptr(const TemplateValue, entry, is_partitioned ? options->partitions : NIL)
	{
		bool is_list = template_has_items(entry);

		if (entry->kind == TEMPLATE_DICT || (is_list ? list_length(entry->items) : 1) !=
												Max(list_length(options->partition_columns), 1))
			rules_contradict(
				found, "partitions",
				psprintf("invalid entry of option partitions: %s", template_value_text(entry)),
				"Give one value for each column of partition_by, in a list if there are several.");
	}

	if (options->strategy != STRATEGY_MICROBATCH)
		return;
	if (options->event_time == NULL || options->batch_size == GRANULARITY_NONE)
		rules_contradict(found, "incremental_strategy",
						 "strategy microbatch needs event_time and batch_size",
						 "Set, for example, event_time='created_at' and batch_size='day'.");
	if (options->lookback != NULL &&
		(strspn(options->lookback, "0123456789") != strlen(options->lookback) ||
		 strlen(options->lookback) > MAX_LOOKBACK_DIGITS))
		rules_contradict(
			found, "lookback",
			psprintf("invalid lookback for strategy microbatch: \"%s\"", options->lookback),
			"Give a number of batches, such as 3.");
}

static void
check_storage(const ModelOptions *options, List **found)
{
	if (options->materialized == MATERIALIZED_VIEW && options->indexes != NIL)
		rules_contradict(found, "indexes materialized", "a view cannot have indexes",
						 "Remove the option, or make the model a table.");
	if (options->materialized == MATERIALIZED_VIEW && options->unlogged)
		rules_contradict(found, "unlogged materialized", "a view cannot be unlogged",
						 "Remove the option, or make the model a table.");
	if (options->materialized == MATERIALIZED_VIEW && options->distribute_by != NULL)
		rules_contradict(found, "distribute_by materialized", "a view cannot be distributed",
						 "Remove the option, or make the model a table.");
	if (options->retention != NULL &&
		(options->materialized == MATERIALIZED_VIEW || options->is_snapshot || options->is_seed))
		rules_contradict(found, "retention materialized",
						 "option retention applies only to a table or an incremental model",
						 "Remove the option.");
	if (options->retention != NULL && options->event_time == NULL &&
		options->partition_field == NULL)
		rules_contradict(found, "retention", "option retention needs a time to go by",
						 "Name the column in event_time, or in partition_by={'field': ...}.");
	if (options->retention != NULL &&
		pg_strcasecmp(options->retention + strspn(options->retention, "0123456789. "), "m") == 0)
		rules_contradict(
			found, "retention",
			psprintf("retention '%s' could mean minutes or months", options->retention),
			"Write the unit out.");
	if (options->partition_field != NULL && options->unlogged)
		rules_contradict(found, "unlogged partition_by", "a partitioned table cannot be unlogged",
						 "Remove one of the options.");
}

static void
check_tracking(const ModelOptions *options, TemplateUse use, List **found)
{
	const struct
	{
		const char *name;
		bool is_given;
	} filters[] = {
		{"materialized", options->is_seed},
		{"watermark", options->watermark != NULL},
		{"as_loaded", options->as_loaded},
		{"latest_by", options->latest_by != NULL},
		{"delete_when", options->delete_when != NULL},
		{"merge_update_columns", options->merge_update_columns != NIL},
		{"merge_exclude_columns", options->merge_exclude_columns != NIL},
		{"incremental_predicates", options->predicates != NIL},
		{"on_schema_change", options->on_schema_change == ON_SCHEMA_CHANGE_BACKFILL},
		{"incremental_strategy", options->strategy == STRATEGY_INSERT_OVERWRITE ||
									 options->strategy == STRATEGY_MICROBATCH},
		{"materialized", options->materialized != MATERIALIZED_INCREMENTAL},
	};

	if (text_list_contains(options->defaulted, "track_changes") &&
		(use.is_incremental || use.own_target ||
		 (options->is_tracked_table && (options->pre_hooks != NIL || options->post_hooks != NIL)) ||
		 (dict_get(options->config, "incremental_strategy") != NULL &&
		  !text_list_contains(options->defaulted, "incremental_strategy"))))
		rules_contradict(found, "track_changes", "the model loads its rows in a way of its own",
						 "");
	for (size_t i = 0; i < lengthof(filters); i++)
		if (filters[i].is_given)
			rules_contradict(
				found, psprintf("%s track_changes", filters[i].name),
				psprintf("option track_changes contradicts option %s as it is set",
						 filters[i].name),
				"A tracked model is a table that always equals its query. Remove one of the options.");
}

/* A change that a filter drops would be consumed all the same. */
static void
check_stream(const ModelOptions *options, List **found)
{
	if (options->materialized != MATERIALIZED_INCREMENTAL || options->is_snapshot)
		rules_contradict(found, "materialized", "only an incremental model can call stream()",
						 "Remove option materialized.");
	if (options->track_changes || options->watermark != NULL ||
		options->strategy == STRATEGY_MICROBATCH)
		rules_contradict(
			found,
			options->track_changes		 ? "track_changes"
			: options->watermark != NULL ? "watermark"
										 : "incremental_strategy",
			"stream() cannot be combined with track_changes, a watermark or microbatch",
			"A stream has only what is new already. Remove the option.");
	if (options->on_schema_change == ON_SCHEMA_CHANGE_BACKFILL)
		rules_contradict(found, "on_schema_change", "a model that calls stream() cannot backfill",
						 "Set on_schema_change to append_new_columns or full_refresh.");
}

List *
rules_check(const ModelOptions *options, TemplateUse use)
{
	List *found = NIL;

	if (options->track_changes)
		check_tracking(options, use, &found);
	if (use.stream)
		check_stream(options, &found);
	if (options->is_snapshot)
		snapshot_check_options(options, &found);
	else if (options->strategy == STRATEGY_TIMESTAMP || options->strategy == STRATEGY_CHECK)
		rules_contradict(&found, "incremental_strategy materialized",
						 "only a snapshot can have strategy timestamp or check",
						 "Set materialized='snapshot'.");
	check_consistency(options, use, &found);
	check_grouping(options, &found);
	check_storage(options, &found);
	return found;
}

List *
rules_give_way(const List *contradictions, List *defaulted)
{
	const Contradiction *first = linitial(contradictions);
	ListCell *name;

	foreach_ptr(Contradiction, contradiction, contradictions)
	{
		char *culprits = pstrdup(contradiction->culprits);
		char *rest = NULL;

		for (char *culprit = strtok_r(culprits, " ", &rest); culprit != NULL;
			 culprit = strtok_r(NULL, " ", &rest))
			foreach(name, defaulted)
				if (text_equal(lfirst(name), culprit))
					return list_delete_cell(defaulted, name);
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("%s", first->message),
			errhint("%s", first->hint));
}

/* Such a contradiction names the option first, and then the kind of model that it does not suit. */
const char *
rules_find_needless(const List *contradictions, const char **why)
{
	foreach_ptr(const Contradiction, contradiction, contradictions)
	{
		const char *kind = strrchr(contradiction->culprits, ' ');

		*why = contradiction->message;
		if (text_equal(contradiction->culprits, "materialized track_changes"))
			return "track_changes";
		if (text_equal(kind, " materialized") || text_equal(kind, " incremental_strategy"))
			return pnstrdup(contradiction->culprits, strcspn(contradiction->culprits, " "));
	}
	return NULL;
}

void
rules_report_doubts(const ModelOptions *options, TemplateUse use, const char *model)
{
	if (options->unknown_names != NIL)
		ereport(NOTICE, errmsg("model \"%s\": these options have no effect here: %s", model,
							   text_join(options->unknown_names, ", ")));

	if (options->unique_key != NIL && !options_use_key(options) &&
		!text_list_contains(options->defaulted, "unique_key") &&
		options->on_schema_change != ON_SCHEMA_CHANGE_BACKFILL)
		ereport(NOTICE,
				errmsg("model \"%s\": %s ignores unique_key", model,
					   options->strategy != STRATEGY_NONE
						   ? psprintf("strategy %s", options_strategy_name(options->strategy))
						   : "a table model"),
				errhint("To keep one row per key, use strategy merge."));

	if (options->strategy == STRATEGY_APPEND && options->watermark == NULL && !use.is_incremental &&
		!use.own_target && !use.stream && !options->track_changes && !options->is_seed)
		ereport(WARNING,
				errmsg("model \"%s\": nothing filters the rows, so every run appends all of them",
					   model),
				errhint("Set a watermark or a unique_key, or filter under is_incremental()."));
}
