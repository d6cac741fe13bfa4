/*
 * transfer.c
 *	  Taking a run to another process, which has the same library loaded.
 *
 * The structure is copied as it is, followed by what each of its pointers points to.  One set of
 * functions goes both ways: when reading, a pointer from the other process only says that there is
 * something to read.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "run/state.h"

typedef struct Wire
{
	StringInfo message;
	bool is_reading;
} Wire;

/* Returns the bytes as this process has them.  "size" counts only when writing. */
static void *
carry(const Wire *wire, const void *bytes, Size size)
{
	void *copy;

	if (bytes == NULL)
		return NULL;
	if (!wire->is_reading)
	{
		pq_sendint32(wire->message, size);
		appendBinaryStringInfo(wire->message, bytes, (int) size);
		return unconstify(void *, bytes);
	}
	size = pq_getmsgint(wire->message, sizeof(int32));
	copy = palloc(size);
	pq_copymsgbytes(wire->message, copy, (int) size);
	return copy;
}

static bool
has_source(const Wire *wire, const void *pointer)
{
	return !wire->is_reading && pointer != NULL;
}

static char *
carry_text(const Wire *wire, const char *text)
{
	return carry(wire, text, has_source(wire, text) ? strlen(text) + 1 : 0);
}

static List *
carry_texts(const Wire *wire, const List *texts)
{
	int count = wire->is_reading ? 0 : list_length(texts);
	List *copy = NIL;

	count = *(int *) carry(wire, &count, sizeof(count));
	for (int i = 0; i < count; i++)
		copy = lappend(copy, carry_text(wire, wire->is_reading ? "" : list_nth(texts, i)));
	return copy;
}

static List *
carry_ints(const Wire *wire, const List *values)
{
	int count = wire->is_reading ? 0 : list_length(values);
	List *copy = NIL;

	count = *(int *) carry(wire, &count, sizeof(count));
	for (int i = 0; i < count; i++)
	{
		int value = wire->is_reading ? 0 : list_nth_int(values, i);

		copy = lappend_int(copy, *(int *) carry(wire, &value, sizeof(value)));
	}
	return copy;
}

static void
carry_value(const Wire *wire, TypedValue *value)
{
	int16 length;
	bool is_by_value;

	if (!OidIsValid(value->type))
		return;
	get_typlenbyval(value->type, &length, &is_by_value);
	if (!is_by_value)
		value->value = PointerGetDatum(
			carry(wire, DatumGetPointer(value->value),
				  wire->is_reading ? 0 : datumGetSize(value->value, false, length)));
}

static ErrorData *
carry_error(const Wire *wire, const ErrorData *error)
{
	ErrorData *copy = carry(wire, error, sizeof(ErrorData));
	ErrorData kept;

	if (copy == NULL)
		return NULL;
	kept = (ErrorData){
		.elevel = ERROR, .sqlerrcode = copy->sqlerrcode, .internalpos = copy->internalpos};
	kept.message = carry_text(wire, copy->message);
	kept.detail = carry_text(wire, copy->detail);
	kept.hint = carry_text(wire, copy->hint);
	kept.context = carry_text(wire, copy->context);
	kept.internalquery = carry_text(wire, copy->internalquery);
	if (wire->is_reading)
		*copy = kept;
	return copy;
}

static void
carry_contents(const Wire *wire, Run *run)
{
	RunRequest *request = &run->request;
	RunRecord *record = &run->result.record;

	run->name = carry_text(wire, run->name);
	request->vars =
		carry(wire, request->vars, has_source(wire, request->vars) ? VARSIZE(request->vars) : 0);
	request->later_models = carry_ints(wire, request->later_models);
	carry_value(wire, &request->event_time_start);
	carry_value(wire, &request->event_time_end);

	run->warnings.model = run->result.model = carry_text(wire, run->result.model);
	run->warnings.messages = carry_texts(wire, run->warnings.messages);
	run->warnings.tests = carry_texts(wire, run->warnings.tests);
	record->warnings = NIL;
	record->tests = NULL;
	record->hint = carry_text(wire, record->hint);
	record->compiled_sql = carry_text(wire, record->compiled_sql);
	record->mode = carry_text(wire, record->mode);
	record->status = carry_text(wire, record->status);
	record->read_from = carry_text(wire, record->read_from);
	record->error = carry_text(wire, record->error);
	run->result.error = carry_error(wire, run->result.error);

	/* Batches are kept even when they have been tried: a part's may be handed back. */
	run->pending =
		carry(wire, run->pending, sizeof(DueBatch) * (run->is_part ? 1 : run->batch_count));
	run->hook_settings = carry_text(wire, run->hook_settings);
	run->first_failure = carry_error(wire, run->first_failure);
}

void
run_send(const Run *run, StringInfo message)
{
	Wire wire = {message, false};
	Run copy = *run;

	carry_contents(&wire, carry(&wire, &copy, sizeof(Run)));
}

Run *
run_receive(StringInfo message)
{
	Wire wire = {message, true};
	Run *run = carry(&wire, "", 0);

	carry_contents(&wire, run);
	run->context = run->warnings.context = CurrentMemoryContext;
	return run;
}
