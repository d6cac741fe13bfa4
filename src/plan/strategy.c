/*
 * strategy.c
 *	  How the candidate rows meet the stored ones: the table of strategies.
 */
#include "postgres.h"

#include "base/sql.h"
#include "feed/selects.h"
#include "plan/overwrite.h"
#include "plan/strategy.h"
#include "plan/versioning.h"

List *
strategy_predicates(const ModelOptions *options)
{
	List *predicates = NIL;
	ListCell *cell;

	foreach(cell, options->predicates)
		predicates = lappend(predicates, select_condition(lfirst(cell), "incremental_predicates"));
	return predicates;
}

static void
plan_append(const RunPlan *plan, WriteJob *job)
{
	job->policy.scope = SCOPE_NOTHING;
}

static void
plan_by_key(const RunPlan *plan, WriteJob *job)
{
	job->policy.scope = SCOPE_KEYS;
	job->policy.predicates = strategy_predicates(plan->options);
}

static List *
update_columns(const RunPlan *plan)
{
	const ModelOptions *options = plan->options;
	List *columns;

	if (options->merge_update_columns != NIL)
		columns =
			selects_listed_columns(plan, options->merge_update_columns, "merge_update_columns");
	else
		columns = list_difference_int(
			sql_first_columns(plan->select->columns->natts),
			selects_listed_columns(plan, options->merge_exclude_columns, "merge_exclude_columns"));

	/* The stored version is what keeps an older one from overwriting the row later. */
	return options->latest_by != NULL ? list_append_unique_int(columns, plan->job.policy.latest_by)
									  : columns;
}

static void
plan_merge(const RunPlan *plan, WriteJob *job)
{
	plan_by_key(plan, job);
	job->policy.update_columns = update_columns(plan);
}

/* The feed says which windows. */
static void
plan_by_window(const RunPlan *plan, WriteJob *job)
{
	job->policy.scope = SCOPE_WINDOWS;
}

static void
plan_replace(const RunPlan *plan, WriteJob *job)
{
	WritePolicy *policy = &job->policy;

	policy->scope = SCOPE_EVERYTHING;
	policy->predicates = NIL;
	policy->overwrites = false;
	policy->reread_by = NO_COLUMN;
	policy->update_columns = sql_first_columns(job->layout->columns->natts);
}

const StrategyRoutine strategy_replace = {plan_replace};

static const StrategyRoutine strategies[] = {
	[STRATEGY_NONE] = {plan_replace},
	[STRATEGY_APPEND] = {plan_append},
	[STRATEGY_MERGE] = {plan_merge, .merges = true},
	[STRATEGY_DELETE_INSERT] = {plan_by_key, .allows_duplicate_keys = true},
	[STRATEGY_INSERT_OVERWRITE] = {overwrite_plan},
	[STRATEGY_MICROBATCH] = {plan_by_window},
	[STRATEGY_TIMESTAMP] = {versioning_plan, .keeps_versions = true},
	[STRATEGY_CHECK] = {versioning_plan, .keeps_versions = true},
};

const StrategyRoutine *
strategy_of(const ModelOptions *options)
{
	if (options->strategy >= lengthof(strategies) || strategies[options->strategy].plan == NULL)
		elog(ERROR, "unrecognized strategy: %d", (int) options->strategy);
	return &strategies[options->strategy];
}
