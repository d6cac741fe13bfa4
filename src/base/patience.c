/*
 * patience.c
 *	  Waiting for locks on tables that an application is using, without harm to it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "base/patience.h"

#define WAITS_PER_DEADLOCK_TIMEOUT 4

/* One that is still there after the step was undone is over a lock that was taken before it. */
#define MAX_DEADLOCKS 3

typedef struct Try
{
	AttemptStep step;
	void *state;
	int wait; /* in milliseconds */
} Try;

static void
set_timeout(const char *name, int milliseconds)
{
	(void) set_config_option(name, psprintf("%d", milliseconds), PGC_SUSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, ERROR, false);
}

static void
try_once(void *state)
{
	const Try *try = state;
	int level = NewGUCNestLevel();

	set_timeout("lock_timeout", try->wait);
	set_timeout("deadlock_timeout", 1);
	try->step(try->state);
	AtEOXact_GUC(true, level);
}

void
patience_run(AttemptStep step, void *state)
{
	TimestampTz start = GetCurrentTimestamp();
	Try try = {step, state, Max(DeadlockTimeout / WAITS_PER_DEADLOCK_TIMEOUT, 2)};
	int deadlocks = 0;
	ErrorData *error;

	if (LockTimeout > 0)
		try.wait = Min(try.wait, LockTimeout);
	while ((error = attempt(try_once, &try)) != NULL)
	{
		bool has_timed_out = error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE;

		deadlocks = has_timed_out ? 0 : deadlocks + 1;
		if (has_timed_out
				? LockTimeout > 0 &&
					  TimestampDifferenceExceeds(start, GetCurrentTimestamp(), LockTimeout)
				: error->sqlerrcode != ERRCODE_T_R_DEADLOCK_DETECTED || deadlocks == MAX_DEADLOCKS)
			ReThrowError(error);
		FreeErrorData(error);

		/* Those who had queued up behind the wait get their turn. */
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, try.wait / 2,
						 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
}
