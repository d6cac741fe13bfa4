/*
 * proof.c
 *	  Proving that a watermark finds every row that changes, or refusing the run.
 *
 * A source's row gets a new stamp when it is written.  So each table must have a stamp that shows
 * in the watermark, and its row may change only output rows that have that stamp, or that touched.c
 * reads along.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "feed/group_set.h"
#include "feed/proof.h"
#include "feed/refusal.h"
#include "feed/selects.h"
#include "feed/stamped.h"
#include "feed/touched.h"
#include "progress/mark.h"
#include "progress/sequence.h"
#include "query/conditions.h"
#include "query/flatten.h"
#include "query/logic.h"
#include "query/rankings.h"
#include "query/unique.h"

#define WAYS_FORWARD                                                                               \
	"Set track_changes=true in place of the watermark, to follow every change. Or set as_loaded=true, to let each row keep what it was computed from."

static void
refuse(Increment *increment, const char *reason)
{
	refusal_note(
		&increment->feed, ERRCODE_INVALID_OBJECT_DEFINITION,
		psprintf("an old row can change without watermark column \"%s\" moving, because %s",
				 increment->column.name, reason),
		NULL, WAYS_FORWARD);
}

/* Does a stamped row of the same table reach the same groups?  Then it is the same row. */
static bool
has_stamped_twin(const RunPlan *plan, const Increment *increment, const Occurrence *occurrence)
{
	List *columns = selects_rendered_columns(plan, group_set_columns_of(&plan->job.policy));

	foreach_ptr(const Stamp, stamp,
				increment->scans_groups && increment->group_columns == NIL ? increment->stamps
																		   : NIL)
	{
		bool is_twin = stamp->occurrence->relation == occurrence->relation &&
					   stamped_determines(occurrence, columns);

		foreach_int(column, is_twin ? columns : NIL)
			is_twin &= equal(slicing_find(occurrence, column)->key.expression,
							 slicing_find(stamp->occurrence, column)->key.expression);
		if (is_twin)
			return true;
	}
	return false;
}

static const char *
obstacle_of(const RunPlan *plan, const Increment *increment, const Occurrence *occurrence)
{
	const Stamp *stamp = stamps_find(increment->stamps, occurrence);
	const char *table = sql_relation_name(occurrence->relation);
	List *groups = selects_rendered_columns(plan, group_set_columns_of(&plan->job.policy));
	bool is_append = plan->job.policy.scope == SCOPE_NOTHING;

	if (stamp == NULL)
		return has_stamped_twin(plan, increment, occurrence)
				   ? NULL
				   : psprintf("the query reads %s in a way that the column does not follow", table);
	if (!is_append && occurrence->is_filtered && increment->row_key == NIL &&
		touched_needs_row_key(plan, increment))
		return psprintf(
			"a row of %s can leave the query's filter, and its key cannot be told from that row",
			table);
	if (slicing_find(occurrence, selects_rendered_column(plan, increment->column.index)) != NULL)
		return NULL;
	if (is_append && occurrence->is_aggregated)
		return psprintf("rows of %s are aggregated, and append cannot replace a total", table);
	if ((occurrence->rankings == NIL && !occurrence->is_limited) ||
		(!is_append && stamped_determines(occurrence, groups)) ||
		rankings_look_only_behind(increment->occurrences, stamp))
		return NULL;
	return psprintf("%s of %s can change the result for earlier ones, beyond one key or partition",
					occurrence->is_limited ? "under a LIMIT, a row"
										   : "in a window or DISTINCT ON, a row",
					table);
}

typedef struct Release
{
	List *occurrences;
	List *stamps;
} Release;

/* "stamp < now()" holds rows back, and lets them through in the order of their stamps. */
static Node *
drop_upper_bound(Query *query, Node *condition, void *state)
{
	const Release *release = state;
	Inequality inequality;
	List *origins =
		conditions_as_inequality(condition, &inequality) && !contain_var_clause(inequality.high)
			? stamps_of_expression(release->occurrences, query, inequality.low)
			: NIL;

	foreach_ptr(const Stamp, origin, origins)
	{
		const Stamp *stamp = stamps_find(release->stamps, origin->occurrence);

		if (stamp == NULL ||
			!equal(stamps_base((Node *) stamp->key), stamps_base((Node *) origin->key)))
			return condition;
	}
	return origins != NIL ? NULL : condition;
}

static const Select *
without_upper_bounds(const Select *select, int column)
{
	Select *flat = flatten_select(select);
	Release release;

	if (flat == NULL)
		return select;
	release.occurrences = slicing_trace(flat->query);
	release.stamps = stamps_of_column(release.occurrences, flat->query, column);
	conditions_edit(flat->query, drop_upper_bound, &release);
	return flat;
}

static bool
filters_by_clock(const RunPlan *plan, const Increment *increment)
{
	const Select *timeless = increment->feed.timeless;
	int column = selects_rendered_column(plan, increment->column.index);
	const Select *rest;

	if (timeless == NULL && !lineage_of_conditions(plan->rendered).reads_clock)
		return false;
	rest = without_upper_bounds(plan->rendered, column);
	return lineage_of_conditions(rest).reads_clock ||
		   (timeless != NULL && column < timeless->columns->natts &&
			logic_of_rows(rest->query, rest->text) !=
				logic_of_rows(without_upper_bounds(timeless, column)->query, timeless->text));
}

static const char *
reads_a_table(Oid function)
{
	return OidIsValid(function)
			   ? psprintf("the query calls %s(), which reads a table", get_func_name(function))
			   : NULL;
}

/* A column that is only the clock says when its row was loaded. */
static const char *
obstacle_in_values(const RunPlan *plan, const Increment *increment)
{
	List *listed =
		selects_listed_columns(plan, plan->options->volatile_columns, "volatile_columns");

	for (int i = 0; i < plan->select->columns->natts; i++)
	{
		Lineage lineage =
			list_member_int(listed, i) ? (Lineage){NIL} : lineage_of_column(plan->select, i);

		if (OidIsValid(lineage.table_reader))
			return reads_a_table(lineage.table_reader);
		if (lineage.reads_clock && lineage.inputs != NIL)
			return psprintf(
				"column %s is computed from the clock, and is not among volatile_columns",
				sql_column(NULL, plan->select->columns, i));
	}
	return filters_by_clock(plan, increment)
			   ? "a filter reads the clock"
			   : reads_a_table(lineage_of_conditions(plan->rendered).table_reader);
}

static void
check_sequences(const RunPlan *plan, Increment *increment)
{
	foreach_ptr(const Stamp, stamp,
				mark_is_number(increment->column.type) &&
						!watermark_has_lookback(increment->column.type, plan->options)
					? increment->stamps
					: NIL)
	{
		Oid sequence = sequence_out_of_order(stamp->occurrence->relation, stamp->key);

		if (OidIsValid(sequence))
			refusal_note(
				&increment->feed, ERRCODE_INVALID_OBJECT_DEFINITION,
				psprintf(
					"watermark column \"%s\" comes from sequence %s, whose values are not used in rising order",
					increment->column.name, sql_relation_name(sequence)),
				"A session that caches values may use them long after another has used higher ones.",
				"Set a lookback that covers how far a session can fall behind, or give the sequence CACHE 1 and a positive increment.");
	}
}

static void
check_strategy_is_plain(const RunPlan *plan, Increment *increment)
{
	int column = selects_rendered_column(plan, increment->column.index);
	List *keys = increment->flat != NULL && plan->options->infers_strategy &&
						 plan->options->unique_key == NIL && mark_is_time(increment->column.type)
					 ? unique_keys(increment->flat->query, false)
					 : NIL;

	foreach_ptr(const List, key, keys)
		if (key != NIL && !list_member_int(key, column))
			refusal_note(
				&increment->feed, ERRCODE_INVALID_OBJECT_DEFINITION,
				"the model could be a table of each key's latest row, or a log of all versions",
				psprintf(
					"The query has one row for each (%s), and neither a unique_key nor a strategy is named.",
					sql_columns(NULL, plan->rendered->columns, key)),
				"Set unique_key to keep the latest rows, or strategy append to keep every version.");
}

/* A key that has the day of the run may be meant to change. */
static void
check_key_is_repeatable(const RunPlan *plan, Increment *increment)
{
	foreach_int(column, plan->job.policy.scope == SCOPE_KEYS ? plan->job.policy.key : NIL)
	{
		Lineage lineage = lineage_of_column(plan->select, column);

		if (lineage.volatility == VOLATILITY_CERTAIN && !lineage.reads_clock)
			refusal_note(&increment->feed, ERRCODE_INVALID_OBJECT_DEFINITION,
						 psprintf("key column %s is volatile",
								  sql_column(NULL, plan->select->columns, column)),
						 "A row that is read again would get a new key, and be added again.",
						 "Compute the key from the row's own columns, or use strategy append.");
	}
}

static bool
needs_proof(const RunPlan *plan, const Increment *increment)
{
	return !plan->options->as_loaded && !increment->feed.has_own_filter;
}

/* A rebuild is right whatever the query is. */
void
proof_check(const RunPlan *plan, Increment *increment)
{
	const char *obstacle = NULL;

	if (plan->options->watermark == NULL || plan->request->full_refresh)
		return;
	check_sequences(plan, increment);
	check_key_is_repeatable(plan, increment);
	if (needs_proof(plan, increment))
	{
		obstacle = increment->flat == NULL
					   ? "its WITH queries read each other too often to be followed"
					   : NULL;
		foreach_ptr(const Occurrence, occurrence, increment->occurrences)
			if (obstacle == NULL)
				obstacle = obstacle_of(plan, increment, occurrence);
		if (obstacle == NULL)
			obstacle = obstacle_in_values(plan, increment);
	}
	if (obstacle != NULL)
		refuse(increment, obstacle);
	check_strategy_is_plain(plan, increment);
}

const char *
proof_explain(const RunPlan *plan, const Increment *increment)
{
	if (plan->options->as_loaded)
		return "Proved: nothing, because of as_loaded";
	if (!needs_proof(plan, increment))
		return "Proved: nothing, because the model has a filter of its own";
	return increment->feed.refusal.message == NULL && !plan->request->full_refresh
			   ? "Proved: a row changes only if its watermark moves, or it is read with one that does"
			   : NULL;
}
