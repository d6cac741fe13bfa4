/*
 * tracking.c
 *	  Planning how a tracked model follows each of its sources.
 *
 * Any determinant gives right results, so choosing is a matter of speed.  The choice looks at
 * indexes and not at statistics, since changing it means new triggers and a whole recomputation.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "capture/install.h"
#include "feed/tracking.h"
#include "model/columns.h"
#include "query/definitions.h"
#include "query/flatten.h"
#include "query/lineage.h"
#include "query/preimage.h"
#include "query/stability.h"
#include "query/text_search.h"

/* Where no key is unique, several together may still pick few rows. */
#define MAX_SLICE_COLUMNS 3

typedef enum Merit
{
	MERIT_CONSTANT,
	MERIT_BULKY, /* it may be costly to log */
	MERIT_PLAIN,
	MERIT_RELATING, /* the query joins or groups by it */
	MERIT_INDEXED,
	MERIT_UNIQUE,
} Merit;

static bool
starts_with_key(Relation index, const Expr *key)
{
	AttrNumber first = index->rd_index->indkey.values[0];

	if (first == InvalidAttrNumber)
		return equal(linitial(RelationGetIndexExpressions(index)),
					 eval_const_expressions(NULL, (Node *) copyObject(key)));
	return IsA(key, Var) && ((const Var *) key)->varattno == first;
}

/*
 * Returns MERIT_UNIQUE or MERIT_INDEXED if a B-tree starts with the key, and otherwise the lowest
 * merit.
 */
static Merit
merit_of_indexes(Oid relation, const Expr *key)
{
	Relation table = table_open(relation, NoLock);
	Merit merit = MERIT_CONSTANT;

	foreach_oid(index_oid, RelationGetIndexList(table))
	{
		Relation index = index_open(index_oid, AccessShareLock);
		Form_pg_index form = index->rd_index;

		if (form->indisvalid && index->rd_rel->relam == BTREE_AM_OID &&
			RelationGetIndexPredicate(index) == NIL && starts_with_key(index, key))
			merit = Max(merit,
						form->indisunique && form->indnkeyatts == 1 ? MERIT_UNIQUE : MERIT_INDEXED);
		index_close(index, AccessShareLock);
	}
	table_close(table, NoLock);
	return merit;
}

static bool
is_small(Oid type)
{
	return get_typlen(type) > 0 || getBaseType(type) == NUMERICOID;
}

static List *
key_columns(const Expr *key)
{
	List *indexes = NIL;
	ListCell *cell;

	foreach(cell, pull_var_clause((Node *) key, 0))
		indexes = list_append_unique_int(indexes, lfirst_node(Var, cell)->varattno - 1);
	return indexes;
}

static Merit
merit_of(Oid relation, const SliceKey *key)
{
	List *columns = key_columns(key->expression);
	Merit indexed = merit_of_indexes(relation, key->expression);
	Expr *rounded = (Expr *) preimage_column(key->expression);

	if (indexed == MERIT_CONSTANT && rounded != NULL &&
		merit_of_indexes(relation, rounded) != MERIT_CONSTANT)
		return MERIT_INDEXED;
	if (columns == NIL || indexed != MERIT_CONSTANT)
		return indexed;
	if (key->is_joined || key->is_grouped)
		return MERIT_RELATING;
	foreach_int(column, columns)
		if (!is_small(get_atttype(relation, (AttrNumber) (column + 1))))
			return MERIT_BULKY;
	return MERIT_PLAIN;
}

/* The target must hold the column as the query gives it, for its slices to be the same. */
static bool
is_usable(const RunPlan *plan, const Determinant *determinant)
{
	Form_pg_attribute column = TupleDescAttr(plan->select->columns, determinant->column);
	Oid type = keys_type(column->atttypid, column->attcollation);

	return OidIsValid(type) && type == keys_type_of(determinant->key.expression) &&
		   !layout_type_differs(plan->job.layout, determinant->column) &&
		   !layout_needs_cast(plan->job.layout, determinant->column);
}

static bool
has_key(const List *determinants, const Expr *key)
{
	foreach_ptr(Determinant, determinant, determinants)
		if (equal(determinant->key.expression, key))
			return true;
	return false;
}

/* A list of Determinant, the best first. */
static List *
choose_slicing(const RunPlan *plan, const Occurrence *occurrence)
{
	List *by_merit[MERIT_UNIQUE + 1] = {NIL};
	List *chosen = NIL;
	ListCell *cell;

	foreach_ptr(Determinant, determinant, occurrence->determinants)
		if (is_usable(plan, determinant))
		{
			Merit merit = merit_of(occurrence->relation, &determinant->key);

			by_merit[merit] = lappend(by_merit[merit], determinant);
		}

	for (int merit = MERIT_UNIQUE; merit >= MERIT_CONSTANT; merit--)
		foreach(cell, by_merit[merit])
		{
			if (list_length(chosen) == MAX_SLICE_COLUMNS ||
				(chosen != NIL && (by_merit[MERIT_UNIQUE] != NIL || merit <= MERIT_BULKY)))
				return chosen;
			if (!has_key(chosen, ((Determinant *) lfirst(cell))->key.expression))
				chosen = lappend(chosen, lfirst(cell));
		}
	return chosen;
}

static bool
determines_any(const Occurrence *occurrence, const List *slicing)
{
	foreach_ptr(Determinant, determinant, slicing)
		if (slicing_find(occurrence, determinant->column) != NULL)
			return true;
	return false;
}

/* A join cannot filter a table that is grouped first, so the slices must name its groups too. */
static List *
reach_groups(const RunPlan *plan, List *slicing, const Occurrence *own, const Occurrence *other)
{
	foreach_ptr(const Determinant, group,
				determines_any(other, slicing) ? NIL : other->determinants)
	{
		const Determinant *shared = slicing_find(own, group->column);

		if (group->key.is_grouped && shared != NULL && is_usable(plan, shared) &&
			key_columns(group->key.expression) != NIL)
			return lappend(slicing, unconstify(Determinant *, shared));
	}
	return slicing;
}

static TrackedSource *
source_of(Tracking *tracking, Oid relation)
{
	TrackedSource *source;
	ListCell *cell;

	foreach(cell, tracking->sources)
		if (((TrackedSource *) lfirst(cell))->relation == relation)
			return lfirst(cell);
	source = palloc0(sizeof(TrackedSource));
	source->relation = relation;
	tracking->sources = lappend(tracking->sources, source);
	return source;
}

static void
add_occurrence(const RunPlan *plan, Tracking *tracking, const Occurrence *occurrence)
{
	TrackedSource *source = source_of(tracking, occurrence->relation);
	List *slicing = source->why_whole == NULL ? choose_slicing(plan, occurrence) : NIL;
	ListCell *cell;

	if (slicing == NIL)
	{
		*source = (TrackedSource){
			source->relation, source->why_whole != NULL ? source->why_whole : occurrence->obstacle};
		return;
	}
	foreach(cell, tracking->occurrences)
		slicing = reach_groups(plan, slicing, occurrence, lfirst(cell));
	source->slicings = lappend(source->slicings, slicing);
	foreach_ptr(Determinant, determinant, slicing)
		source->columns =
			list_concat_unique_int(source->columns, key_columns(determinant->key.expression));
}

/* A value too long for a B-tree must not fail a run, unless the source has shown that none is. */
static void
want_indexes(WriteJob *job, const TrackedSource *source)
{
	ListCell *cell;

	foreach(cell, source->slicings)
	{
		const Determinant *first = linitial(lfirst(cell));
		Merit merit = merit_of(source->relation, &first->key);

		if (merit >= MERIT_INDEXED ||
			(merit > MERIT_CONSTANT && is_small(exprType((Node *) first->key.expression))))
			job->indexes.ranges =
				list_append_unique_int(job->indexes.ranges, job->layout->attnums[first->column]);
	}
}

/* A table that the SQL itself names is refused without the privileges; one behind a view is not. */
static const char *
find_untrackable(const RunPlan *plan, const Tracking *tracking)
{
	List *named = lineage_named_tables(plan->select);
	const char *found = NULL;

	foreach_ptr(TrackedSource, source, tracking->sources)
	{
		Oid relation = source->relation;
		const char *obstacle = install_obstacle(relation);

		if (relation == plan->model->target)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("a tracked model cannot read its own target"),
				errhint(
					"Write the query as for a first build: the changes are found without a filter."));
		if (obstacle == NULL)
			obstacle = install_check_privileges(relation, !list_member_oid(named, relation));
		if (found == NULL)
			found = obstacle;
	}
	return found;
}

static char *
describe_key(Oid relation, const Expr *key)
{
	return deparse_expression((Node *) key, deparse_context_for(get_rel_name(relation), relation),
							  false, false);
}

static char *
describe_slicing(const RunPlan *plan, Oid relation, const List *slicing)
{
	List *phrases = NIL;

	foreach_ptr(const Determinant, determinant, slicing)
	{
		char *column = sql_column(NULL, plan->select->columns, determinant->column);
		char *key = describe_key(relation, determinant->key.expression);

		phrases =
			lappend(phrases, text_equal(column, key) ? column : psprintf("%s = %s", column, key));
	}
	return text_join(phrases, ", ");
}

char *
tracking_describe_columns(Oid table)
{
	TupleDesc columns = sql_table_columns(table);
	StringInfoData text;

	initStringInfo(&text);
	for (int number = 1; number <= columns->natts; number++)
	{
		HeapTuple column = SearchSysCacheAttNum(table, (int16) number);

		if (!HeapTupleIsValid(column))
			continue;
		appendStringInfo(&text, " %u", HeapTupleHeaderGetRawXmin(column->t_data));
		ReleaseSysCache(column);
	}
	return text.data;
}

static char *
describe_meaning(const RunPlan *plan, const Tracking *tracking, const Stability *stability)
{
	Jsonb *settings = plan->model->settings;
	StringInfoData text;
	ListCell *source;
	ListCell *cell;

	initStringInfo(&text);
	appendStringInfoString(&text, pg_get_querydef(copyObject(plan->select->query), false));
	JsonbToCString(&text, &settings->root, (int) VARSIZE(settings));
	for (int i = 0; i < plan->job.layout->columns->natts; i++)
		appendStringInfo(&text, "\n%s",
						 sql_column_type(TupleDescAttr(plan->job.layout->columns, i)));
	definitions_describe(&text, stability->user_functions, stability->user_types);
	text_search_describe(&text, stability->search_names);
	foreach(source, tracking->sources)
		appendStringInfoString(
			&text, tracking_describe_columns(((TrackedSource *) lfirst(source))->relation));
	foreach(source, tracking->sources)
		foreach(cell, ((TrackedSource *) lfirst(source))->slicings)
			appendStringInfo(
				&text, "\n%s",
				describe_slicing(plan, ((TrackedSource *) lfirst(source))->relation, lfirst(cell)));
	return text.data;
}

Tracking *
tracking_plan(const RunPlan *plan, WriteJob *job)
{
	Tracking *tracking = palloc0(sizeof(Tracking));
	Query *query = copyObject(plan->select->query);
	List *stamps = NIL;
	Stability stability;
	ListCell *cell;

	if (!flatten_ctes(query))
	{
		tracking->why_always_whole = "the query is too large to analyse";
		return tracking;
	}
	tracking->occurrences = slicing_trace(query);
	foreach(cell, tracking->occurrences)
		add_occurrence(plan, tracking, lfirst(cell));

	foreach(cell, plan->options->volatile_columns)
		stamps = lappend_int(stamps, columns_find(plan->select->columns, lfirst(cell)));
	stability = stability_of_query(query, stamps);
	tracking->why_always_whole = find_untrackable(plan, tracking);
	if (tracking->why_always_whole == NULL)
		tracking->why_always_whole = stability.obstacle;

	if (tracking->why_always_whole != NULL)
		tracking->sources = NIL;
	else
		tracking->meaning = describe_meaning(plan, tracking, &stability);
	foreach(cell, tracking->sources)
		want_indexes(job, lfirst(cell));
	return tracking;
}

/* Every table that is read for these slices is searched by its own key for them. */
static List *
add_missing_indexes(List *lines, const Tracking *tracking, const List *slicing)
{
	foreach_ptr(const Occurrence, occurrence, tracking->occurrences)
	{
		const Determinant *first = NULL;
		bool is_indexed = false;
		const Expr *wanted;
		char *line;

		foreach_ptr(Determinant, determinant, slicing)
		{
			const Determinant *own = slicing_find(occurrence, determinant->column);
			Merit merit = own != NULL ? merit_of(occurrence->relation, &own->key) : MERIT_CONSTANT;

			is_indexed |= merit >= MERIT_INDEXED;
			if (first == NULL && merit > MERIT_CONSTANT)
				first = own;
		}
		if (first == NULL || is_indexed)
			continue;
		wanted = (const Expr *) preimage_column(first->key.expression);
		line = psprintf(
			"Missing index: on %s (%s), without which those slices read the whole table",
			sql_relation_name(occurrence->relation),
			describe_key(occurrence->relation, wanted != NULL ? wanted : first->key.expression));
		if (!text_list_contains(lines, line))
			lines = lappend(lines, line);
	}
	return lines;
}

List *
tracking_explain(const RunPlan *plan, const Tracking *tracking, const TrackedSource *source)
{
	const char *name = sql_relation_name(source->relation);
	List *slicings = NIL;
	List *lines;
	ListCell *cell;

	if (source->why_whole != NULL)
		return list_make1(psprintf("Source %s: a change recomputes everything, because %s", name,
								   source->why_whole));
	foreach(cell, source->slicings)
	{
		char *slicing = describe_slicing(plan, source->relation, lfirst(cell));

		if (!text_list_contains(slicings, slicing))
			slicings = lappend(slicings, slicing);
	}
	lines =
		list_make1(psprintf("Source %s: sliced by (%s)", name, text_join(slicings, ") and by (")));
	foreach(cell, source->slicings)
		lines = add_missing_indexes(lines, tracking, lfirst(cell));
	return lines;
}
