/*
 * groups.c
 *	  Reading whole groups under a watermark.
 */
#include "postgres.h"

#include "base/list.h"
#include "base/literals.h"
#include "base/text.h"
#include "feed/groups.h"
#include "feed/selects.h"
#include "query/execute.h"
#include "query/lineage.h"
#include "write/key.h"

#define CHANGED_KEYS "incmodel_changed_keys"
#define OWN_KEY "incmodel_own_key"

static char *
in_target_type(const RowLayout *layout, int index)
{
	char *value = sql_column(SOURCE_ALIAS, layout->columns, index);

	return layout_type_differs(layout, index)
			   ? sql_cast(value, TupleDescAttr(layout->columns, index))
			   : value;
}

/*
 * The key's or the window's columns, in the target's types: it is those that say which rows form a
 * group.
 */
const char *
groups_columns(const RunPlan *plan)
{
	const WritePolicy *policy = &plan->job.policy;
	List *items = NIL;

	foreach_int(column, policy->scope == SCOPE_WINDOWS ? list_make1_int(policy->window_column)
													   : policy->key)
		items = lappend(items, psprintf("%s AS incmodel_key_%d",
										in_target_type(plan->job.layout, column), column));
	return text_join(items, ", ");
}

typedef struct ChangedKeys
{
	Spool *spool;
	List *columns;
	List *patterns;
	MemoryContext context;
} ChangedKeys;

static void
add_changed_key(TupleTableSlot *row, void *state)
{
	ChangedKeys *keys = state;
	MemoryContext previous = MemoryContextSwitchTo(keys->context);

	spool_put(keys->spool, row);
	keys->patterns = key_add_pattern(keys->patterns, row, keys->columns);
	MemoryContextSwitchTo(previous);
}

/*
 * The model's SELECT without any filter: the template's first-build branch, unless the other one
 * takes more from the target than a max() to filter by.
 */
static const Select *
unfiltered_select(const Reading *reading)
{
	const RunPlan *plan = reading->plan;
	Select *incremental;

	if (!plan->renderer->use.watermark && !plan->renderer->use.is_incremental)
		return plan->rendered;
	incremental = selects_unbounded(plan, true);
	(void) own_max_fold(incremental, plan->model->target, reading->horizon.snapshot);
	if (list_member_oid(lineage_tables(incremental), plan->model->target))
		return incremental;
	return selects_unbounded(plan, false);
}

static const char *
wanted_rows(const RunPlan *plan)
{
	return plan->feed->groups == GROUPS_WITH_REMOVALS
			   ? select_condition(plan->options->delete_when, "delete_when")
			   : "true";
}

/* The query for the wanted rows of the changed keys. */
static Select *
groups_select(const RunPlan *plan, const Select *whole, const ChangedKeys *keys)
{
	List *parts = NIL;
	Select *groups;

	foreach_int(pattern, keys->patterns)
		parts =
			lappend(parts, psprintf("SELECT %s FROM %s, LATERAL (SELECT %s) AS " OWN_KEY
									" WHERE %s AND EXISTS (SELECT FROM " CHANGED_KEYS " WHERE %s)",
									selects_candidate_columns(plan),
									select_as_subquery(whole, SOURCE_ALIAS), groups_columns(plan),
									wanted_rows(plan),
									key_match_sql(keys->spool->desc, keys->columns, pattern,
												  OWN_KEY, CHANGED_KEYS)));
	groups = select_analyze(text_join(parts, " UNION ALL "),
							spool_as_relation(keys->spool, CHANGED_KEYS));
	selects_check_same_types(groups, plan->select);
	return groups;
}

/* The model's rows that satisfy an SQL condition on SOURCE_ALIAS. */
typedef struct GroupReader
{
	const Reading *reading;
	const Select *whole;
	RowCallback sink;
	void *sink_state;
} GroupReader;

static void
read_where(const GroupReader *reader, const char *condition)
{
	const RunPlan *plan = reader->reading->plan;
	Select *select = selects_where(selects_candidate_columns(plan), reader->whole,
								   psprintf("%s AND (%s)", wanted_rows(plan), condition));

	selects_check_same_types(select, plan->select);
	execute_select(select, reader->reading->horizon.snapshot, true, reader->sink,
				   reader->sink_state);
}

static void
read_chunk(const Chunk *chunk, void *reader)
{
	const WriteJob *job = &((GroupReader *) reader)->reading->plan->job;
	List *values = NIL;

	foreach_int(column, job->policy.key)
		values = lappend(values, in_target_type(job->layout, column));
	read_where(reader, literals_match(chunk, sql_first_columns(list_length(values)), values));
}

/* A query that Citus sends on cannot name the spool. */
static void
read_keys_by_value(GroupReader *reader, Spool *keys)
{
	Spool *distinct;

	spool_publish(keys, CHANGED_KEYS);
	distinct = spool_query(keys->desc, "SELECT DISTINCT * FROM " CHANGED_KEYS);
	spool_unpublish(CHANGED_KEYS);
	literals_for_each_chunk(distinct, read_chunk, reader);
	spool_end(distinct);
}

/* A listed partition is replaced whether or not it has changed, so it must be read. */
static void
add_listed_keys(const WritePolicy *policy, ChangedKeys *keys)
{
	ListCell *listed;
	ListCell *column;
	ListCell *value;

	foreach(listed, policy->listed_keys)
	{
		List *items = NIL;

		foreach_int(index, policy->key)
			forboth(value, (List *) lfirst(listed), column, policy->listed_columns)
				if (lfirst_int(column) == index)
					items = lappend(items, lfirst(value));
		sql_for_each_row(psprintf("SELECT %s", text_join(items, ", ")), add_changed_key, keys);
	}
}

static void
read_keys(const Reading *reading, RowCallback sink, void *sink_state)
{
	TupleDesc desc = reading->select->columns;
	ChangedKeys keys = {spool_begin(desc), sql_first_columns(desc->natts), NIL,
						CurrentMemoryContext};

	execute_select(reading->select, reading->horizon.snapshot, true, add_changed_key, &keys);
	add_listed_keys(&reading->plan->job.policy, &keys);
	if (keys.spool->count > 0)
	{
		GroupReader reader = {reading, unfiltered_select(reading), sink, sink_state};

		if (select_is_distributed(reader.whole))
			read_keys_by_value(&reader, keys.spool);
		else
			execute_select(groups_select(reading->plan, reader.whole, &keys),
						   reading->horizon.snapshot, true, sink, sink_state);
	}
	spool_end(keys.spool);
}

/* The job's windows start out as the listed ones. */
static void
read_windows(const Reading *reading, RowCallback sink, void *sink_state)
{
	const RunPlan *plan = reading->plan;
	const WritePolicy *policy = &reading->job->policy;

	execute_select(reading->select, reading->horizon.snapshot, true, window_set_add_row,
				   policy->windows);
	if (window_set_list(policy->windows) != NIL)
		read_where(&(GroupReader){reading, unfiltered_select(reading), sink, sink_state},
				   window_set_condition(policy->windows,
										in_target_type(plan->job.layout, policy->window_column)));
}

void
groups_read(const Reading *reading, RowCallback sink, void *sink_state)
{
	if (reading->plan->job.policy.scope == SCOPE_WINDOWS)
		read_windows(reading, sink, sink_state);
	else
		read_keys(reading, sink, sink_state);
}
