/*
 * summable.c
 *	  What can be adjusted by a change alone, without the rows that stay.
 */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/list.h"
#include "query/conditions.h"
#include "stage/inputs.h"
#include "stage/summable.h"

bool
summable_key(const Expr *key)
{
	const TypeCacheEntry *type =
		lookup_type_cache(exprType((const Node *) key), TYPECACHE_LT_OPR | TYPECACHE_HASH_PROC);

	return OidIsValid(type->lt_opr) && OidIsValid(type->hash_proc);
}

static Expr *
only_when(Expr *condition, Expr *value)
{
	CaseExpr *choice = makeNode(CaseExpr);
	CaseWhen *when = makeNode(CaseWhen);

	if (condition == NULL)
		return value;
	when->expr = condition;
	when->result = value;
	choice->casetype = exprType((Node *) value);
	choice->casecollid = exprCollation((Node *) value);
	choice->args = list_make1(when);
	choice->defresult = (Expr *) makeNullConst(choice->casetype, -1, choice->casecollid);
	when->location = choice->location = -1;
	return (Expr *) choice;
}

/*
 * A sum of floats depends on the order of its terms, so no adjustment could give the same digits.
 */
static bool
find_kind(const Aggref *call, Oid type, AggregateKind *kind)
{
	const char *name =
		call->aggfnoid < FirstNormalObjectId ? get_func_name(call->aggfnoid) : "any other";
	bool is_exact = type == INT2OID || type == INT4OID || type == INT8OID || type == NUMERICOID;

	if (strcmp(name, "count") == 0)
		*kind = AGGREGATE_COUNT;
	else if (is_exact && (strcmp(name, "sum") == 0 || strcmp(name, "avg") == 0))
		*kind = strcmp(name, "sum") == 0 ? AGGREGATE_SUM : AGGREGATE_AVERAGE;
	else if (strcmp(name, "min") == 0 || strcmp(name, "bool_and") == 0 ||
			 strcmp(name, "every") == 0)
		*kind = AGGREGATE_LOWEST;
	else if (strcmp(name, "max") == 0 || strcmp(name, "bool_or") == 0)
		*kind = AGGREGATE_HIGHEST;
	else
		return false;
	return !stage_is_extreme(*kind) ||
		   (OidIsValid(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr) && type == call->aggtype);
}

bool
summable_is_distinct(const StageAggregate *aggregate, const Aggref *call)
{
	return call->aggdistinct != NIL && !stage_is_extreme(aggregate->kind);
}

StageAggregate *
summable_aggregate(const Aggref *call, Expr **argument)
{
	StageAggregate *aggregate = palloc0(sizeof(StageAggregate));
	Expr *yes = (Expr *) makeBoolConst(true, false);
	Expr *value = call->args != NIL ? linitial_node(TargetEntry, call->args)->expr : yes;

	aggregate->function = call->aggfnoid;
	if (call->aggorder != NIL || !find_kind(call, exprType((Node *) value), &aggregate->kind) ||
		(summable_is_distinct(aggregate, call) && !summable_key(value)))
		return NULL;

	/* A stage of rows need not hold a value that is only counted. */
	if (aggregate->kind == AGGREGATE_COUNT && call->args != NIL && call->aggdistinct == NIL)
		value = only_when(make_notclause(conditions_is_null(value)), yes);
	*argument = only_when(call->aggfilter, value);
	return aggregate;
}

/* These two return how many tables each pass their rows on one by one, or else this. */
#define MIXES_ROWS (-1)

static int count_in_query(const StagePlan *plan, const Query *query);

/* Rows may be multiplied by a function's, but not by another table's. */
static int
count_in_join(int left, int right, bool keeps_left, bool keeps_right)
{
	if (left == MIXES_ROWS || right == MIXES_ROWS || (left > 0 && (right > 0 || keeps_right)) ||
		(right > 0 && keeps_left))
		return MIXES_ROWS;
	return left + right;
}

static int
count_in_item(const StagePlan *plan, const Query *query, const Node *item)
{
	const JoinExpr *join = (const JoinExpr *) item;
	const SetOperationStmt *operation = (const SetOperationStmt *) item;
	const RangeTblEntry *from;

	check_stack_depth();
	if (IsA(item, JoinExpr))
		return count_in_join(count_in_item(plan, query, join->larg),
							 count_in_item(plan, query, join->rarg),
							 join->jointype == JOIN_LEFT || join->jointype == JOIN_FULL,
							 join->jointype == JOIN_RIGHT || join->jointype == JOIN_FULL);
	if (IsA(item, SetOperationStmt))
	{
		int left = count_in_item(plan, query, operation->larg);
		int right = count_in_item(plan, query, operation->rarg);

		return operation->op == SETOP_UNION && operation->all && left != MIXES_ROWS &&
					   right != MIXES_ROWS
				   ? left + right
				   : MIXES_ROWS;
	}
	from = rt_fetch(((const RangeTblRef *) item)->rtindex, query->rtable);
	if (from->rtekind == RTE_SUBQUERY)
		return count_in_query(plan, from->subquery);
	if (from->rtekind == RTE_RELATION)
		return inputs_source(plan, from->relid)->reads_row ||
					   (!from->inh && from->relkind == RELKIND_PARTITIONED_TABLE)
				   ? MIXES_ROWS
				   : 1;
	return from->rtekind == RTE_NAMEDTUPLESTORE;
}

bool
summable_combines_rows(const Query *query)
{
	return query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL ||
		   query->havingQual != NULL || query->hasWindowFuncs || query->distinctClause != NIL ||
		   query->limitCount != NULL || query->limitOffset != NULL;
}

static int
count_in_query(const StagePlan *plan, const Query *query)
{
	int count = 0;

	if (summable_combines_rows(query))
		return MIXES_ROWS;
	if (query->setOperations != NULL)
		return count_in_item(plan, query, query->setOperations);
	foreach_ptr(const Node, item, query->jointree->fromlist)
		count = count_in_join(count, count_in_item(plan, query, item), false, false);
	return count;
}

static void
count_input(Query *query, RangeTblEntry *from, void *count)
{
	++*(int *) count;
}

/* A table in a subquery outside FROM, or in a WITH query, is missing from the first count. */
bool
summable_is_row_by_row(const StagePlan *plan, Query *query)
{
	int all = 0;

	inputs_for_each(query, count_input, &all);
	return all > 0 && count_in_query(plan, query) == all;
}
