/*
 * verify.c
 *	  Comparing a target with its full query.
 *
 * Both are read under one snapshot.  The query's rows are settled as for a full refresh, so that
 * latest_by and delete_when apply, and then paired with the target's byte for byte.
 */
#include "postgres.h"

#include "base/citus.h"
#include "base/text.h"
#include "command/verify.h"
#include "feed/reading.h"
#include "feed/retention.h"
#include "feed/selects.h"
#include "plan/planner.h"
#include "plan/versioning.h"
#include "query/execute.h"
#include "target/changes.h"
#include "write/candidates.h"
#include "write/key.h"
#include "write/versions.h"

#define SAMPLE_ROWS 5

typedef struct Comparison
{
	RowDiff *diff;
	Spool *stored;
	RowSet *paired_stored;
	RowSet *paired_expected;
} Comparison;

static void
add_stored(TupleTableSlot *row, void *state)
{
	Comparison *comparison = state;

	diff_add_stored(comparison->diff, row, NULL, comparison->stored->count);
	spool_put(comparison->stored, row);
}

static void
note_pair(int64 stored, int64 position, void *state)
{
	if (position != NO_PARTNER)
		row_set_add(((Comparison *) state)->paired_stored, stored);
}

/* Counts the rows that found no partner, and describes the first few. */
static int64
take_unpaired(Spool *rows, const RowSet *paired, const char *label, List **sample)
{
	int64 count = 0;
	TupleTableSlot *row;

	spool_rewind(rows);
	for (int64 position = 0; (row = spool_next(rows)) != NULL; position++)
		if (!row_set_contains(paired, position) && count++ < SAMPLE_ROWS)
			*sample =
				lappend(*sample, psprintf("%s %s", label,
										  key_describe(row, sql_first_columns(rows->desc->natts))));
	spool_end(rows);
	return count;
}

static void
warn_of_uncompared_columns(const RunPlan *plan)
{
	Warnings warnings = {plan->model->name};
	List *changes = NIL;
	ListCell *cell;

	foreach(cell, changes_find(plan->rendered->columns, plan->table))
		if (!changes_retypes(lfirst(cell)))
			changes = lappend(changes, lfirst(cell));
	if (changes != NIL)
		warnings_add_detailed(
			&warnings, "only the columns that the query and the target share are compared",
			changes_describe(changes),
			plan->keeps_history
				? "A run adds the new ones. The history keeps those that the query has lost."
				: "incmodel_full_refresh makes them the same.");
}

static Spool *
read_expected(const RunPlan *plan, Reading *reading)
{
	Candidates *candidates = candidates_collect(&plan->job, reading_rows, reading);
	Spool *expected = spool_begin(plan->job.layout->columns);
	const Candidate *candidate;

	while ((candidate = candidates_next(candidates)) != NULL)
		if (!candidate->removes_key)
			spool_put(expected, candidate->row);
	candidates_end(candidates);
	return expected;
}

Verification
verify_target(const RunPlan *begun)
{
	const RunPlan *plan = plan_comparison(begun);
	Model scratch = *plan->model;
	Outcome outcome = {&scratch};
	WriteJob job = plan->job;
	Verification result;
	Comparison comparison;
	List *all_columns;
	List *compared;
	List *sample = NIL;
	TupleDesc columns;
	Reading *reading;
	Select *stored;
	Spool *expected;

	warn_of_uncompared_columns(plan);
	columns = plan->job.layout->columns;
	all_columns = sql_first_columns(columns->natts);
	compared = list_difference_int(all_columns, selects_volatile_columns(plan, VOLATILITY_LIKELY));
	if (plan->options->is_snapshot)
	{
		versioning_plan(plan, &job);
		compared = list_union_int(job.policy.key, job.versions->compared);
	}
	stored = select_analyze(
		psprintf("SELECT %s FROM %s AS " DEST_ALIAS " WHERE %s",
				 sql_columns(NULL, columns, all_columns), sql_relation_name(plan->model->target),
				 job.versions != NULL ? versions_present(&job)
									  : psprintf("(%s) IS NOT TRUE", retention_condition(plan))),
		NULL);
	comparison.diff = diff_begin(columns, compared);
	comparison.stored = spool_begin(columns);

	scratch.progress = plan->progress;
	reading = reading_begin(plan, &job, &outcome);
	reading_open(reading);
	expected = read_expected(plan, reading);
	citus_fetch_as_text();
	execute_select(stored, reading->horizon.snapshot, true, add_stored, &comparison);

	diff_add_candidates(comparison.diff, expected);
	comparison.paired_stored = row_set_create(comparison.stored->count);
	comparison.paired_expected = row_set_create(expected->count);
	diff_pair(comparison.diff, comparison.paired_expected, note_pair, &comparison);

	result.missing_rows = take_unpaired(expected, comparison.paired_expected, "missing", &sample);
	result.extra_rows =
		take_unpaired(comparison.stored, comparison.paired_stored, "extra", &sample);
	result.sample = sample != NIL ? text_join(sample, "\n") : NULL;
	reading_end(reading);
	return result;
}
