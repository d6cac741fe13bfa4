/*
 * reading.c
 *	  Reading a feed's rows under one snapshot: what all kinds of feed share.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/list.h"
#include "base/sql.h"
#include "capture/outbox.h"
#include "feed/consumers.h"
#include "feed/reading.h"
#include "feed/retention.h"
#include "feed/selects.h"
#include "progress/advance.h"
#include "write/cast.h"

void
reading_reject_self_reference(Oid target)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("the query reads the model's own target, %s", sql_relation_name(target)),
			errdetail("The target hides a source of the same name."),
			errhint("Write the source with its schema, or give the model another name. To read the "
					"target on purpose, write {{ this }}."));
}

/*
 * A TRUNCATE that commits between the snapshot and the lock would show a source empty.  Analysis
 * has locked the tables that the query names, but leaves their partitions to the planner.
 */
static List *
lock_partitions(const List *tables)
{
	List *all = NIL;

	foreach_oid(table, tables)
		all = list_concat(all, find_all_inheritors(table, AccessShareLock, NULL));
	return all;
}

static bool
has_foreign_table(const List *tables)
{
	foreach_oid(table, tables)
		if (get_rel_relkind(table) == RELKIND_FOREIGN_TABLE)
			return true;
	return false;
}

Reading *
reading_begin(const RunPlan *plan, WriteJob *job, Outcome *outcome)
{
	const FeedRoutine *feed = plan->feed_routine;
	Reading *reading = palloc(sizeof(Reading));
	TemplateUse use = plan->renderer->use;
	Oid target = outcome->model->target;
	List *tables;
	bool reads_target;

	/* The plan's statement must stay as it is. */
	*reading = (Reading){plan, job, outcome, palloc(sizeof(Select))};
	*reading->select = *feed->select(plan);
	tables = lineage_tables(reading->select);
	reads_target = list_member_oid(tables, target);
	if (reads_target && !use.own_target && !(use.is_incremental && plan->mode == RUN_INCREMENTAL))
		reading_reject_self_reference(target);
	if (job->backfill.columns != NIL)
	{
		Select *full = selects_unbounded(plan, false);

		reading->full_select = selects_where(selects_candidate_columns_of(plan, full), full, NULL);
		tables = list_concat_unique_oid(tables, lineage_tables(full));
	}
	if (plan->feed->full != NULL)
		tables = list_concat_unique_oid(tables, lineage_tables(plan->feed->full));
	tables =
		list_delete_oid(list_concat_unique_oid(tables, plan->renderer->streamed_sources), target);

	/* The upstream models' progress is read first, so the snapshot sees all that it speaks of. */
	reading->upstreams = catalog_load_upstreams(tables);
	if (feed->before_snapshot != NULL)
		feed->before_snapshot(reading);
	reading->has_foreign_source = has_foreign_table(lock_partitions(tables));
	if (outcome->consumers != NIL)
		outbox_flush();
	reading->horizon = horizon_take_snapshot(reading->has_foreign_source);
	if (consumers_need_fresh_snapshot(outcome))
	{
		UnregisterSnapshot(reading->horizon.snapshot);
		reading->horizon.snapshot = RegisterSnapshot(GetLatestSnapshot());
	}

	if (reads_target)
	{
		reading->own_max = own_max_fold(reading->select, target, reading->horizon.snapshot);
		job->indexes.ranges = list_union_int(job->indexes.ranges, reading->own_max.columns);
	}
	if (feed->survey != NULL)
		feed->survey(reading);
	return reading;
}

void
reading_fold(const Reading *reading, Select *select)
{
	if (reading->own_max.columns != NIL)
		(void) own_max_fold(select, reading->outcome->model->target, reading->horizon.snapshot);
}

List *
reading_explain(Reading *reading)
{
	const RunPlan *plan = reading->plan;
	List *lines = NIL;

	if (reading->own_max.value != NULL)
		lines = lappend(lines, psprintf("Aggregate over the target: %s", reading->own_max.value));
	return list_concat(lines, plan->feed_routine->explain(reading));
}

void
reading_open(Reading *reading)
{
	if (reading->plan->feed_routine->open != NULL)
		reading->plan->feed_routine->open(reading);
}

static void
count_row(TupleTableSlot *row, void *state)
{
	const RowSink *next = state;

	activity_count(&activity.rows_read, 1);
	next->callback(row, next->state);
}

void
reading_rows(void *source, bool parallel, RowCallback sink, void *sink_state)
{
	Reading *reading = source;
	RowSink next = {sink, sink_state};

	if (reading->job->policy.expiry != NULL)
		next = retention_may_skip(reading->plan, &reading->job->policy)
				   ? retention_filter(reading->plan, next)
				   : retention_filter_windows(reading->plan, &reading->job->policy, next);

	reading->plan->feed_routine->read(reading, parallel, count_row, &next);
}

void
reading_all_rows(void *source, bool parallel, RowCallback sink, void *sink_state)
{
	const Reading *reading = source;

	execute_select(reading->full_select, reading->horizon.snapshot, parallel, sink, sink_state);
}

void
reading_finish(Reading *reading)
{
	const RunPlan *plan = reading->plan;

	if (plan->feed_routine->finish != NULL)
		plan->feed_routine->finish(reading);
	if (!plan->feed->is_partial && !plan->feed->is_narrowed_by_vars)
		advance_horizon(&reading->outcome->model->progress, &reading->horizon, reading->upstreams);
}

void
reading_end(Reading *reading)
{
	if (reading->plan->feed_routine->close != NULL)
		reading->plan->feed_routine->close(reading);
	UnregisterSnapshot(reading->horizon.snapshot);
}
