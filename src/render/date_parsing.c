/*
 * date_parsing.c
 *	  Reading a datetime from a text, as Python's strptime() and fromisoformat() do.
 */
#include "postgres.h"

#include "utils/datetime.h"

#include "render/date_parsing.h"

#define DIGITS "0123456789"

/* Two digits from this on mean a year of the last century. */
#define FIRST_OLD_YEAR 69

typedef struct Reading
{
	const char *at;
	int year, month, day, day_of_year, hour, minute, second, microsecond, offset;
	bool has_offset;
	bool is_twelve_hour;
	int half_of_day;
} Reading;

static const char *const month_names[] = {"January",  "February", "March",	"April",	 "May",
										  "June",	  "July",	  "August", "September", "October",
										  "November", "December", NULL};
static const char *const day_names[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
										"Friday", "Saturday", "Sunday",	   NULL};
static const char *const halves[] = {"AM", "PM", NULL};
static const char *const utc_names[] = {"UTC", "GMT", NULL};

static bool
read_number(Reading *reading, int width, int least, int most, int *number)
{
	const char *start = reading->at;

	for (*number = 0; reading->at < start + width && isdigit((unsigned char) *reading->at);)
		*number = *number * 10 + *reading->at++ - '0';
	return reading->at > start && *number >= least && *number <= most;
}

/* The first name is number 1. */
static bool
read_name(Reading *reading, const char *const *names, bool is_short, int *number)
{
	for (*number = 1; *names != NULL; names++, (*number)++)
	{
		size_t length = is_short ? 3 : strlen(*names);

		if (pg_strncasecmp(reading->at, *names, length) == 0)
		{
			reading->at += length;
			return true;
		}
	}
	return false;
}

static bool
read_fraction(Reading *reading)
{
	size_t length = strspn(reading->at, DIGITS);

	for (size_t i = 0; i < 6; i++)
		reading->microsecond =
			(i > 0 ? reading->microsecond * 10 : 0) + (i < length ? reading->at[i] - '0' : 0);
	reading->at += length;
	return length > 0;
}

static bool
read_offset(Reading *reading)
{
	char sign = *reading->at;
	int hours = 0;
	int minutes = 0;

	if (sign != 'Z' && sign != '+' && sign != '-')
		return false;
	reading->at++;
	if (sign != 'Z' && !read_number(reading, 2, 0, 23, &hours))
		return false;
	reading->at += sign != 'Z' && *reading->at == ':';
	if (sign != 'Z' && isdigit((unsigned char) *reading->at) &&
		!read_number(reading, 2, 0, 59, &minutes))
		return false;
	reading->has_offset = true;
	reading->offset = (sign == '-' ? -1 : 1) * (hours * SECS_PER_HOUR + minutes * SECS_PER_MINUTE);
	return true;
}

static bool
read_directive(Reading *reading, char letter)
{
	int number;

	switch (letter)
	{
		case 'Y':
			return strspn(reading->at, DIGITS) >= 4 &&
				   read_number(reading, 4, 1, 9999, &reading->year);
		case 'y':
			if (!read_number(reading, 2, 0, 99, &number))
				return false;
			reading->year = number + (number >= FIRST_OLD_YEAR ? 1900 : 2000);
			return true;
		case 'm':
			return read_number(reading, 2, 1, 12, &reading->month);
		case 'b':
		case 'B':
			return read_name(reading, month_names, letter == 'b', &reading->month);
		case 'a':
		case 'A':
			return read_name(reading, day_names, letter == 'a', &number);
		case 'd':
			return read_number(reading, 2, 1, 31, &reading->day);
		case 'j':
			return read_number(reading, 3, 1, 366, &reading->day_of_year);
		case 'H':
			return read_number(reading, 2, 0, 23, &reading->hour);
		case 'I':
			reading->is_twelve_hour = true;
			return read_number(reading, 2, 1, 12, &reading->hour);
		case 'p':
			return read_name(reading, halves, false, &reading->half_of_day);
		case 'M':
			return read_number(reading, 2, 0, 59, &reading->minute);
		case 'S':
			return read_number(reading, 2, 0, 59, &reading->second);
		case 'f':
			return read_fraction(reading);
		case 'z':
			return read_offset(reading);
		case 'Z':
			return read_name(reading, utc_names, false, &number);
		case '%':
			return *reading->at++ == '%';
		default:
			ereport(
				ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("the format of strptime() has an unknown directive"),
				errhint("Use directives such as %%Y, %%m and %%d, and %%%% for a percent sign."));
	}
}

/* Moves on only if the whole format fits. */
static bool
read_format(Reading *reading, const char *format)
{
	Reading trial = *reading;

	for (; *format != '\0'; format++)
	{
		if (isspace((unsigned char) *format) && isspace((unsigned char) *trial.at))
		{
			trial.at += strspn(trial.at, " \t\n\v\f\r");
			format += strspn(format, " \t\n\v\f\r") - 1;
		}
		else if (*format == '%' ? !read_directive(&trial, *++format)
								: pg_ascii_tolower(*trial.at++) != pg_ascii_tolower(*format))
			return false;
	}
	*reading = trial;
	return true;
}

static Moment
finish(const Reading *reading, bool fits, const char *text, const char *format)
{
	int hour = reading->is_twelve_hour ? reading->hour % 12 + (reading->half_of_day == 2 ? 12 : 0)
									   : reading->hour;
	int day = reading->day_of_year > 0 ? date2j(reading->year, 1, 1) + reading->day_of_year - 1
									   : date2j(reading->year, reading->month, reading->day);

	if (!fits || *reading->at != '\0' || day > date2j(reading->year, 12, 31) ||
		reading->day > day_tab[isleap(reading->year)][reading->month - 1])
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("\"%s\" is not a time in the format %s", text, format),
				errhint("Give a date and a time that exist, in that format."));
	return (Moment){(day - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY + hour * USECS_PER_HOUR +
						reading->minute * USECS_PER_MINUTE + reading->second * USECS_PER_SEC +
						reading->microsecond,
					false,
					!reading->has_offset ? NULL
					: reading->offset == 0
						? "UTC"
						: psprintf("UTC%c%02d:%02d", reading->offset < 0 ? '-' : '+',
								   abs(reading->offset) / SECS_PER_HOUR,
								   abs(reading->offset) / SECS_PER_MINUTE % MINS_PER_HOUR),
					reading->offset};
}

Moment
date_parsing_by_format(const char *text, const char *format)
{
	Reading reading = {text, 1900, 1, 1};
	bool fits = read_format(&reading, format);

	return finish(&reading, fits, text, format);
}

Moment
date_parsing_iso(const char *text)
{
	Reading reading = {text, 1900, 1, 1};
	bool fits = read_format(&reading, "%Y-%m-%d") || read_format(&reading, "%Y%m%d");

	if (fits && (read_format(&reading, "T%H") || read_format(&reading, " %H")))
	{
		if (read_format(&reading, ":%M") && read_format(&reading, ":%S"))
			(void) read_format(&reading, ".%f");
		(void) read_format(&reading, "%z");
	}
	return finish(&reading, fits, text, "ISO 8601");
}
