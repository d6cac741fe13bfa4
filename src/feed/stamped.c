/*
 * stamped.c
 *	  What a row of a table that carries the watermark tells about the output rows that it goes
 *	  into.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteManip.h"

#include "base/list.h"
#include "feed/marks.h"
#include "feed/selects.h"
#include "feed/stamped.h"

bool
stamped_determines(const Occurrence *occurrence, const List *columns)
{
	foreach_int(column, columns)
		if (slicing_find(occurrence, column) == NULL)
			return false;
	return columns != NIL;
}

Expr *
stamped_value(const RunPlan *plan, const Increment *increment, const Occurrence *occurrence,
			  int column)
{
	int output = selects_rendered_column(plan, column);
	const Stamp *origin;

	if (occurrence->is_hidden)
		return NULL;
	if (slicing_find(occurrence, output) != NULL)
		return slicing_find(occurrence, output)->key.expression;
	origin = stamps_find(stamps_of_column(increment->occurrences, increment->flat->query, output),
						 occurrence);
	return origin != NULL && origin->is_exact && !checkExprHasSubLink((Node *) origin->key) &&
				   !expression_returns_set((Node *) origin->key) &&
				   lineage_of_column(plan->select, column).volatility < VOLATILITY_LIKELY
			   ? origin->key
			   : NULL;
}

List *
stamped_values(const RunPlan *plan, const Increment *increment, const Occurrence *occurrence,
			   const List *columns)
{
	List *values = NIL;

	foreach_int(column, columns)
		values = lappend(values, stamped_value(plan, increment, occurrence, column));
	return list_member_ptr(values, NULL) ? NIL : values;
}

void
stamped_add_groups(GroupSet *set, const Increment *increment, bool is_unbounded)
{
	foreach_ptr(const Stamp, stamp, increment->stamps)
	{
		List *values =
			stamped_values(set->reading->plan, increment, stamp->occurrence, set->columns);

		if (values != NIL)
			group_set_add_scan(set, stamp->occurrence, values,
							   is_unbounded ? NULL : marks_condition(increment, stamp));
	}
}
