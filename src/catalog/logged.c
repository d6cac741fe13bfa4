/*
 * logged.c
 *	  What a capture logs, which is what its consumers read.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/text.h"
#include "catalog/logged.h"
#include "catalog/statement.h"

/* 0 for NULL, and for a column that the catalog gets only with ALTER EXTENSION UPDATE. */
static Datum
field(TupleTableSlot *row, const char *name)
{
	int number = SPI_fnumber(row->tts_tupleDescriptor, name);
	bool isnull = true;
	Datum value = number > 0 ? slot_getattr(row, number, &isnull) : 0;

	return isnull ? 0 : value;
}

static List *
add_names(List *names, Datum array)
{
	Datum *texts;
	int count = 0;

	if (array != 0)
		deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &texts, NULL,
						  &count);
	for (int i = 0; i < count; i++)
		names = lappend(names, TextDatumGetCString(texts[i]));
	return names;
}

static void
add_consumer(Logged *logged, TupleTableSlot *row)
{
	List *columns = add_names(NIL, field(row, "columns"));

	if (DatumGetBool(field(row, "reads_packs")))
	{
		logged->has_packs = true;
		logged->packed_columns = list_concat(logged->packed_columns, columns);
		return;
	}
	logged->has_text = true;
	logged->has_all_as_text |= DatumGetBool(field(row, "is_stream")) && columns == NIL;
	logged->text_columns = list_concat(logged->text_columns, columns);
}

/*
 * A scan under the snapshot itself would take predicate locks.  One without any could miss a row
 * that a run is updating.
 */
Logged
logged_find(int32 capture_id)
{
	Relation table = table_open(statement_relation("consumer"), AccessShareLock);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan = table_beginscan(table, SnapshotAny, 0, NULL);
	TupleTableSlot *row = table_slot_create(table, NULL);
	Logged logged = {false};

	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
		if (table_tuple_satisfies_snapshot(table, row, snapshot) &&
			DatumGetInt32(field(row, "capture_id")) == capture_id)
			add_consumer(&logged, row);
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
	table_close(table, AccessShareLock);
	return logged;
}

bool
logged_serves(const Logged *logged, const Consumer *consumer)
{
	if (consumer->reads_packs)
		return logged->has_packs &&
			   text_list_contains_all(logged->packed_columns, consumer->columns);
	return logged->has_all_as_text ||
		   (consumer->columns != NIL &&
			text_list_contains_all(logged->text_columns, consumer->columns));
}
