/*
 * consumers.c
 *	  Making a model a consumer of the sources that it needs, and of no others.
 */
#include "postgres.h"

#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/list.h"
#include "base/patience.h"
#include "base/sql.h"
#include "base/text.h"
#include "capture/install.h"
#include "feed/consumers.h"
#include "progress/backlog.h"
#include "progress/sweep.h"
#include "target/table.h"

static Consumer *
find_consumer(const List *consumers, Oid source)
{
	foreach_ptr(Consumer, consumer, consumers)
		if (consumer->capture.source == source)
			return consumer;
	return NULL;
}

List *
consumers_stored(const Model *model)
{
	/* Only a model that was loaded whole knows that it has none. */
	return model->is_consumer || model->query == NULL ? catalog_consumers_of_model(model->id) : NIL;
}

bool
consumers_start_over(const RunPlan *plan)
{
	return !plan->keeps_history &&
		   (plan->mode != RUN_INCREMENTAL ||
			(plan->model->progress.has_rows && target_is_empty(plan->model->target)));
}

static bool
are_same_names(const List *left, const List *right)
{
	return text_list_contains_all(left, right) && text_list_contains_all(right, left);
}

/*
 * A column that is left out is lost to a later edit, so only a stream that starts over gives any
 * up.
 */
static void
adjust_stream(const RunPlan *plan, Consumer *consumer, List *columns)
{
	foreach_ptr(char, name, consumers_start_over(plan) || columns == NIL ? NIL : consumer->columns)
		if (!text_list_contains(columns, name) &&
			get_attnum(consumer->capture.source, name) != InvalidAttrNumber)
			columns = lappend(columns, name);
	if (consumer->columns == NIL && !consumers_start_over(plan))
		columns = NIL;
	consumer->has_new_needs = !are_same_names(consumer->columns, columns);
	consumer->columns = columns;
}

Consumer *
consumers_want(const RunPlan *plan, const List *stored, Oid source, List *columns, bool is_stream)
{
	Consumer *consumer = find_consumer(stored, source);

	if (consumer != NULL && consumer->is_stream && is_stream)
	{
		adjust_stream(plan, consumer, columns);
		return consumer;
	}
	if (consumer != NULL && consumer->reads_packs && !is_stream &&
		are_same_names(consumer->columns, columns))
		return consumer;

	consumer = palloc(sizeof(Consumer));
	*consumer = (Consumer){plan->model->id, {0, source}, columns,
						   is_stream,		!is_stream,	 .has_new_needs = true};
	return consumer;
}

/*
 * Returns whether to keep a stream that this run did not read, as it may only have taken another
 * branch.  The stream is given up if the model starts over or no longer calls stream(), or if an
 * edited definition reads other streams and no longer names this table.
 */
static bool
may_read_later(const RunPlan *plan, const Consumer *consumer)
{
	const char *table = get_rel_name(consumer->capture.source);

	return consumer->is_stream && plan->renderer->use.stream && table != NULL &&
		   !consumers_start_over(plan) &&
		   (!plan->model->is_edited || plan->feed->consumers == NIL ||
			plan->request->vars != NULL || text_has_word(plan->model->query, table));
}

static void
check_may_leave(const RunPlan *plan, Consumer *consumer)
{
	if (plan->keeps_history && consumer->is_stream &&
		backlog_survey(consumer, GetActiveSnapshot())->row_count > 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"the model no longer reads the stream of %s, whose pending changes would be lost",
				sql_relation_name(consumer->capture.source)),
			errhint(
				"Run it once more with that stream. To give the changes up, drop the model and register it with adopt=true."));
}

/* In one order for all, so that two models cannot each hold a source that the other waits for. */
static int
compare_sources(const ListCell *left, const ListCell *right)
{
	Oid a = ((Consumer *) lfirst(left))->capture.source;
	Oid b = ((Consumer *) lfirst(right))->capture.source;

	return (a > b) - (a < b);
}

static void
join_all(void *consumers)
{
	foreach_ptr(Consumer, consumer, (List *) consumers)
		install_join(consumer);
}

bool
consumers_join(const List *consumers, bool only_one)
{
	List *joining = NIL;

	foreach_ptr(Consumer, consumer, consumers)
		if (consumer->has_new_needs || (install_find_damage(consumer->capture) != NULL &&
										!install_is_detaching(consumer->capture)))
			joining = lappend(joining, consumer);
	list_sort(joining, compare_sources);
	if (joining != NIL)
		patience_run(join_all, only_one ? list_truncate(joining, 1) : joining);
	return joining != NIL;
}

List *
consumers_find_former(const RunPlan *plan)
{
	List *former = NIL;

	foreach_ptr(Consumer, consumer, consumers_stored(plan->model))
	{
		if (find_consumer(plan->feed->consumers, consumer->capture.source) != NULL ||
			may_read_later(plan, consumer))
			continue;
		check_may_leave(plan, consumer);
		former = lappend(former, consumer);
	}
	return former;
}

List *
consumers_copy(const List *consumers)
{
	List *copies = NIL;
	ListCell *cell;

	foreach(cell, consumers)
		copies = lappend(copies, memcpy(palloc(sizeof(Consumer)), lfirst(cell), sizeof(Consumer)));
	return copies;
}

bool
consumers_need_fresh_snapshot(const Outcome *outcome)
{
	/* A later run of that transaction must not go back to before what this one has consumed. */
	static TimestampTz fresh_transaction = DT_NOBEGIN;
	bool is_new = false;

	if (!IsolationUsesXactSnapshot() || outcome->consumers == NIL)
		return false;
	foreach_ptr(Consumer, consumer, outcome->consumers)
		is_new |= !consumer->has_started || outcome->has_changed_capture;

	/* Explaining consumes nothing, and must leave the transaction's runs their snapshot. */
	if (is_new && outcome->has_captured)
		fresh_transaction = GetCurrentTransactionStartTimestamp();
	return is_new || fresh_transaction == GetCurrentTransactionStartTimestamp();
}

List *
consumers_survey(const Reading *reading)
{
	List *backlogs = NIL;
	ListCell *cell;

	foreach(cell, reading->outcome->consumers)
		backlogs = lappend(backlogs, backlog_survey(lfirst(cell), reading->horizon.snapshot));
	return backlogs;
}

bool
consumers_have_changes(const List *backlogs)
{
	foreach_ptr(Backlog, backlog, backlogs)
		if (backlog->row_count > 0)
			return true;
	return false;
}

/* A run has mended any damage to the triggers by now, and logged a gap for it. */
const char *
consumers_find_gap(const Reading *reading, const Backlog *backlog)
{
	if (install_is_detaching(backlog->consumer->capture))
		return "a partition is being detached";
	if (backlog->gap != NULL || reading->outcome->has_captured)
		return backlog->gap;
	return install_find_damage(backlog->consumer->capture);
}

void
consumers_warn_of_former(const RunPlan *plan, Warnings *warnings)
{
	foreach_ptr(Consumer, consumer,
				plan->mode == RUN_INCREMENTAL ? plan->feed->former_consumers : NIL)
		if (consumer->is_stream && backlog_survey(consumer, GetActiveSnapshot())->row_count > 0)
			warnings_add(
				warnings,
				psprintf("it no longer reads the stream of %s, whose pending changes are dropped",
						 sql_relation_name(consumer->capture.source)),
				"To read it again takes a full refresh.");
}

typedef struct Leaving
{
	const List *consumers;
	Oid dropped;
} Leaving;

static void
leave_all(void *state)
{
	const Leaving *leaving = state;

	if (OidIsValid(leaving->dropped))
		LockRelationOid(leaving->dropped, AccessExclusiveLock);
	foreach_ptr(const Consumer, consumer, leaving->consumers)
		install_leave(consumer);
}

void
consumers_leave(const List *consumers, Oid dropped)
{
	if (consumers != NIL)
		patience_run(leave_all, &(Leaving){consumers, dropped});
	foreach_ptr(const Consumer, consumer, consumers)
		sweep_all(consumer->capture.id);
}
