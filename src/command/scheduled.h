/*
 * scheduled.h
 *	  What a pg_cron job does: building one role's due models, in a worker that is that role.
 */
#ifndef INCMODEL_COMMAND_SCHEDULED_H
#define INCMODEL_COMMAND_SCHEDULED_H

#include "lib/stringinfo.h"

/* The caller must be a superuser's CALL that may commit.  Raises what the build raises. */
extern void scheduled_build(const char *role);

/* The worker's side, a PoolServer. */
extern void scheduled_serve(StringInfo task, StringInfo reply, int leader_pid);

#endif
