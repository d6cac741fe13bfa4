/*
 * build.c
 *	  Running models in dependency order, and committing as they go.
 *
 * Each model is a BuildItem.  Its Run is advanced by a worker, or here if there is none.  One
 * that comes back unfinished has batches to split off; when those are joined, it is advanced to its
 * end.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/sql.h"
#include "build/build.h"
#include "build/due.h"
#include "build/order.h"
#include "build/pool.h"
#include "build/project_hooks.h"
#include "build/selector.h"
#include "build/steps.h"
#include "build/tally.h"
#include "feed/consumers.h"
#include "plan/planner.h"
#include "progress/backlog.h"

typedef enum ItemState
{
	ITEM_WAITING,
	ITEM_STARTED,
	ITEM_BUILT,
	ITEM_FAILED,	/* or skipped for a failure */
	ITEM_POSTPONED, /* it, or a model upstream, is being built by another call */
} ItemState;

typedef struct BuildItem
{
	const Ordered *place;
	ItemState state;
	const char *culprit;   /* the model that failed or is busy */
	MemoryContext context; /* the Run's */
	Run *run;
	int tasks_out;
	bool is_split; /* no worker has the Run itself */
} BuildItem;

/* A BuildItem's Run, or a part of it. */
typedef struct Task
{
	BuildItem *item;
	Run *run;
	MemoryContext context;
} Task;

typedef struct Build
{
	const Graph *graph;
	const RunRequest *request;
	Pool *pool;
	BuildItem *items; /* parallel to the graph's nodes */
	List *unfinished; /* BuildItem, in order */
	Tally tally;
	MemoryContext context;
} Build;

static MemoryContext
enter_new_context(const Build *build)
{
	MemoryContext context =
		AllocSetContextCreate(build->context, "incmodel run", ALLOCSET_SMALL_SIZES);

	MemoryContextSwitchTo(context);
	return context;
}

static void
leave_context(const Build *build, MemoryContext context)
{
	MemoryContextSwitchTo(build->context);
	MemoryContextDelete(context);
}

static void
finish_item(Build *build, BuildItem *item)
{
	RunResult result = run_result(item->run);

	if (item->state == ITEM_STARTED)
	{
		item->state = result.error != NULL ? ITEM_FAILED
					  : result.was_busy	   ? ITEM_POSTPONED
										   : ITEM_BUILT;
		item->culprit = item->place->node->model->name;
	}
	MemoryContextSwitchTo(item->context);
	tally_run(&build->tally, result, item->place->node->outline.is_test);
	leave_context(build, item->context);
	build->unfinished = list_delete_ptr(build->unfinished, item);
}

/* As in dbt, since its table is no longer kept up to date. */
static ErrorData *
check_refs_are_enabled(const GraphNode *node)
{
	foreach_ptr(const GraphNode, input, node->inputs)
	{
		ErrorData *error;

		if (input->outline.is_enabled || !list_member_int(node->outline.refs, input->model->id))
			continue;
		error = palloc0(sizeof(ErrorData));
		error->elevel = ERROR;
		error->sqlerrcode = ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;
		error->message =
			psprintf("it refers to model \"%s\", which is disabled", input->model->name);
		error->hint = pstrdup("Enable that model, or disable this one too.");
		return error;
	}
	return NULL;
}

/* The input that keeps the item from running, a failed one first; or NULL. */
static const BuildItem *
find_obstacle(const Build *build, const BuildItem *item)
{
	const BuildItem *obstacle = NULL;

	for (int i = -1; (i = bms_next_member(item->place->needs, i)) >= 0;)
		if (build->items[i].state == ITEM_FAILED ||
			(build->items[i].state == ITEM_POSTPONED && obstacle == NULL))
			obstacle = &build->items[i];
	return obstacle;
}

static void
start_item(Build *build, BuildItem *item, bool may_split)
{
	const GraphNode *node = item->place->node;
	const BuildItem *obstacle = find_obstacle(build, item);
	RunRequest request = *build->request;
	ErrorData *error;

	request.refreshed_at = node->outline.refreshed_at;
	request.later_models = item->place->later;
	item->context = enter_new_context(build);
	item->run = run_create(node->model, &request, may_split);
	item->state = obstacle != NULL ? obstacle->state : ITEM_STARTED;
	item->culprit = obstacle != NULL ? obstacle->culprit : NULL;

	if (item->state == ITEM_FAILED)
		steps_skip(item->run, psprintf("upstream model \"%s\" failed", item->culprit));
	else if (item->state == ITEM_POSTPONED)
		run_skip(item->run, psprintf("upstream model \"%s\" is being built", item->culprit), false);
	else if ((error = check_refs_are_enabled(node)) != NULL)
		steps_give_up(item->run, error);
	MemoryContextSwitchTo(build->context);
}

static bool
is_ready(const Build *build, const BuildItem *item)
{
	if (item->state == ITEM_STARTED)
		return item->tasks_out == 0 || run_can_split(item->run);
	for (int i = -1; (i = bms_next_member(item->place->follows, i)) >= 0;)
		if (build->items[i].state <= ITEM_STARTED)
			return false;
	return true;
}

static BuildItem *
next_ready_item(const Build *build)
{
	ListCell *cell;

	foreach(cell, build->unfinished)
		if (is_ready(build, lfirst(cell)))
			return lfirst(cell);
	return NULL;
}

static Task *
begin_task(const Build *build, BuildItem *item)
{
	MemoryContext context = enter_new_context(build);
	Task *task = palloc(sizeof(Task));

	*task = (Task){item, run_can_split(item->run) ? run_split(item->run) : item->run, context};
	item->tasks_out++;
	item->is_split = task->run != item->run;
	return task;
}

/* "advanced" is the task's Run as it is now. */
static void
end_task(Build *build, Task *task, Run *advanced)
{
	BuildItem *item = task->item;

	if (task->run != item->run)
		run_join(item->run, advanced);
	else
		item->run = advanced;
	item->tasks_out--;
	leave_context(build, task->context);
	if (run_is_over(item->run))
		finish_item(build, item);
}

static void
send_task(Build *build, Task *task)
{
	StringInfoData message;

	initStringInfo(&message);
	run_send(task->run, &message);
	pool_send(build->pool, &message, task);
	MemoryContextSwitchTo(build->context);
}

static MemoryContext
context_of_run(const Task *task)
{
	return task->run == task->item->run ? task->item->context : task->context;
}

static void
receive_task(Build *build)
{
	MemoryContext context = enter_new_context(build);
	PoolReply reply = pool_receive(build->pool);
	Task *task = reply.tag;

	MemoryContextSetParent(context, context_of_run(task));
	if (reply.error != NULL)
		steps_give_up(task->run, reply.error);
	end_task(build, task, reply.error != NULL ? task->run : run_receive(&reply.message));

	/* An old transaction here would hold back the watermarks of other sessions' runs. */
	SPI_commit();
}

static void
do_task(Build *build, Task *task)
{
	ErrorData *error;

	MemoryContextSwitchTo(context_of_run(task));
	steps_advance(task->run);
	error = run_result(task->run).error;
	if (error != NULL && attempt_was_cancelled(error))
		ThrowErrorData(error);
	end_task(build, task, task->run);
}

static void
run_items(Build *build)
{
	while (build->unfinished != NIL)
	{
		BuildItem *item = next_ready_item(build);
		bool has_room = item != NULL && pool_has_room(build->pool);

		CHECK_FOR_INTERRUPTS();
		if (item == NULL || (!has_room && pool_is_busy(build->pool)))
		{
			receive_task(build);
			continue;
		}

		if (item->state == ITEM_WAITING)
			start_item(build, item, has_room);
		if (run_is_over(item->run))
			finish_item(build, item);
		else if (has_room)
			send_task(build, begin_task(build, item));
		else
			do_task(build, begin_task(build, item));
	}
}

/* The tests that were put off, because they are against a model that is built after their own. */
static void
run_late_tests(Build *build, const BuildItem *item)
{
	RunRequest request = {.only_reads = true,
						  .wait = true,
						  .vars = build->request->vars,
						  .invocation = build->request->invocation};
	MemoryContext context;
	Run *run;

	foreach_int(id, item->state == ITEM_BUILT ? item->place->later : NIL)
		if (build->items[graph_find(build->graph, id)->index].state == ITEM_BUILT)
			request.later_models = lappend_int(request.later_models, id);
	if (request.later_models == NIL)
		return;

	context = enter_new_context(build);
	run = run_create(item->place->node->model, &request, false);
	steps_advance(run);
	if (run_result(run).error != NULL && attempt_was_cancelled(run_result(run).error))
		ThrowErrorData(run_result(run).error);
	if (run_result(run).error != NULL)
		tally_late_failure(&build->tally, run_result(run));
	leave_context(build, context);
}

static Pool *pool_in_use = NULL;

static void
stop_workers(int code, Datum unused)
{
	Pool *pool = pool_in_use;

	pool_in_use = NULL;
	if (pool != NULL)
		pool_stop(code, PointerGetDatum(pool));
}

/* While an error is being raised.  The workers have logged the Runs that they had. */
static void
log_split_items(const Build *build)
{
	ErrorData *error;

	MemoryContextSwitchTo(build->context);
	error = CopyErrorData();
	foreach_ptr(BuildItem, item, build->unfinished)
		if (item->is_split)
			run_note_cancel(item->run, error);
}

/*
 * PG_ENSURE_ERROR_CLEANUP will not do: a model's first temporary table adds an exit callback too.
 */
static void
run_items_and_stop_workers(Build *build)
{
	static bool stops_at_exit = false;

	if (!stops_at_exit)
		before_shmem_exit(stop_workers, 0);
	stops_at_exit = true;

	pool_in_use = build->pool;
	PG_TRY();
	{
		run_items(build);
	}
	PG_CATCH();
	{
		stop_workers(0, 0);
		log_split_items(build);
		PG_RE_THROW();
	}
	PG_END_TRY();
	stop_workers(0, 0);
}

/* Nothing drops a stream's changes, so its log grows until somebody runs it or drops it. */
static void
warn_of_lagging_streams(const Graph *graph)
{
	PushActiveSnapshot(GetTransactionSnapshot());
	for (int i = 0; i < graph->count; i++)
	{
		const Model *model = graph->nodes[i].model;

		foreach_ptr(const Consumer, consumer,
					access_may_see_status(model) ? consumers_stored(model) : NIL)
			if (backlog_is_falling_behind(consumer))
				ereport(WARNING,
						errmsg("model \"%s\": its stream has more changes pending than %s has rows",
							   model->name, sql_relation_name(consumer->capture.source)),
						errhint("They are kept until it runs. Run it, or drop it."));
	}
	PopActiveSnapshot();
}

void
build_models(const char *selector, const char *exclude, const RunRequest *request, int workers)
{
	Build build = {.request = request};
	RenderRequest for_hooks = {request->vars, request->full_refresh, request->invocation};
	List *models = NIL;
	List *statuses = NIL;

	sql_connect_nonatomic();
	build.context = CurrentMemoryContext;

	PushActiveSnapshot(GetTransactionSnapshot());
	build.graph = graph_load(request->vars);
	build.items = palloc0(sizeof(BuildItem) * build.graph->count);
	foreach_ptr(
		const Ordered, place,
		order_models(build.graph,
					 selector != NULL
						 ? selector_match(build.graph, selector, exclude, plan_access(request))
						 : due_models(build.graph, request->invocation.started_at)))
	{
		build.items[place->node->index].place = place;
		build.unfinished = lappend(build.unfinished, &build.items[place->node->index]);
	}
	PopActiveSnapshot();

	/* Workers must see what the caller has done so far, and not wait for its locks. */
	SPI_commit();
	foreach_ptr(const BuildItem, item, build.unfinished)
		models = lappend(models, item->place->node->model);
	project_hooks_run("on-run-start", models, NIL, for_hooks);
	build.tally = (Tally){list_length(build.unfinished), build.context};
	build.pool = pool_create("incmodel_build_worker", workers > 1 ? workers : 0);
	run_items_and_stop_workers(&build);

	for (int i = 0; i < build.graph->count; i++)
		run_late_tests(&build, &build.items[i]);
	foreach_ptr(const Model, model, models)
		statuses = lappend(statuses, build.items[graph_find(build.graph, model->id)->index].state ==
											 ITEM_BUILT
										 ? "success"
										 : "error");
	project_hooks_run("on-run-end", models, statuses, for_hooks);
	warn_of_lagging_streams(build.graph);
	tally_close(&build.tally);
	SPI_finish();
}

void
build_full_refresh(const char *name, const RunRequest *request)
{
	sql_connect_nonatomic();
	PushActiveSnapshot(GetTransactionSnapshot());
	while (run_install_capture(name, request))
	{
		PopActiveSnapshot();
		SPI_commit();
		PushActiveSnapshot(GetTransactionSnapshot());
	}
	(void) run_model(name, request);
	PopActiveSnapshot();
	SPI_finish();
}
