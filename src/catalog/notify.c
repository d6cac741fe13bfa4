/*
 * notify.c
 *	  Telling those who listen on channel "incmodel" that a run has ended.
 *
 * A transaction that has notified cannot be prepared.  So that waits for the commit, and a prepared
 * transaction tells nobody.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/async.h"
#include "utils/memutils.h"

#include "base/list.h"
#include "catalog/notify.h"

typedef struct Ended
{
	int64 run_id;
	SubTransactionId logged_in;
} Ended;

/* In TopTransactionContext, in the order of their coming. */
static List *ended = NIL;

static void
at_transaction_event(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_PRE_COMMIT)
		foreach_ptr(const Ended, run, ended)
			Async_Notify("incmodel", psprintf(INT64_FORMAT, run->run_id));
	ended = NIL;
}

static void
at_subtransaction_event(SubXactEvent event, SubTransactionId own, SubTransactionId parent,
						void *unused)
{
	while (event == SUBXACT_EVENT_ABORT_SUB && ended != NIL &&
		   ((Ended *) llast(ended))->logged_in >= own)
		ended = list_delete_last(ended);
}

void
notify_of_run(int64 run_id)
{
	static bool is_registered = false;
	MemoryContext previous = MemoryContextSwitchTo(TopTransactionContext);

	if (!is_registered)
	{
		RegisterXactCallback(at_transaction_event, NULL);
		RegisterSubXactCallback(at_subtransaction_event, NULL);
		is_registered = true;
	}
	ended = lappend(ended, palloc(sizeof(Ended)));
	*(Ended *) llast(ended) = (Ended){run_id, GetCurrentSubTransactionId()};
	MemoryContextSwitchTo(previous);
}
