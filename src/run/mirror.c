/*
 * mirror.c
 *	  Keeping a merge from a stream equal to its source, or refusing it.
 */
#include "postgres.h"

#include "access/transam.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/sql.h"
#include "base/text.h"
#include "capture/values.h"
#include "query/execute.h"
#include "query/lineage.h"
#include "query/stream_shape.h"
#include "run/mirror.h"
#include "target/changes.h"
#include "target/indexes.h"
#include "write/key.h"

#define CHANGE_TYPE_COLUMN "_change_type"
#define CHANGE_ID_COLUMN "_change_id"
#define IS_DELETE CHANGE_TYPE_COLUMN " OPERATOR(pg_catalog.=) 'DELETE'"

/* How a model uses one stream.  The lists hold the names of the stream's columns. */
typedef struct Usage
{
	Oid source;
	List *all;
	List *computed; /* those that are more than copied to the output */
	List *deciding; /* which rows there are, and under which key */
	List *key;
	List *payload;
	bool is_ordered; /* a key's last change wins */
	bool applies_deletes;
} Usage;

/* The stream's columns that these columns of the query come from. */
static List *
names_behind(const Select *select, const List *indexes, Oid source)
{
	List *names = NIL;
	ListCell *index;
	ListCell *cell;

	foreach(index, indexes)
		foreach(cell, lfirst_int(index) != NO_COLUMN
						  ? lineage_of_column(select, lfirst_int(index)).stream_inputs
						  : NIL)
		{
			const StreamInput *input = lfirst(cell);

			if (input->source == source && !text_list_contains(names, input->column))
				names = lappend(names, unconstify(char *, input->column));
		}
	return names;
}

static Usage
find_usage(const RunPlan *plan, const Select *select, Oid source)
{
	const WritePolicy *policy = &plan->job.policy;
	int width = plan->select->columns->natts;
	List *payload = list_difference_int(sql_first_columns(width),
										lappend_int(list_copy(policy->key), policy->latest_by));
	List *removal =
		names_behind(select, policy->has_removals ? list_make1_int(width) : NIL, source);
	Usage usage = {source, .key = names_behind(select, policy->key, source)};
	ListCell *cell;

	usage.payload = payload != NIL ? names_behind(select, payload, source) : usage.key;
	usage.deciding = list_copy(usage.key);
	usage.is_ordered = text_list_contains(
		names_behind(select, list_make1_int(policy->latest_by), source), CHANGE_ID_COLUMN);
	usage.applies_deletes = text_list_contains(removal, CHANGE_TYPE_COLUMN);
	foreach(cell, lineage_stream_inputs(select))
	{
		const StreamInput *input = lfirst(cell);
		char *name = unconstify(char *, input->column);

		if (input->source != source)
			continue;
		usage.all = lappend(usage.all, name);
		if (!input->is_copied)
			usage.computed = lappend(usage.computed, name);
		if (input->is_in_condition)
			usage.deciding = lappend(usage.deciding, name);
	}
	for (int i = 0; i < width; i++)
		if (layout_type_differs(plan->job.layout, i))
			usage.computed =
				list_concat(usage.computed, names_behind(select, list_make1_int(i), source));
	return usage;
}

/* Does a row of the stream become a key's one row?  The stream may only pick the keys to redo. */
static bool
stores_stream_rows(const Usage *usage)
{
	ListCell *cell;

	foreach(cell, text_list_contains(usage->key, CHANGE_ID_COLUMN) ? NIL : usage->payload)
		if (get_attnum(usage->source, lfirst(cell)) != InvalidAttrNumber ||
			text_equal(lfirst(cell), CHANGE_TYPE_COLUMN))
			return true;
	return false;
}

/* DDL */

static bool
holds_values(const RunPlan *plan, const char *column)
{
	return get_attnum(plan->model->target, column) != InvalidAttrNumber &&
		   sql_execute(psprintf("SELECT FROM %s WHERE %s IS DISTINCT FROM NULL LIMIT 1",
								sql_relation_name(plan->model->target), quote_identifier(column))) >
			   0;
}

static bool
adds_column(const RunPlan *plan)
{
	ListCell *cell;

	foreach(cell, plan->column_changes)
		if (((ColumnChange *) lfirst(cell))->stored == NULL)
			return true;
	return false;
}

/* May the target's old rows be wrong about this column of the source, though they have not changed?
 */
static bool
is_stale(const RunPlan *plan, const Usage *usage, const Backlog *backlog, const char *column)
{
	const char *origin = column;
	bool has_taken_name = false;
	ListCell *cell;

	foreach(cell, backlog->filled_columns)
		if (text_equal(((FilledColumn *) lfirst(cell))->name, column))
			return true;
	/* From the newest event back, to the name that the column had at the last run. */
	for (int i = list_length(backlog->column_events) - 1; i >= 0; i--)
	{
		const ColumnEvent *event = list_nth(backlog->column_events, i);

		has_taken_name |= text_equal(event->old_name, column);
		if (origin != NULL && text_equal(event->new_name, origin))
			origin = event->old_name;
	}
	if (!text_equal(origin, column) &&
		(has_taken_name || (origin == NULL ? holds_values(plan, column) : adds_column(plan))))
		return true;

	/* A stored enum follows the renaming of its label, but a text that was made from it does not.
	 */
	return backlog->has_altered_type && text_list_contains(usage->computed, column) &&
		   get_atttype(usage->source, get_attnum(usage->source, column)) >= FirstNormalObjectId;
}

bool
mirror_needs_reload(const RunPlan *plan, const Select *select, const Backlog *backlog)
{
	bool reloads = false;
	ListCell *cell;
	Usage usage;

	if (plan->options->strategy != STRATEGY_MERGE ||
		(backlog->other_count == 0 && backlog->column_events == NIL))
		return false;
	usage = find_usage(plan, select, backlog->consumer->capture.source);
	foreach(cell, stores_stream_rows(&usage) ? usage.all : NIL)
	{
		if (!is_stale(plan, &usage, backlog, lfirst(cell)))
			continue;
		if (!usage.is_ordered || text_list_contains(usage.deciding, lfirst(cell)))
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("DDL has changed column \"%s\" in the old rows of %s", (char *) lfirst(cell),
					   sql_relation_name(usage.source)),
				errdetail("A stream has no rows for that."),
				errhint(
					"Use incmodel_full_refresh. To keep the target's rows as they are, drop the model and register it with adopt=true."));
		reloads = true;
	}
	return reloads;
}

/* Keys */

/* SQL that is true of the source's rows whose key no constraint keeps unique; NULL if there are
 * none. */
static const char *
unguarded_rows(const Usage *usage)
{
	const char *condition = "true";
	ListCell *cell;
	ListCell *column;

	foreach(cell, indexes_existing(usage->source))
	{
		const IndexShape *index = lfirst(cell);
		bool is_in_key = index->is_plain && index->rejects_rows;
		List *nulls = NIL;

		foreach(column, is_in_key ? index->columns : NIL)
		{
			const char *name = get_attname(usage->source, (AttrNumber) lfirst_int(column), false);

			is_in_key &= text_list_contains(usage->key, name);
			nulls = lappend(nulls, psprintf("%s IS NULL", quote_identifier(name)));
		}
		if (is_in_key && (index->nulls_are_unique_too || index->is_primary))
			return NULL;
		if (is_in_key)
			condition = text_join(nulls, " OR ");
	}
	return condition;
}

static char *
describe_key(TupleTableSlot *row)
{
	return key_describe(row, sql_first_columns(row->tts_tupleDescriptor->natts));
}

static void
report_shared_key(TupleTableSlot *row, void *table)
{
	ereport(
		ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
		errmsg("the mirror's key is not unique in %s", (const char *) table),
		errdetail("Two rows have key %s, or had it for a moment.", describe_key(row)),
		errhint(
			"Give the source a primary key on those columns, and use incmodel_full_refresh. Or select "
			"from the table, with track_changes=true."));
}

static void
report_stored_delete(TupleTableSlot *row, void *table)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
		errmsg("the merge would store a DELETE from the stream of %s as if it were a row",
			   (const char *) table),
		errdetail("It has key %s.", describe_key(row)),
		errhint(
			"For a mirror, set latest_by='_change_id' and delete_when=\"_change_type = 'DELETE'\". To keep "
			"deleted rows, filter on _change_type or select a flag that is computed from it."));
}

void
mirror_check_stream(const RunPlan *plan, const Select *select, Oid source, Snapshot snapshot)
{
	char *table = sql_relation_name(source);
	List *quoted = NIL;
	const char *unguarded;
	const char *deleted;
	const char *key;
	ListCell *cell;
	Usage usage;

	if (plan->options->strategy != STRATEGY_MERGE)
		return;
	usage = find_usage(plan, select, source);
	foreach(cell, usage.key)
		quoted = lappend(quoted, pstrdup(quote_identifier(lfirst(cell))));
	if (!stores_stream_rows(&usage) || quoted == NIL)
		return;
	key = text_join(quoted, ", ");

	/* The keys for which a DELETE wins the merge. */
	deleted = psprintf(
		"SELECT %s FROM (SELECT %s * FROM %s ORDER BY %s, " CHANGE_ID_COLUMN
		" DESC) s WHERE " IS_DELETE,
		key, usage.is_ordered || usage.applies_deletes ? psprintf("DISTINCT ON (%s)", key) : "",
		stream_from_item(source, table), key);
	if (!text_list_contains(usage.computed, CHANGE_TYPE_COLUMN))
		execute_select(select_analyze(deleted, NULL), snapshot, false, report_stored_delete, table);

	/* A mirror goes wrong only if the source has a key twice, or still has it after that DELETE. */
	unguarded = usage.applies_deletes ? unguarded_rows(&usage) : NULL;
	if (unguarded != NULL)
		execute_select(
			select_analyze(
				psprintf("SELECT * FROM (SELECT %s FROM %s UNION ALL %s) k WHERE %s GROUP BY %s "
						 "HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 1",
						 key, table, deleted, unguarded, key),
				NULL),
			snapshot, false, report_shared_key, table);
}
