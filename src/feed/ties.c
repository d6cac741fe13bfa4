/*
 * ties.c
 *	  Keeping the rows that dbt's idiom would not have read again from doing harm.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/list.h"
#include "base/text.h"
#include "feed/groups.h"
#include "feed/selects.h"
#include "feed/ties.h"
#include "model/columns.h"
#include "progress/mark.h"
#include "query/conditions.h"
#include "query/scan.h"
#include "query/unique.h"

static Form_pg_attribute
column_of(const Idiom *idiom)
{
	TupleDesc columns = idiom->lifted->columns;

	return TupleDescAttr(columns, columns_find_exact(columns, idiom->column));
}

/*
 * The text of the highest value that earlier runs have read, or NULL.  There is none unless the
 * column's own order is the filter's, and the target has the column in the same type.
 */
static const char *
highest_loaded(const RunPlan *plan, const Increment *increment, const Idiom *idiom)
{
	Oid target = plan->model->target;
	Oid type = getBaseType(column_of(idiom)->atttypid);
	const Mark *mark;
	NullableDatum highest;

	if (type != get_atttype(target, get_attnum(target, idiom->column)) ||
		(idiom->is_loose && !mark_is_time(type) && !mark_is_number(type)))
		return NULL;
	if (increment->idiom == NULL)
		return sql_first_value(
			psprintf("SELECT %1$s FROM %2$s WHERE %1$s IS NOT NULL ORDER BY 1 DESC LIMIT 1",
					 quote_identifier(idiom->column), sql_relation_name(target)));
	mark = &((MarkedSource *) linitial(increment->sources))->mark;
	highest = mark_from_stored(type, mark->pending != NULL ? mark->pending : mark->value);
	return highest.isnull ? NULL : sql_value_text(type, highest.value);
}

static bool
is_aggregated(const Idiom *idiom)
{
	foreach_ptr(const Stamp, stamp, idiom->stamps)
		if (!stamp->occurrence->is_aggregated || stamp->occurrence->is_hidden)
			return false;
	return true;
}

/* Does one row that ties stand for many stored ones, such as all of a day, or for their total? */
static bool
replaces_many(const RunPlan *plan, const Idiom *idiom)
{
	const List *names = options_matching_columns(plan->options);
	int column = column_of(idiom)->attnum - 1;
	bool is_in_key = false;

	foreach_ptr(const char, name, names)
		is_in_key |= columns_find(idiom->lifted->columns, name) == column;
	return is_in_key && (is_aggregated(idiom) ||
						 (list_length(names) == 1 && plan->options->strategy != STRATEGY_MERGE &&
						  !unique_is_proven(idiom->lifted->query, list_make1_int(column))));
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

/* A total does not say how many rows it had, but a source with no earlier row has been emptied. */
static bool
lacks_earlier_rows(const RunPlan *plan, const Idiom *idiom, Const *highest, const char *literal)
{
	foreach_ptr(const Stamp, stamp, idiom->stamps)
	{
		Expr *is_earlier =
			conditions_compare(copyObject((Node *) stamp->key), "<", (Node *) highest);

		if (count_rows(&(Select){.sql = "-- one table of a model",
								 .query = scan_query(stamp->occurrence, NIL, is_earlier)},
					   1) > 0)
			return false;
	}
	return sql_query(psprintf("SELECT FROM %s WHERE %s OPERATOR(pg_catalog.<) %s LIMIT 1",
							  sql_relation_name(plan->model->target),
							  quote_identifier(idiom->column), literal)) > 0;
}

/* A few rows may have been deleted, and the group follows that.  With over half, it was emptied. */
static bool
lacks_most_ties(const RunPlan *plan, const Idiom *idiom, const char *literal)
{
	const char *is_tie =
		psprintf("%s OPERATOR(pg_catalog.=) %s", quote_identifier(idiom->column), literal);
	int64 stored =
		pg_strtoint64(sql_first_value(psprintf("SELECT pg_catalog.count(*) FROM %s WHERE %s",
											   sql_relation_name(plan->model->target), is_tie)));
	int64 half = (stored + 1) / 2;

	return count_rows(selects_where("", idiom->lifted, is_tie), half) < half;
}

NullableDatum
ties_to_skip(const RunPlan *plan, const Increment *increment, const Idiom *idiom)
{
	Form_pg_attribute column = column_of(idiom);
	const char *text = idiom->is_strict && !idiom->is_loose && plan->options->watermark == NULL &&
							   replaces_many(plan, idiom)
						   ? highest_loaded(plan, increment, idiom)
						   : NULL;
	const char *literal;
	Const *highest;

	if (text == NULL)
		return NO_MARK;
	literal = sql_cast(quote_literal_cstr(text), column);
	highest = makeConst(column->atttypid, -1, column->attcollation, column->attlen,
						sql_text_value(column->atttypid, text), false, column->attbyval);
	return (is_aggregated(idiom) ? lacks_earlier_rows(plan, idiom, highest, literal)
								 : lacks_most_ties(plan, idiom, literal))
			   ? (NullableDatum){highest->constvalue}
			   : NO_MARK;
}

void
ties_plan_versions(const RunPlan *plan, const Increment *increment, WriteJob *job)
{
	const Idiom *idiom = increment->idiom != NULL ? increment->idiom : increment->unmarked_idiom;
	const Progress *progress = &plan->model->progress;
	WritePolicy *policy = &job->policy;

	if (idiom == NULL || policy->scope != SCOPE_KEYS || policy->overwrites ||
		policy->latest_by != NO_COLUMN || policy->has_removals ||
		!groups_have_one_row(plan, idiom->lifted) ||
		unique_is_proven(idiom->lifted->query, selects_rendered_columns(plan, policy->key)) ||
		(policy->loaded_up_to = highest_loaded(plan, increment, idiom)) == NULL)
		return;
	policy->versioned_by = columns_find_exact(plan->select->columns, idiom->column);

	/* While a transaction stays open through several runs, they do not note how far they read. */
	if (progress->pending_mark != NULL && progress->pending_at < progress->refreshed_at)
		policy->loaded_up_to = NULL;
}
