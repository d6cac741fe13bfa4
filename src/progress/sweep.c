/*
 * sweep.c
 *	  Deleting the entries of the change log that every consumer has passed.
 *
 * Streams and tracked models read different entries, so one kind does not hold back the other's.
 */
#include "postgres.h"

#include "base/list.h"
#include "catalog/changelog.h"
#include "catalog/locks.h"
#include "progress/sweep.h"

typedef struct Sweep
{
	const Consumer *own; /* or NULL */
	List *others;
} Sweep;

bool
sweep_is_read_by(const Change *change, const Consumer *consumer)
{
	if (change->kind == CHANGE_PACK || change->kind == CHANGE_OVERFLOW)
		return consumer->reads_packs;
	return !consumer->reads_packs || !(change_has_row(change) || change->kind == CHANGE_COMMIT);
}

static int
compare_with_range(const void *id, const void *range)
{
	return (*(const int64 *) id > ((const ChangeRange *) range)->last) -
		   (*(const int64 *) id < ((const ChangeRange *) range)->first);
}

/* Has the consumer passed that id? */
static bool
is_consumed_by(int64 id, const Consumer *consumer)
{
	const Position *position = &consumer->position;

	return id <= position->last &&
		   (position->hole_count == 0 || bsearch(&id, position->holes, position->hole_count,
												 sizeof(ChangeRange), compare_with_range) == NULL);
}

static Verdict
judge(const Change *change, void *state)
{
	const Sweep *sweep = state;
	Verdict verdict = VERDICT_DELETE;

	/* A consumer sweeps again from where it has filled a hole. */
	if (sweep->own != NULL && !is_consumed_by(change->id, sweep->own))
		return VERDICT_PASS;
	if (sweep->own != NULL && change->is_own)
		return VERDICT_LATER;
	foreach_ptr(const Consumer, other, sweep->others)
	{
		if (!sweep_is_read_by(change, other) || is_consumed_by(change->id, other))
			continue;

		/* That one may be consuming it right now, and leaving it to this one. */
		if (sweep->own != NULL && other->reads_packs == sweep->own->reads_packs)
			return VERDICT_LATER;
		verdict = VERDICT_PASS;
	}
	return verdict;
}

/*
 * A consumer that is just joining is not in the catalog yet.  But one that joins after the check
 * below takes its snapshot after ours, and so needs nothing that we have consumed, except for the
 * changes of our own transaction.  Those are left for a later run to delete.
 */
void
sweep_behind(Consumer *own)
{
	Sweep sweep = {own};
	int64 last = own->position.last;

	if (last <= own->swept_to || catalog_consumers_are_changing(own->capture.source))
		return;
	foreach_ptr(Consumer, other, catalog_consumers_of_capture(own->capture.id))
	{
		if (other->model_id == own->model_id)
			continue;
		sweep.others = lappend(sweep.others, other);
		if (other->reads_packs == own->reads_packs)
			last = Min(last, other->position.last);
	}
	if (last > own->swept_to)
		own->swept_to = changelog_delete(own->capture.id, (ChangeRange){own->swept_to + 1, last},
										 judge, &sweep);
}

void
sweep_all(int32 capture_id)
{
	(void) changelog_delete(capture_id, (ChangeRange){0, PG_INT64_MAX}, judge,
							&(Sweep){NULL, catalog_consumers_of_capture(capture_id)});
}
