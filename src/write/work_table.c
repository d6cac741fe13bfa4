/*
 * work_table.c
 *	  The candidates of the pushdown writer, in a table whose shards lie beside the target's.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/activity.h"
#include "base/attempt.h"
#include "base/citus.h"
#include "base/compat.h"
#include "base/list.h"
#include "base/text.h"
#include "query/flatten.h"
#include "write/cast.h"
#include "write/key.h"
#include "write/work_table.h"

List *
work_table_risky_columns(const RowLayout *layout)
{
	List *columns = NIL;

	for (int i = 0; i < layout->columns->natts; i++)
		if (layout_needs_cast(layout, i) &&
			cast_may_lose(TupleDescAttr(layout->query, i), TupleDescAttr(layout->columns, i)))
			columns = lappend_int(columns, i);
	return columns;
}

/* Sessions that load batches at the same time would wait for each other's use of one name. */
static char *
bare_name(const WriteJob *job)
{
	return psprintf("incmodel_work_%u_%d", job->target, MyProcPid);
}

static void
create_table(void *state)
{
	const WorkTable *work = state;
	const WriteJob *job = work->job;
	TupleDesc columns = job->layout->columns;
	List *definitions = list_make1(IS_MARKER " pg_catalog.bool");

	for (int i = 0; i < columns->natts; i++)
		definitions = lappend(definitions, psprintf("%s %s", sql_column(NULL, columns, i),
													sql_column_type(TupleDescAttr(columns, i))));
	foreach_int(column, work_table_risky_columns(job->layout))
		definitions = lappend(definitions,
							  psprintf(UNCAST_COLUMN " %s", column,
									   sql_column_type(TupleDescAttr(job->layout->query, column))));
	sql_execute(psprintf("CREATE UNLOGGED TABLE %s (%s) USING heap", work->name,
						 text_join(definitions, ", ")));
	if (job->distributed_by != NO_COLUMN)
		citus_distribute(get_relname_relid(bare_name(job), get_rel_namespace(job->target)),
						 NameStr(TupleDescAttr(columns, job->distributed_by)->attname),
						 job->target);
}

WorkTable *
work_table_create(const WriteJob *job, Snapshot snapshot)
{
	TupleDesc columns = job->layout->columns;
	const char *schema = get_namespace_name(get_rel_namespace(job->target));
	WorkTable *work = palloc(sizeof(WorkTable));
	ErrorData *error;

	*work = (WorkTable){job, quote_qualified_identifier(schema, bare_name(job)),
						sql_columns(NULL, columns, sql_first_columns(columns->natts)), snapshot};
	error = attempt_to_learn(create_table, work);
	if (error == NULL)
		return work;
	warnings_add(job->warnings,
				 psprintf("the run is not pushed down, because it cannot create a work table: %s",
						  error->message),
				 "If that is to last, set incmodel.pushdown to off.");
	return NULL;
}

void
work_table_drop(WorkTable *work)
{
	sql_execute(psprintf("DROP TABLE %s", work->name));
}

char *
work_table_source(const WorkTable *work, const List *columns)
{
	TupleDesc query = work->job->layout->query;
	List *nulls = NIL;

	foreach_int(column, columns)
		nulls = lappend(nulls, sql_cast("NULL", TupleDescAttr(query, column)));
	return psprintf("(SELECT %s) AS " SOURCE_ALIAS " (%s)", text_join(nulls, ", "),
					sql_columns(NULL, query, columns));
}

static bool
put_in_place(Node *node, void *rows)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, put_in_place, rows, QTW_EXAMINE_RTES_BEFORE);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, put_in_place, rows);
	if (((RangeTblEntry *) node)->rtekind != RTE_SUBQUERY ||
		strcmp(((RangeTblEntry *) node)->eref->aliasname, SOURCE_ALIAS) != 0)
		return false;
	((RangeTblEntry *) node)->subquery = rows;
	return true;
}

/* Citus would gather the rows of a WITH query on the coordinator. */
static Query *
without_ctes(const Query *rows)
{
	Query *flat = copyObject(unconstify(Query *, rows));

	return flatten_ctes_to_run(flat) ? flat : copyObject(unconstify(Query *, rows));
}

/* The feeds edit a query's tree, and the text of that would lose the privileges of its views. */
int64
work_table_execute(const WorkTable *work, const char *sql, const Query *rows)
{
	Query *statement =
		linitial_node(Query, pg_analyze_and_rewrite_fixedparams(
								 linitial_node(RawStmt, pg_parse_query(sql)), sql, NULL, 0, NULL));
	QueryDesc *query;
	int64 count;

	if (!put_in_place((Node *) statement, without_ctes(rows)))
		elog(ERROR, "statement has no place for the query: %s", sql);
	CommandCounterIncrement();
	PushCopiedSnapshot(work->snapshot);
	UpdateActiveSnapshotCommandId();
	query = CreateQueryDesc(pg_plan_query(statement, sql, 0, NULL), sql, GetActiveSnapshot(),
							InvalidSnapshot, None_Receiver, NULL, NULL, 0);
	ExecutorStart(query, 0);
	compat_executor_run(query);
	count = (int64) query->estate->es_processed;
	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
	PopActiveSnapshot();
	return count;
}

void
work_table_add(WorkTable *work, const Query *rows, const char *condition)
{
	const RowLayout *layout = work->job->layout;
	List *names = list_make1(unconstify(char *, work->columns));
	List *values = NIL;
	int64 count;

	for (int i = 0; i < layout->columns->natts; i++)
	{
		char *value = sql_column(SOURCE_ALIAS, layout->query, i);

		values = lappend(values, layout_needs_cast(layout, i)
									 ? sql_cast(value, TupleDescAttr(layout->columns, i))
									 : value);
	}
	foreach_int(column, work_table_risky_columns(layout))
	{
		names = lappend(names, psprintf(UNCAST_COLUMN, column));
		values = lappend(values, sql_column(SOURCE_ALIAS, layout->query, column));
	}
	count = work_table_execute(
		work,
		psprintf("INSERT INTO %s (%s) SELECT %s FROM %s WHERE %s", work->name,
				 text_join(names, ", "), text_join(values, ", "),
				 work_table_source(work, sql_first_columns(layout->columns->natts)), condition),
		rows);
	work->candidates += count;
	activity_count(&activity.rows_read, count);
}

void
work_table_add_markers(WorkTable *work, const Query *rows, const List *columns)
{
	const char *names = sql_columns(NULL, work->job->layout->columns, columns);

	work->has_markers |=
		work_table_execute(work,
						   psprintf("INSERT INTO %s (" IS_MARKER ", %s) SELECT true, %s FROM %s",
									work->name, names, names, work_table_source(work, columns)),
						   rows) > 0;
}

void
work_table_discard(WorkTable *work, const char *condition)
{
	work->candidates -= (int64) sql_execute(psprintf("DELETE FROM %s AS " SOURCE_ALIAS
													 " WHERE " IS_MARKER " IS NULL AND %s",
													 work->name, condition));
}

void
work_table_discard_markers(WorkTable *work)
{
	if (work->has_markers)
		sql_execute(psprintf("DELETE FROM %s WHERE " IS_MARKER, work->name));
	work->has_markers = false;
}

void
work_table_read(const WorkTable *work, const char *clause, RowCallback callback, void *state)
{
	sql_for_each_row(
		psprintf("SELECT %s FROM %s AS " SOURCE_ALIAS " %s", work->columns, work->name, clause),
		callback, state);
}

/* The distribution column is never NULL. */
static List *
nullable_columns(const WorkTable *work, const List *key)
{
	return list_difference_int(key, list_make1_int(work->job->distributed_by));
}

static char *
has_null(const WorkTable *work, const List *key, const char *alias)
{
	List *conditions = NIL;

	foreach_int(column, nullable_columns(work, key))
		conditions =
			lappend(conditions, psprintf("%s IS NOT DISTINCT FROM NULL",
										 sql_column(alias, work->job->layout->columns, column)));
	return psprintf("(%s)", text_join(conditions, " OR "));
}

/*
 * Arrays are equal where both have a NULL, and a join can hash them.  Records would do as well, but
 * Citus writes their comparison out as one of the columns.
 */
static char *
match_with_nulls(const WorkTable *work, const List *key)
{
	TupleDesc columns = work->job->layout->columns;
	List *conditions =
		list_make2(has_null(work, key, DEST_ALIAS), has_null(work, key, SOURCE_ALIAS));

	foreach_int(column, key)
	{
		const char *left = sql_column(DEST_ALIAS, columns, column);
		const char *right = sql_column(SOURCE_ALIAS, columns, column);

		conditions =
			lappend(conditions, column == work->job->distributed_by
									? key_match_sql(columns, list_make1_int(column), KEY_NO_NULLS,
													DEST_ALIAS, SOURCE_ALIAS)
									: psprintf("ARRAY[%s] OPERATOR(pg_catalog.=) ARRAY[%s] AND "
											   "(%s IS NULL) OPERATOR(pg_catalog.=) (%s IS NULL)",
											   left, right, left, right));
	}
	return text_join(conditions, " AND ");
}

List *
work_table_all_matches(const WorkTable *work, const List *key)
{
	List *matches = list_make1(
		key_match_sql(work->job->layout->columns, key, KEY_NO_NULLS, DEST_ALIAS, SOURCE_ALIAS));

	return nullable_columns(work, key) != NIL ? lappend(matches, match_with_nulls(work, key))
											  : matches;
}

List *
work_table_matches(const WorkTable *work, const List *key)
{
	List *matches = work_table_all_matches(work, key);

	if (list_length(matches) > 1 &&
		sql_execute(psprintf("SELECT FROM %s WHERE %s LIMIT 1", work->name,
							 has_null(work, key, NULL))) == 0)
		return list_truncate(matches, 1);
	return matches;
}
