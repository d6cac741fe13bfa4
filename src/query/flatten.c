/*
 * flatten.c
 *	  Turning a query's WITH queries into subqueries.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "query/flatten.h"

/* A chain of WITH queries that each read the last one twice doubles at every link. */
#define MAX_COPIES 1000

/* The planner takes far more memory for each copy than an analysis does. */
#define MAX_PLANNED_COPIES 200

typedef struct Substitution
{
	const CommonTableExpr *cte;
	int depth;		  /* below the query that defines it */
	int *copies_left; /* of queries, at any level */
} Substitution;

static bool
count_down_queries(Node *node, int *left)
{
	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, count_down_queries, left);
	--*left;
	return query_tree_walker((Query *) node, count_down_queries, left, 0);
}

/*
 * Users' functions are volatile by default, so they count only if no argument can be their source.
 */
static bool
makes_up_values(Oid function, void *unused)
{
	return func_volatile(function) == PROVOLATILE_VOLATILE &&
		   (function < FirstNormalObjectId || get_func_nargs(function) == 0);
}

static bool
is_unrepeatable(Node *node, void *unused)
{
	if (node != NULL && IsA(node, Query))
		return query_tree_walker((Query *) node, is_unrepeatable, unused, 0);
	return node != NULL && (check_functions_in_node(node, makes_up_values, NULL) ||
							expression_tree_walker(node, is_unrepeatable, unused));
}

static void
replace_reference(RangeTblEntry *reference, const Substitution *substitution)
{
	Query *copy = castNode(Query, substitution->cte->ctequery);

	if (substitution->cte->cterefcount > 1)
	{
		copy = copyObject(copy);
		(void) count_down_queries((Node *) copy, substitution->copies_left);
	}

	IncrementVarSublevelsUp((Node *) copy, substitution->depth, 1);
	reference->rtekind = RTE_SUBQUERY;
	reference->subquery = copy;
	reference->ctename = NULL;
	reference->ctelevelsup = 0;
	reference->coltypes = reference->coltypmods = reference->colcollations = NIL;
}

static bool
substitute(Node *node, Substitution *substitution)
{
	bool gives_up;

	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
	{
		RangeTblEntry *from = (RangeTblEntry *) node;

		if (from->rtekind != RTE_CTE || from->ctelevelsup != (Index) substitution->depth ||
			strcmp(from->ctename, substitution->cte->ctename) != 0)
			return false;
		replace_reference(from, substitution);
		return *substitution->copies_left < 0;
	}
	if (!IsA(node, Query))
		return expression_tree_walker(node, substitute, substitution);

	substitution->depth++;
	gives_up = query_tree_walker((Query *) node, substitute, substitution, QTW_EXAMINE_RTES_AFTER);
	substitution->depth--;
	return gives_up;
}

static bool
flatten(Node *node, int *copies_left)
{
	Query *query = (Query *) node;

	if (node == NULL)
		return false;
	if (!IsA(node, Query))
		return expression_tree_walker(node, flatten, copies_left);

	for (int kept = 0; kept < list_length(query->cteList);)
	{
		Substitution substitution = {list_nth(query->cteList, kept), -1, copies_left};

		if (substitution.cte->cterecursive || (substitution.cte->cterefcount > 1 &&
											   is_unrepeatable(substitution.cte->ctequery, NULL)))
		{
			kept++;
			continue;
		}
		query->cteList = list_delete_nth_cell(query->cteList, kept);
		if (substitute(node, &substitution))
			return true;
	}
	return query_tree_walker(query, flatten, copies_left, 0);
}

bool
flatten_ctes(Query *query)
{
	return !flatten((Node *) query, &(int){MAX_COPIES});
}

bool
flatten_ctes_to_run(Query *query)
{
	return !flatten((Node *) query, &(int){MAX_PLANNED_COPIES});
}

Select *
flatten_select(const Select *select)
{
	Select *copy = select_copy(select);

	return flatten_ctes(copy->query) ? copy : NULL;
}
