/*
 * overflow.c
 *	  Dropping a backlog of packs that has outgrown its source.
 *
 * Measuring the backlog means reading it.  So a writer or a run does that only by a chance in
 * proportion to its changes, which keeps the cost for each change the same, however long the
 * backlog may get.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/list.h"
#include "base/row_count.h"
#include "capture/overflow.h"
#include "capture/values.h"

#define LEAST_LIMIT 10000.0

/* On average, while as many changes as the limit are logged. */
#define CHECKS_PER_LIMIT 4

typedef struct Tally
{
	Capture capture;
	int64 rows;
	int64 last_id;
} Tally;

/* What this transaction has logged or consumed, in TopTransactionContext. */
static List *tallies = NIL;

double
overflow_limit(Oid source)
{
	return Max(row_count_estimate(source), LEAST_LIMIT);
}

void
overflow_log(int32 capture_id, int64 last_id)
{
	changelog_append(
		&(Change){capture_id, CHANGE_OVERFLOW, values_pair(psprintf(INT64_FORMAT, last_id), NULL)});
}

int64
overflow_last_id(const Change *entry)
{
	return pg_strtoint64(values_element(entry->columns, 0));
}

static void
count_pack(const Change *change, bool is_visible, void *state)
{
	Tally *tally = state;

	if (!is_visible || change->kind != CHANGE_PACK)
		return;
	tally->rows += change->packed_rows;
	tally->last_id = change->id;
}

void
overflow_note(Capture capture, int64 rows, int64 last_id)
{
	MemoryContext previous;

	foreach_ptr(Tally, tally, tallies)
		if (tally->capture.id == capture.id)
		{
			tally->rows += rows;
			tally->last_id = last_id;
			return;
		}
	previous = MemoryContextSwitchTo(TopTransactionContext);
	tallies = lappend(tallies, palloc(sizeof(Tally)));
	*(Tally *) llast(tallies) = (Tally){capture, rows, last_id};
	MemoryContextSwitchTo(previous);
}

static Verdict
judge(const Change *change, void *unused)
{
	return change->kind == CHANGE_PACK ? VERDICT_DELETE : VERDICT_PASS;
}

static void
drop_if_outgrown(Capture capture, double limit)
{
	Tally backlog = {capture};

	changelog_scan(capture.id, (ChangeRange){0, PG_INT64_MAX}, SnapshotSelf, count_pack, &backlog);
	if ((double) backlog.rows <= limit)
		return;
	PushActiveSnapshot(GetTransactionSnapshot());
	overflow_log(capture.id, backlog.last_id);
	(void) changelog_delete(capture.id, (ChangeRange){0, backlog.last_id}, judge, NULL);
	PopActiveSnapshot();
}

void
overflow_check(void)
{
	foreach_ptr(const Tally, own, tallies)
	{
		double draw = (murmurhash32((uint32) own->last_id) + 1.0) / PG_UINT32_MAX;
		double checked_limit = CHECKS_PER_LIMIT * (double) own->rows / draw;

		if (checked_limit > LEAST_LIMIT && changelog_exists() &&
			checked_limit > overflow_limit(own->capture.source))
			drop_if_outgrown(own->capture, overflow_limit(own->capture.source));
	}
}

void
overflow_forget(void)
{
	tallies = NIL;
}
