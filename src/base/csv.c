/*
 * csv.c
 *	  Reading a text of comma-separated values.
 *
 * The dialect is that of spreadsheets and of dbt: a quote means something only at the start of a
 * field.  The server's COPY parser heeds it anywhere, and so takes all that lies between two values
 * such as 5" for one field.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/csv.h"
#include "base/text.h"

#define LINE_BREAKS "\r\n"

typedef struct Reader
{
	const char *next;
	const char *record; /* where the current one begins */
	const char *ends;	/* the characters that end a field, of which the delimiter is the first */
} Reader;

static char *
read_quoted(Reader *reader)
{
	StringInfoData field;

	initStringInfo(&field);
	for (;;)
	{
		const char *quote = strchr(++reader->next, '"');

		if (quote == NULL)
			ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					errmsg("a value's opening quote is never closed"),
					errhint("Close it, and double each quote inside it."));
		appendBinaryStringInfo(&field, reader->next, (int) (quote - reader->next));
		reader->next = quote + 1;
		if (*reader->next != '"')
			break;
		appendStringInfoChar(&field, '"');
	}
	if (reader->ends[0] != ' ')
		reader->next += strspn(reader->next, " ");
	if (strchr(reader->ends, *reader->next) == NULL)
		ereport(
			ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("a value goes on after its closing quote"),
			errhint(
				"Double each quote inside a quoted value. If the file has another character than \"%c\" between its columns, name that in option delimiter.",
				reader->ends[0]));
	return field.data;
}

static char *
read_field(Reader *reader)
{
	size_t length;

	if (*reader->next == '"')
		return read_quoted(reader);
	length = strcspn(reader->next, reader->ends);
	reader->next += length;
	return length > 0 ? pnstrdup(reader->next - length, length) : NULL;
}

static int
length_of_line_break(const char *text)
{
	return text[0] == '\r' && text[1] == '\n' ? 2 : text[0] == '\r' || text[0] == '\n';
}

static char **
read_record(Reader *reader, int *count)
{
	List *fields;
	char **array;

	reader->record = reader->next;
	for (fields = list_make1(read_field(reader)); *reader->next == reader->ends[0];)
	{
		reader->next++;
		fields = lappend(fields, read_field(reader));
	}
	reader->next += length_of_line_break(reader->next);

	*count = list_length(fields);
	array = palloc(sizeof(char *) * *count);
	for (int i = 0; i < *count; i++)
		array[i] = list_nth(fields, i);
	return array;
}

static void
read_records(Reader *reader, CsvCallback callback, void *state)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "incmodel record", ALLOCSET_DEFAULT_SIZES);
	const char *end = reader->next + strlen(reader->next);
	int width = 0;

	while (end > reader->next && strchr(reader->ends, end[-1]) != NULL)
		end--;
	while (reader->next < end)
	{
		MemoryContext previous = MemoryContextSwitchTo(scratch);
		int count;
		char **fields = read_record(reader, &count);

		MemoryContextSwitchTo(previous);
		CHECK_FOR_INTERRUPTS();

		/* In a file of one column, a blank line is a NULL. */
		if (width == 1 || count > 1 ||
			(fields[0] != NULL && fields[0][strspn(fields[0], " \t")] != '\0'))
		{
			width = Max(width, count);
			callback(fields, count, state);
		}
		MemoryContextReset(scratch);
	}
	MemoryContextDelete(scratch);
}

static int
line_of(const char *text, const char *place)
{
	int line = 1;

	for (; (text += strcspn(text, LINE_BREAKS)) < place; text += length_of_line_break(text))
		line++;
	return line;
}

void
csv_read(const char *text, const char *delimiter, CsvCallback callback, void *state)
{
	MemoryContext context = CurrentMemoryContext;
	Reader *reader = palloc(sizeof(Reader));

	if (strlen(delimiter) != 1 || strchr("\"" LINE_BREAKS, delimiter[0]) != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid delimiter \"%s\"", delimiter),
				errhint("Give one ASCII character. In YAML, a tab is \"\\t\" in double quotes."));
	*reader =
		(Reader){text_skip_byte_order_mark(text), text, psprintf("%s" LINE_BREAKS, delimiter)};

	PG_TRY();
	{
		read_records(reader, callback, state);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		error->message = psprintf("%s (line %d)", error->message, line_of(text, reader->record));
		ReThrowError(error);
	}
	PG_END_TRY();
}
