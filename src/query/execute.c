/*
 * execute.c
 *	  Executing and explaining a model's SELECT.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "tcop/tcopprot.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "query/execute.h"

/* Parallel workers show it in pg_stat_activity, where it counts as the session user's. */
static const char *
shown_text(const Select *select)
{
	return has_privs_of_role(GetSessionUserId(), GetUserId()) ? select->sql
															  : "-- another role's model";
}

static PlannedStmt *
plan_query(const Select *select, bool parallel)
{
	return pg_plan_query(copyObject(select->query), select->sql,
						 parallel ? CURSOR_OPT_PARALLEL_OK : 0, NULL);
}

Cost
execute_cost(Select *select, Snapshot snapshot)
{
	bool was_read_only = XactReadOnly;

	XactReadOnly = true;
	PushActiveSnapshot(snapshot);
	select->plan = plan_query(select, true);
	PopActiveSnapshot();
	XactReadOnly = was_read_only;
	return select->plan->planTree->total_cost;
}

/* After an error, aborting the (sub)transaction puts XactReadOnly back. */
static QueryDesc *
start_query(const Select *select, Snapshot snapshot, bool parallel, DestReceiver *destination,
			int executor_flags)
{
	PlannedStmt *plan;
	QueryDesc *query;

	XactReadOnly = true;
	PushActiveSnapshot(snapshot);
	plan = select->plan != NULL ? select->plan : plan_query(select, parallel);
	query = CreateQueryDesc(plan, shown_text(select), GetActiveSnapshot(), InvalidSnapshot,
							destination, NULL, select->environment, 0);
	ExecutorStart(query, executor_flags);
	return query;
}

static void
end_query(QueryDesc *query, bool was_read_only)
{
	ExecutorEnd(query);
	FreeQueryDesc(query);
	PopActiveSnapshot();
	XactReadOnly = was_read_only;
}

void
execute_select(const Select *select, Snapshot snapshot, bool parallel, RowCallback callback,
			   void *state)
{
	bool was_read_only = XactReadOnly;
	QueryDesc *query =
		start_query(select, snapshot, parallel, sql_row_receiver(callback, state), 0);

	compat_executor_run(query);
	ExecutorFinish(query);
	end_query(query, was_read_only);
}

char *
execute_explain(const Select *select, Snapshot snapshot, bool is_verbose)
{
	bool was_read_only = XactReadOnly;
	QueryDesc *query = start_query(select, snapshot, true, None_Receiver, EXEC_FLAG_EXPLAIN_ONLY);
	ExplainState *explain = NewExplainState();

	explain->verbose = is_verbose;
	ExplainBeginOutput(explain);
	ExplainPrintPlan(explain, query);
	ExplainEndOutput(explain);
	end_query(query, was_read_only);
	return explain->str->data;
}
