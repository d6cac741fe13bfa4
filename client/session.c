/*
 * session.c
 *	  Talking to the server.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "output.h"
#include "session.h"

#define WAIT_MILLISECONDS 200

static volatile sig_atomic_t last_signal;
static volatile sig_atomic_t signal_count;

static PGconn *
try_connection(const Session *session, const char *timeout)
{
	const Options *options = session->options;

	/* What follows dbname overrides a connection string in it. */
	const char *const keywords[] = {"host",
									"port",
									"user",
									"dbname",
									"password",
									"connect_timeout",
									"client_encoding",
									"fallback_application_name",
									NULL};
	const char *const values[] = {options->host,   options->port,	  options->username,
								  options->dbname, session->password, timeout,
								  "UTF8",		   "incmodel",		  NULL};

	return PQconnectdbParams(keywords, values, true);
}

static void
print_field(FILE *stream, const char *label, const PGresult *result, int field)
{
	const char *text = PQresultErrorField(result, field);

	if (text != NULL)
		output_line(stream, "%s%s", label, text);
}

static void
print_notice(void *session, const PGresult *notice)
{
	bool is_warning =
		text_equal(PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED), "WARNING");
	FILE *stream = is_warning ? stderr : stdout;

	((Session *) session)->warnings += is_warning;
	print_field(stream, is_warning ? "warning: " : "", notice, PG_DIAG_MESSAGE_PRIMARY);
	print_field(stream, "  ", notice, PG_DIAG_MESSAGE_DETAIL);
	print_field(stream, "  hint: ", notice, PG_DIAG_MESSAGE_HINT);
}

static void
ignore_notice(void *argument, const PGresult *notice)
{
}

/* The statements are fixed, so a name in one of them is unknown only if the extension is amiss. */
static bool
lacks_extension(const PGresult *error)
{
	static const char *const unknown_name[] = {"42883", "42P01", "3F000", NULL};

	return text_is_among(PQresultErrorField(error, PG_DIAG_SQLSTATE), unknown_name) &&
		   PQresultErrorField(error, PG_DIAG_STATEMENT_POSITION) != NULL &&
		   PQresultErrorField(error, PG_DIAG_CONTEXT) == NULL;
}

static void
print_error(const Session *session, const PGresult *error)
{
	const char *message = PQresultErrorField(error, PG_DIAG_MESSAGE_PRIMARY);

	output_line(stderr, "incmodel: error: %s",
				message != NULL ? message : PQerrorMessage(session->connection));

	/* It has no label, because editors look for a deploy's file:line at the start of a line. */
	print_field(stderr, "", error, PG_DIAG_MESSAGE_DETAIL);
	if (lacks_extension(error))
		output_line(
			stderr,
			"hint: Database \"%s\" needs CREATE EXTENSION incmodel, or ALTER EXTENSION incmodel UPDATE, and the extension's schema on the search_path.",
			PQdb(session->connection));
	else
		print_field(stderr, "hint: ", error, PG_DIAG_MESSAGE_HINT);
}

void
session_open(Session *session, const Options *options)
{
	*session = (Session){.options = options};
	session->connection = try_connection(session, NULL);
	if (PQstatus(session->connection) != CONNECTION_OK &&
		PQconnectionNeedsPassword(session->connection) && !options->never_prompts &&
		isatty(STDIN_FILENO))
	{
		const char *typed = getpass("Password: ");

		session->password = text_format("%s", typed != NULL ? typed : "");
		PQfinish(session->connection);
		session->connection = try_connection(session, NULL);
	}
	if (PQstatus(session->connection) != CONNECTION_OK)
		output_fatal("%s", PQerrorMessage(session->connection));
	PQsetNoticeReceiver(session->connection, print_notice, session);
}

void
session_close(Session *session)
{
	PQfinish(session->connection);
	free(session->password);
}

PGconn *
session_connect_again(const Session *session)
{
	PGconn *connection = try_connection(session, "2");

	if (PQstatus(connection) != CONNECTION_OK)
	{
		PQfinish(connection);
		return NULL;
	}
	PQsetNoticeReceiver(connection, ignore_notice, NULL);
	return connection;
}

static void
note_signal(int number)
{
	/* The third one is for a server that does not answer. */
	if (++signal_count > 2)
		_exit(128 + number);
	last_signal = number;
}

static void
handle_signals(void (*handler)(int))
{
	struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};

	sigemptyset(&action.sa_mask);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

static void
cancel_statement(const Session *session)
{
	PGcancel *cancel = PQgetCancel(session->connection);
	char error[256] = "";

	if (cancel == NULL || !PQcancel(cancel, error, sizeof(error)))
		output_line(stderr, "warning: could not cancel the statement: %s", error);
	PQfreeCancel(cancel);
}

/* Returns once PQgetResult() will not block. */
static void
await_result(Session *session)
{
	PGconn *connection = session->connection;
	int signals_served = 0;

	while (PQisBusy(connection))
	{
		struct pollfd input = {.fd = PQsocket(connection), .events = POLLIN};

		if (signals_served < signal_count)
		{
			signals_served = signal_count;
			cancel_statement(session);
		}
		if (session->on_wait != NULL)
			session->on_wait(session->wait_argument);
		if (poll(&input, 1, WAIT_MILLISECONDS) < 0 && errno != EINTR)
			output_fatal("could not wait for the server: %s", strerror(errno));
		if (!PQconsumeInput(connection))
			break;
	}
}

PGresult *
session_run(Session *session, const char *statement, int count, const char *const *values)
{
	PGresult *result = NULL;
	PGresult *extra;

	/* Until the statement is sent whole, a signal can just end the program. */
	if (PQsendQueryParams(session->connection, statement, count, NULL, values, NULL, NULL, 0))
	{
		handle_signals(note_signal);
		await_result(session);
		result = PQgetResult(session->connection);

		/* The commit comes after the rows, and can still fail. */
		while ((extra = PQgetResult(session->connection)) != NULL)
		{
			bool supersedes = PQresultStatus(result) != PGRES_FATAL_ERROR;

			PQclear(supersedes ? result : extra);
			result = supersedes ? extra : result;
		}
		handle_signals(SIG_DFL);
		session->signal = last_signal;
	}
	output_erase_transient();
	if (PQresultStatus(result) == PGRES_TUPLES_OK || PQresultStatus(result) == PGRES_COMMAND_OK)
		return result;
	print_error(session, result);
	PQclear(result);
	return NULL;
}

double
session_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double) now.tv_sec + (double) now.tv_nsec / 1e9;
}
