/*
 * fuzz.c
 *	  The libFuzzer targets that need a backend.  Some are here, and the others in setup.sql.
 *
 * Any error is a fine answer to an input, except an internal one.  A cancel must be obeyed.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/timeout.h"

#include "base/attempt.h"
#include "base/text.h"
#include "model/freshness.h"
#include "model/json.h"
#include "model/seed.h"
#include "plan/resolve.h"
#include "plan/strategy.h"
#include "run/call.h"
#include "run/tests.h"

#define CANCEL_AFTER_MS 100
#define CANCEL_SQL_AFTER_MS 1000
#define ABORT_AFTER_MS 20000

extern int LLVMFuzzerRunDriver(int *count, char ***arguments,
							   int (*try_input)(const uint8_t *data, size_t size));

PG_FUNCTION_INFO_V1(fuzz);

static const char *target_name;
static CallStep target;
static TimeoutId hang_timeout;
static const char *log_path;

/* The places in the source that have raised an internal error. */
static List *known_places;

static Model *
new_model(const char *query, TemplateValue *arguments)
{
	Model *model = palloc0(sizeof(Model));

	model->target_schema = model->schema = "public";
	model->target_name = model->name = "fuzzed";
	model->owner = GetUserId();
	model->progress = NO_PROGRESS;
	model->query = query;
	model->arguments = json_from_dict(arguments);
	return model;
}

static void
try_template(Call *call, void *text)
{
	Renderer *renderer;
	List *skipped = NIL;

	/* A file of macros has a parser of its own. */
	if (strncmp(text, "{% macro", strlen("{% macro")) == 0)
		(void) template_split_macros(text, &skipped);

	renderer = render_begin(new_model(text, template_dict()), (RenderRequest){0});
	(void) render_options(renderer);
	(void) render_select(renderer, false, "NULL");
	(void) render_select(renderer, true, "0");
	render_check_names(renderer);
}

/* As argument "config" if they are in braces, and otherwise as those of config(). */
static void
try_options(Call *call, void *state)
{
	const char *text = state;
	TemplateValue *arguments = template_dict();
	const ModelOptions *options;

	if (text[0] == '{')
	{
		Datum config = DirectFunctionCall1(jsonb_in, CStringGetDatum(text));

		options_overlay(arguments, json_to_dict(DatumGetJsonbP(config), "config"));
		text = "";
	}
	options = resolve_definition(new_model(psprintf("{{ config(%s) }} SELECT", text), arguments))
				  ->options;
	tests_check_syntax(&options->declared);
	(void) strategy_predicates(options);
	(void) freshness_read(arguments);
}

static void
execute(void *query)
{
	(void) SPI_execute(query, false, 0);
}

/* Each value must fit the type that its column was given. */
static void
try_seed(Call *call, void *text)
{
	const char *delimiter = strpbrk(text, ",;\t|");
	SeedOptions options = {.delimiter = delimiter != NULL ? pnstrdup(delimiter, 1) : ",",
						   .quotes_columns = strlen(text) % 2 == 0};
	const ErrorData *error = attempt_unless_interrupted(execute, seed_select(text, &options));

	if (error != NULL)
		elog(ERROR, "an accepted seed could not be read: %s", error->message);
}

static void
try_in_sql(Call *call, void *text)
{
	execute(psprintf("SELECT public.try_%s(%s)", target_name, quote_literal_cstr(text)));
}

/*
 * As an error context callback, it also sees the errors that a deploy turns into findings.  It
 * saves one input for each place, and the search goes on.
 */
static void
note_internal_error(void *input)
{
	MemoryContext previous;
	const ErrorData *error;
	char *place;
	FILE *file;

	if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_INTERNAL_ERROR)
		return;
	previous = MemoryContextSwitchTo(TopMemoryContext);
	error = CopyErrorData();
	place = psprintf("%s-%d", error->filename, error->lineno);
	if (!text_list_contains(known_places, place))
	{
		known_places = lappend(known_places, place);
		fprintf(stderr, "internal error at %s: %s\n", place, error->message);
		file = fopen(psprintf("%s-failing-%s", log_path, place), "w");
		if (file == NULL || fputs(input, file) < 0 || fclose(file) != 0)
			abort();
	}
	MemoryContextSwitchTo(previous);
}

static int
try_input(const uint8_t *data, size_t size)
{
	MemoryContext outer = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorContextCallback watcher = {error_context_stack, note_internal_error};
	Call call;

	/* No argument of type text could hold it. */
	if (!pg_verifymbstr((const char *) data, (int) size, true))
		return 0;

	/* Its memory goes with it. */
	BeginInternalSubTransaction(NULL);
	watcher.arg = pnstrdup((const char *) data, size);
	error_context_stack = &watcher;
	enable_timeout_after(STATEMENT_TIMEOUT,
						 target == try_in_sql ? CANCEL_SQL_AFTER_MS : CANCEL_AFTER_MS);
	enable_timeout_after(hang_timeout, ABORT_AFTER_MS);
	(void) call_attempt(&call, "fuzzed", target, watcher.arg);
	disable_all_timeouts(false);
	QueryCancelPending = false;
	error_context_stack = watcher.previous;
	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(outer);
	CurrentResourceOwner = owner;
	return 0;
}

static void
report_hang(void)
{
	fputs("the input could not be cancelled\n", stderr);
	abort();
}

/* fuzz(target, log file, libFuzzer's arguments) ends the backend. */
Datum
fuzz(PG_FUNCTION_ARGS)
{
	/* The server's timer stands in for libFuzzer's, and a backend may not have a second thread. */
	static const char *const fixed[] = {"fuzz", "-timeout=0", "-rss_limit_mb=0", "-max_len=2048",
										"-print_funcs=0"};
	Datum *given;
	int given_count;
	char **arguments;
	int count = 0;

	deconstruct_array(PG_GETARG_ARRAYTYPE_P(2), TEXTOID, -1, false, TYPALIGN_INT, &given, NULL,
					  &given_count);
	arguments = palloc0(sizeof(char *) * (lengthof(fixed) + given_count + 1));
	for (size_t i = 0; i < lengthof(fixed); i++)
		arguments[count++] = pstrdup(fixed[i]);
	for (int i = 0; i < given_count; i++)
		arguments[count++] = TextDatumGetCString(given[i]);

	target_name = text_to_cstring(PG_GETARG_TEXT_PP(0));
	target = text_equal(target_name, "template")  ? try_template
			 : text_equal(target_name, "options") ? try_options
			 : text_equal(target_name, "seed")	  ? try_seed
												  : try_in_sql;
	log_path = text_to_cstring(PG_GETARG_TEXT_PP(1));
	hang_timeout = RegisterTimeout(USER_TIMEOUT, report_hang);
	if (freopen(log_path, "w", stderr) == NULL)
		elog(ERROR, "could not open the log: %m");
	(void) setvbuf(stderr, NULL, _IONBF, 0);
	PG_RETURN_INT32(LLVMFuzzerRunDriver(&count, &arguments, try_input));
}
