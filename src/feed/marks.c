/*
 * marks.c
 *	  Where a run starts reading, and how it moves that on.
 *
 * The branches of a UNION have a mark each, since one source may lag behind another.  The progress
 * then has them in "source_marks", and the highest in "mark".
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/list.h"
#include "feed/expired_input.h"
#include "feed/following.h"
#include "feed/marks.h"
#include "feed/selects.h"
#include "progress/mark.h"
#include "progress/sequence.h"
#include "progress/witness.h"
#include "query/conditions.h"
#include "query/preimage.h"

/* The texts that "source_marks" has for each source */
#define MARK_FIELDS 3

static bool
has_separate_marks(const Increment *increment)
{
	foreach_ptr(const Stamp, stamp, increment->stamps)
		if (!stamp->occurrence->is_in_set_operation || stamp->occurrence->is_hidden ||
			stamp->occurrence->is_outer_joined ||
			stamps_find(increment->stamps, stamp->occurrence) != stamp ||
			(!stamp->is_exact && stamp->occurrence->is_inner_joined))
			return false;
	return list_length(increment->stamps) > 1 && increment->idiom == NULL;
}

static List *
make_sources(const Increment *increment)
{
	int count = has_separate_marks(increment) ? list_length(increment->stamps) : 1;
	List *sources = NIL;

	for (int i = 0; i < count; i++)
	{
		MarkedSource *source = palloc0(sizeof(MarkedSource));

		source->stamps = count > 1 ? list_make1(list_nth(increment->stamps, i)) : increment->stamps;
		sources = lappend(sources, source);
	}
	return sources;
}

static const char *
field(const Progress *progress, int source, int number)
{
	const char *text = list_nth(progress->source_marks, source * MARK_FIELDS + number);

	return text[0] != '\0' ? text : NULL;
}

static Mark
stored_mark(const Progress *progress, int source, int count)
{
	if (progress->source_marks == NIL)
		return (Mark){progress->mark, progress->pending_mark, progress->pending_at};
	if (list_length(progress->source_marks) != count * MARK_FIELDS)
		return NO_MARK_YET;
	return (Mark){field(progress, source, 0), field(progress, source, 1),
				  strtoi64(field(progress, source, 2), NULL, 10)};
}

static void
store_marks(Progress *progress, const Increment *increment, const Mark *marks)
{
	Oid type = increment->column.type;
	List *witness = progress->mark_witness;
	const char *lowest = progress->lowest_stamp;

	watermark_reset(progress, increment->column.name, NULL);
	progress->mark_witness = witness;
	progress->lowest_stamp = lowest;
	for (int i = 0; i < list_length(increment->sources); i++)
	{
		if (mark_compare(type, mark_from_stored(type, marks[i].value),
						 mark_from_stored(type, progress->mark)) >= 0)
		{
			progress->mark = marks[i].value;
			progress->pending_mark = marks[i].pending;
			progress->pending_at = marks[i].pending_at;
		}
		if (list_length(increment->sources) > 1)
			progress->source_marks =
				list_concat(progress->source_marks,
							list_make3(pstrdup(marks[i].value != NULL ? marks[i].value : ""),
									   pstrdup(marks[i].pending != NULL ? marks[i].pending : ""),
									   psprintf(INT64_FORMAT, marks[i].pending_at)));
	}
	foreach_ptr(const Stamp, stamp, increment->stamps)
		progress->mark_sources = lappend_oid(progress->mark_sources, stamp->occurrence->relation);
}

static Mark *
marks_of(const Increment *increment)
{
	Mark *marks = palloc(sizeof(Mark) * list_length(increment->sources));

	foreach_ptr(const MarkedSource, source, increment->sources)
		marks[foreach_current_index(source)] = source->mark;
	return marks;
}

/* Planning */

static void
rewind_to(Increment *increment, MarkedSource *source, NullableDatum value, const char *why)
{
	Oid type = increment->column.type;

	if (mark_compare(type, value, mark_from_stored(type, source->mark.value)) >= 0)
		return;
	source->mark = NO_MARK_YET;
	source->mark.value = value.isnull || !mark_is_finite(type, value.value)
							 ? NULL
							 : sql_value_text(type, value.value);
	increment->why_rewound = why;
}

static bool
has_other_table(const Increment *increment, const MarkedSource *source, const List *former)
{
	foreach_ptr(const Stamp, stamp, former != NIL ? increment->stamps : NIL)
		if (list_member_ptr(source->stamps, stamp) &&
			(foreach_current_index(stamp) >= list_length(former) ||
			 list_nth_oid(former, foreach_current_index(stamp)) != stamp->occurrence->relation))
			return true;
	return false;
}

typedef struct Rewinding
{
	Increment *increment;
	MarkedSource *source;
	MemoryContext context;
	NullableDatum lowest;
} Rewinding;

#define UPSTREAM_WROTE "an upstream model has written rows behind it"

static void
keep_lowest(TupleTableSlot *row, void *state)
{
	Rewinding *rewinding = state;
	Oid type = rewinding->increment->column.type;
	NullableDatum value;
	MemoryContext previous;

	value.value = slot_getattr(row, 1, &value.isnull);
	if (value.isnull || mark_compare(type, value, rewinding->lowest) >= 0)
		return;
	previous = MemoryContextSwitchTo(rewinding->context);
	if (!get_typbyval(type))
		pfree(DatumGetPointer(rewinding->lowest.value));
	rewinding->lowest.value = datumCopy(value.value, get_typbyval(type), get_typlen(type));
	MemoryContextSwitchTo(previous);
}

static void
follow(Increment *increment, MarkedSource *source, const Following *following)
{
	const Occurrence *occurrence = following->stamp->occurrence;
	Oid type = increment->column.type;
	Rewinding rewinding = {increment, source, CurrentMemoryContext,
						   mark_from_stored(type, source->mark.value)};

	if (following->is_anywhere || occurrence->is_hidden)
		rewinding.lowest = NO_MARK;
	/* The upstream's value will do as it is, unless it may come from a row that a policy hides. */
	else if (equal(following->tracer, following->stamp->key) &&
			 getBaseType(exprType((Node *) following->tracer)) == type &&
			 rt_fetch(occurrence->entry, occurrence->query->rtable)->securityQuals == NIL)
		foreach_ptr(const Rewind, range, following->ranges)
			rewind_to(increment, source, mark_from_number(type, range->low), UPSTREAM_WROTE);
	else if (!rewinding.lowest.isnull)
		following_scan(following, type, keep_lowest, &rewinding);
	rewind_to(increment, source, rewinding.lowest, UPSTREAM_WROTE);
}

/* The lowest last value of the sequences behind the source, or NO_MARK if none is in use. */
static NullableDatum
sequence_limit(const Increment *increment, const MarkedSource *source)
{
	const Stamp *stamp = list_length(source->stamps) == 1 ? linitial(source->stamps) : NULL;
	const char *last = stamp != NULL && mark_is_number(increment->column.type)
						   ? sequence_last_value(stamp->occurrence->relation, stamp->key)
						   : NULL;

	return last != NULL ? mark_from_text(increment->column.type, last) : NO_MARK;
}

/*
 * By hand, the latest rows can be deleted to have dbt's idiom read them again.  A hook can do so
 * too.
 */
static bool
watches_target(const RunPlan *plan, const Increment *increment)
{
	return increment->idiom != NULL || plan->options->pre_hooks != NIL;
}

static void
rewind_source(const RunPlan *plan, Increment *increment, MarkedSource *source,
			  const Progress *progress)
{
	Oid type = increment->column.type;
	NullableDatum limit = sequence_limit(increment, source);

	if (increment->idiom == NULL && !plan->options->as_loaded &&
		has_other_table(increment, source, progress->mark_sources))
		rewind_to(increment, source, NO_MARK, "its source is another table than before");
	if (!limit.isnull && mark_compare(type, mark_from_stored(type, source->mark.value), limit) > 0)
		rewind_to(increment, source, NO_MARK, "it is beyond what its sequence has given out");
	foreach_ptr(const Following, following, increment->feed.followed)
		if (list_member_ptr(source->stamps, following->stamp) && following_has_news(following))
			follow(increment, source, following);
}

/* Only what the model has read before, up to the mark "former", is left out. */
static void
spare_expired(Increment *increment, MarkedSource *source, NullableDatum former)
{
	Oid type = increment->column.type;

	foreach_ptr(const Following, following, increment->feed.followed)
	{
		NullableDatum lowest = expired_input_lowest_bound(following, type);

		if (list_member_ptr(source->stamps, following->stamp) &&
			mark_compare(type, lowest, source->bound) > 0 &&
			mark_compare(type, lowest, former) <= 0)
		{
			increment->feed.spares_expired |=
				mark_compare(type, lowest, mark_from_stored(type, source->mark.value)) > 0;
			source->bound = lowest;
		}
	}
}

void
marks_plan(const RunPlan *plan, Increment *increment, Progress *progress)
{
	Oid type = increment->column.type;
	NullableDatum highest = mark_from_stored(type, progress->mark);

	if (!highest.isnull && watches_target(plan, increment))
		highest =
			witness_find_highest(plan->model->target, increment->column, highest,
								 &progress->mark_witness, options_matching_columns(plan->options));
	increment->sources = make_sources(increment);
	foreach_ptr(MarkedSource, source, increment->sources)
	{
		NullableDatum former;

		source->mark =
			stored_mark(progress, foreach_current_index(source), list_length(increment->sources));
		rewind_to(increment, source, highest, "the target's latest rows were deleted");
		former = mark_from_stored(type, source->mark.value);
		if (source->mark.value != NULL)
			rewind_source(plan, increment, source, progress);
		source->bound = watermark_bound(source->mark.value, type, plan->options);
		spare_expired(increment, source, former);
		if (foreach_current_index(source) == 0 ||
			mark_compare(type, source->bound, increment->bound) < 0)
			increment->bound = source->bound;
	}
	store_marks(progress, increment, marks_of(increment));
}

/*
 * An index on a time column cannot serve a comparison of its day, so the same is said of the
 * column.
 */
static Expr *
from_bound_on(const Increment *increment, Expr *key, Datum bound)
{
	Oid type = increment->column.type;
	Const *value = mark_constant(type, (NullableDatum){bound});
	Expr *condition = make_orclause(
		list_make2(conditions_compare(copyObject((Node *) key),
									  increment->skips_ties ? ">" : ">=", (Node *) value),
				   conditions_is_null(key)));
	Expr *implied = getBaseType(exprType((Node *) key)) == type ? preimage_from(key, bound) : NULL;

	return implied != NULL ? make_andclause(list_make2(implied, condition)) : condition;
}

Expr *
marks_condition(const Increment *increment, const Stamp *stamp)
{
	foreach_ptr(const MarkedSource, source, increment->sources)
		if (list_member_ptr(source->stamps, stamp) && !source->bound.isnull)
			return from_bound_on(increment, stamp->key, source->bound.value);
	return NULL;
}

/* Moving on */

struct Marking
{
	Reading *reading;
	const Increment *increment;
	Mark *marks;
	Advance **advances; /* one for each source */
	Witness *witness;
	RowSink next;
	bool has_moved; /* for marks_watch_table() */
};

/* One that is followed says where it writes, and so need not hold the mark back. */
static List *
unfollowed_upstreams(const Reading *reading)
{
	List *upstreams = NIL;

	foreach_ptr(Upstream, upstream, reading->upstreams)
	{
		bool is_followed = false;

		foreach_ptr(const Following, following, reading->plan->feed->followed)
			is_followed |= following->follower.upstream_id == upstream->id;
		if (!is_followed)
			upstreams = lappend(upstreams, upstream);
	}
	return upstreams;
}

Marking *
marks_begin(Reading *reading, const Increment *increment)
{
	const RunPlan *plan = reading->plan;
	Marking *marking = palloc(sizeof(Marking));
	bool reads_shards = select_is_distributed(plan->select);

	*marking = (Marking){reading, increment, marks_of(increment),
						 palloc(sizeof(Advance *) * list_length(increment->sources))};
	foreach_ptr(const MarkedSource, source, increment->sources)
	{
		AdvanceRules rules = {!watermark_has_lookback(increment->column.type, plan->options),
							  increment->idiom != NULL, sequence_limit(increment, source),
							  reads_shards};

		marking->advances[foreach_current_index(source)] =
			advance_begin(&marking->marks[foreach_current_index(source)], increment->column, rules,
						  plan->select, &reading->horizon, unfollowed_upstreams(reading));
	}
	if (watches_target(plan, increment) && list_length(increment->sources) == 1)
		marking->witness =
			witness_begin(plan->select->columns, options_matching_columns(plan->options));
	return marking;
}

static void
watch_row(TupleTableSlot *row, void *state)
{
	const Marking *marking = state;

	if (advance_observe(marking->advances[0], row, marking->increment->column.index) &&
		marking->witness != NULL)
		witness_keep(marking->witness, row);
	marking->next.callback(row, marking->next.state);
}

static void
watch_value(TupleTableSlot *row, void *advance)
{
	(void) advance_observe(advance, row, 0);
}

/*
 * A row does not say which branch it comes from, so the query runs for each with the others empty.
 */
static void
watch_branch(const Marking *marking, int number)
{
	const Increment *increment = marking->increment;
	const RunPlan *plan = marking->reading->plan;
	Select *branch = select_copy(increment->flat);
	List *occurrences = slicing_trace(branch->query);

	foreach_ptr(const Stamp, stamp,
				stamps_of_column(occurrences, branch->query,
								 selects_rendered_column(plan, increment->column.index)))
	{
		Expr *condition = foreach_current_index(stamp) == number
							  ? marks_condition(increment, list_nth(increment->stamps, number))
							  : (Expr *) makeBoolConst(false, false);

		if (condition != NULL)
			(void) slicing_restrict(stamp->occurrence, condition, false);
	}
	execute_select(
		selects_where(sql_column(SOURCE_ALIAS, plan->select->columns, increment->column.index),
					  branch, NULL),
		marking->reading->horizon.snapshot, true, watch_value, marking->advances[number]);
}

RowSink
marks_watch(Marking *marking, RowSink next)
{
	int count = list_length(marking->increment->sources);

	for (int i = 0; count > 1 && i < count; i++)
		watch_branch(marking, i);
	marking->next = next;
	return count > 1 ? next : (RowSink){watch_row, marking};
}

static void
watch_highest_row(TupleTableSlot *row, void *state)
{
	Marking *marking = state;

	marking->has_moved =
		advance_observe(marking->advances[0], row, marking->increment->column.index);
	if (marking->has_moved && marking->witness != NULL)
		witness_keep(marking->witness, row);
}

void
marks_watch_table(Marking *marking, const WorkTable *work)
{
	const char *column =
		sql_column(NULL, work->job->layout->columns, marking->increment->column.index);

	foreach_ptr(const char, condition, advance_conditions(marking->advances[0], column))
		if (!marking->has_moved)
			work_table_read(work, psprintf("WHERE %s ORDER BY %s DESC LIMIT 1", condition, column),
							watch_highest_row, marking);
}

void
marks_finish(Marking *marking)
{
	Outcome *outcome = marking->reading->outcome;
	Progress *progress = &outcome->model->progress;

	for (int i = 0; i < list_length(marking->increment->sources); i++)
		advance_finish(marking->advances[i], outcome->warnings);
	if (marking->witness != NULL && witness_as_texts(marking->witness) != NIL)
		progress->mark_witness = witness_as_texts(marking->witness);
	store_marks(progress, marking->increment, marking->marks);
}
