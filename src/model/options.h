/*
 * options.h
 *	  A model's options: their names, values and consistency.
 */
#ifndef INCMODEL_MODEL_OPTIONS_H
#define INCMODEL_MODEL_OPTIONS_H

#include "base/calendar.h"
#include "model/declarations.h"
#include "model/extras.h"

typedef enum Materialization
{
	MATERIALIZED_UNSET,
	MATERIALIZED_INCREMENTAL,
	MATERIALIZED_TABLE,
	MATERIALIZED_VIEW,
	/* These are only while the options are read; see is_ephemeral and the like. */
	MATERIALIZED_EPHEMERAL,
	MATERIALIZED_SEED,
	MATERIALIZED_SNAPSHOT,
} Materialization;

typedef enum Strategy
{
	STRATEGY_NONE,
	STRATEGY_APPEND,
	STRATEGY_MERGE,
	STRATEGY_DELETE_INSERT,
	STRATEGY_INSERT_OVERWRITE,
	STRATEGY_MICROBATCH,
	STRATEGY_TIMESTAMP, /* these two are a snapshot's */
	STRATEGY_CHECK,
} Strategy;

/* What the status views show as a tracked model's strategy. */
#define TRACKED_STRATEGY "track_changes"

typedef enum OnSchemaChange
{
	ON_SCHEMA_CHANGE_DEFAULT, /* as the next, but a new column is added */
	ON_SCHEMA_CHANGE_IGNORE,
	ON_SCHEMA_CHANGE_FAIL,
	ON_SCHEMA_CHANGE_APPEND,
	ON_SCHEMA_CHANGE_SYNC,
	ON_SCHEMA_CHANGE_BACKFILL,
	ON_SCHEMA_CHANGE_FULL_REFRESH,
} OnSchemaChange;

typedef enum OnQueryChange
{
	ON_QUERY_CHANGE_FAIL,
	ON_QUERY_CHANGE_FULL_REFRESH,
	ON_QUERY_CHANGE_KEEP_ROWS,
} OnQueryChange;

typedef enum HardDeletes
{
	HARD_DELETES_UNSET,
	HARD_DELETES_IGNORE,
	HARD_DELETES_INVALIDATE,
	HARD_DELETES_NEW_RECORD,
} HardDeletes;

typedef struct SnapshotOptions
{
	const char *updated_at; /* SQL */
	List *check_cols;
	HardDeletes hard_deletes;
	bool invalidates;
	const char *valid_to_current; /* SQL */
	const TemplateValue *column_names;
	List *key_expressions; /* if unique_key was given as such */
} SnapshotOptions;

typedef struct SeedOptions
{
	const TemplateValue *column_types;
	const char *delimiter;
	bool quotes_columns;
} SeedOptions;

/* An option that was not given is NULL, NIL or zero.  Lists hold char *. */
typedef struct ModelOptions
{
	Materialization materialized;
	bool is_ephemeral; /* a view that is inlined into its readers, and has no target */
	bool is_seed;	   /* these two are built as incremental models */
	bool is_snapshot;
	SeedOptions seed;
	SnapshotOptions snapshot;
	Strategy strategy;
	bool infers_strategy; /* neither the model nor a default names one */
	List *unique_key;
	const char *watermark;
	const char *lookback;
	bool lookback_is_number;
	OnSchemaChange on_schema_change;
	OnQueryChange on_query_change;
	bool as_loaded;
	const char *latest_by;
	const char *delete_when;
	List *merge_update_columns;
	List *merge_exclude_columns;
	List *predicates;
	List *volatile_columns;
	List *partition_columns;	 /* partition_by, as values */
	const char *partition_field; /* or as ranges of time */
	Granularity partition_granularity;
	const char *distribute_by;
	List *partitions;  /* TemplateValue */
	double max_shrink; /* negative unless given */
	const char *event_time;
	Granularity batch_size;
	const char *begin;
	bool track_changes;
	bool is_tracked_table; /* "materialized" says incremental, and the user table */
	bool adopt;
	bool allow_full_refresh; /* true unless given */
	const char *search_path;
	const char *timezone;
	Declarations declared;
	const char *alias;
	const char *schema;
	bool enabled; /* true unless given */
	List *tags;
	bool unlogged;
	bool concurrent_batches; /* true unless given */
	const char *refresh_interval;
	const char *retention;
	List *indexes; /* DeclaredIndex */
	List *grants;  /* Grant */
	const char *sql_header;
	List *pre_hooks; /* Hook */
	List *post_hooks;

	TemplateValue *config; /* all of the above by name, and the options that mean nothing here */
	const TemplateValue *persist_docs;
	List *unknown_names;
	List *passed_over; /* in a deployment, why each option that does not apply was left out */
	List *defaulted;   /* the names of those that come from the owner's defaults */
} ModelOptions;

/* What the template does, as far as it bears on the options. */
typedef struct TemplateUse
{
	bool is_incremental;
	bool watermark;
	bool own_target;
	bool stream;
	bool batch;		  /* model.batch */
	bool is_deployed; /* it is part of a dbt project, where options mean what they do in dbt */
} TemplateUse;

/* Adds the entries of "layer" to the dict "config" under their proper names, overriding. */
extern void options_overlay(TemplateValue *config, const TemplateValue *layer);

/* The same, but those of layers.h add to what is there, as between config() calls in dbt. */
extern void options_accumulate(TemplateValue *config, const TemplateValue *layer);

/*
 * Both dicts are built by options_overlay().  Checks "own", adds those of the "defaults" that do
 * not contradict it, and fills in what they imply.
 */
extern ModelOptions *options_resolve(const TemplateValue *own, const TemplateValue *defaults,
									 TemplateUse use);

/* Checks each value of such a dict by itself, and returns the names that mean nothing here. */
extern List *options_check_values(const TemplateValue *config);

/* Does the strategy match rows by a unique_key? */
extern bool options_use_key(const ModelOptions *options);

/*
 * The names of the columns by which it finds stored rows: that key, or an overwrite's partition_by.
 */
extern List *options_matching_columns(const ModelOptions *options);

extern const char *options_materialization_name(Materialization materialized);
extern const char *options_strategy_name(Strategy strategy);

extern const char *options_granularity_name(Granularity unit);

#endif
