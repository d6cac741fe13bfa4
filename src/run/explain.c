/*
 * explain.c
 *	  A plan, in words.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/text.h"
#include "query/execute.h"
#include "run/explain.h"
#include "run/fittings.h"
#include "run/hooks.h"
#include "run/read.h"
#include "run/sliced.h"
#include "run/state.h"
#include "run/views.h"
#include "target/changes.h"
#include "target/view.h"

static void
explain_strategy(StringInfo out, const RunPlan *plan)
{
	const ModelOptions *options = plan->options;
	const List *key = plan->job.policy.key;

	if (options->track_changes)
		appendStringInfoString(out, "Strategy: " TRACKED_STRATEGY "\n");
	else if (options->strategy == STRATEGY_NONE)
		appendStringInfo(out, "Materialized: %s\n",
						 options_materialization_name(options->is_ephemeral
														  ? MATERIALIZED_EPHEMERAL
														  : options->materialized));
	else if (key == NIL)
		appendStringInfo(out, "Strategy: %s\n", options_strategy_name(options->strategy));
	else
		appendStringInfo(out, "Strategy: %s by (%s)\n", options_strategy_name(options->strategy),
						 sql_columns(NULL, plan->job.layout->columns, key));
}

static void
explain_batches(StringInfo out, const RunPlan *plan)
{
	const Slices *due = plan->batches.due;
	ListCell *cell;

	appendStringInfo(out, "Batches: %d", list_length(due->members));
	if (due->members != NIL)
		appendStringInfo(
			out, ", from %s until %s",
			calendar_format(due->calendar, ((Slice *) linitial(due->members))->window.start),
			calendar_format(due->calendar, ((Slice *) llast(due->members))->window.end));
	appendStringInfoChar(out, '\n');
	foreach(cell, plan->batches.inputs)
	{
		const TimedInput *input = lfirst(cell);

		appendStringInfo(out, "Filtered input: %s\n",
						 input->with_query != NULL ? input->with_query
												   : sql_relation_name(input->relation));
	}
}

static void
explain_bounds(StringInfo out, const RunPlan *plan, const Reading *reading)
{
	const char *mark = plan->model->progress.mark;

	if (plan->watermark.name != NULL)
		appendStringInfo(out, "Watermark: %s\n", mark != NULL ? mark : "none");
	if (reading->own_max.value != NULL)
		appendStringInfo(out, "Aggregate over the target: %s\n", reading->own_max.value);

	if (reading->intake != NULL && (plan->tracking != NULL || plan->consumers != NIL))
		appendStringInfo(out, "%s\n", text_join(intake_explain(reading->intake), "\n"));
	else if (plan->batches.due != NULL)
		explain_batches(out, plan);
	else if (plan->bound.isnull)
		appendStringInfoString(out, "Reads: all that the query returns\n");
	else
		appendStringInfo(out, "Reads: %s >= %s%s\n", quote_identifier(plan->watermark.name),
						 plan_read_from(plan),
						 plan->completes_groups ? ", then all rows of those keys or partitions"
												: "");
	if (plan->job.policy.reread_by != NO_COLUMN && plan->job.policy.overlooked != NIL)
		appendStringInfo(
			out, "Overlooked in a row read again: %s\n",
			sql_columns(NULL, plan->select->columns, llast(plan->job.policy.overlooked)));
}

static List *
table_changes(const RunPlan *plan, const char *table)
{
	const WriteJob *job = &plan->job;
	List *changes = list_make1(constraints_statement(table, job->constraints.drops));

	if (plan->mode == RUN_INITIAL)
		changes = lappend(changes, "create the table");
	else
	{
		List *existing = indexes_existing(job->target);

		if (plan->column_changes != NIL)
			changes = lappend(changes, changes_statement(job->target, plan->column_changes));
		if (job->backfill.columns != NIL)
			changes =
				lappend(changes, psprintf("backfill %s", sql_columns(NULL, job->layout->columns,
																	 job->backfill.columns)));
		if (plan->left_out != NIL)
			changes = lappend(changes, psprintf("leave out %s", text_join(plan->left_out, ", ")));
		changes = list_concat(changes, indexes_obsolete(existing, &job->indexes, false));
		changes = list_concat(changes,
							  indexes_missing(job->target, plan->table, existing, &job->indexes));
	}
	return lappend(changes, constraints_statement(table, job->constraints.adds));
}

static void
explain_schema_change(StringInfo out, const RunPlan *plan, const char *target)
{
	List *changes = NIL;
	int length = out->len;
	ListCell *cell;

	if (OidIsValid(plan->obsolete_target))
		changes = list_make1("drop the target");
	if (plan->options->materialized != MATERIALIZED_VIEW)
		changes = list_concat(changes, table_changes(plan, target));
	else if (!plan->options->is_ephemeral &&
			 (plan->mode == RUN_INITIAL || !view_is_current(plan->model, plan->select)))
		changes = lappend(changes, "define the view");
	if (plan->mode != RUN_INITIAL)
		changes = list_concat(changes, fittings_explain(plan));
	foreach(cell, views_in_the_way(plan))
		changes = lappend(changes, psprintf("create view model %s again",
											quote_identifier(((Model *) lfirst(cell))->name)));

	foreach(cell, changes)
		if (lfirst(cell) != NULL)
			appendStringInfo(out, "Schema change: %s\n", (char *) lfirst(cell));
	if (out->len == length)
		appendStringInfoString(out, "Schema change: none\n");
}

static void
explain_writer(StringInfo out, const RunPlan *plan)
{
	if (plan->job.writer == WRITER_SQL)
		appendStringInfo(out, "Writer: SQL, because %s\n", plan->why_sql_writer);
	else if (plan->job.writer == WRITER_SWAP && plan->batches.due != NULL &&
			 !plan->batches.reads_windows)
		appendStringInfoString(out, "Writer: chosen for each batch, once the table exists\n");
	else
		appendStringInfo(out, "Writer: %s\n",
						 plan->job.writer == WRITER_DIRECT ? "direct" : "swap");
}

static void
explain_hooks(StringInfo out, const char *label, const List *statements)
{
	ListCell *cell;

	foreach(cell, statements)
		appendStringInfo(out, "%s: %s\n", label, (char *) lfirst(cell));
}

static const Select *
first_executed(const Reading *reading)
{
	const Intake *intake = reading->intake;

	return intake != NULL && intake->why_whole == NULL && intake->slices != NIL
			   ? sliced_select(reading->plan, intake->slices, 0)
			   : reading->select;
}

char *
explain_plan(RunPlan *plan)
{
	bool is_view = plan->options->materialized == MATERIALIZED_VIEW;
	const char *target =
		quote_qualified_identifier(plan->target_name.schema, plan->target_name.name);
	StringInfoData out;
	Reading *reading;

	run_complete_plan(plan, false);
	reading = read_begin(plan);

	initStringInfo(&out);
	appendStringInfo(&out, "Target: %s\nMode: %s\n", target, plan_mode_name(plan->mode));
	if (!plan->options->enabled)
		appendStringInfoString(&out, "Enabled: no, so a run does none of this\n");
	explain_strategy(&out, plan);
	explain_hooks(&out, "Pre-hook", hooks_before(plan));
	explain_hooks(&out, "Post-hook", hooks_after(plan, plan->mode == RUN_INCREMENTAL));
	if (!is_view)
		explain_bounds(&out, plan, reading);
	explain_schema_change(&out, plan, target);
	if (!is_view)
		explain_writer(&out, plan);
	appendStringInfo(&out, "Query plan:\n%s",
					 execute_explain(first_executed(reading), reading->horizon.snapshot,
									 reading->has_foreign_source));
	read_end(reading);
	return out.data;
}
