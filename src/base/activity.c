/*
 * activity.c
 *	  What this process's run is doing: for others to see, and to be timed.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pgstat.h"
#include "utils/timestamp.h"

#include "base/activity.h"
#include "base/compat.h"

#define WORDS ((int) (sizeof(Activity) / sizeof(int64)))

/* The word after those says that they are ours. */
#define SIGNATURE INT64CONST(0x696E636D6F64656C)

static const char *const phase_names[] = {"waiting",   "pre_hook",	"planning",
										  "reading",   "writing",	"testing",
										  "finishing", "post_hook", "committing"};

Activity activity;

static TimestampTz phase_began;
static int64 spent[PHASE_COUNT + 1];

void
activity_begin(Activity start)
{
	activity = start;
	memset(spent, 0, sizeof(spent));
	phase_began = GetCurrentTimestamp();
	activity_enter(PHASE_WAITING);
}

void
activity_enter(Phase phase)
{
	static const int places[] = {0, 1, 2, 3, 4, 5, 6, 7};
	TimestampTz now = GetCurrentTimestamp();
	int64 words[lengthof(places)] = {[WORDS] = SIGNATURE};

	spent[activity.phase] += now - phase_began;
	phase_began = now;
	activity.phase = phase;
	memcpy(words, &activity, sizeof(activity));

	/* A run may be called from such a command, as from a trigger of COPY. */
	if (MyBEEntry != NULL && MyBEEntry->st_progress_command == PROGRESS_COMMAND_INVALID)
		pgstat_progress_update_multi_param(lengthof(places), places, words);
}

void
activity_take_timings(int64 *timings)
{
	activity_enter((Phase) activity.phase);
	for (int phase = 0; phase < PHASE_COUNT; phase++)
		timings[phase] += spent[phase];
	memset(spent, 0, sizeof(spent));
}

const char *
activity_phase_name(Phase phase)
{
	return phase_names[Min(phase, PHASE_COUNT)];
}

void
activity_for_each(ActivityCallback callback, void *state)
{
	pgstat_clear_backend_activity_snapshot();
	for (int i = 1; i <= pgstat_fetch_stat_numbackends(); i++)
	{
		const PgBackendStatus *status = &compat_local_backend(i)->backendStatus;
		Activity shown;

		memcpy(&shown, status->st_progress_param, sizeof(shown));
		if (status->st_databaseid == MyDatabaseId && status->st_progress_param[WORDS] == SIGNATURE)
			callback(status->st_procpid, &shown, state);
	}
}
