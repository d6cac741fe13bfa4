/*
 * prune.c
 *	  The columns that a query really reads, however many its subqueries select.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"

#include "base/list.h"
#include "query/prune.h"

typedef struct Reads
{
	const Query *query;
	int depth;		/* of the node that is being walked, below that query */
	List **columns; /* for each entry of the range table, from 1 */
} Reads;

static bool
find_reads(Node *node, Reads *reads)
{
	const Var *var = (const Var *) node;
	const RangeTblEntry *from;
	int depth = reads->depth;

	if (node != NULL && IsA(node, Query))
	{
		reads->depth++;
		(void) query_tree_walker((Query *) node, find_reads, reads,
								 reads->depth == 0 ? QTW_IGNORE_JOINALIASES : 0);
		reads->depth = depth;
		return false;
	}
	if (node == NULL || !IsA(node, Var))
		return expression_tree_walker(node, find_reads, reads);
	if ((int) var->varlevelsup != depth)
		return false;
	from = rt_fetch(var->varno, reads->query->rtable);
	if (from->rtekind == RTE_JOIN)
	{
		reads->depth = 0;
		(void) find_reads(var->varattno > 0 ? list_nth(from->joinaliasvars, var->varattno - 1)
											: (Node *) from->joinaliasvars,
						  reads);
		reads->depth = depth;
	}
	reads->columns[var->varno] = list_append_unique_int(reads->columns[var->varno], var->varattno);
	return false;
}

static List **
columns_read(Query *query)
{
	Reads reads = {query, -1, palloc0(sizeof(List *) * (list_length(query->rtable) + 1))};

	(void) find_reads((Node *) query, &reads);
	return reads.columns;
}

List *
prune_columns_read(Query *query, int entry)
{
	return columns_read(query)[entry];
}

typedef struct Pruning
{
	PruneVisitor visit;
	void *state;
} Pruning;

static void prune(Pruning *pruning, Query *query, const List *wanted);

static bool
prune_others(Node *node, Pruning *pruning)
{
	const SubLink *link = (const SubLink *) node;

	if (node != NULL && IsA(node, SubLink) && link->subLinkType == EXISTS_SUBLINK)
		prune(pruning, (Query *) link->subselect, NIL);
	else if (node != NULL && IsA(node, Query))
		prune(pruning, (Query *) node, PRUNE_ALL_OUTPUTS);
	else
		return expression_tree_walker(node, prune_others, pruning);
	return false;
}

static bool
only_appends(const Node *node)
{
	const SetOperationStmt *operation = (const SetOperationStmt *) node;

	check_stack_depth();
	return IsA(node, RangeTblRef) ||
		   (operation->op == SETOP_UNION && operation->all && only_appends(operation->larg) &&
			only_appends(operation->rarg));
}

static void
prune(Pruning *pruning, Query *query, const List *wanted)
{
	List **columns;

	check_stack_depth();
	if (query->setOperations != NULL &&
		(query->sortClause != NIL || !only_appends(query->setOperations)))
		wanted = PRUNE_ALL_OUTPUTS;
	foreach_ptr(TargetEntry, output,
				query->setOperations != NULL || list_member_int(wanted, 0) ? NIL
																		   : query->targetList)
	{
		Node *value = (Node *) output->expr;

		if (output->ressortgroupref == 0 && !list_member_int(wanted, output->resno) &&
			!expression_returns_set(value))
			output->expr =
				(Expr *) makeNullConst(exprType(value), exprTypmod(value), exprCollation(value));
	}

	columns = columns_read(query);
	foreach_ptr(const RangeTblEntry, from, query->rtable)
		if (from->rtekind == RTE_SUBQUERY)
			prune(pruning, from->subquery,
				  query->setOperations != NULL ? wanted : columns[foreach_current_index(from) + 1]);
		else if (from->rtekind != RTE_JOIN)
			pruning->visit(from, columns[foreach_current_index(from) + 1], pruning->state);
	(void) query_tree_walker(query, prune_others, pruning,
							 QTW_IGNORE_RT_SUBQUERIES | QTW_IGNORE_JOINALIASES);
}

void
prune_query(Query *query, const List *wanted, PruneVisitor visit, void *state)
{
	prune(&(Pruning){visit, state}, query, wanted);
}
