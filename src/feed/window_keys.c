/*
 * window_keys.c
 *	  Telling a key that has moved to another window from one that is in two.
 */
#include "postgres.h"

#include "feed/narrowing.h"
#include "feed/selects.h"
#include "feed/window_keys.h"
#include "query/flatten.h"
#include "query/unique.h"
#include "write/key.h"

bool
window_keys_need_check(const RunPlan *plan, int column)
{
	const List *key = plan->job.policy.key;
	Select *flat;

	if (key == NIL || list_member_int(key, column) || plan->options->as_loaded ||
		plan->request->batch == NULL)
		return false;
	flat = flatten_select(plan->rendered);
	return flat == NULL || !unique_is_proven(flat->query, selects_rendered_columns(plan, key));
}

typedef struct Elsewhere
{
	GroupSet *keys;
	WindowSet *windows;
} Elsewhere;

/* The row has the key, and then its event time. */
static void
note_stored(TupleTableSlot *row, void *state)
{
	const Elsewhere *elsewhere = state;
	int time = list_length(elsewhere->keys->columns);

	group_set_add(row, elsewhere->keys);
	(void) window_set_add(elsewhere->windows, row->tts_values[time], row->tts_isnull[time]);
}

static void
report_key(TupleTableSlot *row, void *unused)
{
	ereport(
		ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
		errmsg("the query returns one unique_key in two windows"),
		errdetail("Key %s is in another window too.",
				  key_describe(row, sql_first_columns(row->tts_tupleDescriptor->natts))),
		errhint(
			"Remove the duplicates, or add the event time to the key. With as_loaded=true, the window that is loaded last keeps it."));
}

void
window_keys_check(GroupSet *keys, int column, Window batch)
{
	const RunPlan *plan = keys->reading->plan;
	Calendar calendar = plan->job.policy.windows->calendar;
	Form_pg_attribute time = TupleDescAttr(plan->job.layout->columns, column);
	const Select *target = group_set_target(plan);
	const char *stored_time = selects_in_type(target->columns, time);
	Elsewhere elsewhere = {group_set_create(keys->reading, keys->columns),
						   window_set_create(calendar)};

	group_set_read(keys, target,
				   psprintf("%s, %s", group_set_select_list(plan, keys->columns, target->columns),
							stored_time),
				   psprintf("NOT (%s)", calendar_condition(calendar, stored_time, batch)),
				   (RowSink){note_stored, &elsewhere});
	if (!group_set_is_empty(elsewhere.keys))
		group_set_read(
			elsewhere.keys, narrowing_to_windows(plan->rendered, time, elsewhere.windows, NULL),
			sql_columns(SOURCE_ALIAS, plan->select->columns, keys->columns),
			window_set_condition(elsewhere.windows,
								 sql_column(SOURCE_ALIAS, plan->select->columns, column)),
			(RowSink){report_key});
	group_set_end(elsewhere.keys);
	group_set_end(keys);
}
