/*
 * commits.c
 *	  Logging the end of a transaction that has written a source with a deferrable key.
 *
 * A stream orders transactions by their last entry in the log.  But one that takes a deferred key
 * waits only at commit for another to give that key up, so it needs an entry after that wait.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "capture/commits.h"
#include "catalog/changelog.h"

/* In TopTransactionContext, side by side */
static List *capture_ids = NIL;
static List *relations = NIL;

/* The transaction may have dropped the capture since, or the extension. */
static void
log_commits(void)
{
	ListCell *id;
	ListCell *relation;

	if (!changelog_exists())
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	forboth(id, capture_ids, relation, relations)
		if (changelog_accepts(lfirst_int(id), lfirst_oid(relation)))
			changelog_append(&(Change){lfirst_int(id), CHANGE_COMMIT});
	PopActiveSnapshot();
}

/* The first of these events comes after the deferred checks. */
static void
at_end(XactEvent event, void *unused)
{
	if (capture_ids != NIL && (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE))
		log_commits();
	capture_ids = relations = NIL;
}

void
commits_request(int32 capture_id, Oid relation)
{
	static bool is_registered = false;
	MemoryContext previous;

	if (list_member_oid(relations, relation) && list_member_int(capture_ids, capture_id))
		return;
	if (!is_registered)
		RegisterXactCallback(at_end, NULL);
	is_registered = true;

	previous = MemoryContextSwitchTo(TopTransactionContext);
	capture_ids = lappend_int(capture_ids, capture_id);
	relations = lappend_oid(relations, relation);
	MemoryContextSwitchTo(previous);
}

bool
commits_is_requested(int32 capture_id)
{
	return list_member_int(capture_ids, capture_id);
}
