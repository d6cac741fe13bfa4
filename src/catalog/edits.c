/*
 * edits.c
 *	  The transactions that have written to a tracked target since its last run.
 *
 * Each has a row of its own, so that an editor waits neither for a run nor for another editor.
 */
#include "postgres.h"

#include "catalog/edits.h"
#include "catalog/statement.h"

#define OWN_ROW "model_id = $1 AND transaction = pg_current_xact_id_if_assigned()"

/* A restored row could have this transaction's number, and then says the same. */
void
catalog_note_edit(int32 model_id)
{
	static Statement note = {"INSERT INTO incmodel.edit SELECT $1, pg_current_xact_id() "
							 "WHERE NOT EXISTS (SELECT FROM incmodel.edit WHERE " OWN_ROW ")"};

	STATEMENT_EXECUTE(&note, argument_int(model_id));
}

bool
catalog_has_edits(int32 model_id, Snapshot snapshot)
{
	static Statement find = {"SELECT FROM incmodel.edit WHERE model_id = $1 LIMIT 1"};
	Argument argument = argument_int(model_id);

	return statement_execute(&find, snapshot, &argument, 1) > 0;
}

void
catalog_forget_edits(int32 model_id, Snapshot snapshot)
{
	static Statement forget = {"DELETE FROM incmodel.edit WHERE model_id = $1"};
	Argument argument = argument_int(model_id);

	statement_execute(&forget, snapshot, &argument, 1);
}

void
catalog_forget_own_edit(int32 model_id)
{
	static Statement forget = {"DELETE FROM incmodel.edit WHERE " OWN_ROW};

	STATEMENT_EXECUTE(&forget, argument_int(model_id));
}
