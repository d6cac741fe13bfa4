/*
 * watermark.c
 *	  The feed that reads the rows from a mark on.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "feed/selects.h"
#include "feed/watermark.h"
#include "feed/whole.h"
#include "model/columns.h"
#include "progress/advance.h"
#include "progress/mark.h"
#include "progress/watermark.h"
#include "query/unique.h"
#include "target/changes.h"
#include "target/types.h"
#include "write/cast.h"

typedef struct WatermarkFeed
{
	Feed feed;
	WatermarkColumn column;
	NullableDatum bound; /* the lowest value that is read */
} WatermarkFeed;

/* One try at rendering the SELECT, with watermark() printing a literal of this type. */
typedef struct Rendering
{
	const RunPlan *plan;
	Feed *feed;
	Oid type;
	Select *select;
} Rendering;

static void
render_with_type(void *state)
{
	Rendering *rendering = state;
	const RunPlan *plan = rendering->plan;
	Oid type = rendering->type;

	rendering->select = selects_render(
		plan, rendering->feed, plan->mode == RUN_INCREMENTAL,
		OidIsValid(type) ? mark_literal(type, watermark_bound(&plan->progress, type, plan->options))
						 : NULL);
}

/*
 * watermark() prints a literal of the column's type, which only analysing the rendered SELECT can
 * tell.  With no table to ask, try each kind of literal until one is good enough for that.
 */
static void
render_with_any_type(Rendering *rendering)
{
	static const Oid types[] = {TIMESTAMPTZOID, NUMERICOID, DATEOID};
	ErrorData *reported = NULL;

	for (size_t i = 0; i < lengthof(types); i++)
	{
		ErrorData *error;

		rendering->type = types[i];
		error = attempt_to_learn(render_with_type, rendering);
		if (error == NULL)
			return;

		/* A missing operator is most likely the guess's fault; anything else is the query's. */
		if (reported == NULL || (reported->sqlerrcode == ERRCODE_UNDEFINED_FUNCTION &&
								 error->sqlerrcode != ERRCODE_UNDEFINED_FUNCTION))
			reported = error;
	}
	ReThrowError(reported);
}

static Select *
analyze(const RunPlan *plan, Feed *feed, Progress *progress)
{
	WatermarkFeed *own = (WatermarkFeed *) feed;
	bool places_filter = plan->renderer->use.watermark;
	Oid stored_type = plan->mode == RUN_INCREMENTAL
						  ? watermark_reconcile(progress, plan->options, plan->model->target)
						  : InvalidOid;
	Rendering rendering = {plan, feed, places_filter ? stored_type : InvalidOid};

	if (places_filter && !OidIsValid(rendering.type))
		render_with_any_type(&rendering);
	else
		render_with_type(&rendering);
	select_check_columns(rendering.select);

	own->column = watermark_find_column(rendering.select->columns, plan->options);
	if (places_filter && rendering.type != own->column.type)
	{
		rendering.type = own->column.type;
		render_with_type(&rendering);
		own->column = watermark_find_column(rendering.select->columns, plan->options);
	}
	own->bound = watermark_bound(progress, own->column.type, plan->options);
	feed->steering_column = own->column.index;
	feed->lowest_watermark = mark_literal(own->column.type, NO_MARK);
	return rendering.select;
}

static void
plan_reading(const RunPlan *plan, Feed *feed, Progress *progress)
{
	WatermarkFeed *own = (WatermarkFeed *) feed;
	const char *column;

	own->column.index = columns_find_exact(plan->select->columns, own->column.name);
	if (own->bound.isnull)
		return;
	column = sql_column(SOURCE_ALIAS, plan->select->columns, own->column.index);
	feed->read_from = sql_value_text(own->column.type, own->bound.value);
	if (!plan->renderer->use.watermark)
		feed->filter = psprintf("%s OPERATOR(pg_catalog.>=) %s OR %s IS NULL", column,
								mark_literal(own->column.type, own->bound), column);
}

/* Ever longer lists of the columns in which a row that is read again may differ from its copy. */
static List *
overlooked_columns(const RunPlan *plan, WatermarkColumn watermark)
{
	List *possible = selects_volatile_columns(plan, VOLATILITY_POSSIBLE);
	List *likely = possible != NIL ? selects_volatile_columns(plan, VOLATILITY_LIKELY) : NIL;
	List *lists = NIL;
	ListCell *cell;

	if (list_member_int(likely, watermark.index) &&
		list_member_int(selects_volatile_columns(plan, VOLATILITY_CERTAIN), watermark.index))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("watermark column \"%s\" is volatile", watermark.name),
				errdetail("A row that is read again would get a new value, and be appended again."),
				errhint("Use a column that the source stores, or merge by a unique_key."));

	foreach(cell, list_make4(likely, possible, list_union_int(likely, plan->incomplete_columns),
							 list_union_int(possible, plan->incomplete_columns)))
	{
		List *columns = list_difference_int(lfirst(cell), list_make1_int(watermark.index));

		if (columns != NIL)
			lists = list_append_unique(lists, columns);
	}
	return lists;
}

/* Append finds the rows that it holds by their watermark, so their old values must still match. */
static void
check_column_is_unchanged(const RunPlan *plan, const char *name)
{
	foreach_ptr(const ColumnChange, change,
				plan->mode == RUN_INCREMENTAL ? plan->column_changes : NIL)
		if (text_equal(change->name, name) &&
			(change->stored == NULL || !types_fit(change->stored, change->wanted)))
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg(
					"append cannot tell which rows it holds after a change of watermark column \"%s\"",
					name),
				errhint("Use incmodel_full_refresh."));
}

/* Could the filter let through only some of a key's rows? */
static bool
may_split_groups(const RunPlan *plan, const WatermarkFeed *own, const WriteJob *job)
{
	const List *key = job->policy.key;

	/* A template may filter anything, such as the rows that are summed into one. */
	if (plan->mode == RUN_INCREMENTAL &&
		(plan->renderer->use.watermark || plan->renderer->use.is_incremental))
		return true;
	if (own->bound.isnull)
		return false;
	if (key == NIL || job->policy.listed_keys != NIL)
		return true;
	foreach_int(column, key)
		if (layout_type_differs(job->layout, column))
			return true;
	return !list_member_int(key, own->column.index) && !unique_is_proven(plan->select, key);
}

static void
plan_writing(const RunPlan *plan, Feed *feed, WriteJob *job)
{
	const WatermarkFeed *own = (WatermarkFeed *) feed;
	WritePolicy *policy = &job->policy;

	if (policy->scope == SCOPE_NOTHING)
	{
		check_column_is_unchanged(plan, own->column.name);
		policy->reread_by = own->column.index;
		policy->overlooked = overlooked_columns(plan, own->column);
		job->indexes.ranges = list_make1_int(job->layout->attnums[policy->reread_by]);
	}
	else if (policy->key_is_unique)
		whole_plan_removals(plan, feed, policy->has_removals && may_split_groups(plan, own, job));
	else if (may_split_groups(plan, own, job))
		feed->groups = GROUPS_WHOLE;
}

static List *
explain(Reading *reading)
{
	const RunPlan *plan = reading->plan;
	const WatermarkFeed *own = (const WatermarkFeed *) plan->feed;
	const WritePolicy *policy = &plan->job.policy;
	List *lines = own->bound.isnull
					  ? whole_explain(reading)
					  : list_make1(psprintf("Reads: %s >= %s%s", quote_identifier(own->column.name),
											plan->feed->read_from,
											plan->feed->groups != GROUPS_AS_FILTERED
												? ", then all rows of those keys or partitions"
												: ""));

	if (policy->reread_by != NO_COLUMN && policy->overlooked != NIL)
		lines = lappend(
			lines, psprintf("Overlooked in a row read again: %s",
							sql_columns(NULL, plan->select->columns, llast(policy->overlooked))));
	return lines;
}

static void
begin_advance(Reading *reading)
{
	const RunPlan *plan = reading->plan;

	reading->state = advance_begin(&reading->outcome->model->progress,
								   ((const WatermarkFeed *) plan->feed)->column, plan->select,
								   &reading->horizon, reading->upstreams);
}

typedef struct Observer
{
	Advance *advance;
	RowSink sink;
} Observer;

static void
observe_row(TupleTableSlot *row, void *state)
{
	const Observer *observer = state;

	advance_observe(observer->advance, row);
	observer->sink.callback(row, observer->sink.state);
}

static void
read_rows(Reading *reading, bool parallel, RowCallback sink, void *sink_state)
{
	whole_read(reading, parallel, observe_row, &(Observer){reading->state, {sink, sink_state}});
}

static void
finish(Reading *reading)
{
	const RunPlan *plan = reading->plan;
	Warnings *warnings = reading->outcome->warnings;

	/* This is said when the target is built, and not at every run. */
	if (reading->has_foreign_source && plan->options->lookback == NULL &&
		(plan->mode != RUN_INCREMENTAL || plan->progress.adopted))
		warnings_add(warnings,
					 "the watermark cannot wait for transactions that are open on another server",
					 "Set a lookback longer than the foreign source's longest transaction, or of 0 "
					 "if its rows commit in order.");
	advance_finish(reading->state, warnings);
}

const FeedRoutine watermark_feed = {
	.size = sizeof(WatermarkFeed),
	.remembers = true,
	.analyze = analyze,
	.plan_reading = plan_reading,
	.plan_writing = plan_writing,
	.select = whole_select,
	.explain = explain,
	.open = begin_advance,
	.read = read_rows,
	.finish = finish,
};
