/*
 * followers.c
 *	  Which models take their watermark or event time from which, and what those have written for
 *	  them.
 *
 * An upstream and its follower may run at once, so neither waits for a row that the other holds.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "base/list.h"
#include "catalog/followers.h"
#include "catalog/statement.h"

static List *
read_followers(uint64 count)
{
	List *followers = NIL;

	for (uint64 row = 0; row < count; row++)
	{
		Follower *follower = palloc(sizeof(Follower));

		*follower = (Follower){result_int32(row, "upstream_id"), result_int32(row, "model_id"),
							   result_texts(row, "columns"), result_bool(row, "by_window"),
							   result_int64(row, "seen_revision")};
		followers = lappend(followers, follower);
	}
	return followers;
}

List *
catalog_followers_of(int32 upstream_id)
{
	static Statement load = {"SELECT * FROM incmodel.follower WHERE upstream_id = $1::int"};

	return read_followers(STATEMENT_EXECUTE(&load, argument_int(upstream_id)));
}

List *
catalog_followed_by(int32 model_id)
{
	static Statement load = {"SELECT * FROM incmodel.follower WHERE model_id = $1::int"};

	return read_followers(STATEMENT_EXECUTE(&load, argument_int(model_id)));
}

void
catalog_replace_followed(int32 model_id, const List *followers)
{
	static Statement clear = {"DELETE FROM incmodel.follower WHERE model_id = $1::int"};
	static Statement insert = {
		"INSERT INTO incmodel.follower VALUES ($1, $2, coalesce($3, '{}'), $4, $5) ON CONFLICT DO NOTHING"};

	STATEMENT_EXECUTE(&clear, argument_int(model_id));
	foreach_ptr(const Follower, follower, followers)
		STATEMENT_EXECUTE(&insert, argument_int(follower->upstream_id), argument_int(model_id),
						  argument_texts(follower->columns), argument_bool(follower->by_window),
						  argument_int(follower->seen_revision));
}

/* The merged row has a new id, so a follower that has loaded the old one cannot consume it. */
void
catalog_add_rewind(const Follower *follower, const char *reach)
{
	static Statement add = {
		"WITH old AS (DELETE FROM incmodel.rewind WHERE model_id = $1 AND rewind_id = ANY (ARRAY("
		"SELECT rewind_id FROM incmodel.rewind WHERE model_id = $1 AND upstream_id = $2 "
		"AND columns = coalesce($3, '{}') FOR UPDATE SKIP LOCKED)) RETURNING reach) "
		"INSERT INTO incmodel.rewind (model_id, upstream_id, columns, reach) "
		"SELECT $1, $2, coalesce($3, '{}'), range_agg(reach) FROM (TABLE old UNION ALL SELECT $4::nummultirange) r"};

	STATEMENT_EXECUTE(&add, argument_int(follower->model_id), argument_int(follower->upstream_id),
					  argument_texts(follower->columns), argument_text(reach));
}

List *
catalog_load_rewinds(int32 model_id)
{
	static Statement load = {
		"SELECT rewind_id::text, upstream_id, columns, lower(r)::text AS low, upper(r)::text AS high "
		"FROM incmodel.rewind, unnest(reach) r WHERE model_id = $1"};
	Argument argument = argument_int(model_id);
	uint64 count = statement_execute(&load, GetTransactionSnapshot(), &argument, 1);
	List *rewinds = NIL;

	for (uint64 row = 0; row < count; row++)
	{
		Rewind *rewind = palloc(sizeof(Rewind));

		*rewind = (Rewind){result_text(row, "rewind_id"), result_int32(row, "upstream_id"),
						   result_texts(row, "columns"), result_text(row, "low"),
						   result_text(row, "high")};
		rewinds = lappend(rewinds, rewind);
	}
	return rewinds;
}

void
catalog_delete_rewinds(int32 model_id, const List *rewinds)
{
	static Statement forget = {
		"DELETE FROM incmodel.rewind WHERE model_id = $1 AND rewind_id = ANY (ARRAY("
		"SELECT rewind_id FROM incmodel.rewind WHERE model_id = $1 "
		"AND rewind_id = ANY ($2::uuid[]) FOR UPDATE SKIP LOCKED))"};
	List *ids = NIL;

	foreach_ptr(const Rewind, rewind, rewinds)
		ids = lappend(ids, unconstify(char *, rewind->id));
	if (ids != NIL)
		STATEMENT_EXECUTE(&forget, argument_int(model_id), argument_texts(ids));
}
