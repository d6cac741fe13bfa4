/*
 * membership.c
 *	  Making a model a consumer of the sources that it needs, and of no others.
 */
#include "postgres.h"

#include "storage/lmgr.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/attempt.h"
#include "base/compat.h"
#include "base/sql.h"
#include "base/text.h"
#include "capture/install.h"
#include "catalog/locks.h"
#include "progress/backlog.h"
#include "run/intake.h"
#include "run/membership.h"
#include "run/tracking.h"

static Consumer *
find_consumer(const List *consumers, Oid source)
{
	ListCell *cell;

	foreach(cell, consumers)
		if (((Consumer *) lfirst(cell))->capture.source == source)
			return lfirst(cell);
	return NULL;
}

/* The stored one if it has the same needs; else one with no capture yet, that has not started. */
static Consumer *
consumer_for(const RunPlan *plan, const List *stored, Oid source, List *columns)
{
	Consumer *consumer = find_consumer(stored, source);
	bool is_stream = plan->tracking == NULL;

	list_sort(columns, text_compare_cells);
	if (consumer != NULL && consumer->is_stream == is_stream &&
		text_equal(trigger_arguments(0, (Logged){false, consumer->columns}),
				   trigger_arguments(0, (Logged){false, columns})))
		return consumer;
	consumer = palloc(sizeof(Consumer));
	*consumer = (Consumer){plan->model->id, {0, source}, columns, is_stream};
	return consumer;
}

static void
render_incremental_branch(void *plan)
{
	(void) render_select(((RunPlan *) plan)->renderer, true, "NULL");
}

static void
check_may_stream(const RunPlan *plan, Oid source)
{
	const char *obstacle = install_obstacle(source);
	TupleDesc columns = sql_table_columns(source);

	for (int i = 0; i < columns->natts; i++)
		if (compat_is_virtual(TupleDescAttr(columns, i)))
			obstacle = "it has a virtual generated column";
	if (source == plan->model->target)
		obstacle = "it is the model's own target";
	if (obstacle != NULL)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot stream the changes of %s, because %s", sql_relation_name(source),
				   obstacle),
			errhint(
				"A stream needs an ordinary or partitioned table. Option track_changes takes any query."));
	(void) install_check_privileges(source, false);
}

static List *
stream_consumers(RunPlan *plan, const List *stored)
{
	List *consumers = NIL;
	ListCell *cell;

	/* A first build may read the table itself, and leave the stream to the later runs. */
	if (plan->mode != RUN_INCREMENTAL && plan->renderer->use.is_incremental)
		(void) attempt_unless_interrupted(render_incremental_branch, plan);
	foreach(cell, plan->renderer->streamed_sources)
	{
		check_may_stream(plan, lfirst_oid(cell));
		consumers = lappend(consumers, consumer_for(plan, stored, lfirst_oid(cell), NIL));
	}
	return consumers;
}

static Consumer *
tracking_consumer(const RunPlan *plan, const List *stored, const TrackedSource *source)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, source->columns)
		names = lappend(names,
						get_attname(source->relation, (AttrNumber) (lfirst_int(cell) + 1), false));
	return consumer_for(plan, stored, source->relation, names);
}

static bool
is_word_character(char c)
{
	return isalnum((unsigned char) c) || c == '_' || IS_HIGHBIT_SET(c);
}

static bool
has_word(const char *text, const char *word)
{
	text = asc_tolower(text, strlen(text));
	word = asc_tolower(word, strlen(word));
	for (const char *at = text; (at = strstr(at, word)) != NULL; at++)
		if ((at == text || !is_word_character(at[-1])) && !is_word_character(at[strlen(word)]))
			return true;
	return false;
}

/*
 * Has this run only taken a branch without the stream?  Only a new definition can give one up, and
 * has not if it still names the table or reads no other stream instead.
 */
static bool
may_read_later(const RunPlan *plan, const Consumer *consumer)
{
	const char *table = get_rel_name(consumer->capture.source);

	return consumer->is_stream && plan->renderer->use.stream && table != NULL &&
		   !intake_starts_over(plan) &&
		   (!plan->model->is_edited || plan->consumers == NIL || plan->request->vars != NULL ||
			has_word(plan->model->query, table));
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

void
membership_plan(RunPlan *plan)
{
	List *stored = plan->model->is_consumer ? catalog_consumers_of_model(plan->model->id) : NIL;
	ListCell *cell;

	foreach(cell, plan->tracking != NULL ? plan->tracking->sources : NIL)
		plan->consumers = lappend(plan->consumers, tracking_consumer(plan, stored, lfirst(cell)));
	if (plan->renderer->use.stream)
		plan->consumers = stream_consumers(plan, stored);

	foreach(cell, stored)
	{
		Consumer *consumer = lfirst(cell);

		if (find_consumer(plan->consumers, consumer->capture.source) != NULL ||
			may_read_later(plan, consumer))
			continue;
		check_may_leave(plan, consumer);
		plan->former_consumers = lappend(plan->former_consumers, consumer);
	}
}

/* One that joins has locked the source first, so the last to leave must wait in that order too. */
static void
leave(const Consumer *consumer)
{
	Oid source = consumer->capture.source;

	LockRelationOid(source, AccessShareLock);
	catalog_lock_consumers(source);
	if (list_length(catalog_consumers_of_capture(consumer->capture.id)) == 1)
	{
		catalog_unlock_consumers(source);
		LockRelationOid(source, AccessExclusiveLock);
		catalog_lock_consumers(source);
	}
	catalog_delete_consumer(consumer);
	install_for_consumers(consumer->capture, false);
}

static void
join(Consumer *consumer)
{
	bool is_new;

	catalog_lock_consumers(consumer->capture.source);
	consumer->capture = catalog_find_capture(consumer->capture.source);
	is_new = consumer->capture.id == 0;
	if (is_new)
		consumer->capture = catalog_insert_capture(consumer->capture.source);
	catalog_store_consumer(consumer);
	install_for_consumers(consumer->capture, is_new);
}

/* In one order for all, so that two models cannot each hold a source that the other waits for. */
static int
compare_sources(const ListCell *left, const ListCell *right)
{
	Oid a = ((Consumer *) lfirst(left))->capture.source;
	Oid b = ((Consumer *) lfirst(right))->capture.source;

	return (a > b) - (a < b);
}

static bool
apply(RunPlan *plan, bool only_one)
{
	List *all = list_copy(plan->consumers);
	bool has_acted = false;
	ListCell *cell;

	list_sort(all, compare_sources);
	foreach(cell, all)
	{
		Consumer *consumer = lfirst(cell);

		if (consumer->capture.id != 0 && (install_find_damage(consumer->capture) == NULL ||
										  install_is_detaching(consumer->capture)))
			continue;
		join(consumer);
		has_acted = true;
		if (only_one)
			break;
	}
	return has_acted;
}

void
membership_apply(RunPlan *plan)
{
	plan->has_changed_capture = apply(plan, false);
	plan->has_captured = true;
}

bool
membership_apply_first(RunPlan *plan)
{
	return apply(plan, true);
}

void
membership_warn(const RunPlan *plan, Warnings *warnings)
{
	ListCell *cell;

	foreach(cell, plan->mode == RUN_INCREMENTAL ? plan->former_consumers : NIL)
	{
		Consumer *consumer = lfirst(cell);

		if (consumer->is_stream && backlog_survey(consumer, GetActiveSnapshot())->row_count > 0)
			warnings_add(
				warnings,
				psprintf("it no longer reads the stream of %s, whose pending changes are dropped",
						 sql_relation_name(consumer->capture.source)),
				"To read it again takes a full refresh.");
	}
}

void
membership_end(const List *consumers)
{
	ListCell *cell;

	foreach(cell, consumers)
		leave(lfirst(cell));
}
