/*
 * tracking.c
 *	  Planning how a tracked model follows each of its sources.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "base/list.h"
#include "base/text.h"
#include "capture/install.h"
#include "feed/consumers.h"
#include "feed/run_values.h"
#include "feed/tracking.h"
#include "model/columns.h"
#include "query/clock_guard.h"
#include "query/definitions.h"
#include "query/flatten.h"
#include "query/lineage.h"
#include "query/logic.h"
#include "query/stability.h"
#include "query/text_search.h"
#include "stage/cutting.h"
#include "stage/inputs.h"
#include "stage/merit.h"

/* A table that the SQL itself names is refused without the privileges; one behind a view is not. */
static const char *
find_untrackable(const RunPlan *plan, const List *sources)
{
	List *named = lineage_named_tables(plan->select);
	const char *found = NULL;

	foreach_ptr(const StageSource, source, sources)
	{
		Oid relation = source->relation;
		const char *obstacle = install_obstacle(relation);

		if (relation == plan->model->target)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("a tracked model cannot read its own target"),
				errhint(
					"Write the query as for a first build: the changes are found without a filter."));
		if (obstacle == NULL)
			obstacle = install_check_privileges(relation, !list_member_oid(named, relation));
		if (found == NULL)
			found = obstacle;
	}
	return found;
}

char *
tracking_describe_columns(Oid table)
{
	TupleDesc columns = sql_table_columns(table);
	StringInfoData text;

	initStringInfo(&text);
	for (int number = 1; number <= columns->natts; number++)
	{
		HeapTuple column = SearchSysCacheAttNum(table, (int16) number);

		if (!HeapTupleIsValid(column))
			continue;
		appendStringInfo(&text, " %u", HeapTupleHeaderGetRawXmin(column->t_data));
		ReleaseSysCache(column);
	}
	return text.data;
}

/* The log holds values as this very database stores them, so that is part of it. */
static char *
describe_meaning(const RunPlan *plan, const Select *select, const StagePlan *stages,
				 const Stability *stability)
{
	Jsonb *settings = plan->model->settings;
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfo(&text, UINT64_FORMAT " %u ", GetSystemIdentifier(), MyDatabaseId);
	appendStringInfoString(&text, pg_get_querydef(copyObject(select->query), false));
	JsonbToCString(&text, &settings->root, (int) VARSIZE(settings));
	if (plan->options->is_snapshot)
		JsonbToCString(&text, &plan->model->config->root, (int) VARSIZE(plan->model->config));
	for (int i = 0; i < plan->job.layout->columns->natts; i++)
		appendStringInfo(&text, "\n%s",
						 sql_column_type(TupleDescAttr(plan->job.layout->columns, i)));
	definitions_describe(&text, stability->user_functions, stability->user_types);
	text_search_describe(&text, stability->search_names);
	foreach_ptr(const StageSource, source, stages->sources)
		appendStringInfoString(&text, tracking_describe_columns(source->relation));

	/* The query decides all but the keys that a stage gets from the sources' indexes. */
	foreach_ptr(const Stage, stage, stages->stages)
	{
		appendStringInfo(&text, "\n%d", stage->is_summed);
		foreach_ptr(const Route, route, stage->routes)
			if (route->anchor != NULL)
				appendStringInfo(&text, " %u %s %s", route->occurrence->relation,
								 nodeToString(route->keys), nodeToString(route->anchor->columns));
	}
	return text.data;
}

/*
 * The target must hold a column as the query gives it, for its slices to be the same.  A snapshot's
 * may be stale, except for the key.
 */
static List *
unusable_columns(const WriteJob *job)
{
	const RowLayout *layout = job->layout;
	List *columns = NIL;

	for (int i = 0; i < layout->columns->natts; i++)
		if (layout_type_differs(layout, i) || layout_needs_cast(layout, i) ||
			(job->versions != NULL && !list_member_int(job->policy.key, i)))
			columns = lappend_int(columns, i);
	return columns;
}

/*
 * A value too long for a B-tree must not fail a run, unless an index of its source has shown that
 * none is.
 */
static void
want_indexes(WriteJob *job, const StagePlan *stages)
{
	foreach_ptr(const Route, route, stages->target->routes)
	{
		List *attnums =
			route->anchor != NULL ? layout_attnums(job->layout, route->anchor->columns) : NIL;
		Merit merit = attnums != NIL
						  ? merit_of(stages, route->occurrence, &(SliceKey){linitial(route->keys)})
						  : MERIT_CONSTANT;

		if (merit >= MERIT_INDEXED && route->anchor->is_composite)
			job->indexes.composites = list_append_unique(job->indexes.composites, attnums);
		else if (merit >= MERIT_INDEXED || (merit > MERIT_BULKY && !route->anchor->is_composite))
			job->indexes.ranges =
				list_append_unique_int(job->indexes.ranges, linitial_int(attnums));
	}
}

static List *
names_of_columns(const StageSource *source)
{
	List *names = NIL;

	foreach_int(number, source->columns)
		names = lappend(names, get_attname(source->relation, (AttrNumber) number, false));
	return names;
}

/* A capture that has all the columns that the query reads is not widened for a better key. */
static void
keep_to_logged_columns(const RunPlan *plan, const StagePlan *stages, const List *stored)
{
	foreach_ptr(const Consumer, consumer, plan->mode == RUN_INCREMENTAL ? stored : NIL)
	{
		StageSource *source = inputs_source(stages, consumer->capture.source);

		if (source != NULL && !consumer->is_stream &&
			text_list_contains_all(consumer->columns, names_of_columns(source)))
			source->logged = consumer->columns;
	}
}

/* Both the stages' query and the whole one must stop at a row that stands for the clock. */
static void
guard_against_clock(const RunPlan *plan, Feed *feed, Query *query)
{
	Select *whole;

	if (plan->request->concessions.clock_words)
		return;
	clock_guard_add(query);
	feed->filtered = whole = select_copy(plan->rendered);
	clock_guard_add(whole->query);
}

/*
 * A column that only prints the run's id or time says when a row was loaded, as now() does.  Adds
 * those to "stamps", and returns a form of the query that is the same in every run if nothing else
 * varies.
 */
static const Select *
take_printed_columns(const RunPlan *plan, Query *query, List **stamps)
{
	const Select *timeless = plan->feed->timeless;

	if (timeless == NULL || !equalTupleDescs(timeless->columns, plan->rendered->columns) ||
		logic_of_rows(timeless->query, timeless->text) !=
			logic_of_rows(plan->rendered->query, plan->rendered->text))
		return plan->select;
	foreach_ptr(const char, name, plan->feed->printed_columns)
	{
		int column = columns_find_exact(plan->select->columns, name);
		TargetEntry *entry = column >= 0 ? stability_find_output(query, column) : NULL;

		if (entry == NULL || !run_values_is_stamp(plan, entry->expr))
			return plan->select;
		stability_disguise(entry);
		*stamps = list_append_unique_int(*stamps, column);
	}
	return timeless;
}

Tracking *
tracking_plan(const RunPlan *plan, Feed *feed, WriteJob *job)
{
	Tracking *tracking = palloc0(sizeof(Tracking));
	Query *query = copyObject(plan->select->query);
	List *stored = consumers_stored(plan->model);
	List *stamps = NIL;
	const Select *lasting;
	Stability stability;
	StagePlan *stages;

	if (!flatten_ctes_to_run(query))
	{
		tracking->why_always_whole = "the query is too large to analyse";
		return tracking;
	}
	foreach_ptr(const char, name, plan->options->volatile_columns)
		stamps = lappend_int(stamps, columns_find(plan->select->columns, name));
	lasting = take_printed_columns(plan, query, &stamps);
	stability = stability_of_query(query, stamps);
	stages = cutting_begin(query, plan->select->columns);
	tracking->why_always_whole = find_untrackable(plan, stages->sources);
	if (tracking->why_always_whole == NULL)
		tracking->why_always_whole = stability.obstacle;
	if (tracking->why_always_whole != NULL)
		return tracking;

	if (stability.parses_times)
		guard_against_clock(plan, feed, query);
	keep_to_logged_columns(plan, stages, stored);
	cutting_finish(stages, unusable_columns(job), stamps != NIL);
	tracking->stages = stages;
	tracking->meaning = describe_meaning(plan, lasting, stages, &stability);
	want_indexes(job, stages);
	foreach_ptr(const StageSource, source, stages->sources)
		feed->consumers = lappend(feed->consumers, consumers_want(plan, stored, source->relation,
																  names_of_columns(source), false));
	return tracking;
}
