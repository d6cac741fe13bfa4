/*
 * identity.c
 *	  A target's replica identity, by which a logical subscriber finds the rows that change.
 *
 * A primary key serves if there is one.  Otherwise the whole row does, since that asks nothing of
 * the subscriber's table and lets a key be NULL.  But it cannot where a column has no equality, as
 * json has not, or where a publication leaves a column out.  Then the key is made NOT NULL, and
 * serves.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_publication.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/list.h"
#include "base/sql.h"
#include "target/identity.h"
#include "target/partitions.h"

typedef struct Identity
{
	bool is_full;
	bool is_an_index;
	bool has_primary_key;
	bool is_published;		  /* for updates or deletes */
	const char *why_not_full; /* if it is full, and that will not do */
} Identity;

static Identity
describe(Oid relation)
{
	Relation table = table_open(relation, NoLock);
	TupleDesc columns = RelationGetDescr(table);
	Identity identity = {table->rd_rel->relreplident == REPLICA_IDENTITY_FULL,
						 OidIsValid(RelationGetReplicaIndex(table)),
						 OidIsValid(compat_primary_key_index(table))};
	PublicationDesc published;

	RelationBuildPublicationDesc(table, &published);
	identity.is_published = published.pubactions.pubupdate || published.pubactions.pubdelete;
	if (!published.cols_valid_for_update || !published.cols_valid_for_delete ||
		!compat_publishes_generated_identity(published))
		identity.why_not_full = "a publication leaves out some of its columns";
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (!column->attisdropped &&
			!OidIsValid(lookup_type_cache(column->atttypid, TYPECACHE_EQ_OPR)->eq_opr))
			identity.why_not_full =
				psprintf("column \"%s\" has type %s, whose values cannot be compared",
						 NameStr(column->attname), format_type_be(column->atttypid));
	}
	table_close(table, NoLock);
	return identity;
}

static void
alter(Oid table, const char *clauses)
{
	sql_execute(psprintf("ALTER TABLE %s %s", sql_relation_name(table), clauses));
}

void
identity_set_full(Oid table)
{
	alter(table, "REPLICA IDENTITY FULL");
}

static bool
use_key(Oid table, const WantedIndexes *indexes, IdentityPolicy policy)
{
	const IndexShape *index = indexes_find_key(indexes_existing(table), indexes);
	TupleDesc columns = sql_table_columns(table);
	List *nullable = NIL;
	ListCell *cell;

	if (index == NULL || !index->is_unique_now || policy.allows_null_keys)
		return false;
	foreach_int(column, index->columns)
	{
		char *name = NameStr(TupleDescAttr(columns, column - 1)->attname);

		if (TupleDescAttr(columns, column - 1)->attnotnull)
			continue;
		if (sql_execute(psprintf("SELECT FROM %s WHERE %s IS NULL LIMIT 1",
								 sql_relation_name(table), quote_identifier(name))) > 0)
			return false;
		nullable = lappend(nullable, name);
	}
	foreach(cell, nullable)
		alter(table, psprintf("ALTER %s SET NOT NULL", quote_identifier(lfirst(cell))));
	alter(table, psprintf("REPLICA IDENTITY USING INDEX %s", quote_identifier(index->name)));
	*policy.made_not_null = list_concat_copy(*policy.made_not_null, nullable);
	return true;
}

/* Its table was made while whole rows served, and so may lack the key. */
static bool
may_have_subscriber(void)
{
	return sql_query(
			   "SELECT FROM pg_catalog.pg_replication_slots WHERE database OPERATOR(pg_catalog.=) pg_catalog.current_database()") >
		   0;
}

/* Returns why the table has no identity that will do, or NULL. */
static const char *
settle_leaf(Oid table, bool is_new, const WantedIndexes *indexes, IdentityPolicy policy)
{
	Identity identity = describe(table);

	if (identity.is_an_index || !(is_new || identity.is_published))
		return NULL;
	if (!identity.is_full)
	{
		identity_set_full(table);
		identity = describe(table);
	}

	/* A subscriber that follows a table by whole rows need not have its primary key. */
	if (identity.has_primary_key && (is_new || identity.why_not_full != NULL))
		alter(table, "REPLICA IDENTITY DEFAULT");
	else if (identity.why_not_full != NULL &&
			 (get_rel_relispartition(table) || (!is_new && may_have_subscriber()) ||
			  !use_key(table, indexes, policy)))
		return identity.is_published && !is_new ? identity.why_not_full : NULL;
	return NULL;
}

void
identity_settle(Oid target, bool is_new, const WantedIndexes *indexes, IdentityPolicy policy)
{
	foreach_oid(leaf, partitions_leaves(target, NoLock))
	{
		const char *obstacle;

		if (!is_new && leaf != target && !partitions_may_be_published(leaf))
			continue;
		LockRelationOid(leaf, AccessShareLock);
		obstacle = settle_leaf(leaf, is_new, indexes, policy);
		if (obstacle != NULL)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("a subscriber could not find the rows of %s that the run changes",
					   sql_relation_name(leaf)),
				errdetail("Whole rows cannot identify them, because %s.", obstacle),
				errhint(
					"Add a primary key to the subscriber's table, and then to this one; its columns must never be NULL. "
					"Or publish all columns, and cast json to jsonb."));
	}
}

void
identity_release(Oid target, IdentityPolicy policy)
{
	ListCell *cell;

	if (*policy.made_not_null == NIL)
		return;
	identity_set_full(target);
	foreach(cell, *policy.made_not_null)
		if (get_attnum(target, lfirst(cell)) != InvalidAttrNumber)
			alter(target, psprintf("ALTER %s DROP NOT NULL", quote_identifier(lfirst(cell))));
	*policy.made_not_null = NIL;
}
