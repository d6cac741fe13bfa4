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
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/list.h"
#include "base/sql.h"
#include "query/conditions.h"
#include "query/facts.h"
#include "query/preimage.h"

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

/* Sets one of the flags in each of a list of Occurrence. */
#define SET_ALL(occurrences, flag, value)                                                          \
	foreach_ptr(Occurrence, each, occurrences)                                                     \
	each->flag |= (value)

/* Notes the tables whose rows a condition tests, unless it only matches those of two FROM items. */
static void
note_filters(const List *occurrences, const List *conditions)
{
	foreach_ptr(Node, condition, conditions)
	{
		Bitmapset *entries = conditions_entries_in(condition);
		bool matches = bms_num_members(entries) > 1 && IsA(condition, OpExpr) &&
					   strcmp(get_opname(((OpExpr *) condition)->opno), "=") == 0;

		SET_ALL(matches || conditions_is_vacuous(condition) ? NIL : occurrences, is_filtered,
				bms_is_member(each->item, entries));
	}
}

static Expr *
column_of(Index entry, Form_pg_attribute column)
{
	return (Expr *) makeVar((int) entry, column->attnum, column->atttypid, column->atttypmod,
							column->attcollation, 0);
}

TupleDesc
slicing_columns(const Occurrence *occurrence)
{
	const RangeTblEntry *from = rt_fetch(occurrence->entry, occurrence->query->rtable);

	return from->rtekind == RTE_RELATION
			   ? sql_table_columns(from->relid)
			   : BuildDescFromLists(from->eref->colnames, from->coltypes, from->coltypmods,
									from->colcollations);
}

static Occurrence *
trace_table(Query *query, Index entry, Node **place)
{
	Oid relation = rt_fetch(entry, query->rtable)->relid;
	Occurrence *occurrence = palloc(sizeof(Occurrence));
	TupleDesc columns;

	*occurrence = (Occurrence){
		.relation = relation, .query = query, .place = place, .entry = entry, .item = (int) entry};
	columns = slicing_columns(occurrence);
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

static void
note_matches(Occurrence *occurrence, Query *query, const List *facts, bool minds_nulls)
{
	foreach_ptr(const Fact, fact, facts)
	{
		Match *match = palloc(sizeof(Match));

		*match = (Match){query, fact->expression, fact->key.expression, minds_nulls,
						 occurrence->set_operations};
		occurrence->matches = lappend(occurrence->matches, match);
	}
}

static void
add_joined_facts(Occurrence *occurrence, Query *query, const List *facts)
{
	note_matches(occurrence, query, facts, false);
	occurrence->facts = list_concat(occurrence->facts, facts);
	if (facts != NIL)
		occurrence->obstacle = NULL;
}

/*
 * Goes from a subquery up to the query around it.  Whatever the subquery does with its rows, a
 * change can only alter its result for the outer rows that its WHERE matches with the changed row.
 */
static void
take_outer_facts(Occurrence *occurrence, Query *query)
{
	List *further = NIL;
	List *arrived = NIL;

	foreach_ptr(const Fact, fact, occurrence->outer_facts)
	{
		Var *column = copyObject((Var *) fact->expression);

		if (--column->varlevelsup > 0)
			further = lappend(further, facts_make((Expr *) column, fact->key));
		else
			arrived = lappend(arrived,
							  facts_make((Expr *) conditions_unaliased(query, column), fact->key));
	}
	occurrence->outer_facts = further;
	add_joined_facts(occurrence, query, arrived);
}

static List *
trace_subquery(Query *query, Index entry)
{
	const RangeTblEntry *from = rt_fetch(entry, query->rtable);
	Query *subquery = from->subquery;
	List *occurrences = trace_query(subquery);

	foreach_ptr(Occurrence, occurrence, occurrences)
	{
		/* To the view's readers, a row that its conditions come to hide is a deleted one. */
		if (from->security_barrier && OidIsValid(occurrence->relation) &&
			pg_class_aclcheck(occurrence->relation, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		{
			occurrence->is_hidden = true;
			occurrence->is_filtered = occurrence->is_inner_joined = false;
		}
		occurrence->item = (int) entry;
		occurrence->facts = NIL;
		foreach_ptr(const Determinant, determinant, occurrence->determinants)
		{
			TargetEntry *output =
				get_tle_by_resno(subquery->targetList, (AttrNumber) (determinant->column + 1));

			occurrence->facts = lappend(
				occurrence->facts,
				facts_make((Expr *) makeVarFromTargetEntry((int) entry, output), determinant->key));
		}
		take_outer_facts(occurrence, query);
		keep_facts(occurrence, occurrence->facts, NOT_IN_OUTPUT);
	}
	return occurrences;
}

static bool
find_subquery_columns(Node *node, List **parameters)
{
	if (node == NULL || IsA(node, SubLink))
		return false;
	if (IsA(node, Param) && ((Param *) node)->paramkind == PARAM_SUBLINK)
		*parameters = lappend(*parameters, node);
	return expression_tree_walker(node, find_subquery_columns, parameters);
}

/* What the comparison of an IN says about its left side. */
static List *
facts_across_in(const Occurrence *occurrence, Query *query, const SubLink *link)
{
	List *conditions = conditions_of(query, link->testexpr);
	List *parameters = NIL;
	List *facts = NIL;

	(void) find_subquery_columns((Node *) conditions, &parameters);
	foreach_ptr(Param, parameter, parameters)
		if (slicing_find(occurrence, parameter->paramid - 1) != NULL)
			facts =
				lappend(facts, facts_make((Expr *) parameter,
										  slicing_find(occurrence, parameter->paramid - 1)->key));
	return facts_across(facts, conditions, bms_add_range(NULL, 1, list_length(query->rtable)));
}

/* Does the query only mind whether this is true, and not whether it is false or NULL? */
static bool
only_filters(const Query *query, const SubLink *link)
{
	return list_member_ptr(conditions_split(query->jointree->quals), link);
}

static List *
trace_sublink(Query *query, const SubLink *link)
{
	List *occurrences = trace_query((Query *) link->subselect);

	foreach_ptr(Occurrence, occurrence, occurrences)
	{
		List *compared =
			link->subLinkType == ANY_SUBLINK ? facts_across_in(occurrence, query, link) : NIL;

		occurrence->is_in_subquery = true;
		occurrence->item = 0;
		occurrence->facts = NIL;
		take_outer_facts(occurrence, query);
		if (only_filters(query, link))
			add_joined_facts(occurrence, query, compared);
		else if (compared != NIL && IsA(link->testexpr, OpExpr))
			note_matches(occurrence, query, compared, true);
		if (occurrence->facts == NIL)
			occurrence->obstacle =
				"it is read in a subquery that no equality ties to the rows around it";
	}
	return occurrences;
}

static bool
find_sublinks(Node *node, List **links)
{
	if (node != NULL && IsA(node, SubLink))
		*links = lappend(*links, node);
	return expression_tree_walker(node, find_sublinks, links);
}

/* Those that are evaluated once all joins are made. */
static List *
sublinks_after_joins(const Query *query)
{
	List *links = NIL;

	if (query->hasSubLinks)
		(void) find_sublinks(
			(Node *) list_make3(query->jointree->quals, query->targetList, query->havingQual),
			&links);
	return links;
}

static void
note_own_filters(Occurrence *occurrence, const List *facts, const List *conditions)
{
	SliceKey key;

	foreach_ptr(Expr, condition, facts != NIL ? conditions : NIL)
		if (facts_determine(facts, condition, &key) && contain_var_clause((Node *) key.expression))
			occurrence->filters = list_append_unique(occurrence->filters, key.expression);
}

/* With "onto", only the facts about those entries are left. */
static void
carry_across(const List *occurrences, Query *query, const List *conditions, Bitmapset *onto)
{
	foreach_ptr(Occurrence, occurrence, occurrences)
	{
		List *before = occurrence->facts;
		List *facts = facts_across(before, conditions, onto);

		note_matches(occurrence, query,
					 onto != NULL ? facts : list_copy_tail(facts, list_length(before)), false);
		note_own_filters(occurrence, before, conditions);
		keep_facts(
			occurrence, onto != NULL ? list_concat(facts, facts_about(before, onto)) : facts,
			"it is on an outer join's nullable side, and the join equates none of its columns");
	}
}

static void
carry_across_full_join(const List *occurrences, const List *conditions, Node *own, Node *other)
{
	foreach_ptr(Occurrence, occurrence, occurrences)
		keep_facts(occurrence,
				   facts_across_full_join(occurrence->facts, conditions,
										  conditions_entries_under(own),
										  conditions_entries_under(other)),
				   "it is under a FULL JOIN that equates none of its columns");
}

static void
note_nullable(const List *occurrences, const Query *query)
{
	foreach_ptr(Occurrence, occurrence, occurrences)
	{
		occurrence->is_outer_joined = true;
		occurrence->is_nullable_in_query |= occurrence->query == query;
	}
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

	SET_ALL(both, is_inner_joined, join->jointype == JOIN_INNER);
	note_filters(join->jointype == JOIN_LEFT	? right
				 : join->jointype == JOIN_RIGHT ? left
												: both,
				 conditions);
	if (join->jointype == JOIN_LEFT || join->jointype == JOIN_FULL)
		note_nullable(right, query);
	if (join->jointype == JOIN_RIGHT || join->jointype == JOIN_FULL)
		note_nullable(left, query);

	if (join->jointype == JOIN_INNER)
	{
		carry_across(both, query, when_joined, NULL);
		*holding = list_concat(*holding, when_joined);
	}
	else if (join->jointype == JOIN_LEFT)
	{
		carry_across(right, query, when_joined, conditions_entries_under(join->larg));
		*holding = list_concat(*holding, left_holding);
	}
	else if (join->jointype == JOIN_RIGHT)
	{
		carry_across(left, query, when_joined, conditions_entries_under(join->rarg));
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
	if (from->rtekind == RTE_RELATION || from->rtekind == RTE_NAMEDTUPLESTORE)
		return list_make1(trace_table(query, entry, place));
	return from->rtekind == RTE_SUBQUERY ? trace_subquery(query, entry) : NIL;
}

static void
carry_into_groups(const List *occurrences, Query *query, List *clauses, const char *obstacle)
{
	List *expressions =
		(List *) conditions_unaliased(query, get_sortgrouplist_exprs(clauses, query->targetList));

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

static void
note_ranking(const List *occurrences, Query *query, const WindowClause *window)
{
	Ranking *ranking = palloc(sizeof(Ranking));

	*ranking = (Ranking){query, window};
	foreach_ptr(Occurrence, occurrence, occurrences)
		occurrence->rankings = lappend(occurrence->rankings, ranking);
}

static void
note_clauses(const List *occurrences, Query *query)
{
	SET_ALL(occurrences, is_inner_joined,
			list_length(query->jointree->fromlist) > 1 || query->hasTargetSRFs);
	SET_ALL(occurrences, is_filtered, query->havingQual != NULL);
	note_filters(occurrences, conditions_of(query, query->jointree->quals));
	SET_ALL(occurrences, is_aggregated, query->hasAggs);
	foreach_ptr(const WindowClause, window, query->hasWindowFuncs ? query->windowClause : NIL)
		note_ranking(occurrences, query, window);
	if (query->hasDistinctOn)
		note_ranking(occurrences, query, NULL);
}

static List *
trace_select(Query *query)
{
	List *outputs = (List *) conditions_unaliased(query, query->targetList);
	List *holding = conditions_of(query, query->jointree->quals);
	List *occurrences = NIL;
	ListCell *cell;

	foreach(cell, query->jointree->fromlist)
		occurrences =
			list_concat(occurrences, trace_from_item(query, (Node **) &lfirst(cell), &holding));
	foreach_ptr(const SubLink, link, sublinks_after_joins(query))
		occurrences = list_concat(occurrences, trace_sublink(query, link));
	carry_across(occurrences, query, holding, NULL);
	foreach_ptr(Occurrence, occurrence, occurrences)
		occurrence->outer_facts = list_concat(
			occurrence->outer_facts, facts_about_outer_columns(occurrence->facts, holding));
	note_clauses(occurrences, query);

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
	{
		occurrences =
			trace_query(rt_fetch(((RangeTblRef *) node)->rtindex, query->rtable)->subquery);
		foreach_ptr(Occurrence, occurrence, occurrences)
		{
			take_outer_facts(occurrence, query);
			occurrence->set_operations++;
		}
		return occurrences;
	}

	occurrences = trace_set_operation(query, operation->larg);
	occurrences = list_concat(occurrences, trace_set_operation(query, operation->rarg));
	SET_ALL(occurrences, is_in_set_operation, true);
	SET_ALL(occurrences, is_filtered, operation->op != SETOP_UNION);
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

/* The search for subqueries in a join's condition, a function's arguments, a LIMIT and the like. */
typedef struct Elsewhere
{
	List *traced; /* the subqueries that are none of those */
	List *occurrences;
} Elsewhere;

static bool
trace_elsewhere(Node *node, Elsewhere *elsewhere)
{
	bool is_named = node != NULL && IsA(node, CommonTableExpr);

	if (!is_named && (node == NULL || !IsA(node, Query)))
		return expression_tree_walker(node, trace_elsewhere, elsewhere);
	if (list_member_ptr(elsewhere->traced, node))
		return false;
	foreach_ptr(
		Occurrence, occurrence,
		drop_all(trace_query((Query *) (is_named ? ((CommonTableExpr *) node)->ctequery : node)),
				 is_named
					 ? "it is read in a recursive WITH clause"
					 : "it is read in a subquery outside FROM, WHERE, HAVING and the select list"))
	{
		occurrence->outer_facts = NIL;
		occurrence->is_in_subquery = true;
		elsewhere->occurrences = lappend(elsewhere->occurrences, occurrence);
	}
	return false;
}

static List *
trace_query(Query *query)
{
	Elsewhere elsewhere = {NIL};
	List *occurrences;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	occurrences = query->setOperations != NULL ? trace_set_operation(query, query->setOperations)
											   : trace_select(query);
	if (query->limitCount != NULL || query->limitOffset != NULL)
		SET_ALL(drop_all(occurrences, "it is under a LIMIT or OFFSET"), is_limited, true);
	foreach_ptr(const SubLink, link, sublinks_after_joins(query))
		elsewhere.traced = lappend(elsewhere.traced, link->subselect);
	(void) query_tree_walker(query, trace_elsewhere, &elsewhere, QTW_IGNORE_RT_SUBQUERIES);
	return list_concat(occurrences, elsewhere.occurrences);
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

bool
slicing_restrict(const Occurrence *occurrence, const Expr *condition, bool is_deparsed)
{
	FromExpr *from = occurrence->query->jointree;
	Node *filter = copyObject((Node *) condition);

	if (occurrence->is_hidden || (is_deparsed && occurrence->is_nullable_in_query))
		return false;
	ChangeVarNodes(filter, SLICE_KEY_VARNO, (int) occurrence->entry, 0);
	occurrence->query->hasSubLinks |= checkExprHasSubLink(filter);

	/* A FROM item with its own WHERE keeps its meaning on the nullable side of an outer join. */
	if (occurrence->is_nullable_in_query)
		*occurrence->place = (Node *) makeFromExpr(list_make1(*occurrence->place), filter);
	else
		from->quals = make_and_qual(from->quals, filter);
	return true;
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
		filter = (Node *) preimage_of_keys(key, keys);
		if (!has_origin || !determinant->key.is_joined || determinant->key.is_joined_from_afar)
			filter = make_and_qual(filter, (Node *) keys_filter(keys, key));
		if (filter != NULL)
			(void) slicing_restrict(occurrence, (Expr *) filter, false);
	}
}
