/*
 * datetimes.c
 *	  Dates and times in a template, which behave as Python's do.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "pgtime.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

#include "model/json.h"
#include "render/builtin.h"
#include "render/date_parsing.h"
#include "render/datetimes.h"
#include "render/durations.h"
#include "template/operators.h"

#define MAX_YEAR 9999

/* From the year to the day, and to the microsecond. */
#define DATE_PART_COUNT 3
#define PART_COUNT 7

/* The receiver of a zone's object. */
typedef struct ZoneValue
{
	TemplateValue header;
	pg_tz *zone;
} ZoneValue;

/* The receiver of a moment's object. */
typedef struct MomentValue
{
	TemplateValue header;
	Moment moment;
} MomentValue;

static TemplateValue *moment_object(Moment moment);
static TemplateValue *resolve_attribute(const TemplateValue *object, const char *name,
										void *unused);
static TemplateValue *resolve_in_zone(const TemplateValue *object, const char *name, void *unused);

static bool
is_in_range(Timestamp local)
{
	return local >= (date2j(1, 1, 1) - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY &&
		   local < (date2j(MAX_YEAR + 1, 1, 1) - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY;
}

static int64
remainder_of(Timestamp local, int64 unit)
{
	return (local % unit + unit) % unit;
}

/* As strftime() counts them: years from 1900, and months from 0. */
static struct pg_tm
fields_of(const Moment *moment)
{
	pg_time_t seconds =
		timestamptz_to_time_t(moment->local - remainder_of(moment->local, USECS_PER_SEC));

	return *pg_gmtime(&seconds);
}

static void
split_moment(const Moment *moment, int64 parts[PART_COUNT])
{
	struct pg_tm fields = fields_of(moment);

	parts[0] = fields.tm_year + 1900;
	parts[1] = fields.tm_mon + 1;
	parts[2] = fields.tm_mday;
	parts[3] = fields.tm_hour;
	parts[4] = fields.tm_min;
	parts[5] = fields.tm_sec;
	parts[6] = remainder_of(moment->local, USECS_PER_SEC);
}

static Moment
moment_in_zone(TimestampTz instant, pg_tz *zone)
{
	pg_time_t seconds = timestamptz_to_time_t(instant - remainder_of(instant, USECS_PER_SEC));
	const struct pg_tm *fields = pg_localtime(&seconds, zone);

	return (Moment){instant + fields->tm_gmtoff * USECS_PER_SEC, false, pstrdup(fields->tm_zone),
					(int) fields->tm_gmtoff, zone};
}

static Moment
date_of(Moment moment)
{
	return (Moment){moment.local - remainder_of(moment.local, USECS_PER_DAY), true};
}

static const char *
offset_text(const Moment *moment, const char *colon)
{
	int seconds = abs(moment->offset);

	if (moment->zone == NULL)
		return "";
	return psprintf(
		"%c%02d%s%02d%s", moment->offset < 0 ? '-' : '+', seconds / SECS_PER_HOUR, colon,
		seconds / SECS_PER_MINUTE % MINS_PER_HOUR,
		seconds % SECS_PER_MINUTE != 0 ? psprintf("%s%02d", colon, seconds % SECS_PER_MINUTE) : "");
}

static const char *
iso_text(const Moment *moment, const char *separator)
{
	struct pg_tm fields = fields_of(moment);
	int microsecond = (int) remainder_of(moment->local, USECS_PER_SEC);
	const char *date =
		psprintf("%04d-%02d-%02d", fields.tm_year + 1900, fields.tm_mon + 1, fields.tm_mday);

	if (moment->is_date)
		return date;
	return psprintf("%s%s%02d:%02d:%02d%s%s", date, separator, fields.tm_hour, fields.tm_min,
					fields.tm_sec, microsecond != 0 ? psprintf(".%06d", microsecond) : "",
					offset_text(moment, ":"));
}

static const char *
directive_text(const Moment *moment, char letter)
{
	struct pg_tm fields = fields_of(moment);
	char directive[] = {'%', letter, '\0'};
	char text[64];

	if (letter == 'f')
		return psprintf("%06d", (int) remainder_of(moment->local, USECS_PER_SEC));
	if (letter == 'z')
		return offset_text(moment, "");
	if (letter == 'Z')
		return moment->zone != NULL ? moment->zone : "";
	if (letter == '\0' || strchr("aAbBcCdDeFgGhHIjklmMnprRStTuUVwWxXyY%", letter) == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("the format of strftime() has an unknown directive"),
				errhint("Use directives such as %%Y, %%m and %%d, and %%%% for a percent sign."));
	pg_strftime(text, sizeof(text), directive, &fields);
	return pstrdup(text);
}

static TemplateValue *
call_strftime(const BoundCall *call)
{
	StringInfoData result;

	initStringInfo(&result);
	for (const char *at = builtin_text(call, 0); *at != '\0'; at++)
	{
		bool is_unpadded;
		const char *text;

		if (*at != '%')
		{
			appendStringInfoChar(&result, *at);
			continue;
		}
		is_unpadded = at[1] == '-';
		at += is_unpadded ? 2 : 1;
		text = directive_text(call->self, *at);
		while (is_unpadded && (text[0] == '0' || text[0] == ' ') &&
			   isdigit((unsigned char) text[1]))
			text++;
		builtin_append(&result, text);
	}
	return template_string(result.data);
}

static TemplateValue *
call_isoformat(const BoundCall *call)
{
	Moment moment = *(const Moment *) call->self;

	if (builtin_is_given(call, 1) && strcmp(builtin_text(call, 1), "seconds") == 0)
		moment.local -= remainder_of(moment.local, USECS_PER_SEC);
	else if (builtin_is_given(call, 1) && strcmp(builtin_text(call, 1), "auto") != 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("timespec \"%s\" is not supported", builtin_text(call, 1)),
				errhint("Use strftime()."));
	return template_string(iso_text(&moment, builtin_text(call, 0)));
}

static TemplateValue *
call_weekday(const BoundCall *call)
{
	return template_int((fields_of(call->self).tm_wday + 6) % 7);
}

static TemplateValue *
call_isoweekday(const BoundCall *call)
{
	return template_int(call_weekday(call)->integer + 1);
}

static TemplateValue *
call_date_of(const BoundCall *call)
{
	return moment_object(date_of(*(const Moment *) call->self));
}

/* A zone is an object that prints as its name.  Without one, the model's zone is meant. */
static pg_tz *
zone_argument(const BoundCall *call, int index)
{
	pg_tz *zone;

	if (!builtin_is_given(call, index))
		return session_timezone;
	if (template_object_has(call->arguments[index], resolve_in_zone))
		return ((const ZoneValue *) call->arguments[index]->receiver)->zone;
	zone = pg_tzset(builtin_text(call, index));

	/* The server would take "UTC+3" too, and for three hours west. */
	if (zone == NULL || (strchr(builtin_text(call, index), '/') == NULL &&
						 strpbrk(builtin_text(call, index), "0123456789") != NULL))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" is not recognized", builtin_text(call, index)),
				errhint("Give a name such as 'Europe/Paris'."));
	return zone;
}

static TimestampTz
instant_of(const Moment *moment)
{
	return moment->zone != NULL ? moment->local - moment->offset * USECS_PER_SEC
								: DatumGetTimestampTz(DirectFunctionCall1(
									  timestamp_timestamptz, TimestampGetDatum(moment->local)));
}

static TemplateValue *
call_astimezone(const BoundCall *call)
{
	return moment_object(moment_in_zone(instant_of(call->self), zone_argument(call, 0)));
}

static TemplateValue *
call_timestamp(const BoundCall *call)
{
	return template_float((double) (instant_of(call->self) - SetEpochTimestamp()) / USECS_PER_SEC);
}

static TemplateValue *
call_utcoffset(const BoundCall *call)
{
	const Moment *moment = call->self;

	return moment->zone != NULL ? durations_object(moment->offset * USECS_PER_SEC)
								: template_none();
}

static TemplateValue *
call_tzname(const BoundCall *call)
{
	const Moment *moment = call->self;

	return moment->zone != NULL ? template_string(moment->zone) : template_none();
}

static TemplateValue *
call_toordinal(const BoundCall *call)
{
	return template_int(date_of(*(const Moment *) call->self).local / USECS_PER_DAY +
						POSTGRES_EPOCH_JDATE - date2j(1, 1, 1) + 1);
}

static TemplateValue *
call_isocalendar(const BoundCall *call)
{
	return template_tuple(list_make3(
		template_int(strtol(directive_text(call->self, 'G'), NULL, 10)),
		template_int(strtol(directive_text(call->self, 'V'), NULL, 10)), call_isoweekday(call)));
}

/* Only good for printing. */
static TemplateValue *
call_time(const BoundCall *call)
{
	Moment naive = {((const Moment *) call->self)->local};

	return template_string(strchr(iso_text(&naive, " "), ' ') + 1);
}

/* The same time on the wall, with the offset that the zone had then. */
static Moment
wall_time_in_zone(Moment moment, pg_tz *zone)
{
	struct pg_tm fields = fields_of(&moment);
	Moment shown;

	fields.tm_year += 1900;
	fields.tm_mon += 1;
	moment.offset = -DetermineTimeZoneOffset(&fields, zone);
	shown = moment_in_zone(moment.local - moment.offset * USECS_PER_SEC, zone);

	/* A time that the clocks skipped has the offset, and so the name, from before that. */
	if (shown.offset != moment.offset)
		shown = moment_in_zone(moment.local - shown.offset * USECS_PER_SEC, zone);
	moment.zone = shown.zone;
	moment.rules = zone;
	return moment;
}

/* The arguments are the fields from the year down, then the zone.  "base" has those left out. */
static TemplateValue *
moment_from_fields(const BoundCall *call, Moment base)
{
	static const int64 limits[] = {MAX_YEAR, 12, 31, 23, 59, 59, USECS_PER_SEC - 1};
	int64 parts[PART_COUNT];
	bool is_valid = true;

	split_moment(&base, parts);
	for (int i = 0; i < PART_COUNT; i++)
	{
		if (call->arguments[i] != NULL)
			parts[i] = builtin_integer(call, i);
		is_valid &= parts[i] >= (i < DATE_PART_COUNT ? 1 : 0) && parts[i] <= limits[i];
	}
	if (!is_valid || parts[2] > day_tab[isleap(parts[0])][parts[1] - 1])
		ereport(ERROR, errcode(ERRCODE_DATETIME_FIELD_OVERFLOW),
				errmsg("a field given to %s() is out of range", call->name),
				errhint("Give a date and a time that exist."));

	base.local = (date2j((int) parts[0], (int) parts[1], (int) parts[2]) - POSTGRES_EPOCH_JDATE) *
					 USECS_PER_DAY +
				 parts[3] * USECS_PER_HOUR + parts[4] * USECS_PER_MINUTE +
				 parts[5] * USECS_PER_SEC + parts[6];
	if (builtin_is_given(call, PART_COUNT))
		base = wall_time_in_zone(base, zone_argument(call, PART_COUNT));
	else if (call->arguments[PART_COUNT] != NULL)
		base = (Moment){base.local};
	return moment_object(base);
}

static TemplateValue *
call_replace(const BoundCall *call)
{
	return moment_from_fields(call, *(const Moment *) call->self);
}

static const Builtin date_methods[] = {
	{"isocalendar", {NULL}, call_isocalendar},
	{"isoformat", {"sep=T", "timespec?"}, call_isoformat},
	{"isoweekday", {NULL}, call_isoweekday},
	{"replace", {"year?", "month?", "day?"}, call_replace},
	{"strftime", {"format"}, call_strftime},
	{"toordinal", {NULL}, call_toordinal},
	{"weekday", {NULL}, call_weekday},
	{NULL},
};

/* A datetime has a date's too. */
static const Builtin datetime_methods[] = {
	{"astimezone", {"tz?"}, call_astimezone},
	{"date", {NULL}, call_date_of},
	{"replace",
	 {"year?", "month?", "day?", "hour?", "minute?", "second?", "microsecond?", "tzinfo?"},
	 call_replace},
	{"time", {NULL}, call_time},
	{"timestamp", {NULL}, call_timestamp},
	{"tzname", {NULL}, call_tzname},
	{"utcoffset", {NULL}, call_utcoffset},
	{NULL},
};

static const Moment *
moment_of(const TemplateValue *value)
{
	return template_object_has(value, resolve_attribute)
			   ? &((const MomentValue *) value->receiver)->moment
			   : NULL;
}

static Moment
moment_argument(const BoundCall *call, int index)
{
	if (moment_of(call->arguments[index]) == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s() takes a datetime, not %s", call->name,
					   template_kind_name(call->arguments[index])),
				errhint("Make one with modules.datetime.datetime()."));
	return *moment_of(call->arguments[index]);
}

static TemplateValue *
call_localize(const BoundCall *call)
{
	return moment_object(wall_time_in_zone((Moment){moment_argument(call, 0).local},
										   ((const ZoneValue *) call->self)->zone));
}

static TemplateValue *
call_normalize(const BoundCall *call)
{
	Moment moment = moment_argument(call, 0);

	return moment_object(
		moment_in_zone(instant_of(&moment), ((const ZoneValue *) call->self)->zone));
}

static TemplateValue *
resolve_in_zone(const TemplateValue *object, const char *name, void *unused)
{
	static const Builtin methods[] = {{"localize", {"dt", "is_dst?"}, call_localize},
									  {"normalize", {"dt"}, call_normalize},
									  {NULL}};

	if (builtin_find(methods, name) != NULL)
		return builtin_value(builtin_find(methods, name), object->receiver);
	return strcmp(name, "zone") == 0 ? template_string(object->string) : NULL;
}

static TemplateValue *
zone_object(pg_tz *zone)
{
	TemplateValue *object = template_object(pg_get_timezone_name(zone));
	ZoneValue *self = palloc(sizeof(ZoneValue));

	*self = (ZoneValue){{TEMPLATE_NONE}, zone};
	object->receiver = &self->header;
	template_set_resolver(object, resolve_in_zone);
	return object;
}

static pg_tz *
fixed_zone(int offset)
{
	return offset == 0 ? pg_tzset("UTC") : pg_tzset_offset(-offset);
}

static void
check_range(bool is_valid)
{
	if (!is_valid)
		ereport(ERROR, errcode(ERRCODE_DATETIME_FIELD_OVERFLOW),
				errmsg("date out of range in template"),
				errhint("Stay within the years 1 to %d.", MAX_YEAR));
}

/* As with pytz, the offset stays.  A date moves by whole days. */
static TemplateValue *
shifted(Moment moment, int64 duration, int sign)
{
	if (moment.is_date)
		duration -= remainder_of(duration, USECS_PER_DAY);
	moment.local += sign * duration;
	check_range(is_in_range(moment.local));
	return moment_object(moment);
}

static TemplateValue *
operate(TemplateOperator op, const TemplateValue *left, const TemplateValue *right)
{
	const Moment *first = moment_of(left);
	const Moment *second = moment_of(right);
	int64 span;

	if (first != NULL && (op == OPERATOR_PLUS || op == OPERATOR_MINUS) &&
		durations_read(right, &span))
		return shifted(*first, span, op == OPERATOR_PLUS ? 1 : -1);
	if (second != NULL && op == OPERATOR_PLUS && durations_read(left, &span))
		return shifted(*second, span, 1);
	if (first == NULL || second == NULL || first->is_date != second->is_date ||
		(first->zone == NULL) != (second->zone == NULL))
		return NULL;
	span = first->local - second->local - (first->offset - second->offset) * USECS_PER_SEC;
	return op == OPERATOR_MINUS	  ? durations_object(span)
		   : op == OPERATOR_EQUAL ? template_bool(span == 0)
		   : op == OPERATOR_LESS  ? template_bool(span < 0)
								  : NULL;
}

/* A query can return many, so their attributes are made only when they are asked for. */
static TemplateValue *
resolve_attribute(const TemplateValue *object, const char *name, void *unused)
{
	static const char *const names[] = {"year",	  "month",	"day",		  "hour",
										"minute", "second", "microsecond"};
	const Moment *moment = &((const MomentValue *) object->receiver)->moment;
	const Builtin *method = moment->is_date ? NULL : builtin_find(datetime_methods, name);
	int64 parts[PART_COUNT];

	if (method == NULL)
		method = builtin_find(date_methods, name);
	if (!moment->is_date && strcmp(name, "tzinfo") == 0)
		return moment->zone == NULL
				   ? template_none()
				   : zone_object(moment->rules != NULL ? moment->rules
													   : fixed_zone(moment->offset));

	split_moment(moment, parts);
	for (int i = 0; i < (moment->is_date ? DATE_PART_COUNT : PART_COUNT); i++)
		if (strcmp(name, names[i]) == 0)
			return template_int(parts[i]);
	return method != NULL ? builtin_value(method, moment) : NULL;
}

static TemplateValue *
moment_object(Moment moment)
{
	TemplateValue *object = template_object(iso_text(&moment, " "));
	MomentValue *self = palloc(sizeof(MomentValue));

	*self = (MomentValue){{TEMPLATE_NONE}, moment};
	object->receiver = &self->header;
	template_set_resolver(object, resolve_attribute);
	template_object_details(object)->operation = operate;
	return object;
}

TemplateValue *
datetimes_from_datum(Oid type, Datum value)
{
	Moment moment = {.is_date = type == DATEOID};

	if (type == DATEOID && DatumGetDateADT(value) >= date2j(1, 1, 1) - POSTGRES_EPOCH_JDATE &&
		DatumGetDateADT(value) <= date2j(MAX_YEAR, 12, 31) - POSTGRES_EPOCH_JDATE)
		moment.local = DatumGetDateADT(value) * USECS_PER_DAY;
	else if (type == TIMESTAMPOID)
		moment.local = DatumGetTimestamp(value);
	else if (type == TIMESTAMPTZOID && is_in_range(DatumGetTimestampTz(value)))
		moment = moment_in_zone(DatumGetTimestampTz(value), session_timezone);
	else
		return NULL;
	return is_in_range(moment.local) ? moment_object(moment) : NULL;
}

TemplateValue *
datetimes_in_utc(TimestampTz instant)
{
	return moment_object((Moment){instant, false, "UTC"});
}

/* The clock stands still, so that every rendering of a run gives the same SQL. */
static TimestampTz
current_instant(const BoundCall *call)
{
	return pass_invocation(call->pass).started_at;
}

static TemplateValue *
call_now(const BoundCall *call)
{
	Moment moment = moment_in_zone(current_instant(call), zone_argument(call, 0));

	return moment_object(builtin_is_given(call, 0) ? moment : (Moment){moment.local});
}

static TemplateValue *
call_utcnow(const BoundCall *call)
{
	return moment_object((Moment){current_instant(call)});
}

static TemplateValue *
call_today(const BoundCall *call)
{
	return moment_object(date_of(moment_in_zone(current_instant(call), session_timezone)));
}

static TemplateValue *
call_date(const BoundCall *call)
{
	return moment_from_fields(call, (Moment){.is_date = true});
}

static TemplateValue *
call_datetime(const BoundCall *call)
{
	return moment_from_fields(call, (Moment){0});
}

static TemplateValue *
call_timezone(const BoundCall *call)
{
	(void) builtin_name(call, 0);
	return zone_object(zone_argument(call, 0));
}

static TemplateValue *
call_fixed_zone(const BoundCall *call)
{
	int64 offset;

	if (!durations_read(call->arguments[0], &offset) || offset <= -USECS_PER_DAY ||
		offset >= USECS_PER_DAY)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("timezone() takes a timedelta of less than a day"),
				errhint("For a zone with a name, call modules.pytz.timezone()."));
	return zone_object(fixed_zone((int) (offset / USECS_PER_SEC)));
}

static TemplateValue *
call_strptime(const BoundCall *call)
{
	return moment_object(date_parsing_by_format(builtin_text(call, 0), builtin_text(call, 1)));
}

static TemplateValue *
call_fromisoformat(const BoundCall *call)
{
	return moment_object(date_parsing_iso(builtin_text(call, 0)));
}

static TemplateValue *
call_date_fromisoformat(const BoundCall *call)
{
	return moment_object(date_of(date_parsing_by_format(builtin_text(call, 0), "%Y-%m-%d")));
}

static TemplateValue *
call_fromtimestamp(const BoundCall *call)
{
	double seconds = template_is_number(call->arguments[0]) ? template_as_float(call->arguments[0])
															: (double) builtin_integer(call, 0);
	Moment moment;

	check_range(fabs(seconds) < (double) MAX_YEAR * SECS_PER_YEAR);
	moment = moment_in_zone(SetEpochTimestamp() + (int64) rint(seconds * USECS_PER_SEC),
							call->name[0] == 'u' ? fixed_zone(0) : zone_argument(call, 1));
	check_range(is_in_range(moment.local));
	return moment_object(builtin_is_given(call, 1) ? moment : (Moment){moment.local});
}

/* datetime.strftime(value, format) is value.strftime(format). */
static TemplateValue *
call_unbound_strftime(const BoundCall *call)
{
	Moment moment = moment_argument(call, 0);

	return call_strftime(&(BoundCall){call->pass, call->name, &moment, {call->arguments[1]}});
}

static const Builtin date_class[] = {
	{"fromisoformat", {"date_string"}, call_date_fromisoformat},
	{"strftime", {"self", "format"}, call_unbound_strftime},
	{"today", {NULL}, call_today},
	{NULL},
};

static const Builtin datetime_class[] = {
	{"fromisoformat", {"date_string"}, call_fromisoformat},
	{"fromtimestamp", {"timestamp", "tz?"}, call_fromtimestamp},
	{"now", {"tz?"}, call_now},
	{"strftime", {"self", "format"}, call_unbound_strftime},
	{"strptime", {"date_string", "format"}, call_strptime},
	{"today", {NULL}, call_now},
	{"utcfromtimestamp", {"timestamp"}, call_fromtimestamp},
	{"utcnow", {NULL}, call_utcnow},
	{NULL},
};

static const Builtin no_methods[] = {{NULL}};
static const Builtin new_zone = {"timezone", {"offset"}, call_fixed_zone};
static const Builtin pytz_module[] = {{"timezone", {"zone"}, call_timezone}, {NULL}};

static const Builtin new_date = {"date", {"year", "month", "day"}, call_date};
static const Builtin new_datetime = {
	"datetime",
	{"year", "month", "day", "hour?", "minute?", "second?", "microsecond?", "tzinfo?"},
	call_datetime};

TemplateValue *
datetimes_modules(RenderPass *pass)
{
	TemplateValue *modules = template_object("modules");
	TemplateValue *datetime = template_object("datetime");
	TemplateValue *pytz = builtin_object("pytz", pytz_module, NULL);

	dict_set(datetime, "date", builtin_callable_object(&new_date, date_class));
	dict_set(datetime, "datetime", builtin_callable_object(&new_datetime, datetime_class));
	dict_set(datetime, "timedelta", builtin_value(&durations_constructor, NULL));
	dict_set(datetime, "timezone", builtin_callable_object(&new_zone, no_methods));
	dict_set(dict_get(datetime, "timezone"), "utc", zone_object(fixed_zone(0)));
	dict_set(pytz, "utc", zone_object(fixed_zone(0)));
	dict_set(pytz, "UTC", zone_object(fixed_zone(0)));
	dict_set(modules, "datetime", datetime);
	dict_set(modules, "pytz", pytz);
	return modules;
}
