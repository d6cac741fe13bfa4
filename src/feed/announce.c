/*
 * announce.c
 *	  Telling the models that follow a model where its run has written.
 *
 * following.c is the other side.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "base/role.h"
#include "base/sql.h"
#include "base/text.h"
#include "catalog/followers.h"
#include "feed/announce.h"
#include "model/columns.h"
#include "progress/mark.h"

#define ANYWHERE "{(,)}"

List *
announce_begin(const RunPlan *plan, Outcome *outcome)
{
	const List *known = outcome->model->progress.followers;
	List *followers = plan->options->materialized == MATERIALIZED_INCREMENTAL || known != NIL
						  ? catalog_followers_of(plan->model->id)
						  : NIL;
	List *pairs = NIL;

	foreach_ptr(const Follower, follower, followers)
	{
		int revision = (int) plan->model->progress.revision;

		for (int i = 0; i + 1 < list_length(known); i += 2)
			if (list_nth_int(known, i) == follower->model_id)
				revision = list_nth_int(known, i + 1);
		pairs = list_concat(pairs, list_make2_int(follower->model_id, revision));
	}
	outcome->model->progress.followers = pairs;
	return followers;
}

/* SQL for a time in microseconds since 2000. */
static char *
as_point(const char *time)
{
	return psprintf("(extract(epoch FROM %s) - %d) * 1000000", time,
					(POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY);
}

/* A watermark needs only the lowest value, and windows need the hours.  NULL if there is none. */
static const char *
reach_of(const Follower *follower, const char *written, TupleDesc columns)
{
	Oid type = InvalidOid;
	List *names = NIL;
	const char *value;

	foreach_ptr(const char, name, follower->columns)
	{
		int index = columns_find_exact(columns, name);

		if (index < 0 ||
			(OidIsValid(type) && type != getBaseType(TupleDescAttr(columns, index)->atttypid)))
			return ANYWHERE;
		type = getBaseType(TupleDescAttr(columns, index)->atttypid);
		names = lappend(names, sql_column(NULL, columns, index));
	}
	if (!mark_is_time(type) && (!mark_is_number(type) || follower->by_window))
		return ANYWHERE;
	value =
		psprintf("coalesce(%s)%s", text_join(names, ", "), type == DATEOID ? "::timestamp" : "");
	if (follower->by_window)
		return sql_first_value(psprintf(
			"SELECT range_agg(numrange(point, point + 3600000000)) FROM (SELECT %s AS point FROM ("
			"SELECT DISTINCT date_trunc('hour', %s) AS hour FROM %s w) h WHERE isfinite(hour)) p",
			as_point("hour"), value, written));
	return sql_first_value(psprintf(
		"SELECT nummultirange(numrange(nullif(low, '-infinity'), NULL)) FROM (SELECT %s AS low FROM %s w) l WHERE low < 'infinity'",
		mark_is_time(type) ? as_point(psprintf("min(%s)", value))
						   : psprintf("min(%s)::text::numeric", value),
		written));
}

void
announce_finish(const List *followers, const WrittenRows *written)
{
	RoleSwitch previous;

	if (followers == NIL || (written != NULL && written->is_empty))
		return;
	previous = role_enter_catalog(GetUserId());
	foreach_ptr(const Follower, follower, followers)
	{
		const char *reach =
			written != NULL ? reach_of(follower, written->from, written->columns) : ANYWHERE;

		if (reach != NULL)
			catalog_add_rewind(follower, reach);
	}
	role_leave(previous);
}
