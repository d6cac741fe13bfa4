/*
 * retention.c
 *	  Keeping rows that are older than option retention out of a target.
 *
 * The model's query stays as it is, so that no proof or stored logic depends on the clock.
 */
#include "postgres.h"

#include "access/table.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "base/list.h"
#include "base/text.h"
#include "feed/retention.h"
#include "model/columns.h"
#include "target/partitions.h"
#include "target/table.h"

static const char *
column_name(const ModelOptions *options)
{
	return options->event_time != NULL ? options->event_time : options->partition_field;
}

/* A day stays for as long as a part of it would. */
static Datum
cutoff(TimestampTz now, const char *retention, Oid type)
{
	Datum instant = DirectFunctionCall2(timestamptz_mi_interval, TimestampTzGetDatum(now),
										calendar_interval(retention));

	if (type == TIMESTAMPTZOID)
		return instant;
	return DirectFunctionCall1(type == DATEOID ? timestamptz_date : timestamptz_timestamp, instant);
}

const Expiry *
retention_expiry(const RunPlan *plan, TupleDesc columns)
{
	const ModelOptions *options = plan->options;
	const char *name = column_name(options);
	Expiry *expiry;

	if (options->retention == NULL)
		return NULL;
	expiry = palloc(sizeof(Expiry));
	expiry->column = columns_resolve(columns, name, "retention");
	expiry->type = getBaseType(TupleDescAttr(columns, expiry->column)->atttypid);
	if (expiry->type != DATEOID && expiry->type != TIMESTAMPOID && expiry->type != TIMESTAMPTZOID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("option retention needs a time, but column \"%s\" has type %s", name,
					   format_type_be(expiry->type)),
				errhint("Cast it to a date or a timestamp in the query."));
	expiry->cutoff =
		cutoff(plan->renderer->request.invocation.started_at, options->retention, expiry->type);
	return expiry;
}

bool
retention_has_grown(const RunPlan *plan)
{
	const Progress *former = &plan->model->progress;
	const char *retention = plan->options->retention;

	return former->retention != NULL &&
		   (retention == NULL ||
			!text_equal(former->retention_column, column_name(plan->options)) ||
			DatumGetBool(DirectFunctionCall2(interval_gt, calendar_interval(retention),
											 calendar_interval(former->retention))));
}

void
retention_note(const RunPlan *plan, Progress *progress)
{
	progress->retention = plan->options->retention;
	progress->retention_column = progress->retention != NULL ? column_name(plan->options) : NULL;
}

TimestampTz
retention_complete_since(const Upstream *upstream, AttrNumber column)
{
	const Progress *progress = &upstream->progress;
	bool is_date = getBaseType(get_atttype(upstream->target, column)) == DATEOID;
	Datum first;

	if (progress->retention == NULL ||
		columns_find(sql_table_columns(upstream->target), progress->retention_column) != column - 1)
		return DT_NOBEGIN;
	first = cutoff(GetCurrentTimestamp(), progress->retention, is_date ? DATEOID : TIMESTAMPTZOID);
	return DatumGetTimestampTz(is_date ? DirectFunctionCall1(date_timestamptz, first) : first);
}

const char *
retention_condition(const RunPlan *plan)
{
	const Expiry *expiry = plan->job.policy.expiry;

	if (expiry == NULL)
		return "false";
	return psprintf("%s OPERATOR(pg_catalog.<) %s::%s",
					sql_column(NULL, plan->job.layout->columns, expiry->column),
					quote_literal_cstr(sql_value_text(expiry->type, expiry->cutoff)),
					format_type_be(expiry->type));
}

/* The writer must see an expired row that may take the place of a live one. */
bool
retention_may_skip(const RunPlan *plan, const WritePolicy *policy)
{
	if (list_member_int(policy->key, policy->expiry->column))
		return true;
	if (policy->key_is_unique && policy->latest_by != NO_COLUMN)
		return false;
	return plan->request->batch != NULL || (policy->scope != SCOPE_KEYS && !policy->overwrites);
}

typedef struct Filter
{
	Expiry expiry;
	RowSink next;
} Filter;

static void
filter_row(TupleTableSlot *row, void *state)
{
	const Filter *filter = state;

	if (!expiry_has_passed(&filter->expiry, row))
		filter->next.callback(row, filter->next.state);
}

static RowSink
filter_by(const Expiry *expiry, RowSink sink)
{
	Filter *filter = palloc(sizeof(Filter));

	*filter = (Filter){*expiry, sink};
	return (RowSink){filter_row, filter};
}

RowSink
retention_filter(const RunPlan *plan, RowSink sink)
{
	return filter_by(retention_expiry(plan, plan->select->columns), sink);
}

RowSink
retention_filter_windows(const RunPlan *plan, const WritePolicy *policy, RowSink sink)
{
	Expiry expiry = *retention_expiry(plan, plan->select->columns);
	Calendar calendar;

	if (policy->scope != SCOPE_WINDOWS || policy->window_column != expiry.column ||
		expiry.type != policy->expiry->type)
		return sink;
	calendar = policy->windows->calendar;
	expiry.cutoff =
		TimestampGetDatum(calendar_window(calendar, calendar_point(calendar, expiry.cutoff)).start);
	if (expiry.type == DATEOID)
		expiry.cutoff = DirectFunctionCall1(timestamp_date, expiry.cutoff);
	return filter_by(&expiry, sink);
}

/* Those that end at the cutoff or before it. */
static List *
expired_partitions(const WriteJob *job, Oid target)
{
	const Expiry *expiry = job->policy.expiry;
	AttrNumber number = partitions_range_column(target);
	List *expired = NIL;
	PartitionDesc partitions;
	Relation table;

	if (number != job->layout->attnums[expiry->column])
		return NIL;
	table = table_open(target, NoLock);
	partitions = RelationGetPartitionDesc(table, true);
	for (int i = 0; partitions->nparts > 0 && i < partitions->boundinfo->ndatums; i++)
	{
		PartitionBoundInfo bounds = partitions->boundinfo;

		if (bounds->indexes[i] >= 0 && bounds->kind[i][0] == PARTITION_RANGE_DATUM_VALUE &&
			expiry_compare(expiry, bounds->datums[i][0]) <= 0)
			expired = lappend_oid(expired, partitions->oids[bounds->indexes[i]]);
	}
	table_close(table, NoLock);
	return expired;
}

int64
retention_expire(const RunPlan *plan, Oid target)
{
	List *partitions;
	int64 count = 0;

	if (plan->job.policy.expiry == NULL)
		return 0;

	/* A subscriber, a trigger or a consumer must see each row go, so then the partitions stay. */
	partitions = expired_partitions(&plan->job, target);
	if (partitions != NIL && !target_may_replace_partitions(target))
		partitions = NIL;
	foreach_oid(partition, partitions)
	{
		count += target_count_rows(partition);
		target_drop(partition);
	}
	return count +
		   (int64) sql_execute(psprintf("DELETE FROM %s WHERE %s", sql_relation_name(target),
										retention_condition(plan)));
}
