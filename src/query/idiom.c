/*
 * idiom.c
 *	  Recognising dbt's filter "c > (select max(c) from {{ this }})", and replacing its bound.
 *
 * Either side may be inside whatever rises with it, such as a cast, a margin or coalesce().  A
 * loose search takes any expression, which is enough to know which rows may be read again.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/list.h"
#include "base/text.h"
#include "model/columns.h"
#include "query/conditions.h"
#include "query/flatten.h"
#include "query/idiom.h"
#include "query/lineage.h"
#include "query/own_max.h"

typedef struct Search
{
	Oid target;
	bool is_loose;
	Idiom *idiom;
	bool has_two_columns;
	List *queries; /* and in each, the side of the comparison that is not max() */
	List *sides;
} Search;

static bool
find_inputs(Node *node, List **inputs)
{
	if (node == NULL || !(IsA(node, Var) || IsA(node, Aggref) || IsA(node, SubLink)))
		return expression_tree_walker(node, find_inputs, inputs);
	*inputs = list_append_unique(*inputs, node);
	return false;
}

/*
 * What the expression rises with; or for a loose search, all that it is computed from, if that is
 * one thing.
 */
static Node *
base_of(const Search *search, Node *expression)
{
	List *inputs = NIL;

	if (search->is_loose)
		(void) find_inputs(expression, &inputs);
	return list_length(inputs) == 1 ? linitial(inputs) : stamps_base(expression);
}

/* The target's column whose max() the query's output column is, or 0. */
static AttrNumber
column_under_max(const Search *search, Query *query, AttrNumber output)
{
	const RangeTblEntry *from = own_max_sole_input(query);
	Node *value;

	if (from == NULL || query->jointree->quals != NULL || output <= 0)
		return 0;
	value = base_of(search, (Node *) get_tle_by_resno(query->targetList, output)->expr);
	if (from->rtekind == RTE_SUBQUERY)
		return IsA(value, Var) && ((Var *) value)->varlevelsup == 0
				   ? column_under_max(search, from->subquery, ((Var *) value)->varattno)
				   : 0;
	if (from->rtekind != RTE_RELATION || from->relid != search->target || !IsA(value, Aggref) ||
		!lineage_is_min_or_max((Aggref *) value) ||
		strcmp(get_func_name(((Aggref *) value)->aggfnoid), "max") != 0 ||
		((Aggref *) value)->aggfilter != NULL)
		return 0;
	value = base_of(search, (Node *) linitial_node(TargetEntry, ((Aggref *) value)->args)->expr);
	return IsA(value, Var) && ((Var *) value)->varlevelsup == 0 ? Max(((Var *) value)->varattno, 0)
																: 0;
}

/* The comparison in "a > b OR a IS NULL OR b IS NULL"; otherwise the condition as it is. */
static Node *
without_null_tests(const Search *search, Node *condition)
{
	List *tested = NIL;
	List *rest = NIL;
	Inequality inequality;

	foreach_ptr(Node, choice, is_orclause(condition) ? ((BoolExpr *) condition)->args : NIL)
		if (IsA(choice, NullTest) && ((NullTest *) choice)->nulltesttype == IS_NULL)
			tested = lappend(tested, base_of(search, (Node *) ((NullTest *) choice)->arg));
		else
			rest = lappend(rest, choice);
	if (list_length(rest) != 1 || !conditions_as_inequality(linitial(rest), &inequality))
		return condition;
	return list_difference(tested, list_make2(base_of(search, inequality.high),
											  base_of(search, inequality.low))) == NIL
			   ? linitial(rest)
			   : condition;
}

/* What is done to one side of the comparison, other than giving a time another precision or zone */
typedef struct Steps
{
	int operators;
	int functions;
} Steps;

static bool
count_steps(Node *node, Steps *steps)
{
	List *inputs = NIL;

	if (node != NULL && IsA(node, Query))
		return query_tree_walker((Query *) node, count_steps, steps, 0);
	(void) find_inputs(node, &inputs);
	if (inputs != NIL && IsA(node, OpExpr))
		steps->operators++;
	else if (inputs != NIL && IsA(node, FuncExpr))
		steps->functions +=
			((FuncExpr *) node)->funcformat == COERCE_EXPLICIT_CALL
				? strcmp(get_func_name(((FuncExpr *) node)->funcid), "timezone") != 0
				: exprType(node) == DATEOID;
	return expression_tree_walker(node, count_steps, steps);
}

/* Is more done to max() than to the column, such as subtracting days or rounding to one? */
static bool
has_margin(const Inequality *inequality)
{
	Steps high = {0};
	Steps low = {0};

	(void) count_steps(inequality->high, &high);
	(void) count_steps(inequality->low, &low);
	return low.operators > high.operators || low.functions > high.functions;
}

static Node *
take_out_comparison(Query *query, Node *whole, void *state)
{
	Search *search = state;
	Idiom *idiom = search->idiom;
	Node *condition = search->is_loose ? without_null_tests(search, whole) : whole;
	Inequality inequality;
	const SubLink *bound = conditions_as_inequality(condition, &inequality)
							   ? (SubLink *) base_of(search, inequality.low)
							   : NULL;
	AttrNumber column = bound != NULL && IsA(bound, SubLink) && bound->subLinkType == EXPR_SUBLINK
							? column_under_max(search, (Query *) bound->subselect, 1)
							: 0;

	if (column == 0 || ((OpExpr *) condition)->location < 0)
		return whole;
	search->has_two_columns |=
		idiom->column != NULL &&
		!text_equal(idiom->column, get_attname(search->target, column, false));
	idiom->column = get_attname(search->target, column, false);
	idiom->is_strict |= inequality.is_strict && condition == whole && !has_margin(&inequality);
	idiom->locations = lappend_int(idiom->locations, ((OpExpr *) condition)->location);
	search->queries = lappend(search->queries, query);
	search->sides = lappend(search->sides, inequality.high);
	return NULL;
}

/* Is the side of each comparison what the output column is made of? */
static bool
find_stamps(const Search *search, int column)
{
	Idiom *idiom = search->idiom;
	List *outputs = stamps_of_column(idiom->occurrences, idiom->lifted->query, column);
	ListCell *query;
	ListCell *side;

	forboth(query, search->queries, side, search->sides)
	{
		List *stamps = stamps_of_expression(idiom->occurrences, lfirst(query), lfirst(side));

		if (stamps == NIL)
			return false;
		foreach_ptr(const Stamp, stamp, stamps)
		{
			const Stamp *output = stamps_find(outputs, stamp->occurrence);

			if (output == NULL ||
				!equal(base_of(search, (Node *) output->key), base_of(search, (Node *) stamp->key)))
				return false;
		}
		idiom->stamps = list_concat(idiom->stamps, stamps);
	}
	return true;
}

static Idiom *
find(const Select *select, Oid target, bool is_loose)
{
	Search search = {target, is_loose, palloc0(sizeof(Idiom))};
	Idiom *idiom = search.idiom;
	int column;

	idiom->is_loose = is_loose;
	if (!list_member_oid(lineage_tables(select), target) ||
		(idiom->lifted = flatten_select(select)) == NULL)
		return NULL;
	conditions_edit(idiom->lifted->query, take_out_comparison, &search);
	column = idiom->column != NULL ? columns_find_exact(select->columns, idiom->column) : -1;
	if (column < 0 || search.has_two_columns ||
		!OidIsValid(
			lookup_type_cache(TupleDescAttr(select->columns, column)->atttypid, TYPECACHE_LT_OPR)
				->lt_opr) ||
		list_member_oid(lineage_tables(idiom->lifted), target))
		return NULL;
	idiom->occurrences = slicing_trace(idiom->lifted->query);
	return find_stamps(&search, column) ? idiom : NULL;
}

Idiom *
idiom_find(const Select *select, Oid target)
{
	return find(select, target, false);
}

Idiom *
idiom_find_loosely(const Select *select, Oid target)
{
	Idiom *idiom = find(select, target, false);

	return idiom != NULL ? idiom : find(select, target, true);
}

bool
idiom_is_aggregated(const Idiom *idiom)
{
	foreach_ptr(const Stamp, stamp, idiom->stamps)
		if (!stamp->occurrence->is_aggregated)
			return false;
	return true;
}

static Node *
admit_ties(Query *query, Node *condition, void *idiom)
{
	Inequality inequality;
	ListCell *cell;

	foreach(cell, is_orclause(condition) ? ((BoolExpr *) condition)->args : NIL)
		lfirst(cell) = admit_ties(query, lfirst(cell), idiom);

	if (!conditions_as_inequality(condition, &inequality) ||
		!list_member_int(((Idiom *) idiom)->locations, ((OpExpr *) condition)->location))
		return condition;
	return (Node *) conditions_compare(inequality.high, ">=", inequality.low);
}

Select *
idiom_with_ties(const Idiom *idiom, const Select *select)
{
	Select *result = select_copy(select);

	conditions_edit(result->query, admit_ties, unconstify(Idiom *, idiom));
	return result;
}
