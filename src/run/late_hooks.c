/*
 * late_hooks.c
 *	  The post-hooks that PostgreSQL does not run in a transaction, such as VACUUM.
 *
 * It does not run them in a procedure either, so each gets a session of the owner's, in a worker.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/parser.h"
#include "pgstat.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/list.h"
#include "base/text.h"
#include "base/worker.h"
#include "model/access.h"
#include "run/late_hooks.h"

#define MAX_FAILURE_BYTES 1024
#define WAIT_MS 60000

/* It is copied as it is into the worker's segment. */
typedef struct LateHook
{
	Size size;
	Oid owner;
	NameData model;
	bool shows_failure;
	bool has_succeeded;
	char failure[MAX_FAILURE_BYTES];
	char texts[FLEXIBLE_ARRAY_MEMBER]; /* the statement, and then the search_path */
} LateHook;

typedef struct Collection
{
	List **hooks;
	MemoryContext context;
	MemoryContextCallback end;
} Collection;

static const Collection *collection;

PGDLLEXPORT void incmodel_hook_worker(Datum argument);

static void
end_collection(void *unused)
{
	collection = NULL;
}

void
late_hooks_collect(List **hooks)
{
	Collection *own = MemoryContextAlloc(TopTransactionContext, sizeof(Collection));

	*own = (Collection){hooks, CurrentMemoryContext, {end_collection}};
	MemoryContextRegisterResetCallback(TopTransactionContext, &own->end);
	collection = own;
}

/* An index with no name is left to fail, since each rebuild in place would add another. */
static bool
needs_own_transactions(const char *sql)
{
	const List *statements = raw_parser(sql, RAW_PARSE_DEFAULT);
	const Node *statement =
		list_length(statements) == 1 ? linitial_node(RawStmt, statements)->stmt : NULL;

	return statement != NULL &&
		   ((IsA(statement, VacuumStmt) && ((const VacuumStmt *) statement)->is_vacuumcmd) ||
			(IsA(statement, ReindexStmt) && text_has_word(sql, "concurrently")) ||
			(IsA(statement, IndexStmt) && ((const IndexStmt *) statement)->concurrent &&
			 ((const IndexStmt *) statement)->idxname != NULL) ||
			(IsA(statement, DropStmt) && ((const DropStmt *) statement)->concurrent));
}

bool
late_hooks_defer(const Model *model, const char *sql)
{
	Size size = offsetof(LateHook, texts) + strlen(sql) + strlen(namespace_search_path) + 2;
	MemoryContext caller;
	LateHook *hook;

	if (collection == NULL || !needs_own_transactions(sql))
		return false;

	/* A run may try its hooks twice. */
	foreach_ptr(const LateHook, known, *collection->hooks)
		if (known->owner == model->owner && strcmp(known->texts, sql) == 0)
			return true;
	hook = MemoryContextAllocZero(collection->context, size);
	*hook = (LateHook){size, model->owner, .shows_failure = access_caller_is_owner(model)};
	strlcpy(NameStr(hook->model), model->name, NAMEDATALEN);
	memcpy(hook->texts, sql, strlen(sql) + 1);
	memcpy(hook->texts + strlen(sql) + 1, namespace_search_path, strlen(namespace_search_path) + 1);
	caller = MemoryContextSwitchTo(collection->context);
	*collection->hooks = lappend(*collection->hooks, hook);
	MemoryContextSwitchTo(caller);
	return true;
}

static void
execute_at_top_level(const char *sql, const char *search_path)
{
	PlannedStmt *statement;

	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	SetConfigOption("search_path", search_path, PGC_USERSET, PGC_S_SESSION);
	debug_query_string = sql;
	pgstat_report_activity(STATE_RUNNING, sql);

	/* Such a statement keeps there what must outlast its commits. */
	PortalContext = TopMemoryContext;
	MemoryContextSwitchTo(PortalContext);
	statement = makeNode(PlannedStmt);
	statement->commandType = CMD_UTILITY;
	statement->utilityStmt = linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT))->stmt;
	PushActiveSnapshot(GetTransactionSnapshot());
	ProcessUtility(statement, sql, false, PROCESS_UTILITY_TOPLEVEL, NULL, NULL, None_Receiver,
				   NULL);
	if (ActiveSnapshotSet())
		PopActiveSnapshot();
	CommitTransactionCommand();
}

void
incmodel_hook_worker(Datum argument)
{
	dsm_segment *segment = worker_attach(argument);
	LateHook *hook = segment != NULL ? dsm_segment_address(segment) : NULL;

	if (hook == NULL)
		return;
	worker_connect(hook->owner);
	PG_TRY();
	{
		execute_at_top_level(hook->texts, hook->texts + strlen(hook->texts) + 1);
		hook->has_succeeded = true;
	}
	PG_CATCH();
	{
		const char *message;

		MemoryContextSwitchTo(TopMemoryContext);
		message = CopyErrorData()->message;
		strlcpy(hook->failure, message,
				pg_mbcliplen(message, (int) strlen(message), MAX_FAILURE_BYTES - 1) + 1);
		PG_RE_THROW();
	}
	PG_END_TRY();
}

static void
stop_worker(int code, Datum handle)
{
	TerminateBackgroundWorker((BackgroundWorkerHandle *) DatumGetPointer(handle));
}

static void
wait_for(BackgroundWorkerHandle *handle)
{
	/* An index that is made concurrently would wait for this snapshot. */
	InvalidateCatalogSnapshot();
	PG_ENSURE_ERROR_CLEANUP(stop_worker, PointerGetDatum(handle));
	while (!worker_wait_for_exit(handle, WAIT_MS))
		CHECK_FOR_INTERRUPTS();
	PG_END_ENSURE_ERROR_CLEANUP(stop_worker, PointerGetDatum(handle));
}

void
late_hooks_run(const List *hooks)
{
	foreach_ptr(const LateHook, hook, hooks)
	{
		dsm_segment *segment = dsm_create(hook->size, 0);
		const LateHook *shared = memcpy(dsm_segment_address(segment), hook, hook->size);
		BackgroundWorkerHandle *handle = worker_start("incmodel_hook_worker", segment);

		if (handle != NULL)
			wait_for(handle);
		if (!shared->has_succeeded)
			ereport(
				WARNING,
				errmsg("model \"%s\": a post_hook failed after the commit: %s",
					   NameStr(hook->model),
					   handle == NULL				? "no background worker is free"
					   : shared->failure[0] == '\0' ? "its worker could not connect, or was stopped"
					   : hook->shows_failure		? shared->failure
													: "only the owner is told why"),
				errhint(
					"The model is built. Such a hook needs a free background worker, and an owner who may log in."));
		dsm_detach(segment);
	}
}
