/*
 * row_count.c
 *	  How many rows a table has, by the planner's guess.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xlog.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_statistic.h"
#include "optimizer/plancat.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/list.h"
#include "base/row_count.h"

static double
rows_of_member(Oid member)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(member));
	Form_pg_class form = HeapTupleIsValid(tuple) ? (Form_pg_class) GETSTRUCT(tuple) : NULL;
	double rows;
	BlockNumber pages;
	double visible;
	Relation table;

	if (form == NULL || form->relkind != RELKIND_RELATION)
		return 0;
	table = RelationIdGetRelation(member);
	rows = Max(form->reltuples, 0);
	if (table != NULL && CheckRelationLockedByMe(table, AccessShareLock, true))
		estimate_rel_size(table, NULL, &pages, &rows, &visible);
	if (table != NULL)
		RelationClose(table);
	return rows;
}

double
row_count_estimate(Oid table)
{
	double rows = 0;

	foreach_oid(member, get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE
							? find_all_inheritors(table, NoLock, NULL)
							: list_make1_oid(table))
		rows += rows_of_member(member);
	return rows;
}

double
row_count_distinct(Oid table, AttrNumber column)
{
	HeapTuple tuple =
		SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(table), Int16GetDatum(column),
						BoolGetDatum(get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE));
	double distinct;

	if (!HeapTupleIsValid(tuple))
		return 0;
	distinct = ((Form_pg_statistic) GETSTRUCT(tuple))->stadistinct;
	ReleaseSysCache(tuple);
	return distinct < 0 ? -distinct * row_count_estimate(table) : distinct;
}
