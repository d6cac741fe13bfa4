/*
 * whole.c
 *	  The feed that reads all that the model's SELECT returns.
 *
 * It serves table and view models, and incremental ones without a filter.
 */
#include "postgres.h"

#include "base/text.h"
#include "feed/group_set.h"
#include "feed/groups.h"
#include "feed/mending.h"
#include "feed/selects.h"
#include "feed/whole.h"
#include "model/columns.h"
#include "query/flatten.h"
#include "query/lineage.h"

static Select *
analyze(const RunPlan *plan, Feed *feed, Progress *progress)
{
	Select *select = selects_render(plan, feed, plan->mode == RUN_INCREMENTAL, NULL);

	feed->has_own_filter = plan->options->materialized == MATERIALIZED_INCREMENTAL &&
						   list_member_oid(lineage_tables(select), plan->model->target);
	feed->reads_everything = !feed->has_own_filter;
	feed->unfiltered = select;
	return select;
}

/*
 * A filter such as "the last seven days" returns rows that the target holds.  Only exact copies are
 * left out, since a column with the time of the run may be meant to make each a new row.  Without a
 * key, even such a copy may be one.
 */
static void
skip_held_rows(const RunPlan *plan, Feed *feed, WriteJob *job)
{
	int column;

	if (selects_query_key(plan, flatten_select(plan->rendered)) == NIL)
		return;
	groups_plan_full_query(plan, feed);
	column = feed->full != NULL ? branches_filtered_column(plan->rendered, feed->full) : NO_COLUMN;
	if (column != NO_COLUMN)
		column =
			columns_find_exact(plan->select->columns,
							   NameStr(TupleDescAttr(plan->rendered->columns, column)->attname));
	if (column == NO_COLUMN || list_member_int(plan->incomplete_columns, column))
		return;
	job->policy.reread_by = column;
	job->policy.overlooked =
		plan->incomplete_columns != NIL ? list_make1(plan->incomplete_columns) : NIL;
	job->indexes.ranges = list_append_unique_int(job->indexes.ranges, job->layout->attnums[column]);
}

void
whole_plan_writing(const RunPlan *plan, Feed *feed, WriteJob *job)
{
	const ModelOptions *options = plan->options;
	bool has_other_branch = feed->has_own_filter && plan->renderer->use.is_incremental;

	if (plan->mode != RUN_INCREMENTAL)
		return;
	if (has_other_branch && job->policy.scope == SCOPE_NOTHING &&
		job->policy.reread_by == NO_COLUMN && !options->as_loaded)
		skip_held_rows(plan, feed, job);
	if (has_other_branch)
		groups_plan_guard(plan, feed);

	/*
	 * Once a key is deleted, the target has no version with which to reject an older row that
	 * arrives late.  So a run that filters the rows also reads the removals of each key that it
	 * meets.
	 */
	feed->reads_removals = options->latest_by != NULL && options->delete_when != NULL &&
						   (has_other_branch || feed->read_from != NULL);
	if (feed->reads_removals && has_other_branch && !groups_builds_on_target(plan, plan->rendered))
		groups_plan_full_query(plan, feed);

	/* Only a model that says so means to append the same rows again. */
	job->policy.refuses_held_rows =
		job->policy.scope == SCOPE_NOTHING && feed->reads_everything &&
		!plan->feed_routine->recomputes &&
		(options->infers_strategy ||
		 text_list_contains(options->defaulted, "incremental_strategy"));
}

Select *
whole_filtered(const RunPlan *plan, const char *select_list)
{
	return selects_where(select_list,
						 plan->feed->filtered != NULL ? plan->feed->filtered : plan->rendered,
						 plan->feed->filter);
}

Select *
whole_select(const RunPlan *plan)
{
	if (plan->feed->filter == NULL && plan->feed->filtered == NULL &&
		!plan->job.policy.has_removals)
		return plan->select;
	return whole_filtered(plan, selects_candidate_columns(plan));
}

static FilterEffect
filter_effect(const Reading *reading)
{
	const Feed *feed = reading->plan->feed;

	return feed->guards_groups ? groups_filter_effect(reading->plan, feed->unfiltered, feed->full,
													  reading->horizon.snapshot)
							   : FILTER_KEEPS_GROUPS;
}

List *
whole_explain_repairs(Reading *reading)
{
	FilterEffect effect = filter_effect(reading);
	List *lines = NIL;

	if (effect >= FILTER_CHANGES_ROWS)
		lines = list_make1(
			"Repaired: the rows come from the full query, since the filter would change their values");
	else if (effect != FILTER_KEEPS_GROUPS)
		lines = list_make1("Repaired: a group that would lose a row is read from the full query");

	return reading->plan->feed->reads_removals
			   ? lappend(lines, "Repaired: the removals of each key that is read are read too")
			   : lines;
}

List *
whole_explain(Reading *reading)
{
	return lcons("Reads: all that the query returns", whole_explain_repairs(reading));
}

void
whole_read_filtered(void *source, bool parallel, RowCallback sink, void *sink_state)
{
	const Reading *reading = source;

	execute_select(reading->select, reading->horizon.snapshot, parallel, sink, sink_state);
}

void
whole_read_by(Reading *reading, RowSource produce, bool parallel, RowSink sink)
{
	const RunPlan *plan = reading->plan;
	const Select *whole = plan->feed->full != NULL ? plan->feed->full : plan->feed->unfiltered;
	GroupSet *keys = plan->feed->reads_removals ? group_set_create(reading, NIL) : NULL;
	RowSink first = keys != NULL ? group_set_collect(keys, sink) : sink;
	FilterEffect effect = filter_effect(reading);

	if (effect != FILTER_KEEPS_GROUPS)
		mending_read(reading, effect, produce, first);
	else
		produce(reading, parallel, first.callback, first.state);
	if (keys == NULL)
		return;
	group_set_read(keys, whole, selects_candidate_columns_of(plan, whole),
				   select_condition(plan->options->delete_when, "delete_when"), sink);
	group_set_end(keys);
}

void
whole_read(Reading *reading, bool parallel, RowCallback sink, void *sink_state)
{
	whole_read_by(reading, whole_read_filtered, parallel, (RowSink){sink, sink_state});
}

const char *
whole_why_not_pushed(const Reading *reading)
{
	return filter_effect(reading) != FILTER_KEEPS_GROUPS
			   ? "the model's own filter could return a part of a group"
			   : NULL;
}

void
whole_push(Reading *reading, WorkTable *work)
{
	work_table_add(work, reading->select->query, "true");
}

const FeedRoutine whole_feed = {
	.size = sizeof(Feed),
	.analyze = analyze,
	.plan_writing = whole_plan_writing,
	.select = whole_select,
	.explain = whole_explain,
	.read = whole_read,
	.why_not_pushed = whole_why_not_pushed,
	.push = whole_push,
};

const FeedRoutine seed_feed = {
	.size = sizeof(Feed),
	.recomputes = true,
	.analyze = analyze,
	.plan_writing = whole_plan_writing,
	.select = whole_select,
	.explain = whole_explain,
	.read = whole_read,
};
