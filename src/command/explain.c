/*
 * explain.c
 *	  A plan, in words.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/list.h"
#include "base/text.h"
#include "command/explain.h"
#include "feed/reading.h"
#include "model/json.h"
#include "plan/planner.h"
#include "query/execute.h"
#include "run/hooks.h"
#include "run/pass.h"
#include "run/properties.h"
#include "run/views.h"
#include "target/changes.h"
#include "target/view.h"
#include "write/write.h"

static void
explain_strategy(StringInfo out, const RunPlan *plan)
{
	const TemplateValue *config = plan->options->config;
	const List *key = plan->feed_routine->recomputes ? NIL : plan->job.policy.key;

	if (plan->options->materialized != MATERIALIZED_INCREMENTAL || plan->options->is_seed)
		appendStringInfo(out, "Materialized: %s\n", dict_get(config, "materialized")->string);
	else
		appendStringInfo(
			out, "Strategy: %s%s\n", dict_get(config, "incremental_strategy")->string,
			key != NIL ? psprintf(" by (%s)", sql_columns(NULL, plan->job.layout->columns, key))
					   : "");
}

static List *
table_changes(const RunPlan *plan, const WriteJob *job, const char *table)
{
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
explain_schema_change(StringInfo out, const RunPlan *plan, const WriteJob *job, const char *target)
{
	List *changes = NIL;
	int length = out->len;
	ListCell *cell;

	if (OidIsValid(plan->obsolete_target))
		changes = list_make1("drop the target");
	if (plan->options->materialized != MATERIALIZED_VIEW)
		changes = list_concat(changes, table_changes(plan, job, target));
	else if (!plan->options->is_ephemeral &&
			 (plan->mode == RUN_INITIAL || !view_is_current(plan->model, plan->select)))
		changes = lappend(changes, "define the view");
	if (plan->mode != RUN_INITIAL)
		changes = list_concat(changes, properties_explain(plan));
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
explain_hooks(StringInfo out, const char *label, const List *statements)
{
	ListCell *cell;

	foreach(cell, statements)
		appendStringInfo(out, "%s: %s\n", label, (char *) lfirst(cell));
}

static void
explain_writer(StringInfo out, const RunPlan *plan, const WriteJob *job)
{
	if (write_is_pushed_down(job))
		appendStringInfo(out, "Writer: %s\n", job->writer->name);
	else if (plan->why_sql_writer != NULL)
		appendStringInfo(out, "Writer: %s, because %s\n", plan->job.writer->name,
						 plan->why_sql_writer);
	else if (plan->job.writer->makes_storage && plan->feed->batches != NULL)
		appendStringInfoString(out, "Writer: chosen for each batch, once the table exists\n");
	else
		appendStringInfo(out, "Writer: %s\n", plan->job.writer->name);
	if (job->why_not_pushed != NULL)
		appendStringInfo(out, "Pushdown: no, because %s\n", job->why_not_pushed);
}

static void
explain_pass(Pass *pass, Reading *reading)
{
	const RunPlan *plan = pass->plan;
	bool is_view = plan->options->materialized == MATERIALIZED_VIEW;
	const char *target =
		quote_qualified_identifier(plan->target_name.schema, plan->target_name.name);
	StringInfo out = pass->state;

	appendStringInfo(out, "Target: %s\nMode: %s\n", target, plan_mode_name(plan->mode));
	if (!plan->options->enabled)
		appendStringInfoString(out, "Enabled: no, so a run does none of this\n");
	if (plan->feed->refusal.message != NULL)
		appendStringInfo(out, "Refuses: %s\nHint: %s\n", plan->feed->refusal.message,
						 plan->feed->refusal.hint);
	explain_strategy(out, plan);
	explain_hooks(out, "Pre-hook", hooks_before(plan));
	explain_hooks(out, "Post-hook", hooks_after(plan, plan->mode == RUN_INCREMENTAL));
	if (!is_view)
		appendStringInfo(out, "%s\n", text_join(reading_explain(reading), "\n"));
	foreach_ptr(const char, name, plan->unfilled_columns)
		appendStringInfo(
			out,
			"Unfilled: column %s is NULL in the rows from before it was added, until a full refresh\n",
			quote_identifier(name));
	explain_schema_change(out, plan, reading->job, target);
	if (!is_view)
		explain_writer(out, plan, reading->job);
	appendStringInfo(
		out, "Query plan:\n%s",
		execute_explain(reading->select, reading->horizon.snapshot, reading->has_foreign_source));
}

char *
explain_plan(const RunPlan *begun)
{
	Model scratch = *begun->model;
	StringInfo out = makeStringInfo();

	pass_run(&(Pass){begun, {&scratch}, .explain = explain_pass, .state = out});
	return out->data;
}
