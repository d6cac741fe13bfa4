/*
 * advance.c
 *	  Moving the watermark as far as is safe.
 *
 * The new mark is the highest value read that no row yet to commit can be below.  Being a value
 * that the column really holds, it is right however the column rounds now().  Two ceilings apply:
 *
 * The limit, which is never passed: the horizon for a time column, what a sequence has given out,
 * and the marks of the upstream models that the column comes from.
 *
 * The proof, for values that say nothing of when they were made: a sequence's, and local times,
 * whose writer may be in any zone.  Any value will do if no other transaction is open.  Otherwise
 * the highest one is kept as pending, until a later run finds that every open transaction began
 * after it was seen.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/compare.h"
#include "base/config.h"
#include "base/sql.h"
#include "base/text.h"
#include "progress/advance.h"
#include "progress/mark.h"
#include "query/lineage.h"

/* The highest value read that is no higher than a ceiling. */
typedef struct Highest
{
	bool has_ceiling;
	NullableDatum ceiling; /* if null, no value is low enough */
	NullableDatum value;
} Highest;

struct Advance
{
	Mark *mark;
	WatermarkColumn column;
	AdvanceRules rules;
	Form_pg_attribute attribute;
	SortSupportData order;
	MemoryContext context;
	MemoryContext row_context;

	Horizon horizon; /* held back further by upstream models */
	const char *capped_by;
	bool pending_is_proven;

	Highest safe;	 /* the new mark */
	Highest present; /* of the values that are too high for that, but not in the future */
};

/* A null is lower than any value. */
static int
compare(Advance *advance, NullableDatum a, NullableDatum b)
{
	return ApplySortComparator(a.value, a.isnull, b.value, b.isnull, &advance->order);
}

static bool
lower_ceiling(Advance *advance, Highest *highest, NullableDatum ceiling)
{
	if (highest->has_ceiling && compare(advance, ceiling, highest->ceiling) >= 0)
		return false;
	highest->has_ceiling = true;
	highest->ceiling = ceiling;
	return true;
}

static NullableDatum
stored_mark(const Advance *advance, const char *text)
{
	return mark_from_stored(advance->column.type, text);
}

/* Are the input's values on the same scale as the upstream model's mark, and as ours? */
static bool
shares_scale(const Advance *advance, const LineageInput *input, const Upstream *upstream)
{
	Oid type;

	if (input->column <= 0 || !text_equal(upstream->progress.mark_column,
										  get_attname(input->relation, input->column, false)))
		return false;
	type = getBaseType(get_atttype(input->relation, input->column));
	return mark_is_time(advance->column.type) ? mark_is_time(type)
											  : mark_is_number(type) && input->is_copied;
}

static void
heed_upstream(Advance *advance, const LineageInput *input, const Upstream *upstream)
{
	if (shares_scale(advance, input, upstream))
	{
		if (lower_ceiling(advance, &advance->safe, stored_mark(advance, upstream->progress.mark)))
			advance->capped_by = upstream->name;

		/* A time that is computed from the upstream's may lag behind it. */
		if (input->is_copied)
			return;
	}

	/* Rows that it has yet to load are like those of a transaction open since its last run. */
	advance->horizon.is_quiet = false;
	if (upstream->progress.horizon < advance->horizon.instant)
	{
		advance->horizon.instant = upstream->progress.horizon;
		advance->horizon.held_by = psprintf("upstream model \"%s\"", upstream->name);
		advance->horizon.remedy = "Run that model first.";
	}
}

static void
heed_upstreams(Advance *advance, const Select *select, const List *upstreams)
{
	ListCell *input;
	ListCell *upstream;

	if (upstreams == NIL)
		return;
	foreach(input, lineage_of_column(select, advance->column.index).inputs)
		foreach(upstream, upstreams)
			if (((Upstream *) lfirst(upstream))->target ==
				((LineageInput *) lfirst(input))->relation)
				heed_upstream(advance, lfirst(input), lfirst(upstream));
}

static NullableDatum
proven_value(Advance *advance)
{
	Oid type = advance->column.type;
	NullableDatum proven = NO_MARK;

	if (advance->pending_is_proven)
		proven = stored_mark(advance, advance->mark->pending);
	if (mark_is_time(type))
	{
		NullableDatum anywhere = {mark_from_instant_anywhere(type, advance->horizon.instant)};

		if (compare(advance, anywhere, proven) > 0)
			proven = anywhere;
	}
	return proven;
}

static void
heed_horizon(Advance *advance)
{
	const Horizon *horizon = &advance->horizon;
	Oid type = advance->column.type;
	bool is_lowered = false;

	if (TIMESTAMP_IS_NOBEGIN(horizon->instant))
		is_lowered = lower_ceiling(advance, &advance->safe, NO_MARK);
	else
	{
		advance->pending_is_proven =
			horizon->is_quiet || advance->mark->pending_at <= horizon->instant;
		if (mark_is_time(type))
			is_lowered |= lower_ceiling(
				advance, &advance->safe,
				(NullableDatum){mark_from_instant(
					type, horizon->instant - (advance->rules.awaits_clients ? CLIENT_DELAY : 0))});
		if (type != TIMESTAMPTZOID && !horizon->is_quiet)
			is_lowered |= lower_ceiling(advance, &advance->safe, proven_value(advance));
	}
	if (is_lowered)
		advance->capped_by = NULL;
}

Advance *
advance_begin(Mark *mark, WatermarkColumn column, AdvanceRules rules, const Select *select,
			  const Horizon *horizon, const List *upstreams)
{
	Advance *advance = palloc0(sizeof(Advance));

	advance->mark = mark;
	advance->rules = rules;
	advance->column = column;
	advance->attribute = TupleDescAttr(select->columns, column.index);
	compare_prepare(&advance->order, advance->attribute);
	advance->context = CurrentMemoryContext;
	advance->row_context =
		AllocSetContextCreate(CurrentMemoryContext, "incmodel watermark", ALLOCSET_SMALL_SIZES);
	advance->horizon = *horizon;

	/* A lower number may commit to a shard that has been read, and a higher one to the next. */
	if (rules.reads_shards && mark_is_number(column.type))
		advance->horizon.is_quiet = false;

	/* Only a value above the present mark is of interest. */
	advance->safe.value = stored_mark(advance, mark->value);
	advance->present.value = stored_mark(advance, mark->value);
	if (!rules.limit.isnull)
	{
		lower_ceiling(advance, &advance->safe, rules.limit);
		lower_ceiling(advance, &advance->present, rules.limit);
	}
	if (mark_is_time(column.type))
		lower_ceiling(advance, &advance->present,
					  (NullableDatum){mark_from_instant(column.type, horizon->taken_at)});

	heed_upstreams(advance, select, upstreams);
	heed_horizon(advance);
	return advance;
}

typedef enum Verdict
{
	VALUE_IS_PASSED_OVER,
	VALUE_IS_HIGHEST,
	VALUE_IS_ABOVE_CEILING,
} Verdict;

static inline Verdict
consider(Advance *advance, Highest *highest, NullableDatum value)
{
	if (compare(advance, value, highest->value) <= 0)
		return VALUE_IS_PASSED_OVER;
	if (highest->has_ceiling && compare(advance, value, highest->ceiling) > 0)
		return VALUE_IS_ABOVE_CEILING;
	if (!mark_is_finite(advance->column.type, value.value))
		return VALUE_IS_PASSED_OVER;
	if (!advance->attribute->attbyval)
	{
		MemoryContext previous = MemoryContextSwitchTo(advance->context);

		if (!highest->value.isnull)
			pfree(DatumGetPointer(highest->value.value));
		value.value = datumCopy(value.value, false, advance->attribute->attlen);
		MemoryContextSwitchTo(previous);
	}
	highest->value = value;
	return VALUE_IS_HIGHEST;
}

bool
advance_observe(Advance *advance, TupleTableSlot *row, int index)
{
	MemoryContext previous = MemoryContextSwitchTo(advance->row_context);
	NullableDatum value;
	Verdict verdict;

	value.value = slot_getattr(row, index + 1, &value.isnull);
	verdict = consider(advance, &advance->safe, value);
	if (verdict == VALUE_IS_ABOVE_CEILING)
		(void) consider(advance, &advance->present, value);

	MemoryContextSwitchTo(previous);
	if (!advance->attribute->attbyval)
		MemoryContextReset(advance->row_context);
	return verdict == VALUE_IS_HIGHEST;
}

List *
advance_conditions(const Advance *advance, const char *value)
{
	const Highest *both[] = {&advance->present, &advance->safe};
	Oid type = advance->column.type;
	bool has_infinity = type == NUMERICOID || type == FLOAT4OID || type == FLOAT8OID;
	List *conditions = NIL;

	for (size_t i = 0; i < lengthof(both); i++)
	{
		char *condition;

		if (both[i]->has_ceiling && both[i]->ceiling.isnull)
			continue;
		if (both[i]->has_ceiling)
			condition = psprintf("%s OPERATOR(pg_catalog.<=) %s", value,
								 mark_literal(type, both[i]->ceiling));
		else
			condition = psprintf(
				has_infinity ? "%s OPERATOR(pg_catalog.<) 'infinity'" : "%s IS NOT NULL", value);
		if (!text_list_contains(conditions, condition))
			conditions = lappend(conditions, condition);
	}
	return conditions;
}

/* An upstream model's mark is no fault: it has a warning of its own if it is held back for long. */
static void
warn_if_held_long(const Advance *advance, Warnings *warnings)
{
	const Horizon *horizon = &advance->horizon;

	if (advance->capped_by == NULL && horizon->held_by != NULL &&
		(TIMESTAMP_IS_NOBEGIN(horizon->instant) ||
		 TimestampDifferenceExceeds(horizon->instant, horizon->taken_at,
									incmodel_hold_warning_after)))
		warnings_add(warnings,
					 psprintf("the watermark is held back by %s, so runs read more than they need",
							  horizon->held_by),
					 horizon->remedy);
}

void
advance_finish(Advance *advance, Warnings *warnings)
{
	Mark *mark = advance->mark;
	Oid type = advance->column.type;
	bool is_held = compare(advance, advance->present.value, advance->safe.value) > 0;

	if (advance->safe.value.isnull && is_held && advance->rules.needs_some_mark &&
		mark_is_time(type))
		advance->safe.value = advance->safe.ceiling;

	/* A run never moves the mark back. */
	Assert(compare(advance, advance->safe.value, stored_mark(advance, mark->value)) >= 0);
	mark->value =
		advance->safe.value.isnull ? NULL : sql_value_text(type, advance->safe.value.value);

	/* An unproven value must stay: replaced at every run, it might never be old enough. */
	if (advance->pending_is_proven || mark->pending == NULL || !is_held)
	{
		mark->pending = is_held ? sql_value_text(type, advance->present.value.value) : NULL;
		mark->pending_at = is_held ? GetCurrentTimestamp() : DT_NOBEGIN;
	}
	if (is_held)
		warn_if_held_long(advance, warnings);
}

void
advance_horizon(Progress *progress, const Horizon *horizon, const List *upstreams)
{
	TimestampTz instant = horizon->instant;
	ListCell *cell;

	foreach(cell, upstreams)
		instant = Min(instant, ((Upstream *) lfirst(cell))->progress.horizon);

	/* What was complete at the last run still is. */
	progress->horizon = Max(progress->horizon, instant);
}
