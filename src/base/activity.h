/*
 * activity.h
 *	  What this process's run is doing: for others to see, and to be timed.
 *
 * It is published in the words of shared memory with which the server reports a command's progress,
 * so it needs no preloading.  A command that uses those, such as CREATE INDEX, hides it for a
 * while.
 */
#ifndef INCMODEL_BASE_ACTIVITY_H
#define INCMODEL_BASE_ACTIVITY_H

#include "datatype/timestamp.h"

typedef enum Phase
{
	PHASE_WAITING,
	PHASE_PRE_HOOK,
	PHASE_PLANNING,
	PHASE_READING,
	PHASE_WRITING,
	PHASE_TESTING,
	PHASE_FINISHING,
	PHASE_POST_HOOK,
	PHASE_COUNT, /* as a phase: the run is over, but its transaction is not */
} Phase;

typedef struct Activity
{
	int64 model_id;
	TimestampTz started_at;
	int64 phase;
	int64 rows_read;
	int64 rows_written;
	int64 batches_done;
	int64 batches_total;
} Activity;

/* This process's own.  Others see a change of it at the next call of activity_enter(). */
extern Activity activity;

extern void activity_begin(Activity start);
extern void activity_enter(Phase phase);

/* Adds the microseconds of each phase since the last call, or since the beginning. */
extern void activity_take_timings(int64 *timings);

static inline void
activity_count(int64 *counter, int64 rows)
{
	*counter += rows;
	if ((*counter & 1023) < rows)
		activity_enter((Phase) activity.phase);
}

extern const char *activity_phase_name(Phase phase);

/* Calls the function for each process in this database that has published one. */
typedef void (*ActivityCallback)(int pid, const Activity *shown, void *state);
extern void activity_for_each(ActivityCallback callback, void *state);

#endif
