/*
 * stream.c
 *	  The feed that reads its sources' changes as rows.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "base/attempt.h"
#include "base/compat.h"
#include "base/list.h"
#include "base/sql.h"
#include "capture/install.h"
#include "feed/consumers.h"
#include "feed/group_set.h"
#include "feed/history.h"
#include "feed/mirror.h"
#include "feed/refusal.h"
#include "feed/replay.h"
#include "feed/selects.h"
#include "feed/stream.h"
#include "feed/stream_needs.h"
#include "feed/stream_rows.h"
#include "feed/whole.h"
#include "query/lineage.h"
#include "target/table.h"

typedef struct StreamReading
{
	List *backlogs;	  /* Backlog */
	List *streams;	  /* StreamRows */
	bool has_changes; /* the streams hold some, and not the sources' present rows */
} StreamReading;

/* A pre-hook may clear out the last run's changes, which must not make the stream start over. */
static void
before_hooks(const RunPlan *plan, Model *model)
{
	if (plan->options->pre_hooks != NIL && !consumers_start_over(plan))
		model->progress.has_rows = false;
}

static void
render_incremental_branch(void *renderer)
{
	(void) render_select(renderer, true, "NULL");
}

static void
check_may_stream(const RunPlan *plan, Oid source)
{
	const char *obstacle = install_obstacle(source);
	TupleDesc columns = sql_table_columns(source);

	for (int i = 0; i < columns->natts; i++)
		if (compat_is_virtual(TupleDescAttr(columns, i)))
			obstacle = "it has a virtual generated column";
	if (source == plan->model->target)
		obstacle = "it is the model's own target";
	if (obstacle != NULL)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot stream the changes of %s, because %s", sql_relation_name(source),
				   obstacle),
			errhint(
				"A stream needs an ordinary or partitioned table. Option track_changes takes any query."));
	(void) install_check_privileges(source, false);
}

/* A stream has only the rows that have changed.  It may pick the groups, but cannot fill them. */
static bool
splits_groups(const RunPlan *plan, const WritePolicy *policy)
{
	List *groups = group_set_columns_of(policy);

	if (policy->scope == SCOPE_NOTHING || plan->options->as_loaded || plan->request->full_refresh ||
		lineage_streams(plan->select) == NIL ||
		list_member_oid(lineage_tables(plan->select), plan->model->target))
		return false;
	/* Then each change is a group of its own. */
	foreach_int(column, groups)
		foreach_ptr(const StreamInput, input, lineage_of_column(plan->select, column).stream_inputs)
			if (input->is_copied && strcmp(input->column, "_change_id") == 0)
				return false;
	for (int i = 0; i < plan->select->columns->natts; i++)
	{
		Lineage lineage = lineage_of_column(plan->select, i);

		if (lineage.totals_stream ||
			(!policy->key_is_unique && lineage.stream_inputs != NIL && !list_member_int(groups, i)))
			return true;
	}
	return false;
}

/*
 * A table whose changes would leave stored rows stale, since no stream reports them; or InvalidOid.
 */
static Oid
find_unstreamed_table(const RunPlan *plan)
{
	List *tables =
		list_difference_oid(lineage_tables(plan->select), plan->renderer->streamed_sources);

	tables = list_delete_oid(tables, plan->model->target);
	return tables == NIL || plan->options->as_loaded || plan->request->full_refresh ||
				   plan->renderer->use.is_incremental || history_is_written(plan)
			   ? InvalidOid
			   : linitial_oid(tables);
}

static void
plan_writing(const RunPlan *plan, Feed *feed, WriteJob *job)
{
	List *stored = consumers_stored(plan->model);
	Oid unstreamed = find_unstreamed_table(plan);

	if (splits_groups(plan, &job->policy))
		refusal_note(
			feed, ERRCODE_INVALID_OBJECT_DEFINITION,
			"a total or a group of rows would be replaced by only its changes", NULL,
			"Use the stream to pick the groups, and select all their rows from the table. Or select from the table with track_changes=true, or keep a mirror with merge, latest_by and delete_when.");
	if (OidIsValid(unstreamed))
		refusal_note(
			feed, ERRCODE_INVALID_OBJECT_DEFINITION,
			psprintf(
				"an old row can change with no row in a stream, because the query also reads %s",
				sql_relation_name(unstreamed)),
			NULL,
			"Select from the tables with track_changes=true, to follow every change. Or set as_loaded=true, to let each row keep what it was computed from.");

	/* A first build may read the table itself, and leave the stream to the later runs. */
	if (plan->mode != RUN_INCREMENTAL && plan->renderer->use.is_incremental)
		(void) attempt_to_learn(render_incremental_branch, plan->renderer);
	foreach_oid(source, plan->renderer->streamed_sources)
	{
		check_may_stream(plan, source);
		feed->consumers =
			lappend(feed->consumers,
					consumers_want(plan, stored, source, stream_needs_logged(plan, source), true));
	}
}

static void
check_stream(const Reading *reading, const Backlog *backlog)
{
	const Consumer *consumer = backlog->consumer;
	const char *gap = consumer->has_started ? consumers_find_gap(reading, backlog)
											: "it was not being captured for this model";

	if (gap != NULL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the stream of %s may have missed changes, because %s",
				   sql_relation_name(consumer->capture.source), gap),
			errhint(
				"Use incmodel_full_refresh%s. To keep the target's rows and go on from here, drop "
				"the model and register it with adopt=true.",
				reading->plan->keeps_history ? " with discard_history => true" : ""));
}

static void
survey(Reading *reading)
{
	StreamReading *state = reading->state = palloc0(sizeof(StreamReading));
	ListCell *cell;

	state->backlogs = consumers_survey(reading);
	foreach(cell, consumers_start_over(reading->plan) || reading->plan->progress.adopted
					  ? NIL
					  : state->backlogs)
		check_stream(reading, lfirst(cell));
}

static List *
explain(Reading *reading)
{
	List *lines = NIL;

	foreach_ptr(const Backlog, backlog, ((StreamReading *) reading->state)->backlogs)
		lines = lappend(
			lines,
			psprintf("Stream of %s: %s", sql_relation_name(backlog->consumer->capture.source),
					 consumers_start_over(reading->plan)
						 ? "every row, as an INSERT"
						 : psprintf("changes pending: " INT64_FORMAT, backlog->row_count)));
	return lines != NIL ? lines : whole_explain(reading);
}

/*
 * An adopted table is taken as it is.  Its ids are unknown, so the new ones start from the clock.
 */
static void
skip_to_present(const Reading *reading)
{
	reading->outcome->model->progress.last_change_id = GetCurrentTimestamp();
	foreach_ptr(Backlog, backlog, ((StreamReading *) reading->state)->backlogs)
		backlog->row_count = 0;
	warnings_add(reading->outcome->warnings, "the adopted target gets only the changes from now on",
				 "If it has missed earlier ones, use incmodel_full_refresh.");
}

static void
warn_of_filled_columns(const Backlog *backlog, Warnings *warnings)
{
	foreach_ptr(FilledColumn, filled, backlog->filled_columns)
		warnings_add(
			warnings,
			psprintf(
				"column \"%s\" was added to %s with a default, for which its stream has no changes",
				filled->name, sql_relation_name(backlog->consumer->capture.source)),
			"If the target needs that value in its old rows, update them by hand.");
}

static bool
is_mirror(const RunPlan *plan)
{
	return plan->options->latest_by != NULL && plan->options->delete_when != NULL;
}

static StreamRows *
open_backlog(const Reading *reading, const Backlog *backlog)
{
	const RunPlan *plan = reading->plan;
	bool reloads = !plan->progress.adopted && mirror_needs_reload(plan, reading->select, backlog);
	StreamRows *rows;

	if (plan->keeps_history)
		warn_of_filled_columns(backlog, reading->outcome->warnings);
	rows = stream_rows_open_backlog(
		backlog,
		backlog->row_count > 0
			? stream_needs_decoded(plan, backlog->consumer->capture.source,
								   reloads && is_mirror(plan) && !plan->keeps_history)
			: (DecodedColumns){NIL},
		is_mirror(plan), &reading->outcome->model->progress.last_change_id);
	if (backlog->row_count > 0)
		mirror_check_deletes(plan, reading->select, backlog->consumer->capture.source,
							 reading->horizon.snapshot);
	if (reloads)
		stream_rows_add_table(rows, reading->horizon.snapshot);
	return rows;
}

static void
open_streams(Reading *reading)
{
	const RunPlan *plan = reading->plan;
	StreamReading *state = reading->state;
	List *sources = lineage_streams(reading->select);
	bool reads_tables = consumers_start_over(plan) ||
						(plan->progress.adopted && target_is_empty(plan->model->target));
	ListCell *cell;

	foreach_oid(oid, is_mirror(plan) ? sources : NIL)
		replay_check_keys_are_settled(oid);
	foreach_oid(source, reads_tables ? sources : NIL)
		state->streams =
			lappend(state->streams,
					stream_rows_open_table(source, reading->horizon.snapshot,
										   &reading->outcome->model->progress.last_change_id));
	if (!reads_tables && plan->progress.adopted)
		skip_to_present(reading);

	/* A stream that this branch of the template does not read keeps its changes for a later run. */
	foreach(cell, reads_tables ? NIL : state->backlogs)
		if (plan->progress.adopted ||
			list_member_oid(sources, ((Backlog *) lfirst(cell))->consumer->capture.source))
			state->streams = lappend(state->streams, open_backlog(reading, lfirst(cell)));
		else
			state->backlogs = foreach_delete_current(state->backlogs, cell);

	state->has_changes = !reads_tables && consumers_have_changes(state->backlogs);
	if (!plan->request->only_reads && (reads_tables || state->has_changes))
		mirror_check_key(plan, reading->select, reading->horizon.snapshot);
}

static void
read_rows(Reading *reading, bool parallel, RowCallback sink, void *sink_state)
{
	whole_read(reading, parallel, sink, sink_state);
	if (((StreamReading *) reading->state)->has_changes)
		mirror_recall_removals(reading->plan, reading->select, reading->horizon.snapshot, sink,
							   sink_state);
}

static void
finish(Reading *reading)
{
	ListCell *cell;

	foreach(cell, ((StreamReading *) reading->state)->backlogs)
		backlog_consume(lfirst(cell));
	reading->outcome->model->progress.holds = history_describe(reading->plan);
}

static void
close_streams(Reading *reading)
{
	ListCell *cell;

	foreach(cell, ((StreamReading *) reading->state)->streams)
		stream_rows_close(lfirst(cell));
}

static Select *
analyze(const RunPlan *plan, Feed *feed, Progress *progress)
{
	return selects_render(plan, feed, plan->mode == RUN_INCREMENTAL, NULL);
}

const FeedRoutine stream_feed = {
	.size = sizeof(Feed),
	.remembers = true,
	.captures = true,
	.before_hooks = before_hooks,
	.analyze = analyze,
	.plan_writing = plan_writing,
	.select = whole_select,
	.survey = survey,
	.explain = explain,
	.open = open_streams,
	.read = read_rows,
	.finish = finish,
	.close = close_streams,
};
