/*
 * colocation.c
 *	  Whether each of Citus's workers can compute its own shards of a query's result.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"

#include "base/citus.h"
#include "base/list.h"
#include "base/sql.h"
#include "model/columns.h"
#include "query/colocation.h"
#include "query/flatten.h"
#include "query/lineage.h"
#include "query/slicing.h"

/*
 * Is the output column this table's distribution column, or joined to it?  It must never be NULL:
 * Citus leaves such rows out of an INSERT ... SELECT without a word.
 */
static bool
places_output(const Occurrence *occurrence, const Select *select, int column)
{
	const Determinant *determinant = slicing_find(occurrence, column);
	const Var *value;

	if (determinant == NULL || (occurrence->is_outer_joined && !determinant->key.is_joined))
		return false;
	value = (Var *) strip_implicit_coercions((Node *) determinant->key.expression);
	return IsA(value, Var) && value->varattno == citus_distribution_column(occurrence->relation) &&
		   value->vartype == TupleDescAttr(select->columns, column)->atttypid &&
		   value->varcollid == TupleDescAttr(select->columns, column)->attcollation;
}

static Oid
refuse(const char **obstacle, const char *why)
{
	*obstacle = why;
	return InvalidOid;
}

Oid
colocation_find(const Select *select, const char *column, Oid target, const char **obstacle)
{
	Select *flat = flatten_select(select);
	int index = columns_find_exact(select->columns, column);
	Oid first = InvalidOid;

	if (flat == NULL || index < 0)
		return refuse(obstacle, "the query is too complex");
	foreach_oid(table, lineage_tables(select))
	{
		if (table == target || citus_is_reference_table(table))
			continue;
		if (!citus_are_colocated(table, table))
			return refuse(obstacle,
						  psprintf("%s is neither distributed by hash nor a reference table",
								   sql_relation_name(table)));
		if (!OidIsValid(first))
			first = table;
		if (!citus_are_colocated(table, first))
			return refuse(obstacle, psprintf("%s is not co-located with %s",
											 sql_relation_name(table), sql_relation_name(first)));
	}
	foreach_ptr(const Occurrence, occurrence, slicing_trace(flat->query))
		if (occurrence->relation != target && !citus_is_reference_table(occurrence->relation) &&
			!places_output(occurrence, select, index))
			return refuse(obstacle,
						  psprintf("column %s does not come from the distribution column of %s",
								   quote_identifier(column),
								   sql_relation_name(occurrence->relation)));
	return OidIsValid(first) ? first : refuse(obstacle, "the query reads no distributed table");
}
