/*
 * csv.c
 *	  Reading a text of comma-separated values with the server's COPY parser.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_namespace.h"
#include "commands/copy.h"
#include "commands/copyfrom_internal.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/memutils.h"

#include "base/csv.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* COPY gives its data source no argument. */
static const char *next_byte;
static const char *end_of_text;

static int
supply(void *buffer, int least, int most)
{
	int count = (int) Min(most, end_of_text - next_byte);

	memcpy(buffer, next_byte, count);
	next_byte += count;
	return count;
}

static DefElem *
copy_option(const char *name, const char *value)
{
	return makeDefElem(pstrdup(name), (Node *) makeString(pstrdup(value)), -1);
}

/* The line break after the last record that has anything in it. */
static const char *
find_end(const char *text, const char *delimiter)
{
	const char *end = text + strlen(text);

	while (end > text && (end[-1] == '\n' || end[-1] == '\r' || end[-1] == delimiter[0]))
		end--;
	return end + strcspn(end, "\r\n");
}

static void
read_records(CopyFromState copy, CsvCallback callback, void *state)
{
	char **fields;
	int count;
	int width = 0;

	while (NextCopyFromRawFields(copy, &fields, &count))
	{
		CHECK_FOR_INTERRUPTS();

		/* In a file of one column, a blank line is a NULL. */
		if (count == 1 && fields[0] == NULL && width != 1)
			continue;
		width = Max(width, count);
		callback(fields, count, state);
	}
}

void
csv_read(const char *text, const char *delimiter, CsvCallback callback, void *state)
{
	MemoryContext context = CurrentMemoryContext;
	/* COPY wants a table, though raw fields owe nothing to it. */
	Relation table = table_open(NamespaceRelationId, AccessShareLock);
	CopyFromState copy;

	if (GetDatabaseEncoding() == PG_UTF8 &&
		strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		text += strlen(BYTE_ORDER_MARK);
	if (strstr(text, "\n\\.\n") != NULL || strstr(text, "\n\\.\r") != NULL)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("a line has only \\. in it, where COPY would stop reading"),
				errhint("Put that value in double quotes."));
	next_byte = text;
	end_of_text = find_end(text, delimiter);
	copy =
		BeginCopyFrom(NULL, table, NULL, NULL, false, supply, NIL,
					  list_make3(copy_option("format", "csv"), copy_option("delimiter", delimiter),
								 copy_option("encoding", GetDatabaseEncodingName())));
	PG_TRY();
	{
		read_records(copy, callback, state);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		error->message = psprintf("%s (line " UINT64_FORMAT ")", error->message, copy->cur_lineno);
		ReThrowError(error);
	}
	PG_END_TRY();
	EndCopyFrom(copy);
	table_close(table, AccessShareLock);
}
