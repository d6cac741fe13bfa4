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
#include "utils/date.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "base/list.h"
#include "catalog/pg_type.h"
#include "feed/retention.h"
#include "model/columns.h"
#include "target/partitions.h"
#include "target/table.h"

int
retention_column(const RunPlan *plan)
{
	const ModelOptions *options = plan->options;
	const char *name = options->event_time != NULL ? options->event_time : options->partition_field;
	int column;
	Oid type;

	if (options->retention == NULL)
		return NO_COLUMN;
	column = columns_resolve(plan->select->columns, name, "retention");
	type = getBaseType(TupleDescAttr(plan->select->columns, column)->atttypid);
	if (type != DATEOID && type != TIMESTAMPOID && type != TIMESTAMPTZOID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("option retention needs a time, but column \"%s\" has type %s", name,
					   format_type_be(type)),
				errhint("Cast it to a date or a timestamp in the query."));
	return column;
}

static Form_pg_attribute
time_column(const RunPlan *plan)
{
	return TupleDescAttr(plan->select->columns, retention_column(plan));
}

/* The earliest time that stays, in the column's type.  A day stays for as long as a part of it
 * would. */
static Datum
cutoff(const RunPlan *plan)
{
	Oid type = getBaseType(time_column(plan)->atttypid);
	Datum instant = DirectFunctionCall2(
		timestamptz_mi_interval, TimestampTzGetDatum(plan->renderer->request.invocation.started_at),
		DirectFunctionCall3(interval_in, CStringGetDatum(plan->options->retention),
							ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));

	return type == TIMESTAMPTZOID
			   ? instant
			   : DirectFunctionCall1(type == DATEOID ? timestamptz_date : timestamptz_timestamp,
									 instant);
}

static int64
as_number(Oid type, Datum time)
{
	return type == DATEOID ? DatumGetDateADT(time) : DatumGetTimestamp(time);
}

const char *
retention_condition(const RunPlan *plan)
{
	Oid type;

	if (retention_column(plan) == NO_COLUMN)
		return "false";
	type = getBaseType(time_column(plan)->atttypid);
	return psprintf("%s OPERATOR(pg_catalog.<) %s::%s",
					quote_identifier(NameStr(time_column(plan)->attname)),
					quote_literal_cstr(sql_value_text(type, cutoff(plan))), format_type_be(type));
}

typedef struct Filter
{
	int column;
	Oid type;
	int64 cutoff;
	RowSink next;
} Filter;

static void
filter_row(TupleTableSlot *row, void *state)
{
	const Filter *filter = state;
	bool isnull;
	Datum time = slot_getattr(row, filter->column + 1, &isnull);

	if (isnull || as_number(filter->type, time) >= filter->cutoff)
		filter->next.callback(row, filter->next.state);
}

RowSink
retention_filter(const RunPlan *plan, RowSink sink)
{
	Filter *filter;
	Oid type;

	if (retention_column(plan) == NO_COLUMN)
		return sink;
	type = getBaseType(time_column(plan)->atttypid);
	filter = palloc(sizeof(Filter));
	*filter = (Filter){retention_column(plan), type, as_number(type, cutoff(plan)), sink};
	return (RowSink){filter_row, filter};
}

/* Those that end at the cutoff or before it. */
static List *
expired_partitions(const RunPlan *plan, Oid target)
{
	AttrNumber number = get_attnum(target, NameStr(time_column(plan)->attname));
	Oid type = time_column(plan)->atttypid;
	List *expired = NIL;
	PartitionDesc partitions;
	Relation table;

	if (!partitions_divide(target) || partitions_range_column(target) != number ||
		get_atttype(target, number) != type || getBaseType(type) != type)
		return NIL;
	table = table_open(target, NoLock);
	partitions = RelationGetPartitionDesc(table, true);
	for (int i = 0; partitions->nparts > 0 && i < partitions->boundinfo->ndatums; i++)
	{
		PartitionBoundInfo bounds = partitions->boundinfo;

		if (bounds->indexes[i] >= 0 && bounds->kind[i][0] == PARTITION_RANGE_DATUM_VALUE &&
			as_number(type, bounds->datums[i][0]) <= as_number(type, cutoff(plan)))
			expired = lappend_oid(expired, partitions->oids[bounds->indexes[i]]);
	}
	table_close(table, NoLock);
	return expired;
}

int64
retention_expire(const RunPlan *plan, Oid target)
{
	List *partitions = plan->options->retention != NULL ? expired_partitions(plan, target) : NIL;
	int64 count = 0;

	if (plan->options->retention == NULL)
		return 0;

	/* A subscriber, a trigger or a consumer must see the rows go.  Their partitions can then go
	 * once they are empty. */
	if (partitions != NIL && !target_may_replace_partitions(target))
		partitions = NIL;
	foreach_oid(partition, partitions)
	{
		count += target_count_rows(partition);
		sql_execute(psprintf("DROP TABLE %s", sql_relation_name(partition)));
	}
	return count +
		   (int64) sql_execute(psprintf("DELETE FROM %s WHERE %s", sql_relation_name(target),
										retention_condition(plan)));
}
