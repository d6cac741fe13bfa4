/*
 * options.c
 *	  The one table of options, and how a set of them is read.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/text.h"
#include "model/json.h"
#include "model/key_expression.h"
#include "model/layers.h"
#include "model/option_rules.h"
#include "model/option_values.h"
#include "model/options.h"

typedef enum OptionKind
{
	OPTION_BOOL,
	OPTION_TEXT,
	OPTION_TEXTS,
	OPTION_NAME,
	OPTION_COLUMN,
	OPTION_COLUMNS,
	OPTION_CHOICE,
	OPTION_LIST,
	OPTION_SHARE,
	OPTION_TIME,
	OPTION_PARTITION_BY,
	OPTION_LOOKBACK,
	OPTION_PERIOD,
	OPTION_VARS,
	OPTION_DICT,
	OPTION_HOOKS,
	OPTION_INDEXES,
	OPTION_GRANTS,
	OPTION_DECLARATION,
	OPTION_FOREIGN, /* dbt's or another warehouse's, so not a misspelling */
} OptionKind;

/* The strategies that an option is limited to; 0 if it suits any model. */
#define FOR_MERGE (1 << STRATEGY_MERGE)
#define FOR_KEYED (FOR_MERGE | (1 << STRATEGY_DELETE_INSERT))
#define FOR_OVERWRITE (1 << STRATEGY_INSERT_OVERWRITE)
#define FOR_MICROBATCH (1 << STRATEGY_MICROBATCH)
#define FOR_WATERMARK (FOR_KEYED | FOR_OVERWRITE | (1 << STRATEGY_APPEND))
#define FOR_INCREMENTAL (FOR_WATERMARK | FOR_MICROBATCH)
#define FOR_CHECK (1 << STRATEGY_CHECK)
#define FOR_SNAPSHOT (FOR_CHECK | (1 << STRATEGY_TIMESTAMP))

typedef struct OptionSpec
{
	const char *name;
	OptionKind kind;
	int strategies;
	size_t offset;
	const Choice *choices;
	const char *alias;
	void (*declare)(Declarations *declared, const TemplateValue *value);
} OptionSpec;

static const Choice materializations[] = {
	{"incremental", MATERIALIZED_INCREMENTAL},
	{"table", MATERIALIZED_TABLE},
	{"view", MATERIALIZED_VIEW},
	{"ephemeral", MATERIALIZED_EPHEMERAL},
	{"seed", MATERIALIZED_SEED},
	{"snapshot", MATERIALIZED_SNAPSHOT},
	{"materialized_view", CHOICE_NOT_SUPPORTED},
	{NULL},
};

static const Choice strategies[] = {
	{"append", STRATEGY_APPEND},
	{"merge", STRATEGY_MERGE},
	{"delete+insert", STRATEGY_DELETE_INSERT},
	{"insert_overwrite", STRATEGY_INSERT_OVERWRITE},
	{"microbatch", STRATEGY_MICROBATCH},
	{"timestamp", STRATEGY_TIMESTAMP},
	{"check", STRATEGY_CHECK},
	{"default", STRATEGY_NONE},
	{NULL},
};

static const Choice deletion_modes[] = {
	{"ignore", HARD_DELETES_IGNORE},
	{"invalidate", HARD_DELETES_INVALIDATE},
	{"new_record", HARD_DELETES_NEW_RECORD},
	{NULL},
};

static const Choice schema_change_modes[] = {
	{"fail", ON_SCHEMA_CHANGE_FAIL},
	{"ignore", ON_SCHEMA_CHANGE_IGNORE},
	{"append_new_columns", ON_SCHEMA_CHANGE_APPEND},
	{"sync_all_columns", ON_SCHEMA_CHANGE_SYNC},
	{"backfill", ON_SCHEMA_CHANGE_BACKFILL},
	{"full_refresh", ON_SCHEMA_CHANGE_FULL_REFRESH},
	{NULL},
};

static const Choice query_change_modes[] = {
	{"fail", ON_QUERY_CHANGE_FAIL},
	{"full_refresh", ON_QUERY_CHANGE_FULL_REFRESH},
	{"keep_rows", ON_QUERY_CHANGE_KEEP_ROWS},
	{NULL},
};

#define FIELD(name) offsetof(ModelOptions, name)

static const OptionSpec option_specs[] = {
	{"materialized", OPTION_CHOICE, 0, FIELD(materialized), materializations},
	{"incremental_strategy", OPTION_CHOICE, FOR_INCREMENTAL | FOR_SNAPSHOT, FIELD(strategy),
	 strategies, "strategy"},
	{"unique_key", OPTION_COLUMNS, 0, FIELD(unique_key)},
	{"watermark", OPTION_COLUMN, FOR_WATERMARK, FIELD(watermark)},
	{"lookback", OPTION_LOOKBACK, FOR_INCREMENTAL, FIELD(lookback)},
	{"on_schema_change", OPTION_CHOICE, 0, FIELD(on_schema_change), schema_change_modes},
	{"on_query_change", OPTION_CHOICE, 0, FIELD(on_query_change), query_change_modes},
	{"as_loaded", OPTION_BOOL, 0, FIELD(as_loaded)},
	{"latest_by", OPTION_COLUMN, FOR_MERGE, FIELD(latest_by)},
	{"delete_when", OPTION_TEXT, FOR_KEYED, FIELD(delete_when)},
	{"merge_update_columns", OPTION_COLUMNS, FOR_MERGE, FIELD(merge_update_columns)},
	{"merge_exclude_columns", OPTION_COLUMNS, FOR_MERGE, FIELD(merge_exclude_columns)},
	{"incremental_predicates", OPTION_TEXTS, FOR_KEYED, FIELD(predicates), NULL, "predicates"},
	{"volatile_columns", OPTION_COLUMNS, 0, FIELD(volatile_columns)},
	{"partition_by", OPTION_PARTITION_BY},
	{"partitions", OPTION_LIST, FOR_OVERWRITE, FIELD(partitions)},
	{"max_shrink", OPTION_SHARE, FOR_OVERWRITE, FIELD(max_shrink)},
	{"distribute_by", OPTION_COLUMN, 0, FIELD(distribute_by)},
	{"event_time", OPTION_COLUMN, 0, FIELD(event_time)},
	{"batch_size", OPTION_CHOICE, FOR_MICROBATCH, FIELD(batch_size), option_granularities},
	{"begin", OPTION_TIME, FOR_MICROBATCH, FIELD(begin)},
	{"track_changes", OPTION_BOOL, 0, FIELD(track_changes)},
	{"adopt", OPTION_BOOL, 0, FIELD(adopt)},
	{"full_refresh", OPTION_BOOL, 0, FIELD(allow_full_refresh)},
	{"search_path", OPTION_TEXT, 0, FIELD(search_path)},
	{"timezone", OPTION_TEXT, 0, FIELD(timezone)},
	{"contract", OPTION_DECLARATION, .declare = declarations_read_contract},
	{"columns", OPTION_DECLARATION, .declare = declarations_read_columns},
	{"constraints", OPTION_DECLARATION, .declare = declarations_read_constraints},
	{"tests", OPTION_DECLARATION, .alias = "data_tests", .declare = declarations_read_tests},
	{"alias", OPTION_NAME, 0, FIELD(alias)},
	{"schema", OPTION_NAME, 0, FIELD(schema)},
	{"target_schema", OPTION_NAME, FOR_SNAPSHOT, FIELD(schema)},
	{"updated_at", OPTION_TEXT, FOR_SNAPSHOT, FIELD(snapshot.updated_at)},
	{"check_cols", OPTION_COLUMNS, FOR_CHECK, FIELD(snapshot.check_cols)},
	{"hard_deletes", OPTION_CHOICE, FOR_SNAPSHOT, FIELD(snapshot.hard_deletes), deletion_modes},
	{"invalidate_hard_deletes", OPTION_BOOL, FOR_SNAPSHOT, FIELD(snapshot.invalidates)},
	{"dbt_valid_to_current", OPTION_TEXT, FOR_SNAPSHOT, FIELD(snapshot.valid_to_current)},
	{"snapshot_meta_column_names", OPTION_DICT, FOR_SNAPSHOT, FIELD(snapshot.column_names)},
	{"column_types", OPTION_DICT, 0, FIELD(seed.column_types)},
	{"delimiter", OPTION_TEXT, 0, FIELD(seed.delimiter)},
	{"quote_columns", OPTION_BOOL, 0, FIELD(seed.quotes_columns)},
	{"persist_docs", OPTION_DICT, 0, FIELD(persist_docs)},
	{"enabled", OPTION_BOOL, 0, FIELD(enabled)},
	{"tags", OPTION_TEXTS, 0, FIELD(tags)},
	{"unlogged", OPTION_BOOL, 0, FIELD(unlogged)},
	{"concurrent_batches", OPTION_BOOL, FOR_MICROBATCH, FIELD(concurrent_batches)},
	{"refresh_interval", OPTION_PERIOD, 0, FIELD(refresh_interval)},
	{"retention", OPTION_PERIOD, 0, FIELD(retention)},
	{"vars", OPTION_VARS},
	{"indexes", OPTION_INDEXES},
	{"grants", OPTION_GRANTS},
	{"sql_header", OPTION_TEXT, 0, FIELD(sql_header)},
	{"pre_hook", OPTION_HOOKS, 0, FIELD(pre_hooks), NULL, "pre-hook"},
	{"post_hook", OPTION_HOOKS, 0, FIELD(post_hooks), NULL, "post-hook"},

	{"distributed_by", OPTION_FOREIGN},
	{"target_database", OPTION_FOREIGN},
	{"partitioned_by", OPTION_FOREIGN},
	{NULL},
};

static const OptionSpec *
find_spec(const char *name)
{
	for (const OptionSpec *spec = option_specs; spec->name != NULL; spec++)
	{
		if (text_equal(name, spec->name) || text_equal(name, spec->alias))
			return spec;
	}
	return NULL;
}

static void
reject_if_near(const char *name, const char *known)
{
	if (known != NULL && text_is_near(name, known))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("unrecognized option \"%s\"", name),
				errhint("Perhaps you meant \"%s\".", known));
}

static void
reject_near_miss(const char *name)
{
	for (const OptionSpec *spec = option_specs; spec->name != NULL; spec++)
	{
		if (spec->kind == OPTION_FOREIGN)
			continue;
		reject_if_near(name, spec->name);
		reject_if_near(name, spec->alias);
	}
}

void
options_overlay(TemplateValue *config, const TemplateValue *layer)
{
	TemplateValue *seen = template_dict();
	ListCell *key;
	ListCell *item;

	forboth(key, layer->keys, item, layer->items)
	{
		const char *name = template_value_text(lfirst(key));
		const OptionSpec *spec;
		TemplateValue *earlier;

		CHECK_FOR_INTERRUPTS();
		if (name[0] == '+')
			name++;
		spec = find_spec(name);
		if (spec != NULL)
			name = spec->name;
		else
			reject_near_miss(name);

		earlier = dict_get(seen, name);
		if (earlier != NULL &&
			!text_equal(template_value_text(earlier), template_value_text(lfirst(item))))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("option %s is given twice, with different values", name),
					errhint("Keep one of its spellings."));
		dict_set(seen, name, lfirst(item));
		dict_set(config, name, lfirst(item));
	}

	/* dbt objects to options that it does not know, except there. */
	if (dict_part(dict_part(seen, "meta"), "incmodel")->keys != NIL)
	{
		check_stack_depth();
		options_overlay(config, dict_part(dict_part(seen, "meta"), "incmodel"));
	}
}

void
options_accumulate(TemplateValue *config, const TemplateValue *layer)
{
	TemplateValue *later = template_dict();

	options_overlay(later, layer);
	dict_update(config, layers_add_up(config, later));
}

/* Returns whether the value says anything: an empty list is the same as none. */
static bool
read_option(ModelOptions *options, const OptionSpec *spec, const TemplateValue *value)
{
	void *field = (char *) options + spec->offset;

	switch (spec->kind)
	{
		case OPTION_BOOL:
			*(bool *) field = option_read_bool(value, spec->name);
			break;
		case OPTION_TEXT:
			*(const char **) field = option_read_text(value, spec->name);
			break;
		case OPTION_TEXTS:
			*(List **) field = option_read_texts(value, spec->name);
			return *(List **) field != NIL;
		case OPTION_COLUMN:
			*(const char **) field = option_read_column(value, spec->name);
			break;
		case OPTION_COLUMNS:
			*(List **) field = option_read_columns(value, spec->name);
			return *(List **) field != NIL;
		case OPTION_CHOICE:
			*(int *) field = option_read_choice(value, spec->name, spec->choices);
			return *(int *) field != 0;
		case OPTION_LIST:
			*(List **) field = option_read_list(value, spec->name);
			return *(List **) field != NIL;
		case OPTION_SHARE:
			*(double *) field = option_read_share(value, spec->name);
			break;
		case OPTION_TIME:
			*(const char **) field = option_read_time(value, spec->name);
			break;
		case OPTION_PARTITION_BY:
			if (value->kind == TEMPLATE_DICT)
				options->partition_field =
					option_read_time_range(value, spec->name, &options->partition_granularity);
			else
				options->partition_columns = option_read_columns(value, spec->name);
			break;
		case OPTION_LOOKBACK:
			options->lookback =
				option_read_distance(value, spec->name, &options->lookback_is_number);
			break;
		case OPTION_NAME:
			*(const char **) field = option_read_name(value, spec->name);
			break;
		case OPTION_PERIOD:
			*(const char **) field = option_read_period(value, spec->name);
			break;
		case OPTION_DICT:
			*(const TemplateValue **) field = option_read_dict(value, spec->name);
			return value->keys != NIL;
		case OPTION_VARS:
			(void) option_read_dict(value, spec->name);
			break;
		case OPTION_HOOKS:
			*(List **) field = extras_read_hooks(value, spec->name);
			break;
		case OPTION_INDEXES:
			options->indexes = extras_read_indexes(value);
			break;
		case OPTION_GRANTS:
			options->grants = extras_read_grants(value);
			break;
		case OPTION_DECLARATION:
			spec->declare(&options->declared, value);
			break;
		case OPTION_FOREIGN:
			break;
	}
	return true;
}

static bool
is_own(const ModelOptions *options, const char *name)
{
	return !text_list_contains(options->defaulted, name);
}

/* dbt has no latest_by, so a model with it does not mean dbt's default strategy. */
static bool
needs_merge(const ModelOptions *options)
{
	return options->latest_by != NULL;
}

/* A default key or strategy says how to be incremental, not whether. */
static void
infer_kind(ModelOptions *options, TemplateUse use)
{
	bool is_incremental =
		use.is_incremental || use.stream || options->track_changes ||
		(options->unique_key != NIL && is_own(options, "unique_key")) ||
		(options->strategy != STRATEGY_NONE && is_own(options, "incremental_strategy")) ||
		(options->watermark != NULL && is_own(options, "watermark"));

	options->is_ephemeral = options->materialized == MATERIALIZED_EPHEMERAL;
	if (options->is_ephemeral)
	{
		/* Nothing is built, so nothing can be granted, hooked on or due. */
		options->materialized = MATERIALIZED_VIEW;
		options->grants = options->pre_hooks = options->post_hooks = NIL;
		options->sql_header = options->refresh_interval = NULL;
		if (dict_get(options->config, "refresh_interval") != NULL)
			dict_set(options->config, "refresh_interval", template_none());
	}
	options->is_seed = options->materialized == MATERIALIZED_SEED;
	options->is_snapshot = options->materialized == MATERIALIZED_SNAPSHOT;
	if (options->is_seed || options->is_snapshot)
		options->materialized = MATERIALIZED_INCREMENTAL;
	if (options->is_seed)
		options->strategy = STRATEGY_APPEND;
	if (options->is_snapshot && options->on_schema_change == ON_SCHEMA_CHANGE_DEFAULT)
		options->on_schema_change = ON_SCHEMA_CHANGE_APPEND;

	/* A tracked table is built as any other tracked model, except that it has no key. */
	options->is_tracked_table =
		options->materialized == MATERIALIZED_TABLE && options->track_changes;
	if (options->is_tracked_table)
	{
		options->materialized = MATERIALIZED_INCREMENTAL;
		options->strategy = STRATEGY_APPEND;
	}
	if (options->materialized == MATERIALIZED_UNSET)
		options->materialized = is_incremental ? MATERIALIZED_INCREMENTAL : MATERIALIZED_VIEW;
	options->as_loaded |= use.batch && options->strategy == STRATEGY_MICROBATCH;
	options->infers_strategy = options->strategy == STRATEGY_NONE;
	if (options->materialized == MATERIALIZED_INCREMENTAL && options->strategy == STRATEGY_NONE)
		options->strategy = options->unique_key == NIL				   ? STRATEGY_APPEND
							: use.is_deployed && !needs_merge(options) ? STRATEGY_DELETE_INSERT
																	   : STRATEGY_MERGE;

	/* The target is to equal the query, in its columns too. */
	if (((options->track_changes && !options->is_snapshot) || options->is_seed) &&
		options->allow_full_refresh && dict_get(options->config, "on_schema_change") == NULL)
		options->on_schema_change = ON_SCHEMA_CHANGE_FULL_REFRESH;
}

static void
check_applies(const ModelOptions *options, const OptionSpec *spec, List **found)
{
	List *suited = NIL;

	if (spec->strategies == 0)
		return;
	if (options->materialized != MATERIALIZED_INCREMENTAL)
		rules_contradict(found, psprintf("%s materialized", spec->name),
						 psprintf("option %s does not apply to a %s model", spec->name,
								  options_materialization_name(options->materialized)),
						 "Remove the option, or make the model incremental with a unique_key, a "
						 "watermark or materialized='incremental'.");
	if ((spec->strategies & (1 << options->strategy)) != 0 || options->strategy == STRATEGY_NONE)
		return;

	for (const Choice *strategy = strategies; strategy->name != NULL; strategy++)
		if ((spec->strategies & (1 << strategy->value)) != 0)
			suited = lappend(suited, pstrdup(strategy->name));
	rules_contradict(found, psprintf("%s incremental_strategy", spec->name),
					 psprintf("option %s does not apply to strategy %s", spec->name,
							  options_strategy_name(options->strategy)),
					 psprintf("Remove the option, or use strategy %s.", text_join(suited, " or ")));
}

/* Sets *given to the OptionSpec of each option that says something. */
static ModelOptions *
read_options(TemplateValue *config, List *defaulted, List **given)
{
	ModelOptions *options = palloc(sizeof(ModelOptions));
	ListCell *key;
	ListCell *cell;

	*options = (ModelOptions){.allow_full_refresh = true,
							  .enabled = true,
							  .concurrent_batches = true,
							  .max_shrink = -1,
							  .seed = {.delimiter = ",", .quotes_columns = true},
							  .config = config,
							  .defaulted = defaulted};
	*given = NIL;
	forboth(key, config->keys, cell, config->items)
	{
		char *name = pstrdup(template_value_text(lfirst(key)));
		const TemplateValue *value = lfirst(cell);
		const OptionSpec *spec = find_spec(name);

		if (spec != NULL && spec->kind != OPTION_FOREIGN)
		{
			if (value->kind != TEMPLATE_NONE && read_option(options, spec, value))
				*given = lappend(*given, unconstify(OptionSpec *, spec));
		}
		else if (is_own(options, name))
			options->unknown_names = lappend(options->unknown_names, name);
	}
	return options;
}

List *
options_check_values(const TemplateValue *config)
{
	List *given;

	return read_options(unconstify(TemplateValue *, config), NIL, &given)->unknown_names;
}

/* For the status views, for adoption, and for a model whose template has stopped working. */
static void
store_in_one_spelling(const ModelOptions *options)
{
	TemplateValue *config = options->config;
	List *tags = NIL;
	ListCell *cell;

	dict_set(config, "materialized",
			 template_string(options_materialization_name(
				 options->is_ephemeral		 ? MATERIALIZED_EPHEMERAL
				 : options->is_seed			 ? MATERIALIZED_SEED
				 : options->is_snapshot		 ? MATERIALIZED_SNAPSHOT
				 : options->is_tracked_table ? MATERIALIZED_TABLE
											 : options->materialized)));
	if (options->strategy != STRATEGY_NONE && !options->is_seed)
		dict_set(config, "incremental_strategy",
				 template_string(options->track_changes && !options->is_snapshot
									 ? TRACKED_STRATEGY
									 : options_strategy_name(options->strategy)));
	if (options->event_time != NULL)
		dict_set(config, "event_time", template_string(options->event_time));
	if (dict_get(config, "adopt") != NULL)
		dict_set(config, "adopt", template_bool(options->adopt));
	if (dict_get(config, "enabled") != NULL)
		dict_set(config, "enabled", template_bool(options->enabled));
	foreach(cell, options->tags)
		tags = lappend(tags, template_string(lfirst(cell)));
	if (dict_get(config, "tags") != NULL)
		dict_set(config, "tags", template_list(tags));
}

/* dbt rebuilds such a model at every run, but the option reads as if it only allowed a rebuild. */
static void
refuse_full_refresh_true(const ModelOptions *options)
{
	const TemplateValue *given = dict_get(options->config, "full_refresh");

	if (given != NULL && given->kind != TEMPLATE_NONE && options->allow_full_refresh &&
		options->materialized == MATERIALIZED_INCREMENTAL && !options->track_changes &&
		!options->is_seed)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg(
				"option full_refresh=true could mean that a rebuild is allowed, or that every run is one"),
			errhint(
				"To allow it, leave the option out, or set it to none over a default. To rebuild at "
				"every run, set materialized='table'."));
}

static bool
is_set_to(const TemplateValue *config, const char *name, const char *text)
{
	const TemplateValue *value = dict_get(config, name);

	return value != NULL && pg_strcasecmp(template_value_text(value), text) == 0;
}

/* Rewrites what a dbt project may say into what it means here. */
static void
translate_from_dbt(TemplateValue *config)
{
	const TemplateValue *key = dict_get(config, "unique_key");

	if (is_set_to(config, "materialized", "materialized_view") ||
		(is_set_to(config, "materialized", "incremental") &&
		 is_set_to(config, "full_refresh", "true")))
		dict_set(config, "materialized", template_string("table"));
	if ((is_set_to(config, "incremental_strategy", "merge") ||
		 is_set_to(config, "incremental_strategy", "delete+insert")) &&
		(key == NULL || !template_is_true(key)))
		dict_set(config, "incremental_strategy", template_string("append"));
}

static ModelOptions *
read_in_context(TemplateValue *config, List *defaulted, TemplateUse use, List **given)
{
	TemplateValue *key = dict_get(config, "unique_key");
	ModelOptions *options;

	if (use.is_deployed)
		translate_from_dbt(config);
	if (key != NULL && (use.is_deployed || is_set_to(config, "materialized", "snapshot")))
		dict_set(config, "unique_key", key_expression_expand(key));
	options = read_options(config, defaulted, given);
	if (key != dict_get(config, "unique_key"))
		options->snapshot.key_expressions = option_read_texts(key, "unique_key");
	infer_kind(options, use);
	return options;
}

ModelOptions *
options_resolve(const TemplateValue *all_own, const TemplateValue *defaults, TemplateUse use)
{
	TemplateValue *own = template_copy(unconstify(TemplateValue *, all_own));
	List *passed_over = NIL;
	List *defaulted = NIL;
	ListCell *cell;

	/* Default vars are the owner's business, and are looked up apart. */
	foreach(cell, defaults->keys)
		if (template_get(own, lfirst(cell)) == NULL &&
			!text_equal(template_value_text(lfirst(cell)), "vars"))
			defaulted = lappend(defaulted, pstrdup(template_value_text(lfirst(cell))));

	/* Each round gives up one default. */
	for (;;)
	{
		TemplateValue *config = template_dict();
		ModelOptions *options;
		const char *needless;
		const char *why = NULL;
		List *contradictions;
		List *given;

		foreach(cell, defaulted)
			dict_set(config, lfirst(cell), dict_get(defaults, lfirst(cell)));
		dict_update(config, own);
		options = read_in_context(config, defaulted, use, &given);
		options->passed_over = passed_over;

		contradictions = rules_check(options, use);
		foreach(cell, given)
			check_applies(options, lfirst(cell), &contradictions);
		if (contradictions == NIL)
		{
			refuse_full_refresh_true(options);
			store_in_one_spelling(options);
			return options;
		}
		needless = use.is_deployed ? rules_find_needless(contradictions, &why) : NULL;
		if (needless == NULL || dict_get(own, needless) == NULL ||
			dict_get(own, needless)->kind == TEMPLATE_NONE)
			defaulted = rules_give_way(contradictions, defaulted);
		else
		{
			dict_set(own, needless, template_none());
			passed_over = lappend(passed_over, unconstify(char *, why));
		}
	}
}

const char *
options_materialization_name(Materialization materialized)
{
	return option_choice_name(materializations, materialized);
}

const char *
options_strategy_name(Strategy strategy)
{
	return option_choice_name(strategies, strategy);
}

const char *
options_granularity_name(Granularity unit)
{
	return option_choice_name(option_granularities, (int) unit);
}

bool
options_use_key(const ModelOptions *options)
{
	return options->unique_key != NIL &&
		   ((FOR_KEYED | FOR_MICROBATCH | FOR_SNAPSHOT) & (1 << options->strategy)) != 0;
}

List *
options_matching_columns(const ModelOptions *options)
{
	if (options->strategy != STRATEGY_INSERT_OVERWRITE)
		return options_use_key(options) ? options->unique_key : NIL;
	return options->partition_field != NULL
			   ? list_make1(unconstify(char *, options->partition_field))
			   : options->partition_columns;
}
