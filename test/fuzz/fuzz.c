/*
 * fuzz.c
 *	  libFuzzer targets for templates and options.  They run in a backend, since both need one.
 *
 * Any error is a fine answer to an input, except an internal one.  A cancel must be obeyed.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/timeout.h"

#include "model/json.h"
#include "plan/resolve.h"
#include "plan/strategy.h"
#include "run/call.h"
#include "run/tests.h"

#define CANCEL_AFTER_MS 100
#define ABORT_AFTER_MS 20000

extern int LLVMFuzzerRunDriver(int *count, char ***arguments,
							   int (*try_input)(const uint8_t *data, size_t size));

PG_FUNCTION_INFO_V1(fuzz);

static CallStep target;
static TimeoutId hang_timeout;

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
}

static int
try_input(const uint8_t *data, size_t size)
{
	MemoryContext outer = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	const ErrorData *error;
	Call call;

	/* No argument of type text could hold it. */
	if (!pg_verifymbstr((const char *) data, (int) size, true))
		return 0;

	/* Its memory goes with it. */
	BeginInternalSubTransaction(NULL);
	enable_timeout_after(STATEMENT_TIMEOUT, CANCEL_AFTER_MS);
	enable_timeout_after(hang_timeout, ABORT_AFTER_MS);
	error = call_attempt(&call, "fuzzed", target, pnstrdup((const char *) data, size));
	disable_all_timeouts(false);
	QueryCancelPending = false;

	if (error != NULL && ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_INTERNAL_ERROR)
	{
		fprintf(stderr, "internal error: %s\n", error->message);
		abort();
	}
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

	target =
		strcmp(text_to_cstring(PG_GETARG_TEXT_PP(0)), "template") == 0 ? try_template : try_options;
	hang_timeout = RegisterTimeout(USER_TIMEOUT, report_hang);
	if (freopen(text_to_cstring(PG_GETARG_TEXT_PP(1)), "w", stderr) == NULL)
		elog(ERROR, "could not open the log: %m");
	(void) setvbuf(stderr, NULL, _IONBF, 0);
	PG_RETURN_INT32(LLVMFuzzerRunDriver(&count, &arguments, try_input));
}
