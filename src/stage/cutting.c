/*
 * cutting.c
 *	  Deciding where a tracked model's query is cut into stages.
 *
 * This goes from the innermost subquery outward.  A cut leaves a query that reads a stage in the
 * place of what was cut off, so the levels above need not know of it.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/list.h"
#include "base/sql.h"
#include "query/prune.h"
#include "query/stability.h"
#include "stage/cutting.h"
#include "stage/inputs.h"
#include "stage/merit.h"
#include "stage/outer_joins.h"
#include "stage/routes.h"
#include "stage/row_keys.h"
#include "stage/splitting.h"
#include "stage/summable.h"

/* Each is a table, and a lock in every run. */
#define MAX_STAGES 48
#define MAX_STAGE_COLUMNS 300

/* A DISTINCT of more is taken to drop duplicate rows, whose state would be a copy of the table. */
#define MAX_DISTINCT_KEYS 3

typedef struct Cutter
{
	StagePlan *plan;
	const List *unusable;
	bool has_volatile_columns;
} Cutter;

/* Sources */

static void
note_columns(const RangeTblEntry *from, const List *columns, void *state)
{
	StagePlan *plan = state;
	StageSource *source;
	TupleDesc table;

	if (from->rtekind != RTE_RELATION || from->relkind == RELKIND_VIEW)
		return;
	source = inputs_source(plan, from->relid);
	if (source == NULL)
	{
		source = palloc0(sizeof(StageSource));
		source->relation = from->relid;
		plan->sources = lappend(plan->sources, source);
	}
	table = sql_table_columns(from->relid);
	foreach_int(number, columns)
		source->reads_row |=
			number == 0 || (number > 0 && compat_is_virtual(TupleDescAttr(table, number - 1)));
	for (int i = 0; i < table->natts; i++)
		if (!TupleDescAttr(table, i)->attisdropped && !compat_is_virtual(TupleDescAttr(table, i)) &&
			(source->reads_row || list_member_int(columns, i + 1)))
			source->columns = list_append_unique_int(source->columns, i + 1);
}

StagePlan *
cutting_begin(Query *query, TupleDesc columns)
{
	StagePlan *plan = palloc0(sizeof(StagePlan));

	plan->target = palloc(sizeof(Stage));
	*plan->target = (Stage){0, query, columns};
	prune_query(query, PRUNE_ALL_OUTPUTS, note_columns, plan);
	return plan;
}

/* Stages */

static TupleDesc
outputs_of(const Query *query)
{
	return ExecCleanTypeFromTL(query->targetList);
}

/* A column of a table's row type would keep that table from being altered. */
static bool
can_store(const Cutter *cutter, Query *query)
{
	foreach_ptr(const TargetEntry, output, query->targetList)
	{
		Oid type = getBaseType(exprType((Node *) output->expr));
		Oid element = get_base_element_type(type);

		if (get_typtype(type) == TYPTYPE_PSEUDO ||
			type_is_rowtype(OidIsValid(element) ? element : type) ||
			(type_is_collatable(type) && !OidIsValid(exprCollation((Node *) output->expr))))
			return false;
	}
	return list_length(query->targetList) <= MAX_STAGE_COLUMNS &&
		   list_length(cutter->plan->stages) < MAX_STAGES &&
		   (!cutter->has_volatile_columns || stability_of_expression((Node *) query));
}

/* A WITH query that is read twice has been copied, and needs its stages only once. */
static Stage *
add_stage(const Cutter *cutter, const Stage *draft)
{
	Stage *stage;

	foreach_ptr(Stage, known, cutter->plan->stages)
	{
		bool is_same = known->is_summed == draft->is_summed &&
					   known->key_count == draft->key_count && equal(known->query, draft->query);

		foreach_ptr(const StageAggregate, aggregate, is_same ? draft->aggregates : NIL)
		{
			const StageAggregate *other =
				list_nth(known->aggregates, foreach_current_index(aggregate));

			is_same &= other->function == aggregate->function && other->values == aggregate->values;
		}
		if (is_same)
			return known;
	}
	stage = palloc(sizeof(Stage));
	*stage = *draft;
	cutter->plan->stages = lappend(cutter->plan->stages, stage);
	stage->number = list_length(cutter->plan->stages);
	return stage;
}

/*
 * A stage of the query's rows, with its outputs first; or NULL if slices would not help.  They do
 * not if all rows depend on another stage, such as a grand total, which most changes alter.
 */
static Stage *
draft_sliced_stage(const Cutter *cutter, Query *query)
{
	int width = list_length(query->targetList);
	Stage *draft = palloc0(sizeof(Stage));

	if (!can_store(cutter, query))
		return NULL;
	draft->query = copyObject(query);
	row_keys_offer(cutter->plan, draft->query);
	draft->columns = outputs_of(draft->query);
	routes_plan(cutter->plan, draft, NIL);
	foreach_ptr(const Occurrence, occurrence, draft->occurrences)
		if (!OidIsValid(occurrence->relation) && routes_find(draft, occurrence) == NULL)
			return NULL;
	if (draft->routes == NIL)
		return NULL;
	row_keys_keep_chosen(draft, width);
	draft->columns = outputs_of(draft->query);
	routes_plan(cutter->plan, draft, NIL);
	return draft;
}

static Stage *
add_sliced_stage(const Cutter *cutter, Query *query)
{
	const Stage *draft = draft_sliced_stage(cutter, query);

	return draft != NULL ? add_stage(cutter, draft) : NULL;
}

/* Is the inner join sliced by a table with a key, which the outer join could have made NULL? */
static bool
has_finer_slices(const StagePlan *plan, const Stage *inner, Query *outer)
{
	const Occurrence *first = ((const Route *) linitial(inner->routes))->occurrence;

	foreach_ptr(const Occurrence, before, slicing_trace(outer))
		if (list_nth(inner->occurrences, foreach_current_index(before)) == first)
			return OidIsValid(first->relation) && before->is_outer_joined &&
				   !first->is_outer_joined && merit_unique_keys(plan, first) != NIL;
	return false;
}

/* Drafts for the parts of one of the query's outer joins; NIL if the whole does as well. */
static List *
draft_parts(const Cutter *cutter, Query *query, int join)
{
	List *drafts = NIL;

	foreach_ptr(Query, part, outer_joins_take_apart(query, join))
	{
		Stage *draft = draft_sliced_stage(cutter, part);

		if (draft == NULL || (drafts == NIL && !has_finer_slices(cutter->plan, draft, query)))
			return NIL;
		drafts = lappend(drafts, draft);
	}
	return drafts;
}

/* Puts the query's rows into new stages, and returns a query that reads them there; or NULL. */
static Query *
store_rows(const Cutter *cutter, Query *query)
{
	List *stages = NIL;
	const Stage *whole;

	foreach_int(join, outer_joins_find(query))
	{
		foreach_ptr(const Stage, draft, draft_parts(cutter, query, join))
			stages = lappend(stages, add_stage(cutter, draft));
		if (stages != NIL)
			return inputs_union_of(stages, list_length(query->targetList));
	}
	whole = add_sliced_stage(cutter, query);
	return whole != NULL ? inputs_all_of(whole) : NULL;
}

static List *
values_of(const Query *query)
{
	return get_tlist_exprs(query->targetList, false);
}

/*
 * A query with the same outputs that passes each row on by itself, if need be from a new stage; or
 * NULL.
 */
static Query *
as_row_by_row(const Cutter *cutter, Query *rows)
{
	List *stored = NIL;
	List *outputs = NIL;
	Query *all;

	if (summable_is_row_by_row(cutter->plan, rows))
		return can_store(cutter, rows) ? rows : NULL;
	foreach_ptr(Expr, value, values_of(rows))
		if (!IsA(value, Const))
			stored = list_append_unique(stored, value);
	all = store_rows(cutter, splitting_with_outputs(rows, stored));
	if (all == NULL)
		return NULL;
	foreach_ptr(Expr, value, values_of(rows))
	{
		int index = 0;

		while (index < list_length(stored) && !equal(list_nth(stored, index), value))
			index++;
		outputs = lappend(outputs, index < list_length(stored)
									   ? list_nth_node(TargetEntry, all->targetList, index)->expr
									   : value);
	}
	return splitting_with_outputs(all, outputs);
}

static Stage *
add_summed(const Cutter *cutter, Query *rows, TupleDesc columns, int key_count, List *aggregates)
{
	return add_stage(cutter, &(Stage){.query = rows,
									  .columns = columns,
									  .occurrences = slicing_trace(rows),
									  .is_summed = true,
									  .key_count = key_count,
									  .aggregates = aggregates});
}

/* NULL unless all the keys and aggregates of a grouped query allow it. */
static Stage *
add_summed_stage(const Cutter *cutter, const Split *split)
{
	List *calls = list_copy_tail(values_of(split->lower), split->key_count);
	List *aggregates = NIL;
	List *arguments = NIL;
	Query *rows;

	foreach_ptr(const Expr, key, list_truncate(values_of(split->lower), split->key_count))
		if (!summable_key(key))
			return NULL;
	foreach_ptr(const Aggref, call, calls)
	{
		Expr *argument = NULL;

		aggregates = lappend(aggregates, summable_aggregate(call, &argument));
		arguments = lappend(arguments, argument);
	}
	rows = list_member_ptr(aggregates, NULL)
			   ? NULL
			   : as_row_by_row(cutter, splitting_ungroup(split, arguments));
	if (rows == NULL)
		return NULL;

	foreach_ptr(StageAggregate, aggregate, aggregates)
	{
		int index = foreach_current_index(aggregate);
		Query *values;

		if (!summable_is_distinct(aggregate, list_nth(calls, index)))
			continue;
		values = splitting_with_outputs(
			rows, lappend(list_truncate(values_of(rows), split->key_count),
						  list_nth(values_of(rows), split->key_count + index)));
		aggregate->values =
			add_summed(cutter, values, outputs_of(values), split->key_count + 1, NIL);
	}
	return add_summed(cutter, rows, outputs_of(split->lower), split->key_count, aggregates);
}

/* Cuts */

static bool
slices_target(const Cutter *cutter)
{
	Stage *target = cutter->plan->target;

	routes_plan(cutter->plan, target, cutter->unusable);
	return list_length(target->routes) == list_length(target->occurrences);
}

static bool
is_grouped(const Query *query)
{
	if (query->groupingSets != NIL)
		return false;
	return query->hasAggs || query->groupClause != NIL ||
		   (query->distinctClause != NIL &&
			list_length(query->distinctClause) <= MAX_DISTINCT_KEYS && !query->hasDistinctOn &&
			!query->hasWindowFuncs && query->havingQual == NULL);
}

static void
cut_groups(const Cutter *cutter, Query *query)
{
	Stage *stage;
	Split split;

	if (!splitting_at_groups(query, &split) || !can_store(cutter, split.lower))
		return;
	stage = add_summed_stage(cutter, &split);

	/*
	 * Other aggregates recompute their groups, which the target can hold itself if nothing lies
	 * above them.
	 */
	if (stage == NULL && split.key_count > 0 &&
		(query != cutter->plan->target->query || !slices_target(cutter)))
		stage = add_sliced_stage(cutter, split.lower);
	if (stage != NULL)
		splitting_join(query, &split, stage);
}

static void
want_index(Stage *stage, List *columns)
{
	foreach_ptr(const List, known, stage->indexes)
		if (equal(list_truncate(list_copy(known), list_length(columns)), columns))
			return;
	stage->indexes = lappend(stage->indexes, columns);
}

/* Does its ORDER BY start with a key of which NULL is the lowest value, as in DESC NULLS LAST? */
static bool
sorts_nulls_low(const Query *query)
{
	SortGroupClause *order = linitial(query->sortClause);
	Oid type = exprType(get_sortgroupclause_expr(order, query->targetList));

	return order->nulls_first !=
		   (order->sortop == lookup_type_cache(type, TYPECACHE_GT_OPR)->gt_opr);
}

/* The first rows of one table are as cheap to find by its own index as in a copy of it. */
static bool
has_index_for_limit(const Cutter *cutter, const Split *split)
{
	const TargetEntry *first =
		get_sortgroupclause_tle(linitial(split->upper->sortClause), split->upper->targetList);

	foreach_ptr(const Occurrence, occurrence,
				summable_is_row_by_row(cutter->plan, split->lower) ? slicing_trace(split->lower)
																   : NIL)
	{
		const Determinant *determinant = slicing_find(occurrence, first->resno - 1);
		bool is_low = sorts_nulls_low(split->upper);

		if (determinant != NULL &&
			(OidIsValid(occurrence->relation)
				 ? merit_has_order(occurrence->relation, determinant->key.expression, is_low)
				 : !is_low &&
					   merit_of(cutter->plan, occurrence, &determinant->key) >= MERIT_INDEXED))
			return true;
	}
	return false;
}

static void
cut_limit(const Cutter *cutter, Query *query)
{
	Stage *stage = list_length(query->rtable) == 1
					   ? inputs_stage_of_entry(cutter->plan, linitial(query->rtable))
					   : NULL;
	const Var *first;
	Split split;

	if (stage == NULL && splitting_at_limit(query, &split) && !has_index_for_limit(cutter, &split))
	{
		stage = add_sliced_stage(cutter, split.lower);
		if (stage != NULL)
			splitting_join(query, &split, stage);
	}
	first = merit_plain_column(
		(Expr *) get_sortgroupclause_expr(linitial(query->sortClause), query->targetList));
	if (stage == NULL || first == NULL)
		return;
	want_index(stage, list_make1_int(first->varattno - 1));
	if (sorts_nulls_low(query))
		stage->low_nulls = lappend_int(stage->low_nulls, first->varattno - 1);
}

static bool
cut(Node *node, Cutter *cutter)
{
	Query *query = (Query *) node;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, cut, cutter);
	CHECK_FOR_INTERRUPTS();
	(void) query_tree_walker(query, cut, cutter, 0);
	if (is_grouped(query) && splitting_is_possible(query))
		cut_groups(cutter, query);
	if ((query->limitCount != NULL || query->limitOffset != NULL) && query->sortClause != NIL &&
		splitting_is_possible(query))
		cut_limit(cutter, query);
	return false;
}

/* Indexes */

static void
want_index_on(Stage *stage, const List *keys)
{
	List *columns = NIL;

	foreach_ptr(const Expr, key, keys)
		if (merit_plain_column(key) != NULL)
			columns = list_append_unique_int(columns, merit_plain_column(key)->varattno - 1);
	if (columns != NIL)
		want_index(stage, columns);
}

/* A stage is searched for its own slices, for those of its reader, and by that reader's joins. */
static void
want_indexes(const StagePlan *plan, Stage *reader)
{
	foreach_ptr(const Anchor, anchor, reader->anchors)
		want_index(reader, anchor->columns);

	/* A group whose extreme has left is read again. */
	foreach_ptr(const StageAggregate, aggregate, reader->key_count > 0 ? reader->aggregates : NIL)
		foreach_ptr(const Occurrence, occurrence,
					stage_is_extreme(aggregate->kind) ? reader->occurrences : NIL)
			if (!OidIsValid(occurrence->relation))
				want_index_on(inputs_stage_of(plan, occurrence),
							  routes_keys(occurrence, &(Anchor){list_make1_int(0)}));
	foreach_ptr(const Occurrence, occurrence, reader->anchors != NIL ? reader->occurrences : NIL)
	{
		Stage *stage = inputs_stage_of(plan, occurrence);

		foreach_ptr(const Anchor, anchor, stage != NULL ? reader->anchors : NIL)
			want_index_on(stage, routes_keys(occurrence, anchor));
		foreach_ptr(const Match, match, stage != NULL ? occurrence->matches : NIL)
			want_index_on(stage, list_make1(match->key));
	}
}

void
cutting_finish(StagePlan *plan, const List *unusable, bool has_volatile_columns)
{
	Query *query = plan->target->query;

	(void) cut((Node *) query, &(Cutter){plan, unusable, has_volatile_columns});
	if (query->limitCount == NULL && query->limitOffset == NULL && !query->hasDistinctOn)
		query->sortClause = NIL;
	routes_plan(plan, plan->target, unusable);
	foreach_ptr(Stage, stage, lappend(list_copy(plan->stages), plan->target))
	{
		want_indexes(plan, stage);

		/* The keys that were added to a stage must be logged too. */
		if (!stage->is_summed && stage != plan->target)
			prune_query(copyObject(stage->query), PRUNE_ALL_OUTPUTS, note_columns, plan);
	}
}
