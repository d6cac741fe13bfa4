/*
 * pool.h
 *	  Background workers that take tasks from this session, as its user and under its settings.
 */
#ifndef INCMODEL_BUILD_POOL_H
#define INCMODEL_BUILD_POOL_H

#include "lib/stringinfo.h"

typedef struct Pool Pool;

typedef struct PoolReply
{
	void *tag;
	StringInfoData message;
	ErrorData *error; /* instead of a message, if the worker died */
} PoolReply;

/*
 * Starts no worker yet.  The Pool lives in the current memory context, which must outlast commits.
 */
extern Pool *pool_create(const char *entry, int size);

/* The same with one worker, which logs in as the role and has that role's settings instead. */
extern Pool *pool_create_for_role(const char *entry, Oid role);

/* Is a worker waiting for a task?  Starts one if need be, and says so once if none is free. */
extern bool pool_has_room(Pool *pool);
extern void pool_send(Pool *pool, const StringInfoData *task, void *tag);

extern bool pool_is_busy(const Pool *pool);

/* Waits for a task to end, and passes the workers' notices on to the client meanwhile. */
extern PoolReply pool_receive(Pool *pool);

/* Cancels any tasks, and waits until the workers are gone.  Suits PG_ENSURE_ERROR_CLEANUP. */
extern void pool_stop(int code, Datum pool);

/* All of a worker's entry function.  "serve" is called in a transaction, and may commit. */
typedef void (*PoolServer)(StringInfo task, StringInfo reply, int leader_pid);

extern void pool_serve(Datum argument, PoolServer serve);

#endif
