/*
 * pool.c
 *	  Background workers that take tasks from this session, as its user and under its settings.
 *
 * Each has a segment with two queues.  One brings it tasks.  The other is its client connection, so
 * it carries notices and any fatal error as well as the replies.
 *
 * The deadlock detector cannot see a wait on a queue, so the leader must wait for no lock while a
 * task is out, and hold none.
 */
#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
#include "libpq/pqformat.h"
#include "libpq/pqmq.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/proc.h"
#include "storage/shm_mq.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "base/list.h"
#include "base/worker.h"
#include "build/pool.h"

#define QUEUE_SIZE 65536
#define CANCEL_TIMEOUT_MS 5000

/* Besides the protocol's own. */
#define MESSAGE_READY 'Z'
#define MESSAGE_REPLY 'd'
#define MESSAGE_NOTICE 'N'
#define MESSAGE_ERROR 'E'

typedef struct Segment
{
	/* First, for their alignment. */
	char tasks[QUEUE_SIZE];
	char replies[QUEUE_SIZE];

	Oid authenticated_user;
	Oid current_user;
	bool has_settings;
	char settings[FLEXIBLE_ARRAY_MEMBER];
} Segment;

typedef struct Worker
{
	dsm_segment *segment;
	BackgroundWorkerHandle *handle;
	shm_mq_handle *tasks;
	shm_mq_handle *replies;
	void *tag; /* of its task; NULL while it has none */
} Worker;

struct Pool
{
	const char *entry;
	int size;
	MemoryContext context;
	List *workers;
	int next_to_hear;
	Oid role; /* InvalidOid for the session's own */
};

Pool *
pool_create(const char *entry, int size)
{
	Pool *pool = palloc(sizeof(Pool));

	/* Every run reads and writes the catalog's few pages, so any two would be in conflict. */
	if (size > 0 && IsolationIsSerializable())
	{
		ereport(NOTICE,
				errmsg("serializable workers would abort each other, so the build runs serially"),
				errhint("Set default_transaction_isolation to a lower level for the build."));
		size = 0;
	}
	*pool = (Pool){entry, size, CurrentMemoryContext};
	return pool;
}

Pool *
pool_create_for_role(const char *entry, Oid role)
{
	Pool *pool = palloc(sizeof(Pool));

	*pool = (Pool){entry, 1, CurrentMemoryContext, .role = role};
	return pool;
}

/* A worker that finds its queues detached exits. */
static void
dismiss(Worker *worker)
{
	pid_t pid;

	/* A cancel lets it log its run. */
	if (worker->tag != NULL && GetBackgroundWorkerPid(worker->handle, &pid) == BGWH_STARTED)
		(void) kill(pid, SIGINT);
	dsm_detach(worker->segment);
}

static void
await_exit(const Worker *worker)
{
	HOLD_INTERRUPTS();
	while (!worker_wait_for_exit(worker->handle, CANCEL_TIMEOUT_MS))
		TerminateBackgroundWorker(worker->handle);
	RESUME_INTERRUPTS();
}

static void
remove_worker(Pool *pool, Worker *worker)
{
	pool->workers = list_delete_ptr(pool->workers, worker);
	dismiss(worker);
	await_exit(worker);
}

void
pool_stop(int code, Datum pool)
{
	List *workers = ((Pool *) DatumGetPointer(pool))->workers;
	ListCell *cell;

	((Pool *) DatumGetPointer(pool))->workers = NIL;
	foreach(cell, workers)
		dismiss(lfirst(cell));
	foreach(cell, workers)
		await_exit(lfirst(cell));
}

/* NULL if no worker is free. */
static Worker *
start_worker(Pool *pool)
{
	Size settings_size = EstimateGUCStateSpace();
	dsm_segment *segment =
		dsm_create(offsetof(Segment, settings) + settings_size, DSM_CREATE_NULL_IF_MAXSEGMENTS);
	Worker *worker = palloc0(sizeof(Worker));
	Segment *shared;
	shm_mq *tasks;
	shm_mq *replies;

	if (segment == NULL)
		return NULL;
	shared = dsm_segment_address(segment);
	shared->has_settings = !OidIsValid(pool->role);
	shared->authenticated_user = shared->has_settings ? GetAuthenticatedUserId() : pool->role;
	shared->current_user = shared->has_settings ? GetUserId() : pool->role;
	SerializeGUCState(settings_size, shared->settings);
	tasks = shm_mq_create(shared->tasks, QUEUE_SIZE);
	replies = shm_mq_create(shared->replies, QUEUE_SIZE);
	shm_mq_set_sender(tasks, MyProc);
	shm_mq_set_receiver(replies, MyProc);

	worker->segment = segment;
	worker->handle = worker_start(pool->entry, segment);
	if (worker->handle == NULL)
	{
		dsm_detach(segment);
		return NULL;
	}
	worker->tasks = shm_mq_attach(tasks, segment, worker->handle);
	worker->replies = shm_mq_attach(replies, segment, worker->handle);
	pool->workers = lappend(pool->workers, worker);
	dsm_pin_mapping(segment);
	return worker;
}

/*
 * One that cannot connect, for want of LOGIN or of a connection slot, says why in the server's log.
 */
static bool
add_worker(Pool *pool)
{
	MemoryContext previous = MemoryContextSwitchTo(pool->context);
	Worker *worker = start_worker(pool);
	Size size;
	void *data;

	MemoryContextSwitchTo(previous);
	if (worker == NULL)
		return false;
	while (shm_mq_receive(worker->replies, &size, &data, false) == SHM_MQ_SUCCESS)
		if (*(char *) data == MESSAGE_READY)
			return true;
	remove_worker(pool, worker);
	return false;
}

static Worker *
idle_worker(const Pool *pool)
{
	foreach_ptr(Worker, worker, pool->workers)
		if (worker->tag == NULL)
			return worker;
	return NULL;
}

bool
pool_has_room(Pool *pool)
{
	int count = list_length(pool->workers);

	if (idle_worker(pool) != NULL)
		return true;
	if (count >= pool->size)
		return false;
	if (add_worker(pool))
		return true;
	if (OidIsValid(pool->role))
		return false;

	ereport(
		NOTICE,
		count == 0 ? errmsg("no background worker is free, so the build runs serially")
				   : errmsg("only %d of %d background workers are free", count, pool->size),
		errhint("Raise max_worker_processes. If that is not the cause, the server's log has it."));
	pool->size = count;
	return false;
}

/* If the worker has died, pool_receive() will find out. */
void
pool_send(Pool *pool, const StringInfoData *task, void *tag)
{
	Worker *worker = idle_worker(pool);

	worker->tag = tag;
	(void) shm_mq_send(worker->tasks, task->len, task->data, false, true);
}

bool
pool_is_busy(const Pool *pool)
{
	foreach_ptr(Worker, worker, pool->workers)
		if (worker->tag != NULL)
			return true;
	return false;
}

static ErrorData *
parse_report(StringInfo message)
{
	ErrorData *report = palloc(sizeof(ErrorData));

	pq_parse_errornotice(message, report);
	report->elevel = Min(report->elevel, ERROR);
	return report;
}

static ErrorData *
lost_worker(void)
{
	ErrorData *error = palloc0(sizeof(ErrorData));

	error->elevel = ERROR;
	error->sqlerrcode = ERRCODE_CONNECTION_FAILURE;
	error->message = pstrdup("its background worker exited");
	return error;
}

/* Returns whether the worker's task has ended. */
static bool
hear(Pool *pool, Worker *worker, PoolReply *reply)
{
	shm_mq_result result;
	Size size;
	void *data;

	*reply = (PoolReply){worker->tag};
	while ((result = shm_mq_receive(worker->replies, &size, &data, true)) == SHM_MQ_SUCCESS)
	{
		char type = *(char *) data;

		initStringInfo(&reply->message);
		appendBinaryStringInfo(&reply->message, (char *) data + 1, (int) size - 1);
		if (type == MESSAGE_REPLY)
		{
			worker->tag = NULL;
			return true;
		}
		if (type == MESSAGE_ERROR)
			break;
		if (type == MESSAGE_NOTICE)
			ThrowErrorData(parse_report(&reply->message));
	}
	if (result == SHM_MQ_WOULD_BLOCK)
		return false;

	reply->error = result == SHM_MQ_SUCCESS ? parse_report(&reply->message) : lost_worker();
	if (reply->error->hint == NULL)
		reply->error->hint = pstrdup("Build the model again. The server's log may say more.");
	worker->tag = NULL;
	remove_worker(pool, worker);
	return true;
}

PoolReply
pool_receive(Pool *pool)
{
	for (;;)
	{
		int count = list_length(pool->workers);

		/* In turn, so that a worker with short tasks does not keep another waiting. */
		for (int i = 0; i < count; i++)
		{
			Worker *worker;
			PoolReply reply;

			pool->next_to_hear = (pool->next_to_hear + 1) % count;
			worker = list_nth(pool->workers, pool->next_to_hear);
			if (worker->tag != NULL && hear(pool, worker, &reply))
				return reply;
		}
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH, -1, PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
}

static void
become_leader(Segment *shared)
{
	worker_connect(shared->authenticated_user);
	StartTransactionCommand();
	if (shared->has_settings)
		RestoreGUCState(shared->settings);
	CommitTransactionCommand();

	/* The leader converts what it passes on. */
	SetConfigOption("client_encoding", GetDatabaseEncodingName(), PGC_USERSET, PGC_S_SESSION);
	SetUserIdAndSecContext(shared->current_user, 0);
}

static void
serve_task(PoolServer serve, const void *data, Size size)
{
	MemoryContext context =
		AllocSetContextCreate(TopMemoryContext, "incmodel task", ALLOCSET_DEFAULT_SIZES);
	StringInfoData task;
	StringInfoData reply;

	/* Other runs' watermarks must see this process at work before its now() is fixed. */
	pgstat_report_activity(STATE_RUNNING, "incmodel_build");
	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();

	/* A procedure keeps there what must outlast a commit. */
	PortalContext = context;
	MemoryContextSwitchTo(context);
	initStringInfo(&task);
	pq_beginmessage(&reply, MESSAGE_REPLY);
	appendBinaryStringInfo(&task, data, (int) size);
	serve(&task, &reply, MyBgworkerEntry->bgw_notify_pid);

	CommitTransactionCommand();
	pgstat_report_stat(false);
	pgstat_report_activity(STATE_IDLE, NULL);
	pq_endmessage(&reply);

	PortalContext = NULL;
	MemoryContextSwitchTo(TopMemoryContext);
	MemoryContextDelete(context);
}

void
pool_serve(Datum argument, PoolServer serve)
{
	dsm_segment *segment = worker_attach(argument);
	Segment *shared;
	shm_mq_handle *tasks;
	shm_mq_handle *replies;
	Size size;
	void *data;

	if (segment == NULL)
		return;
	shared = dsm_segment_address(segment);
	shm_mq_set_receiver((shm_mq *) shared->tasks, MyProc);
	shm_mq_set_sender((shm_mq *) shared->replies, MyProc);
	tasks = shm_mq_attach((shm_mq *) shared->tasks, segment, NULL);
	replies = shm_mq_attach((shm_mq *) shared->replies, segment, NULL);

	become_leader(shared);
	pq_redirect_to_shm_mq(segment, replies);
	pq_putemptymessage(MESSAGE_READY);
	while (shm_mq_receive(tasks, &size, &data, false) == SHM_MQ_SUCCESS)
		serve_task(serve, data, size);
}
