/*
 * session.h
 *	  Talking to the server.
 */
#ifndef INCMODEL_CLIENT_SESSION_H
#define INCMODEL_CLIENT_SESSION_H

#include <libpq-fe.h>

#include "options.h"

typedef struct Session
{
	const Options *options;
	PGconn *connection;
	char *password; /* one that was typed, or NULL */
	int warnings;
	int signal; /* the one that interrupted a statement, or 0 */

	/* If set, this is called several times a second while a statement runs. */
	void (*on_wait)(void *argument);
	void *wait_argument;
} Session;

/* Connects as psql does, or ends the program. The server's notices are printed as they come. */
extern void session_open(Session *session, const Options *options);
extern void session_close(Session *session);

/*
 * Another connection like the session's, which prints nothing. It is NULL if there is none to have.
 */
extern PGconn *session_connect_again(const Session *session);

/* Runs a statement, which Ctrl-C cancels. If it fails, prints the error and returns NULL. */
extern PGresult *session_run(Session *session, const char *statement, int count,
							 const char *const *values);

/* Since some moment in the past. */
extern double session_seconds(void);

#endif
