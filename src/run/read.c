/*
 * read.c
 *	  Reading a run's candidate rows: the model's SELECT, filtered, under one snapshot.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "progress/mark.h"
#include "query/execute.h"
#include "query/lineage.h"
#include "run/batches.h"
#include "run/groups.h"
#include "run/mirror.h"
#include "run/read.h"
#include "write/cast.h"

/* The watermark's condition, or NULL if the extension places none. */
static const char *
read_filter(const RunPlan *plan)
{
	const char *column;

	if (plan->bound.isnull || plan->renderer->use.watermark)
		return NULL;
	column = sql_column(SOURCE_ALIAS, plan->select->columns, plan->watermark.index);
	return psprintf("%s OPERATOR(pg_catalog.>=) %s OR %s IS NULL", column,
					mark_literal(plan->watermark.type, plan->bound), column);
}

const char *
read_candidate_columns(const RunPlan *plan)
{
	TupleDesc columns = plan->select->columns;
	const char *list = sql_columns(SOURCE_ALIAS, columns, sql_first_columns(columns->natts));

	if (plan->options->delete_when == NULL)
		return plan->job.policy.has_removals ? psprintf("%s, false", list) : list;
	return psprintf("%s, %s IS TRUE", list,
					select_condition(plan->options->delete_when, "delete_when"));
}

/* Rows with no event time come along, to be counted. */
static Select *
window_select(const RunPlan *plan, Window window)
{
	InputFilter filter = {plan->batches.inputs, plan->batches.due->calendar, window};
	const char *column = sql_column(SOURCE_ALIAS, plan->select->columns, plan->batches.column);

	return select_analyze_filtered(
		psprintf("SELECT %s FROM %s WHERE %s OR %s IS NULL", read_candidate_columns(plan),
				 select_as_subquery(plan->rendered, SOURCE_ALIAS),
				 calendar_condition(filter.calendar, column, window), column),
		&filter, select_is_distributed(plan->rendered));
}

static Select *
filtered_select(const RunPlan *plan, const char *columns)
{
	const char *filter = read_filter(plan);

	return select_analyze(psprintf("SELECT %s FROM %s WHERE %s", columns,
								   select_as_subquery(plan->rendered, SOURCE_ALIAS),
								   filter != NULL ? filter : "true"),
						  NULL);
}

static Select *
first_select(const RunPlan *plan)
{

	if (plan->batches.due != NULL && plan->batches.due->members != NIL)
		return window_select(plan, ((Slice *) linitial(plan->batches.due->members))->window);
	if (read_filter(plan) == NULL && !plan->job.policy.has_removals && !plan->completes_groups)
		return plan->select;
	return filtered_select(plan, plan->completes_groups ? groups_columns(plan)
														: read_candidate_columns(plan));
}

void
read_check_same_types(const Select *other, const Select *filtered)
{
	for (int i = 0; i < filtered->columns->natts; i++)
	{
		Form_pg_attribute expected = TupleDescAttr(filtered->columns, i);
		Form_pg_attribute column = TupleDescAttr(other->columns, i);

		if (column->atttypid != expected->atttypid || column->atttypmod != expected->atttypmod)
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("the type of column \"%s\" depends on the template's branch",
						   NameStr(expected->attname)),
					errhint("Cast it to one type in the SELECT."));
	}
}

static Select *
full_select(const RunPlan *plan)
{
	Select *select = select_analyze(
		psprintf("SELECT %s FROM %s", read_candidate_columns(plan),
				 select_as_subquery(plan_unbounded_select(plan, false), SOURCE_ALIAS)),
		NULL);

	read_check_same_types(select, plan->select);
	return select;
}

void
read_reject_self_reference(const RunPlan *plan)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("the query reads the model's own target, %s",
				   sql_relation_name(plan->model->target)),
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
	ListCell *cell;

	foreach(cell, tables)
		all = list_concat(all, find_all_inheritors(lfirst_oid(cell), AccessShareLock, NULL));
	return all;
}

static bool
has_foreign_table(const List *tables)
{
	ListCell *cell;

	foreach(cell, tables)
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_FOREIGN_TABLE)
			return true;
	return false;
}

Reading *
read_begin(RunPlan *plan)
{
	Reading *reading = palloc0(sizeof(Reading));
	TemplateUse use = plan->renderer->use;
	Oid target = plan->model->target;
	List *tables;
	bool reads_target;

	reading->plan = plan;
	reading->select = first_select(plan);
	tables = lineage_tables(reading->select);
	reads_target = list_member_oid(tables, target);
	if (reads_target && !use.own_target && !(use.is_incremental && plan->mode == RUN_INCREMENTAL))
		read_reject_self_reference(plan);
	if (plan->job.backfill.columns != NIL)
	{
		reading->full_select = full_select(plan);
		tables = list_concat_unique_oid(tables, lineage_tables(reading->full_select));
	}

	tables =
		list_delete_oid(list_concat_unique_oid(tables, plan->renderer->streamed_sources), target);
	reading->upstreams = catalog_load_upstreams(tables);
	reading->awaiting = batches_awaiting(plan, reading->upstreams);
	reading->has_foreign_source = has_foreign_table(lock_partitions(tables));
	reading->horizon = horizon_take_snapshot(reading->has_foreign_source);

	if (intake_needs_fresh_snapshot(plan))
	{
		UnregisterSnapshot(reading->horizon.snapshot);
		reading->horizon.snapshot = RegisterSnapshot(GetLatestSnapshot());
	}
	if (intake_applies(plan))
		reading->intake = intake_begin(plan, reading->horizon.snapshot);

	if (reads_target)
	{
		reading->own_max = own_max_fold(reading->select, target, reading->horizon.snapshot);
		plan->job.indexes.ranges =
			list_concat_unique_int(plan->job.indexes.ranges, reading->own_max.columns);
	}
	if (plan->batches.due != NULL && reading->own_max.columns != NIL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("a microbatch model cannot use max() over its own target"),
			errdetail(
				"A batch replaces its whole window, so rows that such a filter hides would be deleted."),
			errhint("Remove the filter: each batch is limited to its window already."));
	return reading;
}

typedef struct Relay
{
	Reading *reading;
	RowSink sink;
	int64 timeless_rows;
} Relay;

static void
relay_row(TupleTableSlot *row, void *state)
{
	Relay *relay = state;

	relay->reading->row_count++;
	if (relay->reading->advance != NULL)
		advance_observe(relay->reading->advance, row);
	relay->sink.callback(row, relay->sink.state);
}

static void
relay_timed_row(TupleTableSlot *row, void *state)
{
	Relay *relay = state;

	if (slot_attisnull(row, relay->reading->plan->batches.column + 1))
		relay->timeless_rows++;
	else
		relay_row(row, state);
}

static void
read_windows(Reading *reading, bool parallel, Relay *relay)
{
	const BatchPlan *batches = &reading->plan->batches;
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "incmodel window", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	ListCell *cell;

	foreach(cell, batches->reads_windows ? batches->due->members : NIL)
	{
		Select *select = foreach_current_index(cell) == 0
							 ? reading->select
							 : window_select(reading->plan, ((Slice *) lfirst(cell))->window);

		relay->timeless_rows = 0;
		execute_select(select, reading->horizon.snapshot, parallel, relay_timed_row, relay);
		reading->timeless_rows = Max(reading->timeless_rows, relay->timeless_rows);
		MemoryContextReset(context);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
}

static void
relay_spool(Spool *rows, Relay *relay)
{
	TupleTableSlot *row;

	spool_rewind(rows);
	while ((row = spool_next(rows)) != NULL)
		relay_row(row, relay);
}

void
read_rows(void *source, bool parallel, RowCallback sink, void *sink_state)
{
	Reading *reading = source;
	Relay relay = {reading, {sink, sink_state}};

	if (reading->intake != NULL && reading->intake->sliced_rows != NULL)
		relay_spool(reading->intake->sliced_rows, &relay);
	else if (reading->plan->batches.due != NULL)
		read_windows(reading, parallel, &relay);
	else if (reading->plan->completes_groups)
		groups_read(reading, relay_row, &relay);
	else
		execute_select(reading->select, reading->horizon.snapshot, parallel, relay_row, &relay);
	if (reading->intake != NULL && reading->intake->has_backlog)
		mirror_recall_removals(reading->plan, reading->select, reading->horizon.snapshot, relay_row,
							   &relay);
	if (reading->plan->recalls_removals)
		execute_select(filtered_select(reading->plan, read_candidate_columns(reading->plan)),
					   reading->horizon.snapshot, parallel, relay_row, &relay);
}

void
read_all_rows(void *source, bool parallel, RowCallback sink, void *sink_state)
{
	const Reading *reading = source;

	execute_select(reading->full_select, reading->horizon.snapshot, parallel, sink, sink_state);
}

void
read_end(Reading *reading)
{
	if (reading->intake != NULL)
		intake_end(reading->intake);
	UnregisterSnapshot(reading->horizon.snapshot);
}
