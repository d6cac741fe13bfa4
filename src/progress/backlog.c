/*
 * backlog.c
 *	  The changes of one source that one model has yet to consume.
 *
 * Ids are given out in order, but commit in any.  So a consumer's position is the highest id that
 * it has seen, with holes for the lower ones that were not committed yet.  The next run looks at
 * the holes again: each change there is by then visible, still open, or rolled back and gone.
 *
 * That takes no transaction id, so it survives a dump; and no consumer waits for another.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "base/text.h"
#include "capture/late_changes.h"
#include "capture/outbox.h"
#include "capture/overflow.h"
#include "capture/values.h"
#include "progress/backlog.h"
#include "progress/sweep.h"

/* The holes, and then all that is above the position. */
static ChangeRange
unconsumed_range(const Position *position, int number)
{
	return number < position->hole_count ? position->holes[number]
										 : (ChangeRange){position->last + 1, PG_INT64_MAX};
}

typedef struct Survey
{
	Backlog *backlog;
	MemoryContext context;
	StringInfoData holes; /* ChangeRange */
	bool has_met_rows;
	bool is_in_hole; /* the change before this one was not visible either */
} Survey;

static void
add_to_holes(Survey *survey, int64 id)
{
	ChangeRange hole = {id, id};

	if (survey->is_in_hole)
		((ChangeRange *) (survey->holes.data + survey->holes.len))[-1].last = id;
	else
		appendBinaryStringInfo(&survey->holes, (const char *) &hole, sizeof(hole));
}

static void
survey_row(Backlog *backlog, const Change *change)
{
	backlog->has_own_deletions |= change->old_row != 0 && change->old_row_command != NO_COMMAND;
	if (!change->is_own)
		return;
	backlog->last_own_command = Max(backlog->last_own_command, change->command);
	backlog->has_own_frozen_rows |= change_is_frozen_insert(change);
}

static void
survey_column_event(Backlog *backlog, const Change *change)
{
	ColumnEvent *event = palloc(sizeof(ColumnEvent));
	ListCell *cell;

	*event = (ColumnEvent){change->id, values_element(change->columns, 0),
						   values_element(change->columns, 1)};
	backlog->column_events = lappend(backlog->column_events, event);
	foreach(cell, backlog->filled_columns)
	{
		FilledColumn *filled = lfirst(cell);

		if (text_equal(filled->name, event->old_name))
			filled->name = event->new_name;
		if (filled->name == NULL)
			backlog->filled_columns = foreach_delete_current(backlog->filled_columns, cell);
	}
}

/* An ADD COLUMN IF NOT EXISTS in the same transaction may log it again. */
static void
survey_fill(Backlog *backlog, const Change *change)
{
	FilledColumn *filled = palloc(sizeof(FilledColumn));
	ListCell *cell;

	*filled =
		(FilledColumn){values_element(change->columns, 0), change->transaction, change->command};
	foreach(cell, backlog->filled_columns)
		if (text_equal(((FilledColumn *) lfirst(cell))->name, filled->name))
			return;
	backlog->filled_columns = lappend(backlog->filled_columns, filled);
}

/* The dropped packs were all committed, and so one that is in a hole may be among them. */
static bool
has_lost_packs(const Change *overflow, const Consumer *consumer)
{
	const Position *position = &consumer->position;

	return overflow_last_id(overflow) >=
		   (position->hole_count > 0 ? position->holes[0].first : position->last + 1);
}

static void
survey_later_entry(const Change *change, bool is_visible, void *state)
{
	Backlog *backlog = state;

	if (!is_visible && !change->is_open && change->kind != CHANGE_PACK &&
		sweep_is_read_by(change, backlog->consumer))
		backlog->lacks_later_changes |=
			change->kind != CHANGE_OVERFLOW || has_lost_packs(change, backlog->consumer);
}

static void
count_entry(Backlog *backlog, const Change *change)
{
	if (change_has_row(change))
		survey_row(backlog, change);
	if (change_has_row(change) || change->kind == CHANGE_PACK)
		backlog->row_count += Max(change->packed_rows, 1);
	else if (change->kind == CHANGE_OVERFLOW)
		backlog->has_overflowed |= has_lost_packs(change, backlog->consumer);
	else if (change->kind != CHANGE_COMMIT)
		backlog->other_count++;
}

static void
survey_entry(Survey *survey, const Change *change, bool is_visible)
{
	Backlog *backlog = survey->backlog;
	MemoryContext previous = MemoryContextSwitchTo(survey->context);

	/* The source's columns are as they are now, however old the snapshot is. */
	if (change->kind == CHANGE_COLUMN)
		survey_column_event(backlog, change);
	if (change->kind == CHANGE_FILL && is_visible)
		survey_fill(backlog, change);

	/* A gap counts even if the snapshot is older; but an ATTACH that is open may yet roll back. */
	if (change->kind == CHANGE_GAP && !change->is_open && backlog->gap == NULL)
		backlog->gap = values_element(change->columns, 0);
	if (change->kind == CHANGE_TYPE && !change->is_open && survey->has_met_rows &&
		backlog->gap == NULL)
		backlog->gap = "a type was altered while changes of it were pending";
	backlog->has_altered_type |= change->kind == CHANGE_TYPE && is_visible;
	survey->has_met_rows |= change_has_row(change);
	backlog->has_commits |= change->kind == CHANGE_COMMIT && is_visible;
	MemoryContextSwitchTo(previous);

	survey_later_entry(change, is_visible, backlog);
	if (is_visible)
		count_entry(backlog, change);
}

static void
survey_change(const Change *change, bool is_visible, void *state)
{
	Survey *survey = state;
	Backlog *backlog = survey->backlog;

	if (sweep_is_read_by(change, backlog->consumer))
		survey_entry(survey, change, is_visible);
	if (!is_visible)
		add_to_holes(survey, change->id);
	else
		backlog->consumed.last = Max(backlog->consumed.last, change->id);
	if (is_visible && backlog->first_id == 0)
		backlog->first_id = change->id;
	survey->is_in_hole = !is_visible;
}

Backlog *
backlog_survey(Consumer *consumer, Snapshot snapshot)
{
	const Position *position = &consumer->position;
	Backlog *backlog = palloc(sizeof(Backlog));
	Position *consumed = &backlog->consumed;
	Survey survey = {backlog, CurrentMemoryContext};

	*backlog = (Backlog){consumer, snapshot, .last_own_command = NO_COMMAND,
						 .consumed.last = position->last};
	initStringInfo(&survey.holes);
	changelog_await_appends();
	for (int i = 0; i <= position->hole_count; i++)
	{
		survey.is_in_hole = false;
		changelog_scan(consumer->capture.id, unconsumed_range(position, i), snapshot, survey_change,
					   &survey);
	}

	/* A writer may have dropped packs ahead of the scan, and logged that behind it. */
	if (consumer->reads_packs)
		changelog_scan(consumer->capture.id, (ChangeRange){consumed->last + 1, PG_INT64_MAX},
					   snapshot, survey_later_entry, backlog);

	consumed->holes = (ChangeRange *) survey.holes.data;
	consumed->hole_count = survey.holes.len / (int) sizeof(ChangeRange);
	if (consumed->hole_count > 0 &&
		consumed->holes[consumed->hole_count - 1].first > consumed->last)
		consumed->hole_count--;
	for (int i = 1; i < consumed->hole_count; i++)
		Assert(consumed->holes[i - 1].last < consumed->holes[i].first);
	return backlog;
}

typedef struct Relay
{
	const Consumer *consumer;
	BacklogCallback callback;
	void *state;
} Relay;

static void
relay_row(const Change *change, bool is_visible, void *state)
{
	if (is_visible &&
		(change_has_row(change) || change->kind == CHANGE_COMMIT || change->kind == CHANGE_PACK) &&
		sweep_is_read_by(change, ((Relay *) state)->consumer))
		((Relay *) state)->callback(change, ((Relay *) state)->state);
}

void
backlog_for_each_row(const Backlog *backlog, BacklogCallback callback, void *state)
{
	const Consumer *consumer = backlog->consumer;

	for (int i = 0; backlog->row_count > 0 && i <= consumer->position.hole_count; i++)
	{
		ChangeRange range = unconsumed_range(&consumer->position, i);

		range.last = Min(range.last, backlog->consumed.last);
		changelog_scan(consumer->capture.id, range, backlog->snapshot, relay_row,
					   &(Relay){consumer, callback, state});
	}
}

typedef struct Unpacking
{
	const List *wanted;
	Spool *came;
	Spool *gone;
	int64 rows;
} Unpacking;

static void
unpack(const Change *change, void *state)
{
	Unpacking *unpacking = state;

	packs_read(change->pack, unpacking->wanted, unpacking->came, unpacking->gone);
	unpacking->rows += change->packed_rows;
}

void
backlog_unpack(const Backlog *backlog, const List *wanted, Spool *came, Spool *gone)
{
	Unpacking unpacking = {wanted, came, gone};

	backlog_for_each_row(backlog, unpack, &unpacking);
	if (unpacking.rows != backlog->row_count)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the pending changes were dropped"));
}

bool
backlog_is_falling_behind(const Consumer *consumer)
{
	Consumer copy = *consumer;

	return consumer->is_stream && (double) backlog_survey(&copy, GetActiveSnapshot())->row_count >
									  overflow_limit(consumer->capture.source);
}

void
backlog_consume(const Backlog *backlog)
{
	const Consumer *before = backlog->consumer;
	Consumer after = *before;

	if (before->is_stream && backlog->last_own_command != NO_COMMAND)
		late_changes_note(before->capture.id, backlog->last_own_command,
						  backlog->has_own_frozen_rows);
	after.position = backlog->consumed;
	after.has_started = true;
	if (backlog->first_id != 0)
		after.swept_to = Min(after.swept_to, backlog->first_id - 1);
	sweep_behind(&after);
	if (backlog->row_count > 0)
		outbox_note_consumed(before->capture, backlog->row_count, after.position.last);
	if (backlog->first_id != 0 || !before->has_started ||
		after.position.last != before->position.last ||
		after.position.hole_count != before->position.hole_count ||
		after.swept_to != before->swept_to)
		catalog_store_consumer(&after);
}

int64
backlog_size_of_model(int32 model_id)
{
	List *consumers = catalog_consumers_of_model(model_id);
	int64 size = consumers != NIL ? 0 : -1;
	Snapshot snapshot;
	ListCell *cell;

	outbox_flush();
	snapshot = RegisterSnapshot(GetLatestSnapshot());

	foreach(cell, consumers)
	{
		const Backlog *backlog = backlog_survey(lfirst(cell), snapshot);

		/* What is not a row's change must still show that there is something to do. */
		size += Max(backlog->row_count, backlog->other_count > 0 || backlog->has_overflowed);
	}
	UnregisterSnapshot(snapshot);
	return size;
}
