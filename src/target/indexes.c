/*
 * indexes.c
 *	  The indexes that a model keeps on its target.
 *
 * The model knows its own indexes by their names.  Their OIDs cannot be stored: a restore loads
 * the catalog's rows before it creates any index.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_am_d.h"
#include "commands/defrem.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "base/citus.h"
#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "target/indexes.h"

#define KEY_LABEL "incmodel_key"
#define RANGE_LABEL "incmodel_idx"
#define BRIN_LABEL "incmodel_brin"

/* Each run reads the last range, and the summaries of all. */
#define BRIN_PAGES_PER_RANGE "32"

bool
indexes_is_own_key(const char *name)
{
	return strstr(name, "_" KEY_LABEL) != NULL;
}

static bool
is_own_brin(const IndexShape *index)
{
	return strstr(index->name, "_" BRIN_LABEL) != NULL;
}

static bool
is_own(const IndexShape *index)
{
	return indexes_is_own_key(index->name) || is_own_brin(index) ||
		   strstr(index->name, "_" RANGE_LABEL) != NULL;
}

/* Does the index start with these columns, in any order? */
static bool
starts_with(const IndexShape *index, const List *columns)
{
	List *leading = list_truncate(list_copy(index->columns), list_length(columns));

	return columns != NIL && list_difference_int(columns, leading) == NIL;
}

static bool
is_unique_key(const IndexShape *index, const WantedIndexes *wanted)
{
	return wanted->key_is_unique && index->nulls_are_unique_too &&
		   list_length(index->columns) == list_length(wanted->key) &&
		   starts_with(index, wanted->key);
}

/* It would reject rows that the model now allows. */
static bool
is_in_the_way(const IndexShape *index, const WantedIndexes *wanted)
{
	return is_own(index) && ((index->rejects_rows && !is_unique_key(index, wanted)) ||
							 list_intersection_int(index->columns, wanted->long_columns) != NIL);
}

static bool
is_usable(const IndexShape *index, const WantedIndexes *wanted)
{
	return index->is_plain && !is_in_the_way(index, wanted);
}

IndexShape *
indexes_find_key(const List *existing, const WantedIndexes *wanted)
{
	foreach_ptr(IndexShape, index, existing)
		if (is_usable(index, wanted) && (wanted->key_is_unique ? is_unique_key(index, wanted)
															   : starts_with(index, wanted->key)))
			return index;
	return NULL;
}

static bool
has_index_on(const List *existing, const WantedIndexes *wanted, const List *columns)
{
	ListCell *cell;

	foreach(cell, existing)
		if (is_usable(lfirst(cell), wanted) && starts_with(lfirst(cell), columns))
			return true;
	return false;
}

static char *
create_statement(Oid target, TupleDesc columns, const List *attnums, bool is_unique,
				 const char *label)
{
	bool is_brin = strcmp(label, BRIN_LABEL) == 0;
	List *names = NIL;
	List *quoted = NIL;
	char *name;

	foreach_int(column, attnums)
	{
		name = NameStr(TupleDescAttr(columns, column - 1)->attname);
		names = lappend(names, name);
		quoted = lappend(quoted, pstrdup(quote_identifier(name)));
	}
	name = ChooseRelationName(get_rel_name(target), text_join(names, "_"), label,
							  get_rel_namespace(target), false);
	return psprintf("CREATE %sINDEX %s ON %s %s(%s)%s%s", is_unique ? "UNIQUE " : "",
					quote_identifier(name), sql_relation_name(target), is_brin ? "USING brin " : "",
					text_join(quoted, ", "), is_unique ? " NULLS NOT DISTINCT" : "",
					is_brin ? " WITH (pages_per_range = " BRIN_PAGES_PER_RANGE ")" : "");
}

/* Only there can a run keep the summaries up to date. */
static bool
is_local_heap(Oid target)
{
	Relation table = table_open(target, NoLock);
	bool is_heap =
		table->rd_rel->relkind == RELKIND_RELATION && table->rd_rel->relam == HEAP_TABLE_AM_OID;

	table_close(table, NoLock);
	return is_heap && !citus_manages(target);
}

/* The statement that creates an index for the rising column, or NULL if another index serves. */
static char *
missing_for_rising(Oid target, TupleDesc columns, const List *existing, const WantedIndexes *wanted)
{
	List *rising = list_make1_int(wanted->rising);

	if (has_index_on(existing, wanted, rising) || list_member_int(wanted->ranges, wanted->rising))
		return NULL;
	foreach_ptr(const IndexShape, index, existing)
		if (is_own_brin(index) && equal(index->columns, rising))
			return NULL;
	return create_statement(target, columns, rising, false,
							is_local_heap(target) ? BRIN_LABEL : RANGE_LABEL);
}

/* A list of columns for each other index that is wanted besides the key's. */
static List *
searches(const WantedIndexes *wanted)
{
	List *all = list_copy(wanted->composites);

	foreach_int(column, wanted->ranges)
		all = lappend(all, list_make1_int(column));
	return all;
}

List *
indexes_searched_columns(const WantedIndexes *wanted)
{
	List *all = list_copy(wanted->key);

	foreach_ptr(const List, searched, searches(wanted))
		all = list_concat_unique_int(all, searched);
	return all;
}

List *
indexes_missing(Oid target, TupleDesc columns, const List *existing, const WantedIndexes *wanted)
{
	List *statements = NIL;
	List *covered = NIL;
	char *rising =
		wanted->rising != 0 ? missing_for_rising(target, columns, existing, wanted) : NULL;

	if (wanted->key != NIL && list_intersection_int(wanted->key, wanted->long_columns) == NIL &&
		indexes_find_key(existing, wanted) == NULL)
	{
		statements = list_make1(
			create_statement(target, columns, wanted->key, wanted->key_is_unique, KEY_LABEL));
		covered = wanted->key;
	}
	foreach_ptr(const List, searched, searches(wanted))
		if (list_intersection_int(searched, wanted->long_columns) == NIL &&
			!starts_with(&(IndexShape){.columns = covered}, searched) &&
			!has_index_on(existing, wanted, searched))
			statements = lappend(statements,
								 create_statement(target, columns, searched, false, RANGE_LABEL));
	return rising != NULL ? lappend(statements, rising) : statements;
}

static bool
is_used(const IndexShape *index, const List *existing, const WantedIndexes *wanted)
{
	if (indexes_is_own_key(index->name))
		return index == indexes_find_key(existing, wanted);
	return is_own_brin(index) ? equal(index->columns, list_make1_int(wanted->rising))
							  : list_member(searches(wanted), index->columns);
}

List *
indexes_obsolete(const List *existing, const WantedIndexes *wanted, bool all_unused)
{
	List *statements = NIL;

	foreach_ptr(IndexShape, index, existing)
		if (is_in_the_way(index, wanted) ||
			(all_unused && is_own(index) && !is_used(index, existing, wanted)))
			statements =
				lappend(statements, psprintf("DROP INDEX %s", sql_relation_name(index->oid)));
	return statements;
}

List *
indexes_existing(Oid target)
{
	Relation table = table_open(target, NoLock);
	List *existing = index_describe_all(table);

	table_close(table, NoLock);
	return existing;
}

void
indexes_create_missing(Oid target, const WantedIndexes *wanted)
{
	TupleDesc columns = sql_table_columns(target);
	List *statements = indexes_missing(target, columns, indexes_existing(target), wanted);

	/* One at a time, since long names can be cut to the same one. */
	for (int left = list_length(statements); left > 0 && statements != NIL; left--)
	{
		sql_execute(linitial(statements));
		statements = indexes_missing(target, columns, indexes_existing(target), wanted);
	}
}

/* A run does not wait for a VACUUM, which does the same work. */
void
indexes_summarize(Oid target)
{
	foreach_ptr(const IndexShape, index, indexes_existing(target))
		if (is_own_brin(index) && is_local_heap(target) &&
			ConditionalLockRelationOid(target, ShareUpdateExclusiveLock))
		{
			DirectFunctionCall1(brin_summarize_new_values, ObjectIdGetDatum(index->oid));
			UnlockRelationOid(target, ShareUpdateExclusiveLock);
		}
}

void
indexes_drop_obsolete(Oid target, const WantedIndexes *wanted, bool all_unused)
{
	ListCell *cell;

	foreach(cell, indexes_obsolete(indexes_existing(target), wanted, all_unused))
		sql_execute(lfirst(cell));
}
