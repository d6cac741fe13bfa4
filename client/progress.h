/*
 * progress.h
 *	  Showing the running models on a terminal.
 */
#ifndef INCMODEL_CLIENT_PROGRESS_H
#define INCMODEL_CLIENT_PROGRESS_H

#include "session.h"

typedef struct Progress
{
	Session *session;
	PGconn *monitor;
	bool has_given_up;
	bool is_asking;
	double started_at;
	double asked_at;
	PGresult *activity; /* the last answer, or NULL */
} Progress;

/* Shows progress during the session's statements, if the output is a terminal. */
extern void progress_start(Progress *progress, Session *session);
extern void progress_stop(Progress *progress);

#endif
