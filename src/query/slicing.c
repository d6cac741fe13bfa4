/*
 * slicing.c
 *	  Which output columns of a query a table's rows determine.
 *
 * Each table starts with a fact for each of its columns (facts.h).  The facts are carried upward in
 * the order in which the query is evaluated: joins, WHERE, grouping, windows, DISTINCT, LIMIT, and
 * set operations.  Whatever is not known to keep a fact true drops it.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "base/compat.h"
#include "base/list.h"
#include "base/sql.h"
#include "query/facts.h"
#include "query/periods.h"

#define NOT_IN_OUTPUT "no output column comes from it alone, or is joined to one of its columns"

static List *trace_query(Query *query);

static void
keep_facts(Occurrence *occurrence, List *facts, const char *obstacle)
{
	if (facts == NIL && occurrence->obstacle == NULL)
		occurrence->obstacle = obstacle;
	occurrence->facts = facts;
}

static List *
drop_all(List *occurrences, const char *obstacle)
{
	foreach_ptr(Occurrence, occurrence, occurrences)
	{
		occurrence->facts = occurrence->determinants = NIL;
		occurrence->obstacle = obstacle;
	}
	return occurrences;
}

/* In terms of the FROM items themselves. */
static Node *
unaliased(Query *query, void *expression)
{
	return compat_flatten_aliases(query, expression);
}

static List *
conditions_of(Query *query, Node *qualification)
{
	List *pending = qualification != NULL ? list_make1(unaliased(query, qualification)) : NIL;
	List *conditions = NIL;

	for (int i = 0; i < list_length(pending); i++)
		if (is_andclause(list_nth(pending, i)))
			pending = list_concat(pending, list_nth_node(BoolExpr, pending, i)->args);
		else
			conditions = lappend(conditions, list_nth(pending, i));
	return conditions;
}

static Expr *
column_of(Index entry, Form_pg_attribute column)
{
	return (Expr *) makeVar((int) entry, column->attnum, column->atttypid, column->atttypmod,
							column->attcollation, 0);
}

static Occurrence *
trace_table(Oid relation, Index entry, Node **place)
{
	Occurrence *occurrence = palloc(sizeof(Occurrence));
	TupleDesc columns = sql_table_columns(relation);

	*occurrence = (Occurrence){.relation = relation, .place = place, .entry = entry};
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (!column->attisdropped && !compat_is_virtual(column))
			occurrence->facts =
				lappend(occurrence->facts,
						facts_make(column_of(entry, column),
								   (SliceKey){column_of(SLICE_KEY_VARNO, column), true}));
	}
	return occurrence;
}

static List *
trace_subquery(Query *subquery, Index entry)
{
	List *occurrences = trace_query(subquery);

	foreach_ptr(Occurrence, occurrence, occurrences)
	{
		occurrence->facts = NIL;
		foreach_ptr(const Determinant, determinant, occurrence->determinants)
		{
			TargetEntry *output =
				get_tle_by_resno(subquery->targetList, (AttrNumber) (determinant->column + 1));

			occurrence->facts = lappend(
				occurrence->facts,
				facts_make((Expr *) makeVarFromTargetEntry((int) entry, output), determinant->key));
		}
		keep_facts(occurrence, occurrence->facts, NOT_IN_OUTPUT);
	}
	return occurrences;
}

static Bitmapset *
entries_under(const Node *item)
{
	if (IsA(item, RangeTblRef))
		return bms_make_singleton(((const RangeTblRef *) item)->rtindex);
	return bms_join(entries_under(((const JoinExpr *) item)->larg),
					entries_under(((const JoinExpr *) item)->rarg));
}

static void
carry_across(const List *occurrences, const List *conditions, Bitmapset *onto)
{
	foreach_ptr(Occurrence, occurrence, occurrences)
		keep_facts(
			occurrence, facts_across(occurrence->facts, conditions, onto),
			"it is on an outer join's nullable side, and the join equates none of its columns");
}

static void
carry_across_full_join(const List *occurrences, const List *conditions, Node *own, Node *other)
{
	foreach_ptr(Occurrence, occurrence, occurrences)
		keep_facts(occurrence,
				   facts_across_full_join(occurrence->facts, conditions, entries_under(own),
										  entries_under(other)),
				   "it is under a FULL JOIN that equates none of its columns");
}

static List *trace_from_item(Query *query, Node **place, List **holding);

/*
 * A change on the nullable side can turn a joined row into one of NULLs.  So what is known about
 * that side's own columns is lost, and only the other side's, which the join equates with them, are
 * left.
 */
static List *
trace_join(Query *query, JoinExpr *join, List **holding)
{
	List *left_holding = NIL;
	List *right_holding = NIL;
	List *left = trace_from_item(query, &join->larg, &left_holding);
	List *right = trace_from_item(query, &join->rarg, &right_holding);
	List *conditions = conditions_of(query, join->quals);
	List *when_joined = list_concat(list_concat_copy(left_holding, right_holding), conditions);
	List *both = list_concat_copy(left, right);

	if (join->jointype == JOIN_INNER)
	{
		carry_across(both, when_joined, NULL);
		*holding = list_concat(*holding, when_joined);
	}
	else if (join->jointype == JOIN_LEFT)
	{
		carry_across(right, when_joined, entries_under(join->larg));
		*holding = list_concat(*holding, left_holding);
	}
	else if (join->jointype == JOIN_RIGHT)
	{
		carry_across(left, when_joined, entries_under(join->rarg));
		*holding = list_concat(*holding, right_holding);
	}
	else
	{
		carry_across_full_join(left, conditions, join->larg, join->rarg);
		carry_across_full_join(right, conditions, join->rarg, join->larg);
	}
	return both;
}

/* Adds to *holding the conditions that every row of the item meets. */
static List *
trace_from_item(Query *query, Node **place, List **holding)
{
	RangeTblEntry *from;
	int entry;

	check_stack_depth();
	if (IsA(*place, JoinExpr))
		return trace_join(query, (JoinExpr *) *place, holding);
	entry = castNode(RangeTblRef, *place)->rtindex;
	from = rt_fetch(entry, query->rtable);
	if (from->rtekind == RTE_RELATION)
		return list_make1(trace_table(from->relid, entry, place));
	return from->rtekind == RTE_SUBQUERY ? trace_subquery(from->subquery, entry) : NIL;
}

static void
carry_into_groups(const List *occurrences, Query *query, List *clauses, const char *obstacle)
{
	List *expressions =
		(List *) unaliased(query, get_sortgrouplist_exprs(clauses, query->targetList));

	foreach_ptr(Occurrence, occurrence, occurrences)
		keep_facts(occurrence, facts_within_groups(occurrence->facts, clauses, expressions),
				   obstacle);
}

static void
find_determinants(Occurrence *occurrence, const List *outputs)
{
	occurrence->determinants = NIL;
	foreach_ptr(const TargetEntry, output, occurrence->facts != NIL ? outputs : NIL)
	{
		Determinant *determinant = palloc(sizeof(Determinant));

		determinant->column = output->resno - 1;
		if (!output->resjunk && facts_determine(occurrence->facts, output->expr, &determinant->key))
			occurrence->determinants = lappend(occurrence->determinants, determinant);
	}
}

static List *
trace_select(Query *query)
{
	List *outputs = (List *) unaliased(query, query->targetList);
	List *holding = conditions_of(query, query->jointree->quals);
	List *occurrences = NIL;
	ListCell *cell;

	foreach(cell, query->jointree->fromlist)
		occurrences =
			list_concat(occurrences, trace_from_item(query, (Node **) &lfirst(cell), &holding));
	carry_across(occurrences, holding, NULL);

	if (query->groupingSets != NIL)
		drop_all(occurrences, "it is under grouping sets");
	else if (query->groupClause != NIL || query->hasAggs || query->havingQual != NULL)
		carry_into_groups(occurrences, query, query->groupClause,
						  "it is aggregated, and determines none of the GROUP BY expressions");
	foreach(cell, query->hasWindowFuncs ? query->windowClause : NIL)
		carry_into_groups(
			occurrences, query, lfirst_node(WindowClause, cell)->partitionClause,
			"it is under a window, and determines none of the PARTITION BY expressions");
	if (query->distinctClause != NIL)
		carry_into_groups(occurrences, query, query->distinctClause,
						  "it determines none of the DISTINCT expressions");

	foreach(cell, occurrences)
		find_determinants(lfirst(cell), outputs);
	return occurrences;
}

/* Each kind treats the rows with one value in a column apart from all others. */
static List *
trace_set_operation(Query *query, Node *node)
{
	const SetOperationStmt *operation = (const SetOperationStmt *) node;
	List *occurrences;
	ListCell *cell;
	ListCell *known;

	check_stack_depth();
	if (IsA(node, RangeTblRef))
		return trace_query(rt_fetch(((RangeTblRef *) node)->rtindex, query->rtable)->subquery);

	occurrences = trace_set_operation(query, operation->larg);
	occurrences = list_concat(occurrences, trace_set_operation(query, operation->rarg));
	foreach(cell, occurrences)
		foreach(known, ((Occurrence *) lfirst(cell))->determinants)
		{
			Determinant *determinant = lfirst(known);
			Oid type = keys_type(list_nth_oid(operation->colTypes, determinant->column),
								 list_nth_oid(operation->colCollations, determinant->column));
			SliceKey *key = &determinant->key;

			if (!OidIsValid(type) || type != keys_type_of(key->expression))
			{
				((Occurrence *) lfirst(cell))->determinants =
					foreach_delete_current(((Occurrence *) lfirst(cell))->determinants, known);
				continue;
			}
			if (operation->op != SETOP_UNION || !operation->all)
			{
				key->is_exact &= keys_are_exact(type);
				key->is_grouped = true;
			}
		}
	return occurrences;
}

static bool
trace_elsewhere(Node *node, List **occurrences)
{
	if (node == NULL)
		return false;
	if (IsA(node, CommonTableExpr))
		*occurrences = list_concat(
			*occurrences, drop_all(trace_query((Query *) ((CommonTableExpr *) node)->ctequery),
								   "it is read in a recursive WITH clause"));
	else if (IsA(node, Query))
		*occurrences = list_concat(*occurrences, drop_all(trace_query((Query *) node),
														  "it is read in a subquery outside FROM"));
	else
		return expression_tree_walker(node, trace_elsewhere, occurrences);
	return false;
}

static List *
trace_query(Query *query)
{
	List *occurrences;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	occurrences = query->setOperations != NULL ? trace_set_operation(query, query->setOperations)
											   : trace_select(query);
	if (query->limitCount != NULL || query->limitOffset != NULL)
		drop_all(occurrences, "it is under a LIMIT or OFFSET");
	(void) query_tree_walker(query, trace_elsewhere, &occurrences, QTW_IGNORE_RT_SUBQUERIES);
	return occurrences;
}

List *
slicing_trace(Query *query)
{
	List *occurrences = trace_query(query);
	ListCell *cell;

	foreach(cell, occurrences)
		keep_facts(lfirst(cell), NIL, NOT_IN_OUTPUT);
	return occurrences;
}

const Determinant *
slicing_find(const Occurrence *occurrence, int column)
{
	foreach_ptr(Determinant, determinant, occurrence->determinants)
		if (determinant->column == column)
			return determinant;
	return NULL;
}

/*
 * A table that is joined to a filtered one is left to the join, where the planner can see that. The
 * same filter on both sides would make it expect next to no rows, and choose badly above.  But
 * no join can search an index for a period.
 */
void
slicing_filter(const List *occurrences, int column, KeySet *keys)
{
	bool has_origin = false;
	ListCell *cell;

	foreach(cell, occurrences)
		has_origin |= slicing_find(lfirst(cell), column) != NULL &&
					  !slicing_find(lfirst(cell), column)->key.is_joined;

	foreach_ptr(const Occurrence, occurrence, occurrences)
	{
		const Determinant *determinant = slicing_find(occurrence, column);
		Expr *key;
		Node *filter;

		if (determinant == NULL)
			continue;
		key = copyObject(determinant->key.expression);
		ChangeVarNodes((Node *) key, SLICE_KEY_VARNO, (int) occurrence->entry, 0);
		filter = (Node *) periods_filter(keys, key);
		if (!has_origin || !determinant->key.is_joined || determinant->key.is_joined_from_afar)
			filter = make_and_qual(filter, (Node *) keys_filter(keys, key));
		if (filter == NULL)
			continue;

		/* A FROM item with its own WHERE keeps its meaning on either side of an outer join. */
		*occurrence->place = (Node *) makeFromExpr(list_make1(*occurrence->place), filter);
	}
}
