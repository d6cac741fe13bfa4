/*
 * calendar.c
 *	  Cutting time into hours, days, weeks, months or years, in the session's time zone.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"

#include "base/calendar.h"
#include "base/sql.h"

/* The point 0 is 2000-01-01, a Saturday; weeks start on Monday. */
#define DAYS_TO_FIRST_MONDAY 2
#define WEEK_LENGTH (7 * USECS_PER_DAY)

/* Room for the longest window at either end of the range. */
#define RANGE_MARGIN (400 * USECS_PER_DAY)

/* 2020-01-01, when every zone's offset was what it has been since, give or take summer time. */
#define REFERENCE_INSTANT (7305 * USECS_PER_DAY)

Calendar
calendar_of_column(Form_pg_attribute column, Granularity unit, const char *option)
{
	Calendar calendar = {unit, getBaseType(column->atttypid)};

	if (calendar.type != DATEOID && calendar.type != TIMESTAMPOID &&
		calendar.type != TIMESTAMPTZOID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s column \"%s\" has type %s", option, NameStr(column->attname),
					   format_type_be(column->atttypid)),
				errhint("It must be a date or a timestamp. Cast it in the SELECT."));
	if (calendar.type == DATEOID && unit == GRANULARITY_HOUR)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s column \"%s\" is a date, which cannot be cut into hours", option,
					   NameStr(column->attname)),
				errhint("Use days, or a timestamp column."));
	return calendar;
}

Timestamp
calendar_local_time(TimestampTz instant)
{
	return DatumGetTimestamp(
		DirectFunctionCall1(timestamptz_timestamp, TimestampTzGetDatum(instant)));
}

static TimestampTz
to_instant(Timestamp local)
{
	return DatumGetTimestampTz(
		DirectFunctionCall1(timestamp_timestamptz, TimestampGetDatum(local)));
}

static Window
fixed_window(Timestamp point, int64 length, int64 origin)
{
	Timestamp start = point - (((point - origin) % length) + length) % length;

	return (Window){start, start + length};
}

static Timestamp
first_of_month(int year, int month)
{
	if (month > MONTHS_PER_YEAR)
		return first_of_month(year + 1, 1);
	return (date2j(year, month, 1) - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY;
}

static Window
local_window(Granularity unit, Timestamp local)
{
	Window day = fixed_window(local, USECS_PER_DAY, 0);
	int year;
	int month;
	int day_of_month;

	if (unit == GRANULARITY_HOUR)
		return fixed_window(local, USECS_PER_HOUR, 0);
	if (unit == GRANULARITY_DAY)
		return day;
	if (unit == GRANULARITY_WEEK)
		return fixed_window(local, WEEK_LENGTH, DAYS_TO_FIRST_MONDAY * USECS_PER_DAY);

	j2date((int) (day.start / USECS_PER_DAY) + POSTGRES_EPOCH_JDATE, &year, &month, &day_of_month);
	if (unit == GRANULARITY_MONTH)
		return (Window){first_of_month(year, month), first_of_month(year, month + 1)};
	return (Window){first_of_month(year, 1), first_of_month(year + 1, 1)};
}

static Window
instant_window(Granularity unit, TimestampTz instant)
{
	Window local;

	/* Real hours: a day has 23 or 25 of them when the clocks change. */
	if (unit == GRANULARITY_HOUR)
		return fixed_window(instant, USECS_PER_HOUR,
							REFERENCE_INSTANT - calendar_local_time(REFERENCE_INSTANT));

	/* Where midnight comes twice, or a day is skipped, an instant can lie outside its local day. */
	local = local_window(unit, calendar_local_time(instant));
	while (to_instant(local.start) > instant)
		local = local_window(unit, local.start - 1);
	while (to_instant(local.end) <= instant)
		local = local_window(unit, local.end);
	return (Window){to_instant(local.start), to_instant(local.end)};
}

Window
calendar_window(Calendar calendar, Timestamp point)
{
	if (TIMESTAMP_NOT_FINITE(point))
		return (Window){point, point};
	if (point < MIN_TIMESTAMP + RANGE_MARGIN || point > END_TIMESTAMP - RANGE_MARGIN)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("time %s is too near the end of its type's range",
					   calendar_format(calendar, point)),
				errhint("Use infinity instead."));
	return calendar.type == TIMESTAMPTZOID ? instant_window(calendar.unit, point)
										   : local_window(calendar.unit, point);
}

Timestamp
calendar_point(Calendar calendar, Datum value)
{
	return DatumGetTimestamp(calendar.type == DATEOID ? DirectFunctionCall1(date_timestamp, value)
													  : value);
}

Timestamp
calendar_from_instant(Calendar calendar, TimestampTz instant)
{
	return calendar.type == TIMESTAMPTZOID ? instant : calendar_local_time(instant);
}

TimestampTz
calendar_to_instant(Calendar calendar, Timestamp point)
{
	return calendar.type == TIMESTAMPTZOID ? point : to_instant(point);
}

static Timestamp
parse_with(PGFunction input, const char *text)
{
	return DatumGetTimestamp(DirectFunctionCall3(input, CStringGetDatum(text),
												 ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

Timestamp
calendar_parse(Calendar calendar, const char *text)
{
	TimestampTz instant = parse_with(timestamptz_in, text);
	Timestamp as_written = parse_with(timestamp_in, text);

	/* A local time must stay as written even where the zone skips it. */
	if (calendar.type != TIMESTAMPTZOID && to_instant(as_written) == instant)
		return as_written;
	return calendar_from_instant(calendar, instant);
}

void
calendar_hint_at_time(void *what)
{
	errhint("Give %s as a date or a time, such as '2024-01-31'.", (const char *) what);
}

Datum
calendar_interval(const char *spelling)
{
	return DirectFunctionCall3(interval_in, CStringGetDatum(spelling), ObjectIdGetDatum(InvalidOid),
							   Int32GetDatum(-1));
}

char *
calendar_format(Calendar calendar, Timestamp point)
{
	Datum value = TimestampGetDatum(point);

	return sql_value_text(calendar.type, calendar.type == DATEOID
											 ? DirectFunctionCall1(timestamp_date, value)
											 : value);
}

/* A change of the clocks, with the offsets from UTC on either side. */
typedef struct ClockChange
{
	TimestampTz at;
	int64 before;
	int64 after;
} ClockChange;

/* The first change from a little before the point, which may be a local time or an instant. */
static ClockChange
change_near(Timestamp point)
{
	pg_time_t from = timestamptz_to_time_t(point - 2 * USECS_PER_DAY);
	pg_time_t at;
	long before;
	long after;
	int is_dst;
	int found =
		pg_next_dst_boundary(&from, &before, &is_dst, &at, &after, &is_dst, session_timezone);

	if (found < 0)
		elog(ERROR, "could not find the next change of the clocks");
	if (found == 0)
		return (ClockChange){point, before * USECS_PER_SEC, before * USECS_PER_SEC};
	return (ClockChange){time_t_to_timestamptz(at), before * USECS_PER_SEC, after * USECS_PER_SEC};
}

Window
calendar_translate(Calendar calendar, Window window, Calendar other)
{
	ClockChange first;
	ClockChange last;
	Window local;

	if ((calendar.type == TIMESTAMPTZOID) == (other.type == TIMESTAMPTZOID))
		return window;

	first = change_near(window.start);
	last = change_near(window.end);

	/* From the first instant that shows a time of the window, to the last. */
	if (other.type == TIMESTAMPTZOID)
		return (Window){window.start - first.before < first.at
							? window.start - first.before
							: Max(first.at, window.start - first.after),
						window.end - last.after > last.at ? window.end - last.after
														  : Min(last.at, window.end - last.before)};

	/* A skipped local time stands for an instant after the change; a repeated one has two. */
	local = (Window){calendar_local_time(window.start), calendar_local_time(window.end - 1) + 1};
	if (first.at <= window.start && window.start + first.before < first.at + first.after)
		local.start = window.start + first.before;
	if (window.start < first.at && first.at < window.end)
		local.start = Min(local.start, first.at + first.after);
	if (window.start < last.at && last.at < window.end)
		local.end = Max(local.end, last.at + last.before);
	return local;
}

char *
calendar_literal(Calendar calendar, Timestamp point)
{
	return psprintf("'%s'::%s", calendar_format(calendar, point), format_type_be(calendar.type));
}

char *
calendar_condition(Calendar calendar, const char *expression, Window window)
{
	if (window.start == window.end)
		return psprintf("%s OPERATOR(pg_catalog.=) %s", expression,
						calendar_literal(calendar, window.start));
	return psprintf("%s OPERATOR(pg_catalog.>=) %s AND %s OPERATOR(pg_catalog.<) %s", expression,
					calendar_literal(calendar, window.start), expression,
					calendar_literal(calendar, window.end));
}
