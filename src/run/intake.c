/*
 * intake.c
 *	  What a run makes of its sources' changes: streams to read, or slices to compute.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/attempt.h"
#include "base/text.h"
#include "capture/install.h"
#include "catalog/edits.h"
#include "query/execute.h"
#include "query/lineage.h"
#include "run/history.h"
#include "run/intake.h"
#include "run/mirror.h"
#include "run/replay.h"
#include "run/sliced.h"
#include "run/streams.h"
#include "target/table.h"
#include "target/watch.h"

/* Past this share of a source's rows, finding the slices costs more than they save. */
#define MOST_ROWS 0.5
#define FEW_CHANGES 1000

bool
intake_applies(const RunPlan *plan)
{
	return plan->tracking != NULL || plan->renderer->use.stream;
}

bool
intake_needs_fresh_snapshot(const RunPlan *plan)
{
	/* A later run of that transaction must not go back to before what this one has consumed. */
	static TimestampTz fresh_transaction = DT_NOBEGIN;
	ListCell *cell;

	if (!IsolationUsesXactSnapshot() || plan->consumers == NIL)
		return false;
	foreach(cell, plan->consumers)
		if (!((Consumer *) lfirst(cell))->has_started || plan->has_changed_capture)
			fresh_transaction = GetCurrentTransactionStartTimestamp();
	return fresh_transaction == GetCurrentTransactionStartTimestamp();
}

bool
intake_starts_over(const RunPlan *plan)
{
	if (plan->keeps_history)
		return false;
	return plan->mode != RUN_INCREMENTAL ||
		   (plan->model->progress.has_rows && target_is_empty(plan->model->target));
}

/* A stream's pre-hook may clear out the last run's changes. */
void
intake_before_hooks(const RunPlan *plan)
{
	if (plan->renderer->use.stream && plan->options->pre_hooks != NIL && !intake_starts_over(plan))
		plan->model->progress.has_rows = false;
}

/* Two tables can swap their names, so the captures are part of it. */
static char *
fingerprint(const RunPlan *plan)
{
	char *text = psprintf("%s %s %s", plan->tracking->meaning, watch_describe(plan->model->target),
						  tracking_describe_columns(plan->model->target));
	ListCell *cell;

	foreach(cell, plan->consumers)
		text = psprintf("%s %d", text, ((Consumer *) lfirst(cell))->capture.id);
	return sql_value_text(BYTEAOID, DirectFunctionCall1(sha256_bytea, CStringGetTextDatum(text)));
}

static double
estimate_rows(Oid source)
{
	double rows = 0;
	ListCell *cell;

	foreach(cell, find_all_inheritors(source, NoLock, NULL))
	{
		HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(lfirst_oid(cell)));
		Form_pg_class table;

		if (!HeapTupleIsValid(tuple))
			continue;
		table = (Form_pg_class) GETSTRUCT(tuple);
		if (table->relkind == RELKIND_RELATION)
			rows += Max(table->reltuples, 0);
		ReleaseSysCache(tuple);
	}
	return rows;
}

/*
 * Why its changes are not all in the log, or NULL.  A run has mended any damage, and logged that.
 */
static const char *
find_gap(const Intake *intake, const Backlog *backlog)
{
	if (install_is_detaching(backlog->consumer->capture))
		return "a partition is being detached";
	if (backlog->gap != NULL || intake->plan->has_captured)
		return backlog->gap;
	return install_find_damage(backlog->consumer->capture);
}

static const char *
why_source_needs_whole(const Intake *intake, const TrackedSource *source, const Backlog *backlog)
{
	const char *gap = find_gap(intake, backlog);
	const char *name = sql_relation_name(source->relation);
	double rows;

	if (gap != NULL)
		return psprintf("changes of %s went unseen: %s", name, gap);
	if (backlog->other_count > 0 || backlog->column_events != NIL)
		return psprintf("%s was truncated, or it or one of its types was altered", name);
	if (backlog->row_count > 0 && source->why_whole != NULL)
		return psprintf("%s has changed", name);
	rows = backlog->row_count > FEW_CHANGES ? estimate_rows(source->relation) : 0;
	return rows > 0 && (double) backlog->row_count > MOST_ROWS * rows
			   ? psprintf("most of %s has changed", name)
			   : NULL;
}

static const char *
why_whole(const Intake *intake)
{
	const RunPlan *plan = intake->plan;
	bool has_new_capture = false;
	ListCell *source;
	ListCell *cell;

	if (plan->tracking->why_always_whole != NULL)
		return plan->tracking->why_always_whole;
	if (intake_starts_over(plan))
		return "the target is built from nothing";
	if (intake->was_edited)
		return "something else has written to the target";
	forboth(source, plan->tracking->sources, cell, intake->backlogs)
	{
		const Backlog *backlog = lfirst(cell);
		const char *reason = backlog->consumer->has_started
								 ? why_source_needs_whole(intake, lfirst(source), backlog)
								 : NULL;

		if (reason != NULL)
			return reason;
		has_new_capture |= !backlog->consumer->has_started;
	}
	if (!text_equal(plan->model->progress.tracked_as, fingerprint(plan)) ||
		plan->column_changes != NIL)
		return "the query, or a table's definition, has changed since the last run";
	return has_new_capture ? "a source's capture is new" : NULL;
}

static void
find_slices(void *state)
{
	Intake *intake = state;
	ListCell *source;
	ListCell *backlog;

	forboth(source, intake->plan->tracking->sources, backlog, intake->backlogs)
		if (((Backlog *) lfirst(backlog))->row_count > 0 && intake->why_whole == NULL &&
			!sliced_add_backlog(&intake->slices, lfirst(source), lfirst(backlog)))
			intake->why_whole = "the changed slices are too many for work_mem";
}

static bool
has_changes(const Intake *intake)
{
	ListCell *cell;

	foreach(cell, intake->backlogs)
		if (((Backlog *) lfirst(cell))->row_count > 0)
			return true;
	return false;
}

/* A key may fail for a row that the query's own filter would have kept from it. */
static void
try_slicing(Intake *intake, AttemptStep step)
{
	ErrorData *error = attempt_unless_interrupted(step, intake);

	if (error != NULL && error->sqlerrcode == ERRCODE_INTERNAL_ERROR)
		ReThrowError(error);
	intake->slicing_failed = error != NULL;
	if (error != NULL)
		intake->why_whole = psprintf("its slices could not be computed: %s", error->message);
}

static void
check_stream(const Intake *intake, const Consumer *consumer, const Backlog *backlog)
{
	const char *gap = consumer->has_started ? find_gap(intake, backlog)
											: "it was not being captured for this model";

	if (gap != NULL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the stream of %s may have missed changes, because %s",
				   sql_relation_name(consumer->capture.source), gap),
			errhint(
				"Use incmodel_full_refresh%s. To keep the target's rows and go on from here, drop "
				"the model and register it with adopt=true.",
				intake->plan->keeps_history ? " with discard_history => true" : ""));
}

Intake *
intake_begin(RunPlan *plan, Snapshot snapshot)
{
	Intake *intake = palloc0(sizeof(Intake));
	ListCell *cell;

	intake->plan = plan;
	intake->snapshot = snapshot;
	foreach(cell, plan->consumers)
	{
		Consumer *consumer = lfirst(cell);
		Backlog *backlog = backlog_survey(consumer, snapshot);

		intake->backlogs = lappend(intake->backlogs, backlog);
		if (consumer->is_stream && !intake_starts_over(plan) && !plan->model->progress.adopted)
			check_stream(intake, consumer, backlog);
	}

	if (plan->tracking != NULL)
	{
		intake->was_edited = catalog_has_edits(plan->model->id, snapshot);
		intake->why_whole = why_whole(intake);
	}
	if (plan->tracking != NULL && intake->why_whole == NULL && has_changes(intake))
		try_slicing(intake, find_slices);
	return intake;
}

static void
keep_row(TupleTableSlot *row, void *spool)
{
	spool_put(spool, row);
}

static void
compute_slices(void *state)
{
	const Intake *intake = state;

	for (int i = 0; i < list_length(intake->slices); i++)
		execute_select(sliced_select(intake->plan, intake->slices, i), intake->snapshot, true,
					   keep_row, intake->sliced_rows);
}

static void
read_slices(Intake *intake)
{
	RunPlan *plan = intake->plan;

	intake->sliced_rows = spool_begin(plan->select->columns);
	if (intake->slices != NIL)
		try_slicing(intake, compute_slices);
	if (intake->why_whole == NULL)
		plan->job.policy.condition = sliced_condition(plan, intake->slices, DEST_ALIAS);
	else
	{
		spool_end(intake->sliced_rows);
		intake->sliced_rows = NULL;
	}
}

/*
 * An adopted table is taken as it is.  Its ids are unknown, so the new ones start from the clock.
 */
static void
skip_to_present(Intake *intake, Warnings *warnings)
{
	ListCell *cell;

	intake->plan->model->progress.last_change_id = GetCurrentTimestamp();
	foreach(cell, intake->backlogs)
		((Backlog *) lfirst(cell))->row_count = 0;
	warnings_add(warnings, "the adopted target gets only the changes from now on",
				 "If it has missed earlier ones, use incmodel_full_refresh.");
}

static void
warn_of_filled_columns(const Backlog *backlog, Warnings *warnings)
{
	ListCell *cell;

	foreach(cell, backlog->filled_columns)
		warnings_add(
			warnings,
			psprintf(
				"column \"%s\" was added to %s with a default, for which its stream has no changes",
				((FilledColumn *) lfirst(cell))->name,
				sql_relation_name(backlog->consumer->capture.source)),
			"If the target needs that value in its old rows, update them by hand.");
}

/*
 * A stream that this run's branch of the template does not read keeps its changes for a later one.
 */
static void
open_backlogs(Intake *intake, const Select *select, bool is_mirror, Warnings *warnings)
{
	RunPlan *plan = intake->plan;
	List *sources = lineage_streams(select);
	ListCell *cell;

	foreach(cell, intake->backlogs)
	{
		Backlog *backlog = lfirst(cell);
		bool reloads;

		if (!plan->is_adopting && !list_member_oid(sources, backlog->consumer->capture.source))
		{
			intake->backlogs = foreach_delete_current(intake->backlogs, cell);
			continue;
		}
		reloads = !plan->is_adopting && mirror_needs_reload(plan, select, backlog);
		if (plan->keeps_history)
			warn_of_filled_columns(backlog, warnings);
		intake->streams =
			lappend(intake->streams, streams_open_backlog(backlog, is_mirror,
														  &plan->model->progress.last_change_id));
		if (backlog->row_count > 0)
			mirror_check_deletes(plan, select, backlog->consumer->capture.source, intake->snapshot);
		if (reloads)
			streams_add_table(llast(intake->streams), intake->snapshot);
	}
}

static void
open_streams(Intake *intake, const Select *select, Warnings *warnings)
{
	RunPlan *plan = intake->plan;
	bool is_mirror = plan->options->latest_by != NULL && plan->options->delete_when != NULL;
	bool reads_tables =
		intake_starts_over(plan) || (plan->is_adopting && target_is_empty(plan->model->target));
	ListCell *cell;

	foreach(cell, lineage_streams(select))
	{
		if (is_mirror)
			replay_check_keys_are_settled(lfirst_oid(cell));
		if (!reads_tables)
			continue;
		intake->streams =
			lappend(intake->streams, streams_open_table(lfirst_oid(cell), intake->snapshot,
														&plan->model->progress.last_change_id));
	}
	if (!reads_tables && plan->is_adopting)
		skip_to_present(intake, warnings);
	if (!reads_tables)
		open_backlogs(intake, select, is_mirror, warnings);
	if (!plan->request->only_reads && (reads_tables || has_changes(intake)))
		mirror_check_key(plan, select, intake->snapshot);
	intake->has_backlog = !reads_tables && has_changes(intake);
}

void
intake_read(Intake *intake, const Select *select, Warnings *warnings)
{
	if (intake->plan->tracking == NULL)
		open_streams(intake, select, warnings);
	else if (intake->why_whole == NULL)
		read_slices(intake);

	/* The error may quote a row that the query filters out. */
	if (intake->slicing_failed)
		warnings_add_detailed(
			warnings,
			"everything is recomputed, because an expression that names the slices failed",
			access_caller_is_owner(intake->plan->model)
				? psprintf("In full: %s.", intake->why_whole)
				: NULL,
			"The result is right. To have slices, make that expression work for every row of the source, as with CASE.");
}

/* Until autovacuum gets to it, the planner would scan a new target for its slices. */
static void
analyze_slice_columns(const RunPlan *plan)
{
	Oid target = plan->model->target;
	List *names = NIL;
	ListCell *cell;

	foreach(cell, plan->job.indexes.ranges)
		if (!SearchSysCacheExists3(STATRELATTINH, ObjectIdGetDatum(target),
								   Int16GetDatum(lfirst_int(cell)),
								   BoolGetDatum(plan->job.is_partitioned)))
			names = lappend(names, sql_column(NULL, plan->table, lfirst_int(cell) - 1));
	if (names != NIL)
		sql_execute(psprintf("ANALYZE %s (%s)", sql_relation_name(target), text_join(names, ", ")));
}

void
intake_consume(const Intake *intake, RowCounts written)
{
	const RunPlan *plan = intake->plan;
	Progress *progress = &plan->model->progress;
	ListCell *cell;

	foreach(cell, intake->backlogs)
		backlog_consume(lfirst(cell));
	if (plan->tracking == NULL)
	{
		progress->is_history = plan->keeps_history || history_is_written(plan);
		return;
	}
	if (intake->was_edited)
		catalog_forget_edits(plan->model->id, intake->snapshot);
	if (plan->tracking->why_always_whole == NULL)
		watch_begin(plan->model->target);
	if (written.inserted > FEW_CHANGES)
		analyze_slice_columns(plan);
}

void
intake_conclude(const RunPlan *plan)
{
	if (plan->tracking == NULL)
		return;
	plan->model->progress.tracked_as =
		plan->tracking->why_always_whole == NULL ? fingerprint(plan) : "";
	catalog_forget_own_edit(plan->model->id);
}

void
intake_end(Intake *intake)
{
	ListCell *cell;

	foreach(cell, intake->streams)
		streams_close(lfirst(cell));
	if (intake->sliced_rows != NULL)
		spool_end(intake->sliced_rows);
}

static char *
describe_slices(const Intake *intake)
{
	List *phrases = NIL;
	ListCell *cell;
	ListCell *column;
	ListCell *keys;

	foreach(cell, intake->slices)
	{
		const SliceSet *set = lfirst(cell);
		List *counts = NIL;

		forboth(column, set->columns, keys, set->keys)
			counts = lappend(counts, psprintf("%d of %s", keys_count(lfirst(keys)),
											  sql_column(NULL, intake->plan->select->columns,
														 lfirst_int(column))));
		phrases = lappend(phrases, text_join(counts, " with "));
	}
	return phrases != NIL
			   ? psprintf("only the slices with changed values: %s", text_join(phrases, "; "))
			   : "nothing, because no source has changed";
}

List *
intake_explain(const Intake *intake)
{
	const RunPlan *plan = intake->plan;
	List *lines = NIL;
	ListCell *cell;
	ListCell *line;

	if (plan->tracking == NULL)
	{
		foreach(cell, intake->backlogs)
		{
			const Backlog *backlog = lfirst(cell);

			lines = lappend(
				lines,
				psprintf("Stream of %s: %s", sql_relation_name(backlog->consumer->capture.source),
						 intake_starts_over(plan)
							 ? "every row, as an INSERT"
							 : psprintf("changes pending: " INT64_FORMAT, backlog->row_count)));
		}
		return lines;
	}

	foreach(cell, plan->tracking->sources)
		foreach(line, tracking_explain(plan, lfirst(cell)))
			if (!text_list_contains(lines, lfirst(line)))
				lines = lappend(lines, lfirst(line));
	return lappend(lines, psprintf("Recomputes: %s",
								   intake->why_whole != NULL
									   ? psprintf("everything, because %s", intake->why_whole)
									   : describe_slices(intake)));
}
