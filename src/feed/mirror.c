/*
 * mirror.c
 *	  Keeping a merge from a stream equal to its source, or refusing it.
 */
#include "postgres.h"

#include "access/transam.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "capture/values.h"
#include "feed/history.h"
#include "feed/mirror.h"
#include "feed/stream_rows.h"
#include "model/columns.h"
#include "query/execute.h"
#include "query/lineage.h"
#include "query/stream_shape.h"
#include "target/changes.h"
#include "target/indexes.h"
#include "write/key.h"

#define CHANGE_TYPE_COLUMN "_change_type"
#define CHANGE_ID_COLUMN "_change_id"
#define REMOVES "incmodel_removes"
#define REMOVED_KEYS "incmodel_removed_keys"
#define IS_DELETE CHANGE_TYPE_COLUMN " OPERATOR(pg_catalog.=) 'DELETE'"

/* How a model uses one stream.  The lists hold the names of the stream's columns. */
typedef struct Usage
{
	Oid source;
	List *all;
	List *computed; /* those that are more than copied to the output */
	List *deciding; /* which rows there are, and under which key */
	List *key;
	List *payload; /* NIL for a history, whose rows are the changes themselves */
	bool has_computed_key;
	bool is_ordered; /* a key's last change wins */
	bool applies_deletes;
} Usage;

/* The stream's columns that these columns of the query come from. */
static List *
names_behind(const Select *select, const List *indexes, Oid source)
{
	List *names = NIL;

	foreach_int(index, indexes)
		foreach_ptr(const StreamInput, input,
					index != NO_COLUMN ? lineage_of_column(select, index).stream_inputs : NIL)
			if (input->source == source && !text_list_contains(names, input->column))
				names = lappend(names, unconstify(char *, input->column));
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

	if (!history_is_written(plan))
		usage.payload = payload != NIL ? names_behind(select, payload, source) : usage.key;
	usage.deciding = list_copy(usage.key);
	usage.is_ordered = text_list_contains(
		names_behind(select, list_make1_int(policy->latest_by), source), CHANGE_ID_COLUMN);
	usage.applies_deletes = text_list_contains(removal, CHANGE_TYPE_COLUMN);
	foreach_ptr(const StreamInput, input, lineage_stream_inputs(select))
	{
		char *name = unconstify(char *, input->column);

		if (input->source != source)
			continue;
		usage.all = lappend(usage.all, name);
		if (!input->is_copied)
			usage.computed = lappend(usage.computed, name);
		if (input->is_in_condition)
			usage.deciding = lappend(usage.deciding, name);
	}
	foreach_int(column, policy->key)
		foreach(cell, lineage_of_column(select, column).stream_inputs)
			usage.has_computed_key |= !((StreamInput *) lfirst(cell))->is_copied;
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

	foreach(cell, usage->payload)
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

/* The stream's columns behind those that the run adds to the target. */
static List *
newly_stored(const RunPlan *plan, Oid source)
{
	List *added = NIL;

	foreach_ptr(ColumnChange, change, plan->column_changes)
		if (change->stored == NULL)
			added = lappend_int(added, columns_find_exact(plan->select->columns, change->name));
	return names_behind(plan->select, added, source);
}

/* The name that a column of the source had at the last run, or NULL if it is newer. */
static const char *
former_name(const Backlog *backlog, const char *column)
{
	for (int i = list_length(backlog->column_events) - 1; i >= 0 && column != NULL; i--)
	{
		const ColumnEvent *event = list_nth(backlog->column_events, i);

		if (text_equal(event->new_name, column))
			column = event->old_name;
	}
	return column;
}

/*
 * May the target's old rows be wrong about this column of the source, though they have not changed?
 */
static bool
is_stale(const RunPlan *plan, const Usage *usage, const Backlog *backlog, const char *column)
{
	const char *origin = former_name(backlog, column);

	foreach_ptr(FilledColumn, filled, backlog->filled_columns)
		if (text_equal(filled->name, column))
			return true;
	foreach_ptr(ColumnEvent, event, text_equal(origin, column) ? NIL : backlog->column_events)
		if (text_equal(event->old_name, column))
			return true;
	if (!text_equal(origin, column) &&
		(origin == NULL ? holds_values(plan, column)
						: text_list_contains(newly_stored(plan, usage->source), column)))
		return true;

	/*
	 * A stored enum follows the renaming of its label, but a text that was made from it does not.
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
		(backlog->other_count == 0 && backlog->column_events == NIL && plan->column_changes == NIL))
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

	/* The old rows of a mirror also get a column that the source has had for longer. */
	foreach(cell,
			usage.is_ordered && stores_stream_rows(&usage) ? newly_stored(plan, usage.source) : NIL)
		reloads |= former_name(backlog, lfirst(cell)) != NULL;
	return reloads;
}

/* Keys */

/* A constraint says nothing of a value that is computed from its columns, or of their NULLs. */
static bool
key_is_guarded(const Usage *usage)
{
	foreach_ptr(const IndexShape, index,
				usage->has_computed_key ? NIL : indexes_existing(usage->source))
	{
		bool is_in_key = index->is_plain && index->rejects_rows;
		List *nulls = NIL;

		foreach_int(column, is_in_key ? index->columns : NIL)
		{
			const char *name = get_attname(usage->source, (AttrNumber) column, false);

			is_in_key &= text_list_contains(usage->key, name);
			nulls = lappend(nulls, psprintf("%s IS NULL", quote_identifier(name)));
		}
		if (is_in_key && (index->nulls_are_unique_too || index->is_primary ||
						  sql_execute(psprintf("SELECT FROM %s WHERE %s LIMIT 1",
											   sql_relation_name(usage->source),
											   text_join(nulls, " OR "))) == 0))
			return true;
	}
	return false;
}

static const char *
quoted_list(const List *names)
{
	List *quoted = NIL;
	ListCell *cell;

	foreach(cell, names)
		quoted = lappend(quoted, pstrdup(quote_identifier(lfirst(cell))));
	return text_join(quoted, ", ");
}

/* The candidates as an item of a FROM list, whose last column is called REMOVES. */
static char *
candidates(const RunPlan *plan, const Select *select)
{
	TupleDesc columns = plan->select->columns;

	return psprintf("%s (%s, " REMOVES ")", select_as_subquery(select, SOURCE_ALIAS),
					sql_columns(NULL, columns, sql_first_columns(columns->natts)));
}

static void
close_all(const List *streams)
{
	ListCell *cell;

	foreach(cell, streams)
		stream_rows_close(lfirst(cell));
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
mirror_check_deletes(const RunPlan *plan, const Select *select, Oid source, Snapshot snapshot)
{
	char *table = sql_relation_name(source);
	const char *key;
	Usage usage;

	if (plan->options->strategy != STRATEGY_MERGE)
		return;
	usage = find_usage(plan, select, source);
	if (!stores_stream_rows(&usage) || usage.key == NIL ||
		text_list_contains(usage.computed, CHANGE_TYPE_COLUMN))
		return;

	/* If a key's last change wins, the first half of an update does no harm. */
	key = quoted_list(usage.key);
	execute_select(
		select_analyze(psprintf("SELECT %s FROM (SELECT %s * FROM %s ORDER BY %s, " CHANGE_ID_COLUMN
								" DESC) s WHERE " IS_DELETE,
								key, usage.is_ordered ? psprintf("DISTINCT ON (%s)", key) : "",
								stream_from_item(source, table), key),
					   NULL),
		snapshot, false, report_stored_delete, table);
}

/* A mirror goes wrong only if its whole query has a key twice, or has one that the run removes. */
void
mirror_check_key(const RunPlan *plan, const Select *select, Snapshot snapshot)
{
	const WritePolicy *policy = &plan->job.policy;
	List *sources = plan->options->strategy == STRATEGY_MERGE && policy->has_removals
						? lineage_streams(select)
						: NIL;
	const char *key = sql_columns(NULL, plan->select->columns, policy->key);
	char *unguarded = NULL;
	List *tables = NIL;
	Select *removing;
	Spool *removed;

	foreach_oid(oid, sources)
	{
		Usage usage = find_usage(plan, select, oid);

		if (usage.applies_deletes && usage.key != NIL && stores_stream_rows(&usage) &&
			!key_is_guarded(&usage))
			unguarded = sql_relation_name(usage.source);
	}
	if (unguarded == NULL)
		return;

	removing = select_analyze(
		psprintf(
			"SELECT %s FROM (SELECT DISTINCT ON (%s) * FROM %s ORDER BY %s, %s DESC NULLS LAST) s WHERE " REMOVES,
			key, key, candidates(plan, select), key,
			policy->latest_by != NO_COLUMN
				? sql_column(NULL, plan->select->columns, policy->latest_by)
				: REMOVES),
		NULL);
	removed = spool_begin(removing->columns);
	execute_select(removing, snapshot, false, spool_keep_row, removed);
	foreach_oid(source, sources)
		tables = lappend(tables, stream_rows_open_rows(source, "true", snapshot));
	execute_select(
		select_analyze(psprintf("SELECT * FROM (SELECT %s FROM %s WHERE NOT " REMOVES
								" UNION ALL TABLE " REMOVED_KEYS ") k "
								"GROUP BY %s HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 1",
								key, candidates(plan, select), key),
					   spool_as_relation(removed, REMOVED_KEYS)),
		snapshot, false, report_shared_key, unguarded);
	close_all(tables);
	spool_end(removed);
}

void
mirror_recall_removals(const RunPlan *plan, const Select *select, Snapshot snapshot,
					   RowCallback sink, void *sink_state)
{
	const WritePolicy *policy = &plan->job.policy;
	List *tables = NIL;

	foreach_oid(source, policy->has_removals && policy->latest_by != NO_COLUMN
							? lineage_streams(select)
							: NIL)
	{
		Usage usage = find_usage(plan, select, source);
		const char *key = quoted_list(usage.key);

		if (usage.is_ordered || usage.applies_deletes || !stores_stream_rows(&usage) ||
			usage.key == NIL)
			continue;

		/* The columns behind a computed key do not find all of its rows. */
		tables = lappend(
			tables,
			stream_rows_open_rows(
				usage.source,
				usage.has_computed_key
					? "true"
					: psprintf("(%s) IN (SELECT %s FROM %s)", key, key,
							   stream_from_item(usage.source, sql_relation_name(usage.source))),
				snapshot));
	}
	if (tables != NIL)
		execute_select(
			select_analyze(psprintf("SELECT * FROM %s WHERE " REMOVES, candidates(plan, select)),
						   NULL),
			snapshot, false, sink, sink_state);
	close_all(tables);
}
