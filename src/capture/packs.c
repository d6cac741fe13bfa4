/*
 * packs.c
 *	  A source's rows as the log holds them for tracked models: many to an entry, in binary.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "fmgr.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "base/list.h"
#include "base/text.h"
#include "capture/packs.h"
#include "catalog/changelog.h"

typedef struct PackedColumn
{
	int32 number; /* in the source, which a partition need not agree with */
	Oid type;
} PackedColumn;

Packer *
packs_begin(Oid source, TupleDesc table, const List *names)
{
	Packer *packer = palloc0(sizeof(Packer));
	int16 count;

	packer->table = CreateTupleDescCopy(table);
	for (int i = 0; i < table->natts; i++)
		if (text_list_contains(names, NameStr(TupleDescAttr(table, i)->attname)))
			packer->columns = lappend_int(packer->columns, i);

	count = (int16) list_length(packer->columns);
	initStringInfo(&packer->header);
	appendStringInfoSpaces(&packer->header, VARHDRSZ);
	appendBinaryStringInfo(&packer->header, (const char *) &count, sizeof(count));
	foreach_int(i, packer->columns)
	{
		PackedColumn column = {get_attnum(source, NameStr(TupleDescAttr(table, i)->attname)),
							   TupleDescAttr(table, i)->atttypid};

		appendBinaryStringInfo(&packer->header, (const char *) &column, sizeof(column));
	}
	return packer;
}

/* This looks at the stored bytes, and so fetches no toasted value. */
static bool
is_same(Form_pg_attribute column, NullableDatum left, NullableDatum right)
{
	return left.isnull == right.isnull &&
		   (left.isnull || datumIsEqual(left.value, right.value, column->attbyval, column->attlen));
}

static NullableDatum
value_of(TupleTableSlot *row, int index)
{
	NullableDatum value;

	value.value = slot_getattr(row, index + 1, &value.isnull);
	return value;
}

bool
packs_differ(const Packer *packer, TupleTableSlot *old_row, TupleTableSlot *new_row)
{
	foreach_int(i, packer->columns)
		if (!is_same(TupleDescAttr(packer->table, i), value_of(old_row, i), value_of(new_row, i)))
			return true;
	return false;
}

static void
add_row(const Packer *packer, StringInfo pack, TupleTableSlot *row)
{
	foreach_int(i, row != NULL ? packer->columns : NIL)
	{
		Form_pg_attribute column = TupleDescAttr(packer->table, i);
		NullableDatum value = value_of(row, i);
		char *end;

		if (!value.isnull && column->attlen == -1 &&
			VARATT_IS_EXTERNAL(DatumGetPointer(value.value)))
			value.value = PointerGetDatum(
				detoast_external_attr((struct varlena *) DatumGetPointer(value.value)));
		enlargeStringInfo(pack, (int) datumEstimateSpace(value.value, value.isnull,
														 column->attbyval, column->attlen));
		end = pack->data + pack->len;
		datumSerialize(value.value, value.isnull, column->attbyval, column->attlen, &end);
		pack->len = (int) (end - pack->data);
	}
}

void
packs_add(const Packer *packer, StringInfo pack, TupleTableSlot *old_row, TupleTableSlot *new_row)
{
	appendStringInfoCharMacro(pack, (char) change_kind_of(old_row != NULL, new_row != NULL));
	add_row(packer, pack, old_row);
	add_row(packer, pack, new_row);
}

/* Reading */

typedef struct Unpacker
{
	char *at;
	List *places; /* for each column of the pack, its index in the source if it is wanted, or -1 */
} Unpacker;

static void
read_header(Unpacker *unpacker, TupleDesc table, const List *wanted)
{
	int found = 0;
	int16 count;

	memcpy(&count, unpacker->at, sizeof(count));
	unpacker->at += sizeof(count);
	for (int i = 0; i < count; i++, unpacker->at += sizeof(PackedColumn))
	{
		PackedColumn column;
		bool is_wanted;

		memcpy(&column, unpacker->at, sizeof(column));
		is_wanted = list_member_int(wanted, column.number) &&
					TupleDescAttr(table, column.number - 1)->atttypid == column.type;
		unpacker->places = lappend_int(unpacker->places, is_wanted ? column.number - 1 : -1);
		found += is_wanted;
	}
	if (found < list_length(wanted))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the change log lacks a column"));
}

typedef struct Row
{
	Datum *values;
	bool *nulls;
} Row;

static Row
null_row(int width)
{
	return (Row){palloc0(sizeof(Datum) * width),
				 memset(palloc(sizeof(bool) * width), true, sizeof(bool) * width)};
}

static void
read_row(Unpacker *unpacker, Row row)
{
	foreach_int(place, unpacker->places)
	{
		bool isnull;
		Datum value = datumRestore(&unpacker->at, &isnull);

		if (place < 0)
			continue;
		row.values[place] = value;
		row.nulls[place] = isnull;
	}
}

/* Another model of the source may be all that an update was logged for. */
static bool
rows_differ(TupleDesc table, const List *wanted, Row left, Row right)
{
	foreach_int(number, wanted)
		if (!is_same(TupleDescAttr(table, number - 1),
					 (NullableDatum){left.values[number - 1], left.nulls[number - 1]},
					 (NullableDatum){right.values[number - 1], right.nulls[number - 1]}))
			return true;
	return false;
}

void
packs_read(Datum pack, const List *wanted, Spool *came, Spool *gone)
{
	bytea *bytes = DatumGetByteaPP(pack);
	const char *end = VARDATA_ANY(bytes) + VARSIZE_ANY_EXHDR(bytes);
	Unpacker unpacker = {VARDATA_ANY(bytes)};
	Row old_row = null_row(came->desc->natts);
	Row new_row = null_row(came->desc->natts);

	read_header(&unpacker, came->desc, wanted);
	while (unpacker.at < end)
	{
		ChangeKind kind = (ChangeKind) *unpacker.at++;

		if (kind != CHANGE_INSERT)
			read_row(&unpacker, old_row);
		if (kind != CHANGE_DELETE)
			read_row(&unpacker, new_row);
		if (kind == CHANGE_UPDATE && !rows_differ(came->desc, wanted, old_row, new_row))
			continue;
		if (kind != CHANGE_INSERT)
			spool_put_values(gone, old_row.values, old_row.nulls);
		if (kind != CHANGE_DELETE)
			spool_put_values(came, new_row.values, new_row.nulls);
	}
}
