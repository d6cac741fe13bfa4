/*
 * mending.c
 *	  Putting the full query's rows in the place of those that a model's own filter has spoiled.
 */
#include "postgres.h"

#include "base/list.h"
#include "base/text.h"
#include "feed/group_set.h"
#include "feed/groups.h"
#include "feed/mending.h"
#include "feed/selects.h"
#include "query/flatten.h"
#include "query/lineage.h"

#define FILTERED "incmodel_filtered"
#define STORED "incmodel_stored"
#define FULL "incmodel_full"

/* The layout's columns by which a stored row is known again. */
static List *
compared_columns(const RunPlan *plan)
{
	return list_union_int(
		list_difference_int(sql_first_columns(plan->select->columns->natts),
							list_union_int(plan->incomplete_columns,
										   selects_volatile_columns(plan, VOLATILITY_LIKELY))),
		group_set_columns_of(&plan->job.policy));
}

static const char *
in_target_types(const RunPlan *plan, const List *columns, TupleDesc from)
{
	List *values = NIL;

	foreach_int(column, columns)
		values = lappend(values,
						 selects_in_type(from, TupleDescAttr(plan->job.layout->columns, column)));
	return text_join(values, ", ");
}

static const char *
row_as_text(const RunPlan *plan, TupleDesc from)
{
	return psprintf("ROW(%s)::pg_catalog.text COLLATE pg_catalog.\"C\"",
					in_target_types(plan, compared_columns(plan), from));
}

/* A select list of a row's group, and then of the row as text. */
static const char *
group_and_image(const RunPlan *plan, TupleDesc from)
{
	return psprintf("%s, %s AS incmodel_image",
					group_set_select_list(plan, groups_columns(plan), from),
					row_as_text(plan, from));
}

/* SQL for the stored rows that no filtered row equals. */
static const char *
lost_rows(const RunPlan *plan)
{
	return psprintf("TABLE " STORED " EXCEPT ALL SELECT %s FROM " FILTERED " AS " SOURCE_ALIAS,
					group_and_image(plan, plan->select->columns));
}

/* The groups in which the full query's rows take the place of the filtered ones */
typedef struct Mending
{
	List *columns;		   /* NIL for one group of all rows */
	bool spares_confirmed; /* not those whose filtered rows are all among the full query's */
} Mending;

/*
 * SQL for the filtered rows, with the full query's in their place where that has the group.  A
 * query that builds on its target may know more than the sources still do.  There, the full query
 * must also have one of the rows that would be lost.
 */
static const char *
mended_rows(const RunPlan *plan, TupleDesc columns, Mending mending)
{
	const WritePolicy *policy = &plan->job.policy;
	const char *names = sql_columns(SOURCE_ALIAS, columns, sql_first_columns(columns->natts));
	const char *group = mending.columns != NIL ? in_target_types(plan, mending.columns, columns)
											   : "true::pg_catalog.bool";
	const char *image = row_as_text(plan, columns);
	const char *decides = "true";

	if (policy->scope == SCOPE_WINDOWS)
		group = psprintf("pg_catalog.date_trunc('%s', %s)",
						 options_granularity_name(policy->windows->calendar.unit), group);
	if (groups_builds_on_target(plan, plan->rendered))
		decides =
			psprintf("%s IN (SELECT incmodel_image FROM (%s) AS lost)", image, lost_rows(plan));
	return psprintf(
		"SELECT %s FROM (SELECT *, pg_catalog.bool_or(incmodel_decides) OVER own AND "
		"NOT pg_catalog.bool_and(incmodel_is_confirmed) OVER own AS incmodel_is_replaced FROM ("
		"SELECT *, %s AS incmodel_is_confirmed FROM ("
		"SELECT *, false AS incmodel_is_full, false AS incmodel_decides FROM " FILTERED
		" UNION ALL SELECT *, true, %s FROM " FULL " AS " SOURCE_ALIAS ") AS " SOURCE_ALIAS
		") AS " SOURCE_ALIAS " WINDOW own AS (PARTITION BY %s)) AS " SOURCE_ALIAS
		" WHERE incmodel_is_full OPERATOR(pg_catalog.=) incmodel_is_replaced",
		names,
		mending.spares_confirmed
			? psprintf("pg_catalog.bool_or(incmodel_is_full) OVER (PARTITION BY %s)", image)
			: "false",
		decides, group);
}

static void
read_from_full(const GroupSet *groups, RowSink sink)
{
	const RunPlan *plan = groups->reading->plan;

	group_set_read(groups, plan->feed->full, selects_candidate_columns_of(plan, plan->feed->full),
				   NULL, sink);
}

/* Reads the full query's rows of the groups that would lose one, going by the spool FILTERED. */
static void
read_losing(const GroupSet *touched, Spool *stored, RowSink sink)
{
	const Reading *reading = touched->reading;
	const RunPlan *plan = reading->plan;
	const Select *target = group_set_target(plan);
	GroupSet *losing = group_set_create(reading, NIL);

	group_set_read(touched, target, group_and_image(plan, target->columns), NULL,
				   (RowSink){spool_keep_row, stored});
	if (stored->count > 0)
		sql_for_each_row(lost_rows(plan), group_set_add, losing);
	read_from_full(losing, sink);
	group_set_end(losing);
}

/* Each Occurrence of a source whose rows go through an aggregate, a window function or a LIMIT. */
static List *
combined_sources(const RunPlan *plan)
{
	Select *flat = flatten_select(plan->rendered);
	List *sources = NIL;

	foreach_ptr(Occurrence, occurrence, flat != NULL ? slicing_trace(flat->query) : NIL)
		if (slicing_is_combined(occurrence) && occurrence->relation != plan->model->target)
			sources = lappend(sources, occurrence);
	return sources;
}

/* The columns that all their rows are grouped or partitioned by. */
static List *
separating_columns(const RunPlan *plan, const List *sources)
{
	List *columns = NIL;

	for (int i = 0; i < plan->select->columns->natts && list_length(columns) < INDEX_MAX_KEYS; i++)
	{
		bool separates = sources != NIL;

		foreach_ptr(const Occurrence, occurrence, sources)
		{
			const Determinant *determinant =
				slicing_find(occurrence, selects_rendered_column(plan, i));

			separates &= determinant != NULL && determinant->key.is_grouped;
		}
		if (separates)
			columns = lappend_int(columns, i);
	}
	return columns;
}

/* The output columns that show what these are computed from. */
static List *
parts_of(const RunPlan *plan, const List *key)
{
	List *parts = NIL;
	List *columns = NIL;

	foreach_int(column, key)
		parts = list_concat(parts, lineage_of_column(plan->select, column).inputs);
	for (int i = 0; i < plan->select->columns->natts; i++)
	{
		List *inputs = lineage_of_column(plan->select, i).inputs;
		const LineageInput *input = list_length(inputs) == 1 ? linitial(inputs) : NULL;

		foreach_ptr(const LineageInput, part, input != NULL && input->is_copied ? parts : NIL)
			if (!part->is_copied && part->relation == input->relation &&
				part->column == input->column)
				columns = list_append_unique_int(columns, i);
	}
	return columns;
}

/*
 * The key, and other columns that the filter cannot change.  No index finds a surrogate key's row
 * in the source, but one on such a column does.
 */
static List *
key_with_hints(const RunPlan *plan)
{
	List *key = groups_columns(plan);
	List *sources = combined_sources(plan);

	return list_truncate(list_union_int(key, sources != NIL ? separating_columns(plan, sources)
															: parts_of(plan, key)),
						 INDEX_MAX_KEYS);
}

/* One reading of the filtered rows, and of those that the full query has in their place */
typedef struct Guard
{
	Reading *reading;
	RowSource produce;
	void *source;
	FilterEffect effect;
	List *read_by; /* the columns by which the full query is read; NIL for the strategy's groups */
	Mending mending;
} Guard;

static void
read_full_rows(const Guard *guard, const GroupSet *touched, Spool *stored, RowSink sink)
{
	const RunPlan *plan = guard->reading->plan;

	if (guard->effect < FILTER_CHANGES_ROWS)
		read_losing(touched, stored, sink);
	else if (guard->mending.columns != NIL)
		read_from_full(touched, sink);
	else if (!group_set_is_empty(touched))
		execute_select(selects_where(selects_candidate_columns_of(plan, plan->feed->full),
									 plan->feed->full, NULL),
					   guard->reading->horizon.snapshot, true, sink.callback, sink.state);
}

static void
read_mended(void *source, bool parallel, RowCallback sink, void *sink_state)
{
	const Guard *guard = source;
	const RunPlan *plan = guard->reading->plan;
	TupleDesc columns = plan->job.policy.has_removals
							? sql_with_column(plan->select->columns, "incmodel_removes", BOOLOID)
							: plan->select->columns;
	GroupSet *touched = group_set_create(guard->reading, guard->read_by);
	Spool *filtered = spool_begin(columns);
	Spool *stored = spool_begin(
		selects_where(group_and_image(plan, plan->select->columns), plan->select, NULL)->columns);
	Spool *full = spool_begin(columns);
	RowSink collector;

	group_set_add_listed(touched);
	collector = group_set_collect(touched, (RowSink){spool_keep_row, filtered});
	guard->produce(guard->source, true, collector.callback, collector.state);

	spool_publish(filtered, FILTERED);
	spool_publish(stored, STORED);
	read_full_rows(guard, touched, stored, (RowSink){spool_keep_row, full});
	spool_publish(full, FULL);
	sql_for_each_row(guard->effect == FILTER_ADDS_ROWS ? "TABLE " FULL
					 : full->count > 0				   ? mended_rows(plan, columns, guard->mending)
													   : "TABLE " FILTERED,
					 sink, sink_state);
	spool_withdraw(full, FULL);
	spool_withdraw(stored, STORED);
	spool_withdraw(filtered, FILTERED);
	group_set_end(touched);
}

void
mending_read(Reading *reading, FilterEffect effect, RowSource produce, RowSink sink)
{
	const RunPlan *plan = reading->plan;
	const WritePolicy *policy = &plan->job.policy;
	bool has_one_row = groups_have_one_row(plan, plan->rendered);
	Guard by_key = {reading, produce, reading, effect, NIL, {groups_columns(plan)}};
	Guard by_partition = by_key;
	Guard *last = &by_key;

	if (effect >= FILTER_CHANGES_ROWS && has_one_row)
		by_key.read_by = key_with_hints(plan);

	/*
	 * A key that is numbered starts at 1 again under the filter, and would find another row.  So
	 * the full query must first give the rows their real keys.
	 */
	if (effect == FILTER_CHANGES_ROWS && policy->scope == SCOPE_KEYS && !policy->overwrites &&
		groups_depend_on_filter(plan, policy->key))
	{
		by_partition.read_by = separating_columns(plan, combined_sources(plan));
		by_partition.mending = (Mending){by_partition.read_by, true};
		by_key.produce = read_mended;
		by_key.source = &by_partition;
		last = has_one_row ? &by_partition : &by_key;
	}
	read_mended(last, true, sink.callback, sink.state);
}
