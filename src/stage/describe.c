/*
 * describe.c
 *	  What incmodel_explain says of a tracked model's stages.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "base/list.h"
#include "base/row_count.h"
#include "base/sql.h"
#include "base/text.h"
#include "query/preimage.h"
#include "stage/describe.h"
#include "stage/inputs.h"
#include "stage/merit.h"
#include "stage/routes.h"

/* An index on a column with fewer values finds too many rows to help. */
#define FEW_VALUES 20

/* A smaller table is as quick to scan. */
#define FEW_PAGES 8

static List *
add_line(List *lines, char *line)
{
	return text_list_contains(lines, line) ? lines : lappend(lines, line);
}

static char *
describe_key(Oid relation, const Expr *key)
{
	return deparse_expression((Node *) key, deparse_context_for(get_rel_name(relation), relation),
							  false, false);
}

static char *
describe_route(const StagePlan *plan, const Stage *stage, const Route *route)
{
	List *phrases = NIL;

	foreach_ptr(const Expr, key, route->keys)
	{
		char *text = describe_key(route->occurrence->relation, key);
		char *column =
			route->via == NULL && stage->number == 0
				? sql_column(NULL, stage->columns,
							 list_nth_int(route->anchor->columns, foreach_current_index(key)))
				: text;

		phrases =
			lappend(phrases, text_equal(column, text) ? column : psprintf("%s = %s", column, text));
	}
	if (route->via != NULL)
		return psprintf("looked up by (%s) in %s", text_join(phrases, ", "),
						inputs_name(plan, route->via->occurrence));
	return psprintf("sliced by (%s)", text_join(phrases, ", "));
}

static char *
describe_occurrence(const StagePlan *plan, const Stage *stage, const Occurrence *occurrence)
{
	const Route *route = routes_find(stage, occurrence);
	const char *name = sql_relation_name(occurrence->relation);

	if (stage->is_summed)
		return psprintf("Source %s: adjusts stage %d", name, stage->number);
	if (route == NULL)
		return psprintf("Source %s: a change recomputes everything, because %s", name,
						occurrence->obstacle);
	return psprintf("Source %s: %s%s", name, describe_route(plan, stage, route),
					stage->number > 0 ? psprintf(", for stage %d", stage->number) : "");
}

static char *
describe_stage(const StagePlan *plan, const Stage *stage)
{
	List *inputs = NIL;

	foreach_ptr(const Occurrence, occurrence, stage->occurrences)
		inputs = add_line(inputs, inputs_name(plan, occurrence));
	if (stage->number == 0)
		return psprintf("Last stage: the target, from %s; %s", text_join(inputs, ", "),
						list_length(stage->routes) == list_length(stage->occurrences) ? "by slices"
						: stage->routes != NIL ? "by slices or whole"
											   : "whole");
	return psprintf("Stage %d: %s of %s; %s", stage->number,
					!stage->is_summed		   ? "rows"
					: stage->aggregates != NIL ? "totals"
											   : "distinct values",
					text_join(inputs, ", "),
					stage->is_summed ? "adjusted by each change" : "by slices");
}

static bool
has_few_values(Oid relation, const Expr *key)
{
	const Var *column = merit_plain_column(key);
	double distinct = column != NULL ? row_count_distinct(relation, column->varattno) : 0;

	return exprType((const Node *) key) == BOOLOID ||
		   (distinct > 0 && distinct < FEW_VALUES &&
			row_count_estimate(relation) > FEW_VALUES * distinct);
}

/* This goes by its files, since the planner takes a table that was never analyzed to be larger. */
static bool
is_small(Oid relation)
{
	int64 bytes = 0;

	foreach_oid(member, find_all_inheritors(relation, AccessShareLock, NULL))
		bytes += DatumGetInt64(DirectFunctionCall2(pg_relation_size, ObjectIdGetDatum(member),
												   CStringGetTextDatum("main")));
	return bytes < (int64) FEW_PAGES * BLCKSZ;
}

/* The occurrence is searched by all of these keys at once, so an index on any of them will do. */
static List *
add_missing_index(List *lines, const StagePlan *plan, const Occurrence *occurrence,
				  const List *keys)
{
	const Expr *wanted = NULL;

	foreach_ptr(Expr, key, OidIsValid(occurrence->relation) ? keys : NIL)
	{
		Merit merit = merit_of(plan, occurrence, &(SliceKey){key});

		if (merit >= MERIT_INDEXED)
			return lines;
		if (preimage_column(key) != NULL)
			key = (Expr *) preimage_column(key);
		if (wanted == NULL && merit > MERIT_CONSTANT && !contain_mutable_functions((Node *) key) &&
			!has_few_values(occurrence->relation, key))
			wanted = merit_plain_column(key) != NULL ? (const Expr *) merit_plain_column(key) : key;
	}
	return wanted == NULL || is_small(occurrence->relation)
			   ? lines
			   : add_line(
					 lines,
					 psprintf(
						 IsA(wanted, Var)
							 ? "Missing index: on %s (%s), without which those slices read the whole table"
							 : "Missing index: on %s ((%s)), without which those slices read the whole table",
						 sql_relation_name(occurrence->relation),
						 describe_key(occurrence->relation, wanted)));
}

static List *
determined_keys(const Occurrence *occurrence, const List *columns)
{
	List *keys = NIL;

	foreach_int(column, columns)
		if (slicing_find(occurrence, column) != NULL)
			keys = lappend(keys, slicing_find(occurrence, column)->key.expression);
	return keys;
}

static List *
add_missing_indexes(List *lines, const StagePlan *plan, const Stage *stage)
{
	bool rescans = false;

	foreach_ptr(const StageAggregate, aggregate, stage->aggregates)
		rescans |= stage_is_extreme(aggregate->kind);
	foreach_ptr(const Occurrence, occurrence, rescans ? stage->occurrences : NIL)
		lines = add_missing_index(lines, plan, occurrence,
								  determined_keys(occurrence, sql_first_columns(stage->key_count)));
	foreach_ptr(const Route, route, stage->routes)
	{
		List *others = NIL;

		foreach_ptr(const Link, link, route->links)
			others = lappend(others, link->other);
		lines = add_missing_index(lines, plan, route->occurrence, route->keys);
		if (route->via != NULL)
			lines = add_missing_index(lines, plan, route->via->occurrence, others);
	}
	return lines;
}

List *
describe_stages(const StagePlan *plan)
{
	List *all = lappend(list_copy(plan->stages), plan->target);
	List *lines = NIL;

	foreach_ptr(const Stage, stage, plan->stages != NIL ? all : NIL)
		lines = lappend(lines, describe_stage(plan, stage));
	foreach_ptr(const Stage, stage, all)
		foreach_ptr(const Occurrence, occurrence, stage->occurrences)
			if (OidIsValid(occurrence->relation))
				lines = add_line(lines, describe_occurrence(plan, stage, occurrence));
	foreach_ptr(const Stage, stage, all)
		lines = add_missing_indexes(lines, plan, stage);
	return lines;
}
