/*
 * diff.c
 *	  Pairing stored rows with identical candidates, counting equal rows, in bounded memory.
 *
 * Each side is sorted by its rows' bytes, and the two are merged.  That works for types without an
 * ordering, and for any number of equal rows.  A hash goes first only to make comparisons quick.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_operator_d.h"
#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"

#include "base/compare.h"
#include "base/compat.h"
#include "base/sql.h"
#include "write/diff.h"
#include "write/images.h"
#include "write/job.h"

/* The columns of an entry, which is sorted by all three. */
enum
{
	ENTRY_HASH,
	ENTRY_IMAGE,
	ENTRY_REFERENCE, /* a candidate's position, or a stored row's tid */
	ENTRY_COLUMNS
};

/*
 * A stored row's reference is, from the top: whether it must stay, so that among equal rows those
 * pair up last; the number of its table; and its tid.
 */
#define MUST_STAY (INT64CONST(1) << 62)
#define OFFSET_BITS 11
#define TID_BITS (OFFSET_BITS + 32)

StaticAssertDecl(MaxHeapTuplesPerPage < (1 << OFFSET_BITS), "an offset must fit its bits");

struct RowDiff
{
	TupleDesc columns;
	const List *compared;
	TupleDesc entry_desc;
	TupleTableSlot *entry;
	Tuplesortstate *stored;
	Tuplesortstate *candidates;
	ImageSet *takeable; /* stored rows that are not in their sort yet */
	List *tables;		/* OIDs */
	int latest_table;
	int64 stored_count;
	bool has_sorted_candidates;
	MemoryContext context;
	StringInfoData image;
	MemoryContext row_context;
};

RowSet *
row_set_create(int64 positions)
{
	RowSet *set = palloc0(sizeof(RowSet));

	set->bits = palloc_extended(positions / BITS_PER_BYTE + 1, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	return set;
}

void
row_set_spool_others(const RowSet *set, Spool *rows, Spool *others)
{
	TupleTableSlot *row;

	spool_rewind(rows);
	for (int64 position = 0; (row = spool_next(rows)) != NULL; position++)
		if (!row_set_contains(set, position))
			spool_put(others, row);
}

static Tuplesortstate *
begin_sort(TupleDesc desc)
{
	AttrNumber numbers[ENTRY_COLUMNS];
	Oid operators[ENTRY_COLUMNS];
	Oid collations[ENTRY_COLUMNS] = {InvalidOid};
	bool nulls_first[ENTRY_COLUMNS] = {false};

	for (int i = 0; i < ENTRY_COLUMNS; i++)
	{
		numbers[i] = (AttrNumber) (i + 1);
		operators[i] = compare_less_operator(TupleDescAttr(desc, i));
	}
	return tuplesort_begin_heap(desc, ENTRY_COLUMNS, numbers, operators, collations, nulls_first,
								work_mem, NULL, TUPLESORT_NONE);
}

RowDiff *
diff_begin(TupleDesc columns, const List *compared)
{
	RowDiff *diff = palloc0(sizeof(RowDiff));

	diff->context = CurrentMemoryContext;
	diff->columns = columns;
	diff->compared = compared;
	diff->entry_desc = CreateTemplateTupleDesc(ENTRY_COLUMNS);
	TupleDescInitEntry(diff->entry_desc, ENTRY_HASH + 1, "hash", INT4OID, -1, 0);
	TupleDescInitEntry(diff->entry_desc, ENTRY_IMAGE + 1, "image", BYTEAOID, -1, 0);
	TupleDescInitEntry(diff->entry_desc, ENTRY_REFERENCE + 1, "reference", INT8OID, -1, 0);
	diff->entry = MakeSingleTupleTableSlot(diff->entry_desc, &TTSOpsVirtual);
	diff->stored = begin_sort(diff->entry_desc);
	diff->candidates = begin_sort(diff->entry_desc);
	initStringInfo(&diff->image);
	diff->row_context =
		AllocSetContextCreate(CurrentMemoryContext, "incmodel row image", ALLOCSET_DEFAULT_SIZES);
	return diff;
}

/* Each value goes behind its length, and a NULL is a length of -1. */
static void
append_value(StringInfo image, Form_pg_attribute column, Datum value, bool isnull)
{
	const char *bytes = NULL;
	int32 length = -1;
	Datum stored;

	if (!isnull && column->attbyval)
	{
		store_att_byval(&stored, value, column->attlen);
		bytes = (const char *) &stored;
		length = column->attlen;
	}
	else if (!isnull && column->attlen == -1)
	{
		struct varlena *plain = PG_DETOAST_DATUM_PACKED(value);

		bytes = VARDATA_ANY(plain);
		length = (int32) VARSIZE_ANY_EXHDR(plain);
	}
	else if (!isnull)
	{
		bytes = DatumGetPointer(value);
		length = (int32) datumGetSize(value, false, column->attlen);
	}

	if (image->maxlen - image->len <= (int) sizeof(length) + Max(length, 0))
		enlargeStringInfo(image, (int) sizeof(length) + Max(length, 0));
	memcpy(image->data + image->len, &length, sizeof(length));
	image->len += sizeof(length);
	if (length > 0)
	{
		memcpy(image->data + image->len, bytes, length);
		image->len += length;
	}
}

/* Valid until the next one is made. */
static const bytea *
make_image(RowDiff *diff, TupleTableSlot *row, const AttrNumber *attnums)
{
	MemoryContext previous = MemoryContextSwitchTo(diff->row_context);
	StringInfo image = &diff->image;
	ListCell *cell;

	slot_getallattrs(row);
	image->len = VARHDRSZ;
	foreach(cell, diff->compared)
	{
		int i = attnums != NULL ? attnums[lfirst_int(cell)] - 1 : lfirst_int(cell);

		append_value(image, TupleDescAttr(diff->columns, lfirst_int(cell)), row->tts_values[i],
					 row->tts_isnull[i]);
	}
	SET_VARSIZE(image->data, image->len);

	MemoryContextSwitchTo(previous);
	MemoryContextReset(diff->row_context);
	return (const bytea *) image->data;
}

static void
add_entry(RowDiff *diff, Tuplesortstate *side, const bytea *image, int64 reference)
{
	TupleTableSlot *entry = ExecClearTuple(diff->entry);

	memset(entry->tts_isnull, false, ENTRY_COLUMNS);
	entry->tts_values[ENTRY_HASH] = Int32GetDatum((int32) images_hash(image));
	entry->tts_values[ENTRY_IMAGE] = PointerGetDatum(image);
	entry->tts_values[ENTRY_REFERENCE] = Int64GetDatum(reference);
	tuplesort_puttupleslot(side, ExecStoreVirtualTuple(entry));
}

void
diff_allow_taking(RowDiff *diff)
{
	MemoryContext previous = MemoryContextSwitchTo(diff->context);

	diff->takeable = images_begin();
	MemoryContextSwitchTo(previous);
}

bool
diff_take_identical(RowDiff *diff, TupleTableSlot *candidate)
{
	return diff->takeable != NULL && images_take(diff->takeable, make_image(diff, candidate, NULL));
}

/* Where the stored rows go that no candidate has taken. */
typedef struct Untaken
{
	RowDiff *diff;
	PairCallback callback;
	void *state;
} Untaken;

static void
pass_untaken(const bytea *image, int64 reference, void *state)
{
	const Untaken *untaken = state;

	if (untaken->diff->has_sorted_candidates)
		add_entry(untaken->diff, untaken->diff->stored, image, reference);
	else
		untaken->callback(reference, NO_PARTNER, untaken->state);
}

static int
table_number(RowDiff *diff, Oid table)
{
	MemoryContext previous;

	for (int tried = 0; tried < list_length(diff->tables); tried++)
	{
		if (list_nth_oid(diff->tables, diff->latest_table) == table)
			return diff->latest_table;
		diff->latest_table = (diff->latest_table + 1) % list_length(diff->tables);
	}
	previous = MemoryContextSwitchTo(diff->context);
	diff->latest_table = list_length(diff->tables);
	diff->tables = lappend_oid(diff->tables, table);
	MemoryContextSwitchTo(previous);
	return diff->latest_table;
}

int64
diff_place_reference(RowDiff *diff, RowPlace place, bool may_be_deleted)
{
	return (may_be_deleted ? 0 : MUST_STAY) | (int64) table_number(diff, place.table) << TID_BITS |
		   (int64) ItemPointerGetBlockNumber(&place.tid) << OFFSET_BITS |
		   ItemPointerGetOffsetNumber(&place.tid);
}

static RowPlace
referenced_place(const RowDiff *diff, int64 reference)
{
	RowPlace place = {list_nth_oid(diff->tables, (int) ((reference & ~MUST_STAY) >> TID_BITS))};

	ItemPointerSet(&place.tid, (BlockNumber) (reference >> OFFSET_BITS),
				   (OffsetNumber) (reference & ((1 << OFFSET_BITS) - 1)));
	return place;
}

RowPlace
diff_place(TupleTableSlot *row, int index)
{
	slot_getsomeattrs(row, index + 2);
	return (RowPlace){DatumGetObjectId(row->tts_values[index]),
					  *(ItemPointer) DatumGetPointer(row->tts_values[index + 1])};
}

void
diff_add_stored(RowDiff *diff, TupleTableSlot *row, const AttrNumber *attnums, int64 reference)
{
	const bytea *image = make_image(diff, row, attnums);

	if (diff->takeable == NULL || !images_add(diff->takeable, image, reference))
		add_entry(diff, diff->stored, image, reference);
	diff->stored_count++;
}

int64
diff_stored_count(const RowDiff *diff)
{
	return diff->stored_count;
}

typedef struct StoredRows
{
	RowDiff *diff;
	bool may_be_deleted;
} StoredRows;

static void
add_row_with_tid(TupleTableSlot *row, void *state)
{
	StoredRows *rows = state;

	diff_add_stored(rows->diff, row, NULL,
					diff_place_reference(rows->diff, diff_place(row, rows->diff->columns->natts),
										 rows->may_be_deleted));
}

void
diff_add_stored_where(RowDiff *diff, Oid table, const char *condition, bool may_be_deleted)
{
	diff_add_named_where(diff, sql_relation_name(table), condition, may_be_deleted);
}

void
diff_add_named_where(RowDiff *diff, const char *relation, const char *condition,
					 bool may_be_deleted)
{
	StoredRows rows = {diff, may_be_deleted};

	sql_for_each_row(
		psprintf("SELECT %s, tableoid, ctid FROM %s AS " DEST_ALIAS " WHERE %s",
				 sql_columns(NULL, diff->columns, sql_first_columns(diff->columns->natts)),
				 relation, condition),
		add_row_with_tid, &rows);
}

void
diff_add_candidates(RowDiff *diff, Spool *rows)
{
	TupleTableSlot *row;

	spool_rewind(rows);
	for (int64 position = 0; (row = spool_next(rows)) != NULL; position++)
		diff_add_candidate(diff, row, position);
}

void
diff_add_candidate(RowDiff *diff, TupleTableSlot *row, int64 position)
{
	/* Then it would have taken its partner if it had one. */
	if (diff->takeable != NULL && images_are_complete(diff->takeable))
		return;
	diff->has_sorted_candidates = true;
	add_entry(diff, diff->candidates, make_image(diff, row, NULL), position);
}

static void
advance(Tuplesortstate *side, TupleTableSlot *entry)
{
	CHECK_FOR_INTERRUPTS();
	if (tuplesort_gettupleslot(side, true, false, entry, NULL))
		slot_getallattrs(entry);
}

void
diff_pair(RowDiff *diff, RowSet *held, PairCallback callback, void *state)
{
	TupleTableSlot *stored = MakeSingleTupleTableSlot(diff->entry_desc, &TTSOpsMinimalTuple);
	TupleTableSlot *candidate = MakeSingleTupleTableSlot(diff->entry_desc, &TTSOpsMinimalTuple);
	SortSupportData order[ENTRY_REFERENCE];

	for (int i = 0; i < ENTRY_REFERENCE; i++)
		compare_prepare(&order[i], TupleDescAttr(diff->entry_desc, i));

	if (diff->takeable != NULL)
		images_end(diff->takeable, pass_untaken, &(Untaken){diff, callback, state});
	tuplesort_performsort(diff->stored);
	tuplesort_performsort(diff->candidates);
	advance(diff->stored, stored);
	advance(diff->candidates, candidate);

	while (!TTS_EMPTY(stored))
	{
		int comparison = TTS_EMPTY(candidate) ? -1 : 0;
		int64 partner = NO_PARTNER;

		for (int i = 0; i < ENTRY_REFERENCE && comparison == 0; i++)
			comparison = compare_columns(stored, i, candidate, i, &order[i]);

		if (comparison == 0)
			partner = DatumGetInt64(candidate->tts_values[ENTRY_REFERENCE]);
		if (comparison == 0 && held != NULL)
			row_set_add(held, partner);
		if (comparison <= 0)
		{
			callback(DatumGetInt64(stored->tts_values[ENTRY_REFERENCE]), partner, state);
			advance(diff->stored, stored);
		}
		if (comparison >= 0)
			advance(diff->candidates, candidate);
	}

	tuplesort_end(diff->stored);
	tuplesort_end(diff->candidates);
}

typedef struct Places
{
	RowDiff *diff;
	Spool *spool;
} Places;

static Places
begin_places(RowDiff *diff)
{
	TupleDesc desc = CreateTemplateTupleDesc(3);

	TupleDescInitEntry(desc, 1, "incmodel_table", OIDOID, -1, 0);
	TupleDescInitEntry(desc, 2, "incmodel_tid", TIDOID, -1, 0);
	TupleDescInitEntry(desc, 3, "incmodel_partner", INT8OID, -1, 0);
	return (Places){diff, spool_begin(desc)};
}

static void
add_place(const Places *places, int64 reference, int64 position)
{
	RowPlace place = referenced_place(places->diff, reference);
	Datum values[] = {ObjectIdGetDatum(place.table), PointerGetDatum(&place.tid),
					  Int64GetDatum(position)};
	bool nulls[lengthof(values)] = {false};

	spool_put_values(places->spool, values, nulls);
}

static void
sort_if_surplus(int64 reference, int64 position, void *sort)
{
	if (position == NO_PARTNER && (reference & MUST_STAY) == 0)
		tuplesort_putdatum(sort, Int64GetDatum(reference), false);
}

/* In the order of their places, so that deleting them visits each page once. */
Spool *
diff_finish(RowDiff *diff, RowSet *held)
{
	Places places = begin_places(diff);
	Tuplesortstate *surplus = tuplesort_begin_datum(INT8OID, Int8LessOperator, InvalidOid, false,
													work_mem, NULL, TUPLESORT_NONE);
	Datum reference;
	bool isnull;

	diff_pair(diff, held, sort_if_surplus, surplus);
	tuplesort_performsort(surplus);
	while (compat_tuplesort_getdatum(surplus, &reference, &isnull))
		add_place(&places, DatumGetInt64(reference), NO_PARTNER);
	tuplesort_end(surplus);
	return places.spool;
}

static void
add_if_paired(int64 reference, int64 position, void *places)
{
	if (position != NO_PARTNER)
		add_place(places, reference, position);
}

Spool *
diff_finish_paired(RowDiff *diff)
{
	Places places = begin_places(diff);

	diff_pair(diff, NULL, add_if_paired, &places);
	return places.spool;
}
