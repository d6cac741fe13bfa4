/*
 * index.c
 *	  What a table's indexes are good for.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_am.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/index.h"
#include "base/list.h"

static bool
is_complete_btree(Relation index)
{
	return index->rd_rel->relam == BTREE_AM_OID && index->rd_index->indisvalid &&
		   heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL);
}

static IndexShape *
describe(Relation table, Relation index)
{
	IndexShape *shape = palloc0(sizeof(IndexShape));
	Form_pg_index form = index->rd_index;

	shape->oid = RelationGetRelid(index);
	shape->name = pstrdup(RelationGetRelationName(index));
	shape->is_plain = is_complete_btree(index);
	shape->needs_fresh_snapshot =
		form->indcheckxmin &&
		!TransactionIdPrecedes(HeapTupleHeaderGetXmin(index->rd_indextuple->t_data),
							   TransactionXmin);
	shape->is_primary = form->indisprimary;
	shape->rejects_rows = form->indisunique || form->indisexclusion;
	shape->is_unique_now = form->indisunique && form->indimmediate;
	shape->nulls_are_unique_too = shape->is_unique_now;

	for (int i = 0; i < form->indnkeyatts; i++)
	{
		AttrNumber number = form->indkey.values[i];
		Form_pg_attribute column;

		shape->columns = lappend_int(shape->columns, number);
		if (number <= 0)
		{
			shape->is_plain = false;
			continue;
		}
		column = TupleDescAttr(RelationGetDescr(table), number - 1);
		if (index->rd_indcollation[i] != column->attcollation ||
			index->rd_opfamily[i] !=
				lookup_type_cache(column->atttypid, TYPECACHE_BTREE_OPFAMILY)->btree_opf)
			shape->is_plain = false;
		if (!form->indnullsnotdistinct &&
			!compat_column_is_not_null(RelationGetDescr(table), number - 1))
			shape->nulls_are_unique_too = false;
	}
	return shape;
}

bool
index_any_is_deferrable(Relation table)
{
	foreach_oid(index_oid, RelationGetIndexList(table))
	{
		HeapTuple index = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index_oid));

		if (HeapTupleIsValid(index) && !((Form_pg_index) GETSTRUCT(index))->indimmediate)
			return true;
	}
	return false;
}

List *
index_describe_all(Relation table)
{
	List *shapes = NIL;

	foreach_oid(index_oid, RelationGetIndexList(table))
	{
		Relation index = index_open(index_oid, AccessShareLock);

		shapes = lappend(shapes, describe(table, index));
		index_close(index, AccessShareLock);
	}
	return shapes;
}
