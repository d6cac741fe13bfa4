/*
 * pushing.c
 *	  Reading a feed's rows into the pushdown writer's work table: what all kinds of feed share.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"

#include "base/config.h"
#include "feed/pushing.h"
#include "feed/retention.h"
#include "feed/selects.h"
#include "query/execute.h"
#include "write/write.h"

#define FEW_ROWS 100

const char *
pushing_obstacle(const Reading *reading)
{
	const RunPlan *plan = reading->plan;

	if (plan->feed_routine->push == NULL)
		return "the model is tracked, a seed, or reads a stream";

	/* Citus would bring the rows here, and an INSERT could not keep the function from writing. */
	if (contain_volatile_functions((Node *) reading->select->query) ||
		(plan->feed->full != NULL && contain_volatile_functions((Node *) plan->feed->full->query)))
		return "the query calls a volatile function";
	return plan->feed_routine->why_not_pushed(reading);
}

static void
add_one(TupleTableSlot *row, void *count)
{
	(*(int *) count)++;
}

/* A work table takes a table on each shard, which costs more than sending a few rows. */
static bool
has_few_rows(const Reading *reading)
{
	const RunPlan *plan = reading->plan;
	Select *select;
	int count = 0;

	if (plan->feed->batches != NULL)
		return true;
	if (plan->feed->read_from == NULL && plan->request->batch == NULL)
		return false;
	select = selects_where("1", reading->select, NULL);
	select->query->limitOption = LIMIT_OPTION_COUNT;
	select->query->limitCount = (Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
												   Int64GetDatum(FEW_ROWS), false, FLOAT8PASSBYVAL);
	execute_select(select, reading->horizon.snapshot, false, add_one, &count);
	return count < FEW_ROWS;
}

void
pushing_read(Reading *reading)
{
	const RunPlan *plan = reading->plan;
	WriteJob *job = reading->job;

	if (write_is_pushed_down(job) &&
		(incmodel_pushdown == PUSHDOWN_ALWAYS || !has_few_rows(reading)))
		job->work = work_table_create(job, reading->horizon.snapshot);
	if (job->work == NULL)
	{
		job->writer = plan->job.writer;
		return;
	}
	plan->feed_routine->push(reading, job->work);
	if (plan->options->retention != NULL && retention_may_skip(plan, &job->policy))
		work_table_discard(job->work, retention_condition(plan));
}
