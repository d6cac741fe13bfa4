/*
 * advance.h
 *	  Moving the watermark as far as is safe: begin, observe every row of the query, finish.
 */
#ifndef INCMODEL_PROGRESS_ADVANCE_H
#define INCMODEL_PROGRESS_ADVANCE_H

#include "executor/tuptable.h"

#include "base/warnings.h"
#include "progress/horizon.h"
#include "progress/watermark.h"
#include "query/select.h"

/* As text, under the model's settings.  The comment in advance.c says what is pending. */
typedef struct Mark
{
	const char *value;
	const char *pending;
	TimestampTz pending_at;
} Mark;

#define NO_MARK_YET ((Mark){.pending_at = DT_NOBEGIN})

typedef struct AdvanceRules
{
	bool awaits_clients;  /* a time stays CLIENT_DELAY behind the horizon */
	bool needs_some_mark; /* if no time that was read is early enough, the ceiling itself will do */
	NullableDatum limit;  /* what a sequence has given out, or NO_MARK */
	bool reads_shards;	  /* each under a snapshot of its own, which is later than the horizon's */
} AdvanceRules;

typedef struct Advance Advance;

/* "upstreams" lists the Upstream of each model read, as of no later than the horizon's snapshot. */
extern Advance *advance_begin(Mark *mark, WatermarkColumn column, AdvanceRules rules,
							  const Select *select, const Horizon *horizon, const List *upstreams);
/* Returns whether the row's value, in that column, is the new mark so far. */
extern bool advance_observe(Advance *advance, TupleTableSlot *row, int index);
/*
 * SQL conditions on a value.  It is enough to observe the highest that meets each, in turn, until
 * one is the new mark.
 */
extern List *advance_conditions(const Advance *advance, const char *value);
extern void advance_finish(Advance *advance, Warnings *warnings);

/* Notes for the models downstream, watermark or not, how complete the target now is. */
extern void advance_horizon(Progress *progress, const Horizon *horizon, const List *upstreams);

#endif
