/*
 * group_set.c
 *	  A set of groups of a model's rows, and reading the rows that belong to them.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"

#include "base/list.h"
#include "base/literals.h"
#include "base/text.h"
#include "feed/group_set.h"
#include "feed/narrowing.h"
#include "feed/selects.h"
#include "query/execute.h"
#include "query/scan.h"
#include "write/key.h"

#define KEYS "incmodel_groups"
#define OTHER_KEYS "incmodel_other_groups"
#define OWN_KEY "incmodel_own_key"
#define KEY_COLUMN "incmodel_key_%d"

List *
group_set_columns_of(const WritePolicy *policy)
{
	return policy->scope == SCOPE_WINDOWS ? list_make1_int(policy->window_column) : policy->key;
}

GroupSet *
group_set_create(const Reading *reading, const List *columns)
{
	const WriteJob *job = &reading->plan->job;
	GroupSet *set = palloc(sizeof(GroupSet));
	TupleDesc desc;

	*set = (GroupSet){reading, columns != NIL ? columns : group_set_columns_of(&job->policy),
					  .context = CurrentMemoryContext};
	if (columns == NIL && job->policy.scope == SCOPE_WINDOWS)
	{
		set->windows = window_set_create(job->policy.windows->calendar);
		return set;
	}
	desc = CreateTemplateTupleDesc(list_length(set->columns));
	foreach_int(column, set->columns)
	{
		Form_pg_attribute value = TupleDescAttr(job->layout->columns, column);
		AttrNumber number = (AttrNumber) (foreach_current_index(column) + 1);

		TupleDescInitEntry(desc, number, psprintf(KEY_COLUMN, column), value->atttypid,
						   value->atttypmod, 0);
		TupleDescInitEntryCollation(desc, number, value->attcollation);
	}
	set->keys = spool_begin(desc);
	return set;
}

void
group_set_end(GroupSet *set)
{
	if (set->keys != NULL)
		spool_end(set->keys);
}

bool
group_set_is_empty(const GroupSet *set)
{
	return set->windows != NULL ? window_set_list(set->windows) == NIL : set->keys->count == 0;
}

static void
add_values(GroupSet *set, Datum *values, bool *nulls)
{
	MemoryContext previous;

	if (set->windows != NULL)
	{
		(void) window_set_add(set->windows, values[0], nulls[0]);
		return;
	}
	spool_put_values(set->keys, values, nulls);
	previous = MemoryContextSwitchTo(set->context);
	set->patterns = key_add_nulls(set->patterns, nulls, list_length(set->columns));
	MemoryContextSwitchTo(previous);
}

void
group_set_add(TupleTableSlot *values, void *set)
{
	slot_getallattrs(values);
	add_values(set, values->tts_values, values->tts_isnull);
}

const char *
group_set_select_list(const RunPlan *plan, const List *columns, TupleDesc from)
{
	List *items = NIL;

	foreach_int(column, columns)
		items = lappend(
			items, psprintf("%s AS " KEY_COLUMN,
							selects_in_type(from, TupleDescAttr(plan->job.layout->columns, column)),
							column));
	return text_join(items, ", ");
}

static void
add_converted_row(TupleTableSlot *row, void *state)
{
	GroupSet *set = state;
	Datum values[INDEX_MAX_KEYS] = {0};
	bool nulls[INDEX_MAX_KEYS] = {false};

	foreach_int(column, set->columns)
		values[foreach_current_index(column)] =
			slot_getattr(row, column + 1, &nulls[foreach_current_index(column)]);
	add_values(set, values, nulls);
}

static void
give_to_both(TupleTableSlot *row, void *state)
{
	const RowSink *sinks = state;

	sinks[0].callback(row, sinks[0].state);
	sinks[1].callback(row, sinks[1].state);
}

RowSink
group_set_collect(GroupSet *set, RowSink next)
{
	const WriteJob *job = set->reading->job;
	RowSink *sinks = palloc(2 * sizeof(RowSink));

	sinks[0] = (RowSink){add_converted_row, set};
	sinks[1] = next;
	foreach_int(column, set->columns)
		if (layout_needs_cast(job->layout, column) && sinks[0].state == set)
			sinks[0] = cast_rows(job, job->layout->columns, sinks[0]);
	return next.callback != NULL ? (RowSink){give_to_both, sinks} : sinks[0];
}

void
group_set_add_listed(GroupSet *set)
{
	const WritePolicy *policy = &set->reading->plan->job.policy;
	ListCell *column;
	ListCell *value;

	if (set->windows != NULL)
		set->windows = window_set_copy(policy->windows);
	foreach_ptr(const List, listed, policy->listed_keys)
	{
		List *items = NIL;

		foreach_int(index, set->columns)
			forboth(value, listed, column, policy->listed_columns)
				if (lfirst_int(column) == index)
					items = lappend(items, lfirst(value));
		sql_for_each_row(psprintf("SELECT %s", text_join(items, ", ")), group_set_add, set);
	}
}

static Node *
in_type_of(Node *value, Form_pg_attribute column)
{
	return coerce_to_target_type(NULL, value, exprType(value), column->atttypid, column->atttypmod,
								 COERCION_EXPLICIT, COERCE_IMPLICIT_CAST, -1);
}

void
group_set_add_scan(GroupSet *set, const Occurrence *occurrence, const List *values, Expr *condition)
{
	const RunPlan *plan = set->reading->plan;
	List *outputs = NIL;

	foreach_int(column, set->columns)
	{
		Node *value = copyObject((Node *) list_nth(values, foreach_current_index(column)));

		outputs = lappend(
			outputs, in_type_of(in_type_of(value, TupleDescAttr(plan->job.layout->query, column)),
								TupleDescAttr(plan->job.layout->columns, column)));
	}
	scan_table(occurrence, outputs, condition, set->reading->horizon.snapshot, group_set_add, set);
}

/* Replaces the keys by the result of a query on them. */
static void
requery(GroupSet *set, const char *sql)
{
	Spool *before = set->keys;

	spool_publish(before, KEYS);
	set->keys = spool_begin(before->desc);
	set->patterns = NIL;
	sql_for_each_row(sql, group_set_add, set);
	spool_withdraw(before, KEYS);
}

void
group_set_subtract(GroupSet *set, GroupSet *other)
{
	spool_publish(other->keys, OTHER_KEYS);
	if (set->keys->count > 0 && other->keys->count > 0)
		requery(set, "TABLE " KEYS " EXCEPT TABLE " OTHER_KEYS);
	spool_withdraw(other->keys, OTHER_KEYS);
}

typedef struct GroupReader
{
	const GroupSet *set;
	const Select *from;
	const char *select_list;
	const char *condition;
	RowSink sink;
} GroupReader;

static void
execute(const GroupReader *reader, const Select *select)
{
	execute_select(select, reader->set->reading->horizon.snapshot, true, reader->sink.callback,
				   reader->sink.state);
}

static List *
group_values(const GroupReader *reader)
{
	List *values = NIL;

	foreach_int(column, reader->set->columns)
		values = lappend(
			values, selects_in_type(
						reader->from->columns,
						TupleDescAttr(reader->set->reading->plan->job.layout->columns, column)));
	return values;
}

static void
read_where(const GroupReader *reader, const char *condition)
{
	execute(reader, selects_where(reader->select_list, reader->from,
								  psprintf("%s AND (%s)", reader->condition, condition)));
}

static void
read_chunk(const Chunk *chunk, void *state)
{
	const GroupReader *reader = state;

	read_where(reader, literals_match(chunk, sql_first_columns(list_length(reader->set->columns)),
									  group_values(reader)));
}

/* A query that goes to other servers cannot name the spool. */
static void
read_by_value(GroupReader *reader)
{
	Spool *distinct;

	spool_publish(reader->set->keys, KEYS);
	distinct = spool_query(reader->set->keys->desc, "SELECT DISTINCT * FROM " KEYS);
	spool_unpublish(KEYS);
	literals_for_each_chunk(distinct, read_chunk, reader);
	spool_end(distinct);
}

static void
read_by_join(const GroupReader *reader)
{
	const GroupSet *set = reader->set;

	foreach_int(pattern, set->patterns)
		execute(
			reader,
			select_analyze_around(
				psprintf(
					"SELECT %s FROM %s, LATERAL (SELECT %s) AS " OWN_KEY
					" WHERE %s AND EXISTS (SELECT FROM " KEYS " WHERE %s)",
					reader->select_list, select_as_subquery(reader->from, SOURCE_ALIAS),
					group_set_select_list(set->reading->plan, set->columns, reader->from->columns),
					reader->condition,
					key_match_sql(set->keys->desc, sql_first_columns(list_length(set->columns)),
								  pattern, OWN_KEY, KEYS)),
				reader->from, SOURCE_ALIAS, spool_as_relation(set->keys, KEYS)));
}

void
group_set_read(const GroupSet *set, const Select *from, const char *select_list,
			   const char *condition, RowSink sink)
{
	const RunPlan *plan = set->reading->plan;
	GroupReader reader = {set, from, select_list, condition != NULL ? condition : "true", sink};

	if (group_set_is_empty(set))
		return;
	if (set->windows != NULL)
	{
		reader.from = narrowing_to_windows(
			from, TupleDescAttr(plan->job.layout->columns, linitial_int(set->columns)),
			set->windows, NULL);
		read_where(&reader, window_set_condition(set->windows, linitial(group_values(&reader))));
	}
	else if (select_is_distributed(from) ||
			 (plan->target.has_foreign_partitions &&
			  list_member_oid(lineage_tables(from), plan->model->target)))
		read_by_value(&reader);
	else
	{
		reader.from = narrowing_to_keys(from, plan->job.layout->columns, set->columns, set->keys);
		read_by_join(&reader);
	}
}

const Select *
group_set_target(const RunPlan *plan)
{
	return select_analyze(psprintf("SELECT * FROM %s", sql_relation_name(plan->model->target)),
						  NULL);
}
