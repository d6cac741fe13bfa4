/*
 * seed.c
 *	  A seed: a model whose definition is a CSV text.
 *
 * A column gets the narrowest type that gives every value back as it is written.
 */
#include "postgres.h"

#include <float.h>

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "parser/parse_coerce.h"
#include "parser/parse_type.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "base/csv.h"
#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "model/seed.h"

#define DIGITS "0123456789"
#define MAX_EXPONENT 99

/*
 * The types that a value can have, as bits.  The lowest that all of a column's values have is
 * taken.
 */
enum
{
	FITS_INTEGER = 1 << 0,
	FITS_BIGINT = 1 << 1,
	FITS_FLOAT = 1 << 2,
	FITS_NUMERIC = 1 << 3,
	FITS_DATE = 1 << 4,
	FITS_TIMESTAMP = 1 << 5,
	FITS_INSTANT = 1 << 6,
	FITS_BOOLEAN = 1 << 7,
	FITS_TEXT = 1 << 8,
};

static const char *const type_names[] = {"integer",		"bigint",  "double precision",
										 "numeric",		"date",	   "timestamp",
										 "timestamptz", "boolean", "text"};

/* As in dbt, the word null is one too.  A name such as "Null" is not. */
static bool
is_null(const char *field)
{
	return field == NULL || strcmp(field, "null") == 0 || strcmp(field, "NULL") == 0;
}

/* As programs write one, with its sign: 1E5 may well be a code. */
static bool
is_exponent(const char *text)
{
	return (text[0] == 'e' || text[0] == 'E') && (text[1] == '+' || text[1] == '-') &&
		   strspn(text + 2, DIGITS) == 2 && text[4] == '\0';
}

static int
types_of_number(const char *text)
{
	const char *digits = text + (text[0] == '-');
	size_t whole = strspn(digits, DIGITS);
	size_t fraction = digits[whole] == '.' ? strspn(digits + whole + 1, DIGITS) : 0;
	const char *end = digits + whole + (fraction > 0 ? fraction + 1 : 0);
	const char *significant = digits + strspn(digits, "0.");
	bool has_exponent = is_exponent(end);
	int types = FITS_NUMERIC;
	int64 value;

	if (whole + fraction == 0 || (*end != '\0' && !has_exponent) || (whole > 1 && digits[0] == '0'))
		return 0;
	while (fraction > 0 && end > significant && end[-1] == '0')
		end--;
	if (end - significant - (strchr(significant, '.') != NULL) <= DBL_DIG &&
		fraction + (has_exponent ? MAX_EXPONENT : 0) < DBL_MAX_10_EXP)
		types |= FITS_FLOAT;
	errno = 0;
	value = strtoi64(text, NULL, 10);
	if (fraction == 0 && !has_exponent && errno == 0)
		types |= FITS_BIGINT | (value >= PG_INT32_MIN && value <= PG_INT32_MAX ? FITS_INTEGER : 0);
	return types;
}

/* Passes over text that has the pattern, in which 9 is any digit. */
static bool
skip(const char **text, const char *pattern)
{
	size_t length = strlen(pattern);

	for (size_t i = 0; i < length; i++)
		if (pattern[i] == '9' ? !isdigit((unsigned char) (*text)[i]) : pattern[i] != (*text)[i])
			return false;
	*text += length;
	return true;
}

static int
number_at(const char *text, int offset)
{
	return (int) strtol(text + offset, NULL, 10);
}

static bool
is_zone(const char *text)
{
	if (!skip(&text, "+99") && !skip(&text, "-99"))
		return strcmp(text, "Z") == 0 || strcmp(text, " UTC") == 0;

	/* The minutes may follow the hours without a colon. */
	if ((text[-2] - '0') * 10 + (text[-1] - '0') > MAX_TZDISP_HOUR)
		return false;
	if ((skip(&text, ":99") || skip(&text, "99")) && number_at(text - 2, 0) >= MINS_PER_HOUR)
		return false;
	return *text == '\0';
}

/* Only ISO 8601 says which number is the month. */
static int
types_of_time(const char *text)
{
	const char *rest = text;

	if (!skip(&rest, "9999-99-99") || number_at(text, 0) < 1 || number_at(text, 5) < 1 ||
		number_at(text, 5) > MONTHS_PER_YEAR || number_at(text, 8) < 1 ||
		number_at(text, 8) > day_tab[isleap(number_at(text, 0))][number_at(text, 5) - 1])
		return 0;
	if (*rest == '\0')
		return FITS_DATE | FITS_TIMESTAMP;
	/* Spreadsheets write an hour with one digit. */
	if (!(skip(&rest, " 99:99") || skip(&rest, "T99:99") || skip(&rest, " 9:99")) ||
		number_at(text, 11) >= HOURS_PER_DAY || number_at(rest - 2, 0) >= MINS_PER_HOUR ||
		(skip(&rest, ":99") && number_at(rest - 2, 0) >= SECS_PER_MINUTE))
		return 0;
	for (int places = 0; places < MAX_TIMESTAMP_PRECISION && skip(&rest, places == 0 ? ".9" : "9");)
		places++;
	if (*rest == '\0')
		return FITS_TIMESTAMP;
	return is_zone(rest) ? FITS_INSTANT : 0;
}

static int
types_of(const char *field)
{
	char *text = is_null(field) ? NULL : text_trim(field);
	int types = FITS_TEXT;

	if (text == NULL || text[0] == '\0' || is_null(text))
		return ~0;
	if (pg_strcasecmp(text, "true") == 0 || pg_strcasecmp(text, "false") == 0)
		types |= FITS_BOOLEAN;
	return types | types_of_number(text) | types_of_time(text);
}

typedef struct Survey
{
	const SeedOptions *options;
	MemoryContext scratch;
	List *names;
	int *types;
	int64 rows;
} Survey;

static void
check_delimiter(const char *header, const char *delimiter)
{
	const char *other = strpbrk(header, ",;\t|");

	if (other != NULL && *other != delimiter[0])
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("the seed seems to have %s between its columns",
					   *other == '\t' ? "tabs" : psprintf("\"%c\"", *other)),
				errhint("Name that character in option delimiter."));
}

static void
read_header(Survey *survey, char **fields, int count)
{
	if (count == 1)
		check_delimiter(fields[0], survey->options->delimiter);
	if (count > MaxHeapAttributeNumber)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("the seed has more than %d columns", MaxHeapAttributeNumber),
				errhint("Split it."));
	survey->types = memset(palloc(sizeof(int) * count), ~0, sizeof(int) * count);
	for (int i = 0; i < count; i++)
	{
		char *name = text_trim(fields[i] != NULL ? fields[i] : "");

		if (!survey->options->quotes_columns)
			name = downcase_identifier(name, (int) strlen(name), false, false);
		if (name[0] == '\0' || strlen(name) >= NAMEDATALEN ||
			text_list_contains(survey->names, name))
			ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					errmsg("column %d of the seed has %s", i + 1,
						   name[0] == '\0'				 ? "no name"
						   : strlen(name) >= NAMEDATALEN ? "too long a name"
														 : "the name of another"),
					errhint("The first line must name each column once.%s",
							name[0] == '\0'
								? " Remove any title above it, and any delimiter at its end."
								: ""));
		survey->names = lappend(survey->names, name);
	}
}

static void
survey_record(char **fields, int count, void *state)
{
	Survey *survey = state;
	int width = list_length(survey->names);
	MemoryContext previous;

	if (survey->names == NIL)
	{
		read_header(survey, fields, count);
		return;
	}
	if (count > width && width == 1 && survey->rows == 0)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("the seed seems to have a title above its header"),
				errhint("Make the columns' names its first line."));
	if (count > width)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("a row has %d values, but the header has %d", count, width),
				errhint("Put a value that has the delimiter in it in double quotes.%s",
						width == 1 ? " Remove any lines above the header." : ""));
	survey->rows++;
	previous = MemoryContextSwitchTo(survey->scratch);
	for (int i = 0; i < count; i++)
		survey->types[i] &= types_of(fields[i]);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(survey->scratch);
}

static const char *
type_of_column(const Survey *survey, int index)
{
	const TemplateValue *given = survey->options->column_types;
	Oid type;
	int32 modifier;

	for (int i = 0; given != NULL && i < list_length(given->keys); i++)
	{
		if (!text_equal_ignoring_case(template_value_text(list_nth(given->keys, i)),
									  list_nth(survey->names, index)))
			continue;
		typenameTypeIdAndMod(NULL,
							 compat_parse_type_name(template_value_text(list_nth(given->items, i))),
							 &type, &modifier);
		return format_type_with_typemod(type, modifier);
	}
	return type_names[pg_rightmost_one_pos32((uint32) survey->types[index])];
}

char *
seed_select(const char *csv, const SeedOptions *options)
{
	Survey survey = {options, AllocSetContextCreate(CurrentMemoryContext, "incmodel seed",
													ALLOCSET_SMALL_SIZES)};
	List *definitions = NIL;

	csv_read(csv, options->delimiter, survey_record, &survey);
	MemoryContextDelete(survey.scratch);
	if (survey.names == NIL)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("the seed is empty"),
				errhint("Give it a first line with the columns' names."));
	foreach_ptr(const char, name, survey.names)
		definitions =
			lappend(definitions, psprintf("%s %s", sql_always_quoted(name),
										  type_of_column(&survey, foreach_current_index(name))));
	return psprintf("SELECT * FROM incmodel.read_csv(%s, %s) AS seed (%s)", quote_literal_cstr(csv),
					quote_literal_cstr(options->delimiter), text_join(definitions, ", "));
}

typedef struct Loading
{
	AttInMetadata *columns;
	Tuplestorestate *rows;
	MemoryContext scratch;
	bool is_past_header;
} Loading;

static void
load_record(char **fields, int count, void *state)
{
	Loading *loading = state;
	TupleDesc columns = loading->columns->tupdesc;
	MemoryContext previous = MemoryContextSwitchTo(loading->scratch);
	char **values = palloc0(sizeof(char *) * columns->natts);

	for (int i = 0; i < Min(count, columns->natts); i++)
	{
		bool is_string = TypeCategory(TupleDescAttr(columns, i)->atttypid) == TYPCATEGORY_STRING;
		char *value = fields[i] == NULL || is_string ? fields[i] : text_trim(fields[i]);

		values[i] = is_null(value) || (!is_string && value[0] == '\0') ? NULL : value;
	}
	if (loading->is_past_header)
		tuplestore_puttuple(loading->rows, BuildTupleFromCStrings(loading->columns, values));
	loading->is_past_header = true;
	MemoryContextSwitchTo(previous);
	MemoryContextReset(loading->scratch);
}

void
seed_read(const char *csv, const char *delimiter, TupleDesc columns, Tuplestorestate *rows)
{
	Loading loading = {
		TupleDescGetAttInMetadata(columns), rows,
		AllocSetContextCreate(CurrentMemoryContext, "incmodel seed", ALLOCSET_DEFAULT_SIZES)};

	csv_read(csv, delimiter, load_record, &loading);
	MemoryContextDelete(loading.scratch);
}
