/*
 * late_changes.c
 *	  Refusing a change that a stream of the same transaction has already run past.
 *
 * A statement's rows are logged once it is over, and so after those of a statement that it caused.
 * A run in between would consume the later change first.  That run cannot tell, since the server
 * does not show which triggers have yet to fire; so the statement fails, and takes the run with it.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "base/list.h"
#include "base/sql.h"
#include "capture/late_changes.h"

typedef struct Consumption
{
	int32 capture_id;
	int32 last_command;
	bool has_frozen_rows;
	int32 last_frozen_deletion; /* the command that has since deleted a frozen row */
} Consumption;

/* In TopTransactionContext.  A run that was rolled back still counts. */
static List *consumptions = NIL;

static void
forget_consumptions(void *unused)
{
	consumptions = NIL;
}

static Consumption *
find_consumption(int32 capture_id)
{
	foreach_ptr(Consumption, consumption, consumptions)
		if (consumption->capture_id == capture_id)
			return consumption;
	return NULL;
}

static Consumption *
add_consumption(int32 capture_id)
{
	static MemoryContextCallback forgetting = {forget_consumptions};
	MemoryContext previous = MemoryContextSwitchTo(TopTransactionContext);
	Consumption *consumption = palloc(sizeof(Consumption));
	bool is_first = consumptions == NIL;

	*consumption = (Consumption){capture_id, NO_COMMAND, false, NO_COMMAND};
	consumptions = lappend(consumptions, consumption);
	if (is_first)
		MemoryContextRegisterResetCallback(TopTransactionContext, &forgetting);
	MemoryContextSwitchTo(previous);
	return consumption;
}

void
late_changes_note(int32 capture_id, int32 last_command, bool has_frozen_rows)
{
	Consumption *consumption = find_consumption(capture_id);

	if (consumption == NULL)
		consumption = add_consumption(capture_id);
	consumption->last_command = Max(consumption->last_command, last_command);
	consumption->has_frozen_rows |= has_frozen_rows;
}

void
late_changes_check(const Change *change, Oid relation)
{
	Consumption *consumption = find_consumption(change->capture_id);

	if (consumption == NULL)
		return;
	if (change->command < consumption->last_command)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("a stream of %s was run inside this statement, and got later changes first",
				   sql_relation_name(relation)),
			errhint(
				"Run the model after the statement, as from a constraint trigger that is INITIALLY DEFERRED."));
	if (!consumption->has_frozen_rows || change->old_row_command != FREEZING_COMMAND)
		return;

	/* Frozen rows forget their command, so what this COPY deleted may be its own row or not. */
	if (change->kind != CHANGE_INSERT)
		consumption->last_frozen_deletion = Max(consumption->last_frozen_deletion, change->command);
	else if (change->command < consumption->last_frozen_deletion)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot change frozen rows of %s during a COPY FREEZE, once a stream has some",
				   sql_relation_name(relation)),
			errhint("Run the model after the last COPY, or leave out FREEZE."));
}
