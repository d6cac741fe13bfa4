/*
 * ties.c
 *	  Keeping the rows that dbt's idiom would not have read again from doing harm.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "base/text.h"
#include "feed/groups.h"
#include "feed/purge.h"
#include "feed/selects.h"
#include "feed/ties.h"
#include "model/columns.h"
#include "progress/mark.h"
#include "query/unique.h"

static Form_pg_attribute
column_of(const Idiom *idiom)
{
	return columns_get(idiom->lifted->columns, idiom->column);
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

/* Does one row that ties stand for many stored ones, such as all of a day, or for their total? */
static bool
replaces_many(const RunPlan *plan, const Idiom *idiom)
{
	const List *names = options_matching_columns(plan->options);
	int column = column_of(idiom)->attnum - 1;
	bool is_in_key = false;

	foreach_ptr(const char, name, names)
		is_in_key |= columns_find(idiom->lifted->columns, name) == column;
	return is_in_key && (idiom_is_aggregated(idiom) ||
						 (list_length(names) == 1 && plan->options->strategy != STRATEGY_MERGE &&
						  !unique_is_proven(idiom->lifted->query, list_make1_int(column))));
}

NullableDatum
ties_to_skip(const RunPlan *plan, const Increment *increment, const Idiom *idiom,
			 Progress *progress)
{
	const char *highest = idiom->is_strict && !idiom->is_loose &&
								  plan->options->watermark == NULL && replaces_many(plan, idiom)
							  ? highest_loaded(plan, increment, idiom)
							  : NULL;

	/*
	 * A source that still has an earlier day's first row has not been emptied, which saves
	 * counting.
	 */
	if (highest == NULL ||
		(progress != NULL && !purge_took_earliest(plan, increment, progress) &&
		 !text_equal(progress->lowest_stamp, highest)) ||
		!purge_took_latest(plan, idiom, highest))
		return NO_MARK;
	return (NullableDatum){sql_text_value(column_of(idiom)->atttypid, highest)};
}

void
ties_plan_versions(const RunPlan *plan, const Increment *increment, WriteJob *job)
{
	const Idiom *idiom = increment->idiom != NULL ? increment->idiom : increment->unmarked_idiom;
	const Progress *progress = &plan->model->progress;
	WritePolicy *policy = &job->policy;
	const char *highest;

	if (idiom == NULL || policy->scope != SCOPE_KEYS || policy->overwrites ||
		policy->latest_by != NO_COLUMN || policy->has_removals ||
		!(policy->key_is_unique || groups_are_declared_unique(plan, policy->key)) ||
		unique_is_proven(idiom->lifted->query, selects_rendered_columns(plan, policy->key)))
		return;
	highest = highest_loaded(plan, increment, idiom);
	if (highest == NULL)
		return;
	policy->versioned_by = columns_find_exact(plan->select->columns, idiom->column);

	/*
	 * While one transaction stays open through several runs, they do not note how far they have
	 * read. Any earlier version may then have been loaded.
	 */
	if (progress->pending_mark == NULL || progress->pending_at >= progress->refreshed_at)
		policy->loaded_up_to = highest;
}
