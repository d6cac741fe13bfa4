/*
 * whole.c
 *	  The feed that reads all that the model's SELECT returns.
 *
 * It serves table and view models, and incremental ones that filter by themselves or not at all.
 */
#include "postgres.h"

#include "feed/groups.h"
#include "feed/selects.h"
#include "feed/whole.h"

Select *
whole_analyze(const RunPlan *plan, Feed *feed, Progress *progress)
{
	return selects_render(plan, feed, plan->mode == RUN_INCREMENTAL, NULL);
}

void
whole_plan_removals(const RunPlan *plan, Feed *feed, bool is_filtered)
{
	is_filtered |= plan->mode == RUN_INCREMENTAL && plan->renderer->use.is_incremental;
	if (is_filtered && plan->options->latest_by != NULL && plan->options->delete_when != NULL)
		feed->groups = GROUPS_WITH_REMOVALS;
}

static void
plan_writing(const RunPlan *plan, Feed *feed, WriteJob *job)
{
	whole_plan_removals(plan, feed, false);
}

Select *
whole_select(const RunPlan *plan)
{
	const Feed *feed = plan->feed;

	if (feed->groups != GROUPS_AS_FILTERED)
		return selects_where(groups_columns(plan), plan->rendered, feed->filter);
	if (feed->filter == NULL && !plan->job.policy.has_removals)
		return plan->select;
	return selects_where(selects_candidate_columns(plan), plan->rendered, feed->filter);
}

List *
whole_explain(Reading *reading)
{
	return list_make1("Reads: all that the query returns");
}

void
whole_read(Reading *reading, bool parallel, RowCallback sink, void *sink_state)
{
	const RunPlan *plan = reading->plan;
	Snapshot snapshot = reading->horizon.snapshot;

	if (plan->feed->groups == GROUPS_AS_FILTERED)
		execute_select(reading->select, snapshot, parallel, sink, sink_state);
	else
		groups_read(reading, sink, sink_state);
	if (plan->feed->groups == GROUPS_WITH_REMOVALS)
		execute_select(
			selects_where(selects_candidate_columns(plan), plan->rendered, plan->feed->filter),
			snapshot, parallel, sink, sink_state);
}

const FeedRoutine whole_feed = {
	.size = sizeof(Feed),
	.analyze = whole_analyze,
	.plan_writing = plan_writing,
	.select = whole_select,
	.explain = whole_explain,
	.read = whole_read,
};
