/*
 * watermark.c
 *	  The feeds that read the rows from a mark on.
 *
 * The query is first analysed without its bound.  marks.c then finds the bound, touched.c and
 * appending.c what else must be read or known for the strategy, and proof.c whether that is enough.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/attempt.h"
#include "base/list.h"
#include "feed/appending.h"
#include "feed/following.h"
#include "feed/group_set.h"
#include "feed/marks.h"
#include "feed/old_rows.h"
#include "feed/proof.h"
#include "feed/pushed_marks.h"
#include "feed/selects.h"
#include "feed/ties.h"
#include "feed/touched.h"
#include "feed/watermark.h"
#include "feed/whole.h"
#include "model/columns.h"
#include "progress/mark.h"
#include "query/conditions.h"
#include "query/flatten.h"

/* One try at rendering the SELECT, with watermark() printing the lowest value of this type. */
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

	rendering->select =
		selects_render(rendering->plan, rendering->feed, rendering->plan->mode == RUN_INCREMENTAL,
					   OidIsValid(rendering->type) ? mark_literal(rendering->type, NO_MARK) : NULL);
	select_check_columns(rendering->select);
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

/* Also finds the column of option watermark. */
static Select *
render_unbounded(const RunPlan *plan, Increment *increment, Progress *progress)
{
	const ModelOptions *options = plan->options;
	bool places_filter = plan->renderer->use.watermark;
	Oid stored_type =
		options->watermark != NULL && plan->mode == RUN_INCREMENTAL
			? watermark_reconcile(progress, options->watermark, options, plan->model->target)
			: InvalidOid;
	Rendering rendering = {plan, &increment->feed, places_filter ? stored_type : InvalidOid};

	if (places_filter && !OidIsValid(rendering.type))
		render_with_any_type(&rendering);
	else
		render_with_type(&rendering);
	if (options->watermark == NULL)
		return rendering.select;
	increment->column =
		watermark_find_column(rendering.select->columns, options->watermark, options);
	if (places_filter && rendering.type != increment->column.type)
	{
		rendering.type = increment->column.type;
		render_with_type(&rendering);
		increment->column =
			watermark_find_column(rendering.select->columns, options->watermark, options);
	}
	increment->feed.steering_column = increment->column.index;
	increment->feed.lowest_watermark = mark_literal(increment->column.type, NO_MARK);
	return rendering.select;
}

/*
 * Reading rows again must be harmless.  It is not for a LIMIT, which could return the same ones for
 * ever, nor for totals that are appended, nor for a key that is made up anew.
 */
static bool
may_read_more(const RunPlan *plan, const Idiom *idiom)
{
	foreach_ptr(const char, name,
				plan->options->strategy != STRATEGY_APPEND ? plan->options->unique_key : NIL)
		if (columns_find(idiom->lifted->columns, name) >= 0 &&
			lineage_of_column(idiom->lifted, columns_find(idiom->lifted->columns, name))
					.volatility >= VOLATILITY_LIKELY)
			return false;
	foreach_ptr(const Stamp, stamp, idiom->stamps)
		if (stamp->occurrence->is_limited ||
			(plan->options->strategy == STRATEGY_APPEND && stamp->occurrence->is_aggregated))
			return false;
	return true;
}

/* Under a mark, append takes the rows as they come, so those must not depend on rows behind it. */
static bool
may_have_mark(const RunPlan *plan, const Idiom *idiom)
{
	foreach_ptr(const Stamp, stamp,
				plan->options->strategy == STRATEGY_APPEND ? idiom->stamps : NIL)
		if (slicing_is_combined(stamp->occurrence) || stamp->occurrence->is_outer_joined)
			return false;
	return may_read_more(plan, idiom) && !plan->target.has_foreign_partitions;
}

/* The query's idiom, if a mark can take the place of its max(); otherwise NULL. */
static const Idiom *
find_idiom(const RunPlan *plan, const Select *select, Oid target)
{
	const Idiom *idiom = idiom_find(select, target);
	const char *watermark = plan->options->watermark;
	Oid type;
	Oid stored;

	if (idiom == NULL || !may_have_mark(plan, idiom) ||
		(watermark != NULL && columns_find(select->columns, watermark) !=
								  columns_find_exact(select->columns, idiom->column)))
		return NULL;
	type = getBaseType(columns_get(select->columns, idiom->column)->atttypid);
	stored = getBaseType(get_atttype(target, get_attnum(target, idiom->column)));
	return (mark_is_time(type) && mark_is_time(stored)) ||
				   (mark_is_number(type) && mark_is_number(stored))
			   ? idiom
			   : NULL;
}

List *
watermark_aggregated_columns(const RunPlan *plan, Select *incremental, Oid target)
{
	if (find_idiom(plan, incremental, target) != NULL)
		return NIL;
	return own_max_fold(incremental, target, InvalidSnapshot).columns;
}

/*
 * If only one table is read, as beside a calendar from generate_series(), a join may give it the
 * column.
 */
static List *
stamps_by_join(const List *occurrences, int column)
{
	Occurrence *only = list_length(occurrences) == 1 ? linitial(occurrences) : NULL;
	return only != NULL && slicing_find(only, column) != NULL
			   ? list_make1(stamps_of_determinant(only, column))
			   : NIL;
}

/*
 * Finds any idiom, and the tables that the column comes from.  Returns whether there is a column.
 */
static bool
trace(const RunPlan *plan, Increment *increment, const Select *select, Oid target)
{
	const Idiom *idiom = increment->idiom =
		OidIsValid(target) ? find_idiom(plan, select, target) : NULL;

	increment->feed.unfiltered = idiom != NULL ? idiom->lifted : select;
	if (idiom != NULL)
		increment->column = watermark_find_column(select->columns, idiom->column, plan->options);
	if (increment->column.name == NULL)
		return false;
	increment->flat = idiom != NULL ? idiom->lifted : flatten_select(select);
	if (increment->flat == NULL)
		return true;
	increment->occurrences =
		idiom != NULL ? idiom->occurrences : slicing_trace(increment->flat->query);
	increment->stamps =
		stamps_of_column(increment->occurrences, increment->flat->query, increment->column.index);
	if (increment->stamps == NIL)
		increment->stamps = stamps_by_join(increment->occurrences, increment->column.index);
	return true;
}

static Node *
drop_if_vacuous(Query *query, Node *condition, void *unused)
{
	return conditions_is_vacuous(condition) ? NULL : condition;
}

/* Even at its lowest, watermark() keeps out the rows with a NULL there, which a first build has. */
static const Select *
without_watermark(const Select *select)
{
	Select *lifted = select_copy(select);

	conditions_edit(lifted->query, drop_if_vacuous, NULL);
	return lifted;
}

static Select *
with_bound(const RunPlan *plan, Increment *increment, Select *select, Progress *progress)
{
	const Idiom *idiom = increment->idiom;
	Oid target = plan->model->target;
	NullableDatum skipped =
		idiom != NULL ? ties_to_skip(plan, increment, idiom, progress) : NO_MARK;

	increment->skips_ties = !skipped.isnull;
	if (increment->skips_ties)
		increment->bound = ((MarkedSource *) linitial(increment->sources))->bound = skipped;
	if (plan->renderer->use.watermark && !increment->bound.isnull)
	{
		select = selects_render(plan, &increment->feed, true,
								mark_literal(increment->column.type, increment->bound));
		idiom = idiom != NULL ? idiom_find(select, target) : NULL;
	}
	if (idiom == NULL)
		return select;
	select = increment->skips_ties ? select_copy(select) : idiom_with_ties(idiom, select);
	own_max_assume(select, target, mark_constant(increment->column.type, increment->bound));
	return select;
}

/* An idiom with no mark, such as one on a text, still need not lose a tie or append one twice. */
static Select *
without_mark(const RunPlan *plan, Increment *increment, Select *select)
{
	const Idiom *idiom =
		plan->mode == RUN_INCREMENTAL ? idiom_find_loosely(select, plan->model->target) : NULL;

	increment->unmarked_idiom = idiom;

	/* Under as_loaded nothing reads the rest of a group, so a tie would replace all of it. */
	if (idiom != NULL && may_read_more(plan, idiom) &&
		(!plan->options->as_loaded || plan->options->strategy == STRATEGY_APPEND) &&
		ties_to_skip(plan, increment, idiom, NULL).isnull)
		increment->feed.unfiltered = select = idiom_with_ties(idiom, select);
	return select;
}

static Select *
analyze(const RunPlan *plan, Feed *feed, Progress *progress)
{
	Increment *increment = (Increment *) feed;
	Select *select = render_unbounded(plan, increment, progress);
	const char *other_branch = selects_other_branch(plan, feed);
	bool is_incremental = plan->mode == RUN_INCREMENTAL;

	feed->has_own_filter = strcmp(other_branch, feed->sql) != 0 ||
						   list_member_oid(lineage_tables(select), plan->model->target);
	increment->bound = NO_MARK;
	if (!trace(plan, increment, select, is_incremental ? plan->model->target : InvalidOid))
	{
		feed->reads_everything = !feed->has_own_filter;
		watermark_reset(progress, NULL, NULL);
		return without_mark(plan, increment, select);
	}

	if (feed->printed_watermark != NULL && strstr(other_branch, feed->printed_watermark) == NULL)
		feed->unfiltered = without_watermark(feed->unfiltered);

	/* Without a mark of its own yet, the idiom goes on from the rows that it has loaded. */
	if (plan->options->watermark == NULL)
		watermark_take_over(progress, increment->column, plan->model->target);
	if (!feed->has_own_filter && !plan->options->as_loaded)
		following_plan(plan, feed, increment->stamps, false);
	marks_plan(plan, increment, progress);
	return with_bound(plan, increment, select, progress);
}

static void
plan_reading(const RunPlan *plan, Feed *feed, Progress *progress)
{
	Increment *increment = (Increment *) feed;
	const char *column;

	if (increment->column.name == NULL)
		return;
	increment->column.index = columns_find_exact(plan->select->columns, increment->column.name);
	if (increment->bound.isnull)
		return;
	increment->has_old_rows_at_risk = old_rows_are_at_risk(plan, increment, progress);
	column = sql_column(SOURCE_ALIAS, plan->select->columns, increment->column.index);
	feed->read_from = sql_value_text(increment->column.type, increment->bound.value);
	if (plan->options->watermark != NULL && !plan->renderer->use.watermark)
		feed->filter = psprintf("%s OPERATOR(pg_catalog.>=) %s OR %s IS NULL", column,
								mark_literal(increment->column.type, increment->bound), column);
}

static void
plan_writing(const RunPlan *plan, Feed *feed, WriteJob *job)
{
	Increment *increment = (Increment *) feed;

	if (increment->column.name != NULL)
	{
		if (job->policy.scope == SCOPE_NOTHING)
			appending_plan(plan, increment, job);
		touched_plan(plan, increment);
		proof_check(plan, increment);
	}
	else if (increment->unmarked_idiom != NULL && job->policy.scope == SCOPE_NOTHING)
		appending_plan_unmarked(plan, increment, job);

	ties_plan_versions(plan, increment, job);

	/* A row that has moved is looked for in all partitions. */
	if (job->policy.overwrites && increment->row_key != NIL &&
		list_intersection_int(increment->row_key, group_set_columns_of(&job->policy)) == NIL)
		job->indexes.ranges =
			list_make1_int(job->layout->attnums[linitial_int(increment->row_key)]);
	whole_plan_writing(plan, feed, job);
}

static List *
explain(Reading *reading)
{
	const RunPlan *plan = reading->plan;
	const Increment *increment = (const Increment *) plan->feed;
	const char *proof = increment->column.name != NULL ? proof_explain(plan, increment) : NULL;
	List *lines;

	if (increment->column.name == NULL)
		return whole_explain(reading);
	lines = list_make1(
		psprintf("Watermark: %s%s", plan->progress.mark != NULL ? plan->progress.mark : "none",
				 plan->options->watermark == NULL
					 ? psprintf(", in place of max(%s)", quote_identifier(increment->column.name))
					 : ""));
	if (increment->why_rewound != NULL)
		lines = lappend(lines, psprintf("Repaired: the watermark goes back, because %s",
										increment->why_rewound));
	lines = lappend(lines,
					increment->bound.isnull
						? "Reads: all that the query returns"
						: psprintf("Reads: %s %s %s%s", quote_identifier(increment->column.name),
								   increment->skips_ties ? ">" : ">=", plan->feed->read_from,
								   list_length(increment->sources) > 1
									   ? ", or later where a branch of the UNION has a later mark"
									   : ""));
	if (proof != NULL)
		lines = lappend(lines, unconstify(char *, proof));
	if (plan->feed->is_narrowed_by_vars)
		lines = lappend(
			lines,
			"Repaired: the watermark stays, because the call's vars change which rows there are");
	lines = list_concat(lines, plan->job.policy.reread_by != NO_COLUMN
								   ? appending_explain(plan, increment)
								   : touched_explain(plan, increment));
	return list_concat(lines, whole_explain_repairs(reading));
}

typedef struct Preview
{
	const Reading *reading;
	Increment *increment;
} Preview;

/* A build from nothing has no filter, but must leave a mark for the idiom in the other branch. */
static void
preview_idiom(void *state)
{
	Preview *preview = state;
	const RunPlan *plan = preview->reading->plan;
	Increment *next = palloc0(sizeof(Increment));

	if (!trace(plan, next, selects_unbounded(plan, true), preview->reading->job->target))
		return;
	next->column.index = columns_find_exact(plan->select->columns, next->column.name);
	if (next->column.index < 0 ||
		getBaseType(TupleDescAttr(plan->select->columns, next->column.index)->atttypid) !=
			next->column.type)
		return;
	marks_plan(plan, next, &preview->reading->outcome->model->progress);
	if (plan->options->strategy == STRATEGY_APPEND)
		appending_want_index(next, preview->reading->job);
	preview->increment = next;
}

static void
begin_marking(Reading *reading)
{
	const RunPlan *plan = reading->plan;
	const Increment *increment = (const Increment *) plan->feed;
	Preview preview = {reading};

	if (increment->column.name == NULL && plan->mode != RUN_INCREMENTAL &&
		plan->feed->has_own_filter && !plan->request->only_reads &&
		attempt_to_learn(preview_idiom, &preview) == NULL && preview.increment != NULL)
		increment = preview.increment;
	if (increment->column.name != NULL && !plan->feed->is_narrowed_by_vars &&
		!plan->request->only_reads)
		reading->state = marks_begin(reading, increment);
}

static void
read_rows(Reading *reading, bool parallel, RowCallback sink, void *sink_state)
{
	RowSink next = {sink, sink_state};

	whole_read_by(reading, touched_read, parallel,
				  reading->state != NULL ? marks_watch(reading->state, next) : next);
}

static void
finish(Reading *reading)
{
	const RunPlan *plan = reading->plan;

	/* This is said when the target is built, and not at every run. */
	if (reading->has_foreign_source && plan->options->watermark != NULL &&
		plan->options->lookback == NULL &&
		(plan->mode != RUN_INCREMENTAL || plan->progress.adopted))
		warnings_add(
			reading->outcome->warnings,
			"the watermark cannot wait for transactions that are open on another server",
			"Set a lookback longer than the foreign source's longest transaction, or of 0 if its rows commit in order.");
	if (reading->state != NULL)
		marks_finish(reading->state);
	if (plan->mode == RUN_INCREMENTAL && reading->job->indexes.rising != 0 &&
		reading->outcome->rows.inserted > 0)
		indexes_summarize(reading->job->target);
}

#define ROUTINES                                                                                   \
	.size = sizeof(Increment), .has_mark = true, .analyze = analyze, .plan_reading = plan_reading, \
	.plan_writing = plan_writing, .select = whole_select, .explain = explain,                      \
	.open = begin_marking, .read = read_rows, .finish = finish,                                    \
	.why_not_pushed = pushed_marks_obstacle, .push = pushed_marks_read

const FeedRoutine watermark_feed = {ROUTINES, .remembers = true};
const FeedRoutine branch_feed = {ROUTINES};
