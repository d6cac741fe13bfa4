/*
 * option_values.c
 *	  Reading one option's value.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/varlena.h"

#include "base/calendar.h"
#include "base/text.h"
#include "model/columns.h"
#include "model/json.h"
#include "model/option_values.h"

void
option_reject(const TemplateValue *value, const char *option, const char *expected)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for %s: \"%s\"", option, template_value_text(value)),
			errhint("Give %s.", expected));
}

bool
option_read_bool(const TemplateValue *value, const char *option)
{
	bool result = value->boolean;

	if (value->kind != TEMPLATE_BOOL && !parse_bool(text_trim(template_value_text(value)), &result))
		option_reject(value, option, "true or false");
	return result;
}

const char *
option_read_text(const TemplateValue *value, const char *option)
{
	if (value->kind != TEMPLATE_STRING)
		option_reject(value, option, "a string");
	return value->string;
}

List *
option_read_texts(const TemplateValue *value, const char *option)
{
	List *texts = NIL;
	ListCell *cell;

	if (!template_has_items(value))
		return list_make1(pstrdup(option_read_text(value, option)));
	foreach(cell, value->items)
		texts = lappend(texts, pstrdup(option_read_text(lfirst(cell), option)));
	return texts;
}

const char *
option_read_name(const TemplateValue *value, const char *option)
{
	const char *name = text_trim(option_read_text(value, option));
	List *parts;

	if (name[0] == '"' && SplitIdentifierString(pstrdup(name), '.', &parts) &&
		list_length(parts) == 1 && strlen(name) < NAMEDATALEN + 2)
		name = linitial(parts);
	if (name[0] == '\0' || strlen(name) >= NAMEDATALEN)
		option_reject(value, option, psprintf("a name of 1 to %d bytes", NAMEDATALEN - 1));
	return name;
}

const char *
option_read_column(const TemplateValue *value, const char *option)
{
	if (value->kind != TEMPLATE_STRING)
		option_reject(value, option, "the name of one column");
	return columns_parse_name(value->string, option);
}

List *
option_read_columns(const TemplateValue *value, const char *option)
{
	List *names = NIL;
	ListCell *cell;

	if (value->kind == TEMPLATE_STRING)
		return value->string[0] == '\0' ? NIL : columns_parse_list(value->string, option);
	if (!template_has_items(value))
		option_reject(value, option, "a column name, or a list of them");
	foreach(cell, value->items)
		names = lappend(names, pstrdup(option_read_column(lfirst(cell), option)));
	return names;
}

/* 'DELETE+INSERT', 'delete_insert' and 'delete + insert' are all the same keyword. */
static char *
keyword_letters(const char *keyword)
{
	char *letters = pstrdup(keyword);
	char *end = letters;

	for (const char *c = keyword; *c != '\0'; c++)
		if (strchr(" \t\r\n_+-", *c) == NULL)
			*end++ = (char) pg_ascii_tolower((unsigned char) *c);
	*end = '\0';
	return letters;
}

int
option_read_choice(const TemplateValue *value, const char *option, const Choice *choices)
{
	const char *given = value->kind == TEMPLATE_STRING ? keyword_letters(value->string) : "";
	const Choice *match = NULL;
	List *supported = NIL;

	for (const Choice *choice = choices; choice->name != NULL; choice++)
	{
		if (strcmp(given, keyword_letters(choice->name)) == 0)
			match = choice;
		if (choice->value != CHOICE_NOT_SUPPORTED)
			supported = lappend(supported, psprintf("'%s'", choice->name));
	}
	if (match != NULL && match->value != CHOICE_NOT_SUPPORTED)
		return match->value;

	if (match == NULL)
		option_reject(value, option, psprintf("one of %s", text_join(supported, ", ")));
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("%s '%s' is not supported", option, value->string),
			errhint("Leave the option out, or give one of %s.", text_join(supported, ", ")));
	pg_unreachable();
}

typedef struct IntervalHint
{
	const char *option;
	const char *hint;
} IntervalHint;

static void
hint_at_interval(void *state)
{
	errcontext("option %s", ((IntervalHint *) state)->option);
	errhint("%s", ((IntervalHint *) state)->hint);
}

#define LONGEST_PERIOD "100 years"

/* Negative also for an infinite one. */
static int
interval_sign(const char *spelling, const char *option, const char *hint)
{
	ErrorContextCallback callback = {error_context_stack, hint_at_interval,
									 &(IntervalHint){option, hint}};
	Interval zero = {0};
	Datum interval;

	error_context_stack = &callback;
	interval = calendar_interval(spelling);
	error_context_stack = callback.previous;

	if (!DatumGetBool(DirectFunctionCall1(interval_finite, interval)))
		return -1;
	return DatumGetInt32(DirectFunctionCall2(interval_cmp, interval, IntervalPGetDatum(&zero)));
}

const char *
option_read_distance(const TemplateValue *value, const char *option, bool *is_number)
{
	char *spelling = text_trim(template_value_text(value));
	char *end;
	double number = strtod(spelling, &end);
	bool valid = false;

	*is_number = end != spelling && *end == '\0';
	if (*is_number)
		valid = isfinite(number) && number >= 0;
	else if (value->kind == TEMPLATE_STRING)
		valid = interval_sign(
					spelling, option,
					"Give an interval such as '3 days', or a number for a numeric column.") >= 0;
	if (!valid)
		option_reject(value, option, "an interval such as '3 days', or a number; neither negative");
	return spelling;
}

const char *
option_read_period(const TemplateValue *value, const char *option)
{
	char *spelling = text_trim(template_value_text(value));

	/* A bare number would be read as seconds. */
	if (value->kind != TEMPLATE_STRING || strspn(spelling, "0123456789.") == strlen(spelling) ||
		interval_sign(spelling, option, "Give an interval such as '5 minutes'.") <= 0)
		option_reject(value, option, "an interval above zero, such as '5 minutes'");
	if (DatumGetBool(DirectFunctionCall2(interval_gt, calendar_interval(spelling),
										 calendar_interval(LONGEST_PERIOD))))
		option_reject(value, option, "an interval of at most " LONGEST_PERIOD);
	return spelling;
}

const TemplateValue *
option_read_dict(const TemplateValue *value, const char *option)
{
	if (value->kind != TEMPLATE_DICT)
		option_reject(value, option, "a dict, or in JSON an object");
	return value;
}

List *
option_read_list(const TemplateValue *value, const char *option)
{
	if (!template_has_items(value))
		option_reject(value, option, "a list");
	return value->items;
}

List *
option_one_or_several(const TemplateValue *value)
{
	return template_has_items(value) ? value->items
									 : list_make1(unconstify(TemplateValue *, value));
}

const char *
option_choice_name(const Choice *choices, int value)
{
	while (choices->name != NULL && choices->value != value)
		choices++;
	return choices->name;
}

double
option_read_share(const TemplateValue *value, const char *option)
{
	const char *spelling = template_value_text(value);
	char *end;
	double share = strtod(spelling, &end);

	if (end == spelling || *end != '\0' || !(share >= 0 && share <= 1))
		option_reject(value, option, "a number from 0 to 1, such as 0.1 for a tenth");
	return share;
}

const char *
option_read_time(const TemplateValue *value, const char *option)
{
	ErrorContextCallback callback = {error_context_stack, calendar_hint_at_time,
									 unconstify(char *, option)};
	const char *text =
		value->kind == TEMPLATE_OBJECT ? value->string : option_read_text(value, option);
	Timestamp point;

	error_context_stack = &callback;
	point = calendar_parse((Calendar){GRANULARITY_DAY, TIMESTAMPTZOID}, text);
	error_context_stack = callback.previous;
	if (TIMESTAMP_NOT_FINITE(point))
		option_reject(value, option, "a date or a time");
	return text;
}

const Choice option_granularities[] = {
	{"hour", GRANULARITY_HOUR},	  {"day", GRANULARITY_DAY},	  {"week", GRANULARITY_WEEK},
	{"month", GRANULARITY_MONTH}, {"year", GRANULARITY_YEAR}, {NULL},
};

const char *
option_read_time_range(const TemplateValue *value, const char *option, Granularity *unit)
{
	const TemplateValue *field = dict_get(value, "field");
	const TemplateValue *granularity = dict_get(value, "granularity");

	/* dbt's BigQuery models also give the column's type, which the query tells here. */
	int known = (field != NULL) + (granularity != NULL) + (dict_get(value, "data_type") != NULL);

	if (field == NULL || known != list_length(value->keys))
		option_reject(value, option, "columns, or {'field': 'ts', 'granularity': 'day'}");
	*unit = granularity ? option_read_choice(granularity, "granularity", option_granularities)
						: GRANULARITY_DAY;
	return option_read_column(field, option);
}
