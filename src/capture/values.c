/*
 * values.c
 *	  A source's rows as the log holds them: arrays of text.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/role.h"
#include "base/text.h"
#include "capture/values.h"

/* A number's text can be 20,000 times its size.  Below this, no row's text can get too large. */
#define SAFE_ROW_BYTES 2048

#define NOT_IN_ROW (-1)

struct RowEncoder
{
	TupleDesc table;
	List *columns; /* indexes */
	Datum names;
	FmgrInfo *output;
	bool has_only_plain_types;
};

/* Does its text depend on no setting but those that has_usual_settings() looks at? */
static bool
is_plain_type(Oid type)
{
	static const Oid plain[] = {
		BOOLOID, BPCHAROID, BYTEAOID, DATEOID,	   FLOAT4OID,	 FLOAT8OID,		 INETOID,
		INT2OID, INT4OID,	INT8OID,  INTERVALOID, JSONBOID,	 JSONOID,		 NUMERICOID,
		TEXTOID, TIMEOID,	UUIDOID,  VARCHAROID,  TIMESTAMPOID, TIMESTAMPTZOID,
	};
	Oid element = get_base_element_type(type);

	type = getBaseType(OidIsValid(element) ? element : type);
	for (size_t i = 0; i < lengthof(plain); i++)
		if (type == plain[i])
			return true;
	return type_is_enum(type);
}

static bool
has_usual_settings(void)
{
	long offset;

	/* SET TIME ZONE takes offsets that no timestamp may be written with. */
	if (pg_get_timezone_offset(session_timezone, &offset) &&
		labs(offset) / SECS_PER_HOUR > MAX_TZDISP_HOUR)
		return false;
	return DateStyle == USE_ISO_DATES && IntervalStyle == INTSTYLE_POSTGRES &&
		   extra_float_digits > 0;
}

static RoleSwitch
enter_log_settings(void)
{
	RoleSwitch previous = role_enter_catalog(GetUserId());

	role_set("DateStyle", "ISO", ERROR);
	role_set("IntervalStyle", "postgres", ERROR);
	role_set("TimeZone", "UTC", ERROR);
	role_set("extra_float_digits", "1", ERROR);
	role_set("lc_monetary", "C", ERROR);
	return previous;
}

static Datum
text_array(Datum *texts, bool *nulls, int count)
{
	int lower_bound = 1;

	return PointerGetDatum(construct_md_array(texts, nulls, 1, &count, &lower_bound, TEXTOID, -1,
											  false, TYPALIGN_INT));
}

static int
read_text_array(Datum array, Datum **texts, bool **nulls)
{
	int count;

	deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, texts, nulls,
					  &count);
	return count;
}

Datum
values_pair(const char *first, const char *second)
{
	Datum texts[] = {CStringGetTextDatum(first != NULL ? first : ""),
					 CStringGetTextDatum(second != NULL ? second : "")};
	bool nulls[] = {first == NULL, second == NULL};

	return text_array(texts, nulls, lengthof(texts));
}

char *
values_element(Datum array, int index)
{
	Datum *texts;
	bool *nulls;

	if (index >= read_text_array(array, &texts, &nulls) || nulls[index])
		return NULL;
	return TextDatumGetCString(texts[index]);
}

RowEncoder *
values_begin_encoding(TupleDesc table, const List *names, bool all)
{
	RowEncoder *encoder = palloc(sizeof(RowEncoder));
	Datum *texts = palloc(sizeof(Datum) * table->natts);

	*encoder = (RowEncoder){.table = CreateTupleDescCopy(table),
							.output = palloc(sizeof(FmgrInfo) * table->natts),
							.has_only_plain_types = true};
	foreach_ptr(const char, name, names)
		all |= SPI_fnumber(table, name) <= 0;
	for (int i = 0; i < table->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(table, i);
		Oid function;
		bool is_varlena;

		if (column->attisdropped || !(all || text_list_contains(names, NameStr(column->attname))))
			continue;
		texts[list_length(encoder->columns)] = CStringGetTextDatum(NameStr(column->attname));
		encoder->columns = lappend_int(encoder->columns, i);
		getTypeOutputInfo(column->atttypid, &function, &is_varlena);

		/* xml's own would drop the declaration. */
		fmgr_info(function == F_XML_OUT ? F_TEXTOUT : function, &encoder->output[i]);
		encoder->has_only_plain_types &= is_plain_type(column->atttypid);
	}
	encoder->names = text_array(texts, NULL, list_length(encoder->columns));
	return encoder;
}

Size
values_size(TupleTableSlot *row, const List *columns)
{
	Size size = 0;

	if (row == NULL || columns == NIL)
		return 0;
	slot_getsomeattrs(row, llast_int(columns) + 1);
	foreach_int(i, columns)
		if (!row->tts_isnull[i] && TupleDescAttr(row->tts_tupleDescriptor, i)->attlen == -1)
			size += toast_raw_datum_size(row->tts_values[i]);
	return size;
}

static Datum
encode_row(RowEncoder *encoder, TupleTableSlot *row)
{
	int count = list_length(encoder->columns);
	Datum *texts = palloc0(sizeof(Datum) * count);
	bool *nulls = palloc(sizeof(bool) * count);

	if (row == NULL)
		return 0;
	for (int i = 0; i < count; i++)
	{
		int column = list_nth_int(encoder->columns, i);

		nulls[i] = row->tts_isnull[column];
		if (!nulls[i])
			texts[i] = CStringGetTextDatum(
				OutputFunctionCall(&encoder->output[column], row->tts_values[column]));
	}
	return text_array(texts, nulls, count);
}

typedef struct Encoding
{
	RowEncoder *encoder;
	TupleTableSlot *old_row;
	TupleTableSlot *new_row;
	Change *change;
} Encoding;

static void
encode_rows(void *state)
{
	const Encoding *encoding = state;
	RowEncoder *encoder = encoding->encoder;

	/* Changing a setting would cost more than all the rest. */
	bool needs_settings = !encoder->has_only_plain_types || !has_usual_settings();
	RoleSwitch previous = needs_settings ? enter_log_settings() : (RoleSwitch){0};

	encoding->change->columns = encoder->names;
	encoding->change->old_row = encode_row(encoder, encoding->old_row);
	encoding->change->new_row = encode_row(encoder, encoding->new_row);
	if (needs_settings)
		role_leave(previous);
}

static bool
is_too_long(Datum row)
{
	return row != 0 && VARSIZE(DatumGetPointer(row)) > MaxAllocSize / 4;
}

bool
values_encode(RowEncoder *encoder, TupleTableSlot *old_row, TupleTableSlot *new_row, Change *change)
{
	Size size = Max(values_size(old_row, encoder->columns), values_size(new_row, encoder->columns));
	Encoding encoding = {encoder, old_row, new_row, change};

	if (size <= SAFE_ROW_BYTES)
		encode_rows(&encoding);
	else if (size > VALUES_MAX_ROW_BYTES ||
			 attempt_unless_interrupted(encode_rows, &encoding) != NULL)
		return false;
	return !is_too_long(change->old_row) && !is_too_long(change->new_row);
}

struct RowDecoder
{
	TupleDesc table;
	const List *wanted;
	const List *required;
	const List *events;
	FmgrInfo *input;
	Oid *input_parameters;
	MemoryContext context;
	bool has_only_plain_types;

	/*
	 * Where each of the table's columns is in a row with these names, and so many events before it.
	 */
	int *places;
	Datum names;
	int events_before;
};

RowDecoder *
values_begin_decoding(TupleDesc table, DecodedColumns columns, const List *events)
{
	RowDecoder *decoder = palloc(sizeof(RowDecoder));

	*decoder = (RowDecoder){.table = table,
							.wanted = columns.wanted,
							.required = columns.required,
							.events = events,
							.input = palloc(sizeof(FmgrInfo) * table->natts),
							.input_parameters = palloc(sizeof(Oid) * table->natts),
							.context = CurrentMemoryContext,
							.has_only_plain_types = true,
							.places = palloc(sizeof(int) * table->natts)};
	foreach_int(i, columns.wanted)
	{
		Oid function;

		/* A domain's constraints may be newer than a row that is gone. */
		getTypeInputInfo(getBaseType(TupleDescAttr(table, i)->atttypid), &function,
						 &decoder->input_parameters[i]);
		fmgr_info(function, &decoder->input[i]);
		decoder->has_only_plain_types &= is_plain_type(TupleDescAttr(table, i)->atttypid);
	}
	return decoder;
}

static int
find_place(const RowDecoder *decoder, int column)
{
	const char *name = NameStr(TupleDescAttr(decoder->table, column)->attname);
	bool may_be_newer = false;
	Datum *names;
	bool *nulls;
	int count = read_text_array(decoder->names, &names, &nulls);

	/* Go back to the name that it had then.  An ADD COLUMN IF NOT EXISTS may have done nothing. */
	for (int i = list_length(decoder->events) - 1; i >= decoder->events_before; i--)
	{
		const ColumnEvent *event = list_nth(decoder->events, i);

		if (text_equal(event->new_name, name) && event->old_name == NULL)
			may_be_newer = true;
		else if (text_equal(event->new_name, name))
			name = event->old_name;
		else if (text_equal(event->old_name, name))
			return NOT_IN_ROW;
	}

	for (int i = 0; i < count; i++)
		if (text_equal(TextDatumGetCString(names[i]), name))
			return i;
	if (!may_be_newer && list_member_int(decoder->required, column))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"the pending changes lack column \"%s\", which no stream read when they were made",
				name),
			errhint(
				"Register and run the model as it was, and then as it is now. If the source is busy, do so in one transaction, after LOCK TABLE on it. Or use incmodel_full_refresh."));
	return NOT_IN_ROW;
}

static void
find_places(RowDecoder *decoder, const Change *change)
{
	MemoryContext previous;
	int events_before = 0;
	ListCell *cell;

	foreach_ptr(ColumnEvent, event, decoder->events)
		events_before += event->id < change->id;
	if (decoder->names != 0 && events_before == decoder->events_before &&
		datum_image_eq(decoder->names, change->columns, false, -1))
		return;

	if (decoder->names != 0)
		pfree(DatumGetPointer(decoder->names));
	previous = MemoryContextSwitchTo(decoder->context);
	decoder->names = PointerGetDatum(DatumGetArrayTypePCopy(change->columns));
	MemoryContextSwitchTo(previous);

	decoder->events_before = events_before;
	foreach(cell, decoder->wanted)
		decoder->places[lfirst_int(cell)] = find_place(decoder, lfirst_int(cell));
}

void
values_decode(RowDecoder *decoder, const Change *change, Datum row, Datum *values, bool *nulls)
{
	Datum *texts;
	bool *text_nulls;
	int count = read_text_array(row, &texts, &text_nulls);
	RoleSwitch previous = {0};

	find_places(decoder, change);
	if (!decoder->has_only_plain_types)
		previous = enter_log_settings();
	memset(nulls, true, decoder->table->natts);
	foreach_int(i, decoder->wanted)
	{
		int place = decoder->places[i];

		nulls[i] = place == NOT_IN_ROW || place >= count || text_nulls[place];
		if (!nulls[i])
			values[i] = InputFunctionCall(&decoder->input[i], TextDatumGetCString(texts[place]),
										  decoder->input_parameters[i], -1);
	}
	if (!decoder->has_only_plain_types)
		role_leave(previous);
}
