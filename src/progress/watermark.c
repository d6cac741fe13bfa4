/*
 * watermark.c
 *	  A model's high-water mark, and where it makes a run start reading.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/sql.h"
#include "base/text.h"
#include "model/columns.h"
#include "progress/horizon.h"
#include "progress/mark.h"
#include "progress/watermark.h"
#include "target/table.h"

static WatermarkColumn
column_at(TupleDesc columns, int index)
{
	Form_pg_attribute attribute = TupleDescAttr(columns, index);

	return (WatermarkColumn){pstrdup(NameStr(attribute->attname)), index,
							 getBaseType(attribute->atttypid)};
}

bool
watermark_has_lookback(Oid type, const ModelOptions *options)
{
	return options->lookback != NULL && (options->lookback_is_number == mark_is_number(type) ||
										 !text_list_contains(options->defaulted, "lookback"));
}

static bool
suits_options(Oid type, const ModelOptions *options)
{
	if (!watermark_has_lookback(type, options))
		return mark_is_time(type) || mark_is_number(type);
	return options->lookback_is_number ? mark_is_number(type) : mark_is_time(type);
}

WatermarkColumn
watermark_find_column(TupleDesc columns, const char *name, const ModelOptions *options)
{
	WatermarkColumn column = column_at(columns, columns_resolve(columns, name, "watermark"));

	if (!mark_is_time(column.type) && !mark_is_number(column.type))
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("watermark column \"%s\" has type %s", column.name, format_type_be(column.type)),
			errhint("A watermark must be a timestamp, a date or a number. Cast it in the SELECT."));
	if (!suits_options(column.type, options))
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("lookback \"%s\" does not fit watermark column \"%s\" of type %s",
				   options->lookback, column.name, format_type_be(column.type)),
			options->lookback_is_number
				? errhint("Give an interval with its unit, such as '%s days'.", options->lookback)
				: errhint("Give a number."));
	return column;
}

void
watermark_reset(Progress *progress, const char *column, const char *mark)
{
	progress->mark_column = column;
	progress->mark = mark;
	progress->pending_mark = NULL;
	progress->lowest_stamp = NULL;
	progress->pending_at = DT_NOBEGIN;
	progress->mark_sources = progress->source_marks = progress->mark_witness = NIL;
}

/*
 * The highest value in the table that is no later than "latest", the clock or any open transaction.
 */
static char *
highest_stored(Oid target, WatermarkColumn column, TimestampTz latest)
{
	const char *name = quote_identifier(column.name);
	const char *limit = "'infinity'::pg_catalog.numeric";
	const char *highest;

	if (mark_is_time(column.type))
	{
		Horizon horizon = horizon_take_snapshot(false);
		TimestampTz instant =
			TIMESTAMP_IS_NOBEGIN(horizon.instant) ? horizon.taken_at : horizon.instant;

		UnregisterSnapshot(horizon.snapshot);
		limit = mark_literal(column.type, (NullableDatum){mark_from_instant(
											  column.type, Min(instant, latest) - CLIENT_DELAY)});
	}
	/* Citus fails on comparing an integer that it distributes by with an infinity. */
	highest = sql_first_value(
		psprintf("SELECT pg_catalog.max(%s) FROM %s WHERE %s", name, sql_relation_name(target),
				 mark_is_integer(column.type)
					 ? "true"
					 : psprintf("%s OPERATOR(pg_catalog.%s) %s AND %s OPERATOR(pg_catalog.>) %s",
								name, mark_is_time(column.type) ? "<=" : "<", limit, name,
								mark_literal(column.type, NO_MARK))));
	return highest != NULL ? pstrdup(highest) : NULL;
}

Oid
watermark_reconcile(Progress *progress, const char *name, const ModelOptions *options, Oid target)
{
	TupleDesc columns = sql_table_columns(target);
	WatermarkColumn column;
	int index = columns_find(columns, name);

	/* A run may be about to add the column, or to change its type. */
	if (index < 0)
	{
		watermark_reset(progress, NULL, NULL);
		return InvalidOid;
	}
	column = column_at(columns, index);
	if (!suits_options(column.type, options))
		column.type = InvalidOid;

	if (progress->adopted && OidIsValid(column.type))
		watermark_reset(progress, column.name, highest_stored(target, column, DT_NOEND));
	else if (!text_equal(progress->mark_column, column.name) || target_is_empty(target))
		watermark_reset(progress, column.name, NULL);
	return column.type;
}

void
watermark_take_over(Progress *progress, WatermarkColumn column, Oid target)
{
	if (!text_equal(progress->mark_column, column.name))
		watermark_reset(
			progress, column.name,
			highest_stored(target, column,
						   TIMESTAMP_IS_NOBEGIN(progress->horizon) ? DT_NOEND : progress->horizon));
}

NullableDatum
watermark_bound(const char *stored_mark, Oid type, const ModelOptions *options)
{
	NullableDatum mark = mark_from_stored(type, stored_mark);

	if (mark.isnull || !watermark_has_lookback(type, options))
		return mark;
	return mark_subtract(type, mark.value, options->lookback);
}
