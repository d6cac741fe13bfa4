/*
 * lookups.c
 *	  Following a stage's routes from the changed rows to the values that name its slices.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "base/list.h"
#include "base/row_count.h"
#include "query/conditions.h"
#include "query/execute.h"
#include "query/preimage.h"
#include "query/scan.h"
#include "stage/inputs.h"
#include "stage/lookups.h"
#include "stage/merit.h"
#include "stage/routes.h"

/* Up to so many rows are faster to read together than to look for one by one. */
#define FEW_ROWS_PER_VALUE 16

#define TOO_MANY "the changed slices are too many for work_mem"

/* Takes the values of a route's keys, or of the first. */
typedef struct Collector
{
	const Route *route;
	List *keys; /* KeySet */
	const char **why_whole;
} Collector;

static List *
create_sets(const List *expressions, bool keeps_order)
{
	List *sets = NIL;

	foreach_ptr(const Expr, key, expressions)
	{
		sets = lappend(sets, keys_create(keys_type_of(key)));
		if (keeps_order)
			keys_keep_order(llast(sets), list_length(expressions));
	}
	return sets;
}

static List *
collected_keys(const Collector *collector)
{
	return list_truncate(list_copy(collector->route->keys), list_length(collector->keys));
}

static bool
minds_nulls(const Route *route)
{
	return route->via != NULL && ((const Link *) linitial(route->links))->minds_nulls;
}

static void
collect(TupleTableSlot *values, void *state)
{
	const Collector *collector = state;
	const Route *route = collector->route;

	slot_getallattrs(values);

	/* No equality holds for a NULL. */
	for (int i = 0; route->via != NULL && i < list_length(route->keys); i++)
		if (values->tts_isnull[i])
		{
			if (minds_nulls(route))
				*collector->why_whole = "a NULL has come to or left the list of a NOT IN";
			return;
		}
	foreach_ptr(KeySet, keys, *collector->why_whole == NULL ? collector->keys : NIL)
	{
		int i = foreach_current_index(keys);

		if (!keys_add(keys, TupleDescAttr(values->tts_tupleDescriptor, i)->atttypid,
					  values->tts_values[i], values->tts_isnull[i]))
		{
			*collector->why_whole = TOO_MANY;
			return;
		}
	}
}

static void
collect_changes(const Delta *delta, const List *filters, const List *keys, RowCallback callback,
				void *state)
{
	EState *estate = CreateExecutorState();
	ExprContext *context = GetPerTupleExprContext(estate);
	ExprState *test = ExecPrepareQual(copyObject(unconstify(List *, filters)), estate);
	List *outputs = NIL;
	ProjectionInfo *projection;

	foreach_ptr(Expr, key, keys)
		outputs =
			lappend(outputs, makeTargetEntry(expression_planner(key),
											 (AttrNumber) (list_length(outputs) + 1), NULL, false));
	projection = ExecBuildProjectionInfo(
		outputs, context, MakeSingleTupleTableSlot(ExecTypeFromTL(outputs), &TTSOpsVirtual), NULL,
		NULL);
	foreach_ptr(Spool, rows, list_make2(delta->came, delta->gone))
	{
		spool_rewind(rows);
		while ((context->ecxt_scantuple = spool_next(rows)) != NULL)
		{
			if (ExecQual(test, context))
				callback(ExecProject(projection), state);
			ResetExprContext(context);
		}
	}
	FreeExecutorState(estate);
}

/*
 * Passes the values on, if they are the very ones that name the slices.  Computing those reads the
 * same rows that a lookup would.
 */
static bool
pass_on(const Collector *found, const Collector *next)
{
	foreach_ptr(const Link, link,
				next->route->anchor != NULL && list_length(next->keys) == 1 ? found->route->links
																			: NIL)
	{
		const Datum *values;
		int count;

		if (link->minds_nulls || !equal(link->other, linitial(next->route->keys)))
			continue;
		values = keys_values(list_nth(found->keys, foreach_current_index(link)), &count);
		for (int i = 0; i < count && *next->why_whole == NULL; i++)
			if (!keys_add(linitial(next->keys), keys_type_of(link->other), values[i], false))
				*next->why_whole = TOO_MANY;
		return true;
	}
	return false;
}

/*
 * The rows of the next table on the route count as changed, though they are only read as they are
 * now.
 */
static void
look_up(const Refresh *refresh, const Collector *found, Collector *next)
{
	const Occurrence *occurrence = next->route->occurrence;
	List *conditions = copyObject(occurrence->filters);

	foreach_ptr(const Link, link, found->route->links)
	{
		KeySet *keys = list_nth(found->keys, foreach_current_index(link));
		Expr *other = copyObject(link->other);
		Expr *condition = (Expr *) make_and_qual((Node *) preimage_of_keys(other, keys),
												 (Node *) keys_filter(keys, other));

		conditions = lcons(link->minds_nulls
							   ? make_orclause(list_make2(condition, conditions_is_null(other)))
							   : condition,
						   conditions);
	}
	execute_select(deltas_bind(refresh, scan_query(occurrence, copyObject(collected_keys(next)),
												   make_ands_explicit(conditions))),
				   refresh->snapshot, false, collect, next);
}

static void
note_row(TupleTableSlot *row, void *has_row)
{
	*(bool *) has_row = true;
}

static const char *
why_unrouted_need_whole(const Refresh *refresh, const Stage *stage)
{
	foreach_ptr(const Occurrence, occurrence, stage->occurrences)
	{
		bool matters = false;

		if (routes_find(stage, occurrence) == NULL &&
			deltas_size(deltas_of(refresh, occurrence)) > 0)
			collect_changes(deltas_of(refresh, occurrence), occurrence->filters, NIL, note_row,
							&matters);
		if (matters)
			return psprintf("%s has changed", inputs_name(refresh->plan, occurrence));
	}
	return NULL;
}

/* So it is with the lines of an order. */
static bool
first_column_suffices(const Stage *stage, const Anchor *anchor)
{
	foreach_ptr(const Route, route, stage->routes)
	{
		Oid table = route->occurrence->relation;
		const Var *column = route->anchor == anchor && OidIsValid(table)
								? merit_plain_column(linitial(route->keys))
								: NULL;

		if (route->anchor == anchor &&
			(column == NULL ||
			 row_count_estimate(table) >
				 FEW_ROWS_PER_VALUE * row_count_distinct(table, column->varattno)))
			return false;
	}
	return true;
}

static SliceSet *
set_for(List **sets, const Stage *stage, const Route *route)
{
	const Anchor *anchor = route->anchor;
	int width = list_length(anchor->columns);
	SliceSet *set;

	foreach_ptr(SliceSet, known, *sets)
		if (known->anchor == route->anchor)
			return known;
	if (stage->number > 0 && anchor->is_composite && first_column_suffices(stage, anchor))
		width = 1;
	set = palloc(sizeof(SliceSet));
	*set = (SliceSet){anchor, list_truncate(list_copy(anchor->columns), width),
					  create_sets(list_truncate(list_copy(route->keys), width),
								  anchor->is_composite && width > 1)};
	*sets = lappend(*sets, set);
	return set;
}

const char *
lookups_find_slices(const Refresh *refresh, const Stage *stage, List **sets)
{
	const char *why_whole = why_unrouted_need_whole(refresh, stage);
	int count = list_length(stage->routes);
	Collector *collectors = palloc(sizeof(Collector) * count);
	List *all = NIL;

	foreach_ptr(const Route, route, stage->routes)
		collectors[foreach_current_index(route)] =
			(Collector){route,
						route->via != NULL ? create_sets(route->keys, false)
										   : set_for(&all, stage, route)->keys,
						&why_whole};

	/* The farthest come first, so that each table is searched once for all that lead over it. */
	for (int i = count - 1; i >= 0 && why_whole == NULL; i--)
	{
		const Route *route = collectors[i].route;
		const Delta *delta = deltas_of(refresh, route->occurrence);

		if (deltas_size(delta) > 0)
			collect_changes(delta, route->occurrence->filters, collected_keys(&collectors[i]),
							collect, &collectors[i]);
		for (int next = 0; next < i && why_whole == NULL; next++)
			if (collectors[next].route == route->via &&
				keys_count(linitial(collectors[i].keys)) > 0 &&
				!pass_on(&collectors[i], &collectors[next]))
				look_up(refresh, &collectors[i], &collectors[next]);
	}
	*sets = NIL;
	foreach_ptr(SliceSet, set, why_whole == NULL ? all : NIL)
		if (keys_count(linitial(set->keys)) > 0)
			*sets = lappend(*sets, set);
	return why_whole;
}
