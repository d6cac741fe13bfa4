/*
 * extremes.c
 *	  Keeping a BRIN index up to date at the cost of each page, and not of each row.
 *
 * Such an index knows only the lowest and the highest value of a range of pages, and whether it has
 * a NULL.  So it learns as much from those three as from all the rows that a page gets.
 */
#include "postgres.h"

#include "access/brin_internal.h"
#include "access/genam.h"
#include "catalog/pg_am_d.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "write/extremes.h"

struct Extremes
{
	Relation table;
	Relation index;
	IndexInfo *info;
	FmgrInfo less;

	/* The rows that the index has yet to learn of, which are all on this one's page. */
	ItemPointerData tid;
	bool has_null;
	bool has_value;
	Datum lowest;
	Datum highest;
};

Extremes *
extremes_begin(Relation table, Relation index, IndexInfo *info)
{
	Oid type = index->rd_opcintype[0];
	Extremes *extremes;

	if (index->rd_rel->relam != BRIN_AM_OID || !info->ii_ReadyForInserts ||
		info->ii_NumIndexAttrs != 1 || info->ii_Expressions != NIL || info->ii_Predicate != NIL ||
		index_getprocid(index, 1, BRIN_PROCNUM_OPCINFO) != F_BRIN_MINMAX_OPCINFO ||
		!get_typbyval(type))
		return NULL;

	extremes = palloc(sizeof(Extremes));
	*extremes = (Extremes){table, index, info};
	fmgr_info(
		get_opcode(get_opfamily_member(index->rd_opfamily[0], type, type, BTLessStrategyNumber)),
		&extremes->less);
	return extremes;
}

static void
insert(Extremes *extremes, Datum value, bool isnull)
{
	(void) index_insert(extremes->index, &value, &isnull, &extremes->tid, extremes->table,
						UNIQUE_CHECK_NO, false, extremes->info);
}

void
extremes_flush(Extremes *extremes)
{
	if (extremes->has_null)
		insert(extremes, 0, true);
	if (extremes->has_value)
	{
		insert(extremes, extremes->highest, false);
		insert(extremes, extremes->lowest, false);
	}
	extremes->has_null = extremes->has_value = false;
}

void
extremes_add(Extremes *extremes, TupleTableSlot *row)
{
	bool isnull;
	Datum value = slot_getattr(row, extremes->info->ii_IndexAttrNumbers[0], &isnull);

	if (ItemPointerGetBlockNumber(&row->tts_tid) !=
		ItemPointerGetBlockNumberNoCheck(&extremes->tid))
		extremes_flush(extremes);
	extremes->tid = row->tts_tid;

	if (isnull)
	{
		extremes->has_null = true;
		return;
	}
	if (!extremes->has_value)
		extremes->lowest = extremes->highest = value;
	else if (DatumGetBool(FunctionCall2(&extremes->less, extremes->highest, value)))
		extremes->highest = value;
	else if (DatumGetBool(FunctionCall2(&extremes->less, value, extremes->lowest)))
		extremes->lowest = value;
	extremes->has_value = true;
}
