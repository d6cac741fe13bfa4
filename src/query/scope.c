/*
 * scope.c
 *	  The queries that enclose a point in a query tree.
 */
#include "postgres.h"

#include "base/list.h"
#include "query/scope.h"

const QueryScope *
scope_ascend(const QueryScope *scope, Index levels)
{
	for (; scope != NULL; scope = scope->outer)
		if (levels-- == 0)
			return scope;
	elog(ERROR, "reference to a query level that does not exist");
}

Query *
scope_find_cte(const QueryScope *scope, const RangeTblEntry *reference,
			   const QueryScope **defined_in)
{
	*defined_in = scope_ascend(scope, reference->ctelevelsup);
	foreach_ptr(CommonTableExpr, cte, (*defined_in)->query->cteList)
		if (strcmp(cte->ctename, reference->ctename) == 0)
			return castNode(Query, cte->ctequery);
	elog(ERROR, "could not find CTE \"%s\"", reference->ctename);
}
