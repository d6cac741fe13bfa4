/*
 * purge.c
 *	  Noticing that a source has lost rows which the target was computed from.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "base/list.h"
#include "feed/purge.h"
#include "feed/selects.h"
#include "model/columns.h"
#include "progress/mark.h"
#include "query/conditions.h"
#include "query/scan.h"

/* A comparison of the stamp's output column with a value, which is given as text */
typedef struct Comparison
{
	Form_pg_attribute column;
	const char *operator_name;
	const char *value;
} Comparison;

static const char *
as_sql(Comparison comparison)
{
	return psprintf("%s OPERATOR(pg_catalog.%s) %s",
					quote_identifier(NameStr(comparison.column->attname)), comparison.operator_name,
					sql_cast(quote_literal_cstr(comparison.value), comparison.column));
}

static void
count_row(TupleTableSlot *row, void *count)
{
	++*(int64 *) count;
}

/* Counts no further than the limit. */
static int64
count_rows(Select *select, int64 limit)
{
	int64 count = 0;

	select->query->limitCount = (Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
												   Int64GetDatum(limit), false, FLOAT8PASSBYVAL);
	select->query->limitOption = LIMIT_OPTION_COUNT;
	execute_select(select, GetActiveSnapshot(), false, count_row, &count);
	return count;
}

/*
 * Does one of the tables have so many such rows?  One that cannot be asked is taken to have them.
 */
static bool
sources_have(const List *stamps, Comparison comparison, int64 count)
{
	Form_pg_attribute column = comparison.column;
	Const *value =
		makeConst(column->atttypid, -1, column->attcollation, column->attlen,
				  sql_text_value(column->atttypid, comparison.value), false, column->attbyval);

	foreach_ptr(const Stamp, stamp, stamps)
	{
		Expr *condition = conditions_compare(copyObject((Node *) stamp->key),
											 comparison.operator_name, (Node *) value);

		/* An expression could fail on a row that the query's filter keeps out. */
		if (stamp->occurrence->is_hidden || !IsA(stamps_base((Node *) stamp->key), Var) ||
			count_rows(&(Select){.sql = "-- one table of a model",
								 .query = scan_query(stamp->occurrence, NIL, condition)},
					   count) == count)
			return true;
	}
	return stamps == NIL;
}

static bool
target_has(const RunPlan *plan, Comparison comparison)
{
	return sql_query(psprintf("SELECT FROM %s WHERE %s LIMIT 1",
							  sql_relation_name(plan->model->target), as_sql(comparison))) > 0;
}

bool
purge_took_earliest(const RunPlan *plan, const Increment *increment, Progress *progress)
{
	Oid type = increment->column.type;
	NullableDatum lowest = mark_from_stored(type, progress->lowest_stamp);
	Comparison is_earliest = {columns_get(increment->flat->columns, increment->column.name),
							  "<=", lowest.isnull ? NULL : sql_value_text(type, lowest.value)};

	if (is_earliest.value != NULL && sources_have(increment->stamps, is_earliest, 1))
		return false;
	if (is_earliest.value != NULL && target_has(plan, is_earliest))
		return true;

	/* The row that had it has been updated or deleted since. */
	progress->lowest_stamp = is_earliest.value = sql_first_value(
		psprintf("SELECT %s FROM %s",
				 sql_cast(psprintf("pg_catalog.min(%s)", quote_identifier(increment->column.name)),
						  is_earliest.column),
				 sql_relation_name(plan->model->target)));
	return is_earliest.value != NULL && !sources_have(increment->stamps, is_earliest, 1);
}

/*
 * A few rows may have been deleted, and their group should follow that.  So it takes the loss of
 * over half. A total does not say how many rows it had, and goes by whether all earlier rows are
 * gone.
 */
bool
purge_took_latest(const RunPlan *plan, const Idiom *idiom, const char *highest)
{
	Comparison is_earlier = {columns_get(idiom->lifted->columns, idiom->column), "<", highest};
	Comparison is_tie = {is_earlier.column, "=", highest};
	int64 half;

	if (idiom_is_aggregated(idiom))
		return !sources_have(idiom->stamps, is_earlier, 1) && target_has(plan, is_earlier);
	half = pg_strtoint64(
		sql_first_value(psprintf("SELECT pg_catalog.count(*) FROM %s WHERE %s",
								 sql_relation_name(plan->model->target), as_sql(is_tie))));
	half = (half + 1) / 2;
	return !sources_have(idiom->stamps, is_tie, half) &&
		   count_rows(selects_where("", idiom->lifted, as_sql(is_tie)), half) < half;
}
