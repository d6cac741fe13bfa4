/*
 * progress.c
 *	  Showing the running models on a terminal.
 */
#include <stdlib.h>
#include <unistd.h>

#include "output.h"
#include "progress.h"

#define ACTIVITY_QUERY                                                                             \
	"SELECT model, phase, rows_read, rows_written, batches_done, batches_total, waiting_for "      \
	"FROM incmodel.activity"

#define POLL_SECONDS 0.3
#define BAR_WIDTH 20
#define STEPS_PER_SECOND 5

enum
{
	COLUMN_MODEL,
	COLUMN_PHASE,
	COLUMN_ROWS_READ,
	COLUMN_ROWS_WRITTEN,
	COLUMN_BATCHES_DONE,
	COLUMN_BATCHES_TOTAL,
	COLUMN_WAITING_FOR
};

/* Progress is only a courtesy, so its failures are not worth a message. */
static void
give_up(Progress *progress)
{
	PQfinish(progress->monitor);
	PQclear(progress->activity);
	progress->monitor = NULL;
	progress->activity = NULL;
	progress->has_given_up = true;
}

/* It never waits for an answer, so a slow one holds up neither the notices nor Ctrl-C. */
static bool
poll_activity(Progress *progress, double now)
{
	if (progress->monitor == NULL)
		progress->monitor = session_connect_again(progress->session);
	if (progress->monitor == NULL || !PQconsumeInput(progress->monitor))
		return false;
	while (progress->is_asking && !PQisBusy(progress->monitor))
	{
		PGresult *result = PQgetResult(progress->monitor);

		progress->is_asking = result != NULL;
		if (result == NULL)
			break;
		PQclear(progress->activity);
		progress->activity = result;
		if (PQresultStatus(result) != PGRES_TUPLES_OK)
			return false;
	}
	if (progress->is_asking || now - progress->asked_at < POLL_SECONDS)
		return true;
	progress->is_asking = true;
	progress->asked_at = now;
	return PQsendQuery(progress->monitor, ACTIVITY_QUERY);
}

/* Only batches have a known end. Without them, a mark wanders along the bar. */
static void
append_bar(Buffer *line, double done, double total, double elapsed)
{
	long mark = (long) (elapsed * STEPS_PER_SECOND) % BAR_WIDTH;

	buffer_append(line, "[");
	for (int i = 0; i < BAR_WIDTH; i++)
		buffer_append(line,
					  (total > 0 ? (i + 1) * total <= done * BAR_WIDTH : i == mark) ? "#" : "-");
	buffer_append(line, "] ");
}

static void
append_value(Buffer *line, const char *before, const char *value, const char *after)
{
	if (value[0] == '\0')
		return;
	buffer_append(line, before);
	output_append_inline(line, value);
	buffer_append(line, after);
}

static char *
describe_model(const PGresult *activity, int row, double elapsed)
{
	double done = strtod(PQgetvalue(activity, row, COLUMN_BATCHES_DONE), NULL);
	double total = strtod(PQgetvalue(activity, row, COLUMN_BATCHES_TOTAL), NULL);
	Buffer line = {0};

	append_bar(&line, done, total, elapsed);
	append_value(&line, "", PQgetvalue(activity, row, COLUMN_MODEL), "");
	append_value(&line, ": ", PQgetvalue(activity, row, COLUMN_PHASE), "");
	if (total > 0)
		buffer_printf(&line, ", %.0f of %.0f batches", done, total);
	append_value(&line, ", waiting for ", PQgetvalue(activity, row, COLUMN_WAITING_FOR), "");
	append_value(&line, ", ", PQgetvalue(activity, row, COLUMN_ROWS_READ), " read");
	append_value(&line, ", ", PQgetvalue(activity, row, COLUMN_ROWS_WRITTEN), " written");
	return line.data;
}

static void
show_progress(void *argument)
{
	Progress *progress = argument;
	double now = session_seconds();
	double elapsed = now - progress->started_at;
	Strings lines = {0};

	/* A short build needs no second connection. */
	if (elapsed < POLL_SECONDS)
		return;
	if (!progress->has_given_up && !poll_activity(progress, now))
		give_up(progress);
	strings_add(&lines, text_format("Building, %.0f s so far", elapsed));
	for (int row = 0; row < PQntuples(progress->activity); row++)
		strings_add(&lines, describe_model(progress->activity, row, elapsed));
	output_transient(&lines);
	strings_free(&lines);
}

void
progress_start(Progress *progress, Session *session)
{
	*progress = (Progress){.session = session, .started_at = session_seconds()};
	if (isatty(STDOUT_FILENO) && !text_equal(getenv("TERM"), "dumb"))
	{
		session->on_wait = show_progress;
		session->wait_argument = progress;
	}
}

void
progress_stop(Progress *progress)
{
	progress->session->on_wait = NULL;
	progress->session->wait_argument = NULL;
	give_up(progress);
}
