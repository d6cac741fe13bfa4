/*
 * routines.c
 *	  The SQL routines: each decodes its arguments and calls down.
 *
 * None is strict.  A NULL for an optional argument means its default.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"

#include "base/list.h"
#include "base/role.h"
#include "base/sql.h"
#include "build/build.h"
#include "catalog/version.h"
#include "command/define.h"
#include "command/inspect.h"
#include "command/project.h"
#include "command/schedule.h"
#include "command/scheduled.h"
#include "deploy/deploy.h"
#include "model/json.h"
#include "model/seed.h"
#include "run/run.h"

/* Begins the definition of a routine, which refuses to work on the catalog of another version. */
#define ROUTINE(name)                                                                              \
	static Datum name##_body(PG_FUNCTION_ARGS);                                                    \
	PG_FUNCTION_INFO_V1(name);                                                                     \
	Datum name(PG_FUNCTION_ARGS)                                                                   \
	{                                                                                              \
		catalog_check_version();                                                                   \
		return name##_body(fcinfo);                                                                \
	}                                                                                              \
	static Datum name##_body(PG_FUNCTION_ARGS)

static char *
required_text(FunctionCallInfo fcinfo, int number, const char *name)
{
	if (PG_ARGISNULL(number))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("argument %s must not be null", name), errhint("Give it a value."));
	return text_to_cstring(PG_GETARG_TEXT_PP(number));
}

static char *
model_name(FunctionCallInfo fcinfo)
{
	return required_text(fcinfo, 0, "name");
}

static char *
optional_text(FunctionCallInfo fcinfo, int number)
{
	return PG_ARGISNULL(number) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(number));
}

static Invocation
this_invocation(void)
{
	return (Invocation){GetCurrentTimestamp(), MyProcPid};
}

static bool
optional_bool(FunctionCallInfo fcinfo, int number, bool default_value)
{
	return PG_ARGISNULL(number) ? default_value : PG_GETARG_BOOL(number);
}

static Jsonb *
optional_jsonb(FunctionCallInfo fcinfo, int number)
{
	return PG_ARGISNULL(number) ? NULL : PG_GETARG_JSONB_P(number);
}

static Oid
argument_type(FunctionCallInfo fcinfo, int number)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, number);

	if (!OidIsValid(type))
		elog(ERROR, "could not determine the type of argument %d", number + 1);
	return getBaseType(type);
}

static TypedValue
optional_value(FunctionCallInfo fcinfo, int number)
{
	Oid type;

	if (PG_ARGISNULL(number))
		return (TypedValue){InvalidOid};
	type = argument_type(fcinfo, number);

	/* It may have to outlast a commit, or go to another process. */
	if (get_typlen(type) == -1)
		return (TypedValue){type, PointerGetDatum(PG_GETARG_VARLENA_P(number))};
	return (TypedValue){type, PG_GETARG_DATUM(number)};
}

static TemplateValue *
array_to_option(ArrayType *array)
{
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	List *items = NIL;
	Datum element;
	bool isnull;

	while (array_iterate(iterator, &element, &isnull))
		items =
			lappend(items, isnull ? template_none()
								  : template_string(sql_value_text(ARR_ELEMTYPE(array), element)));
	return template_list(items);
}

/* An argument of any type, as an option's value.  An untyped literal arrives as "unknown". */
static TemplateValue *
argument_to_option(FunctionCallInfo fcinfo, int number)
{
	Oid type = argument_type(fcinfo, number);
	RoleSwitch previous;
	char *text;

	if (type_is_array(type))
		return array_to_option(PG_GETARG_ARRAYTYPE_P(number));

	/* The text is stored, and must read back the same in any session. */
	previous = role_enter(GetUserId());
	role_set("IntervalStyle", "postgres", ERROR);
	text = sql_value_text(type, PG_GETARG_DATUM(number));
	role_leave(previous);

	if (type == UNKNOWNOID && text[0] == '{')
		return array_to_option(
			DatumGetArrayTypeP(OidInputFunctionCall(F_ARRAY_IN, text, TEXTOID, -1)));
	return template_string(text);
}

ROUTINE(incmodel_register)
{
	static const char *const options[] = {"unique_key", "strategy", "watermark", "lookback",
										  "on_schema_change"};
	const int first_option = 2;
	const int config = first_option + (int) lengthof(options);
	TemplateValue *named = template_dict();

	for (int number = first_option; number < config; number++)
		if (!PG_ARGISNULL(number))
			dict_set(named, options[number - first_option], argument_to_option(fcinfo, number));

	define_register(model_name(fcinfo), required_text(fcinfo, 1, "query"), named,
					optional_jsonb(fcinfo, config));
	PG_RETURN_VOID();
}

ROUTINE(incmodel_register_seed)
{
	TemplateValue *named = template_dict();

	dict_set(named, "materialized", template_string("seed"));
	define_register(model_name(fcinfo), required_text(fcinfo, 1, "csv"), named,
					optional_jsonb(fcinfo, 2));
	PG_RETURN_VOID();
}

ROUTINE(incmodel_read_csv)
{
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	seed_read(required_text(fcinfo, 0, "csv"), required_text(fcinfo, 1, "delimiter"),
			  result->setDesc, result->setResult);
	return (Datum) 0;
}

/* "nulls" is NULL if there are none. */
static void
return_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	tuplestore_putvalues(result->setResult, result->setDesc, values,
						 nulls != NULL ? nulls : palloc0(sizeof(bool) * result->setDesc->natts));
}

static void
return_run(FunctionCallInfo fcinfo, RunResult result)
{
	const RunRecord *record = &result.record;
	Datum values[] = {
		Int64GetDatum(record->run_id),
		CStringGetTextDatum(result.model),
		CStringGetTextDatum(record->mode),
		CStringGetTextDatum(record->status),
		Int64GetDatum(record->rows.inserted),
		Int64GetDatum(record->rows.updated),
		Int64GetDatum(record->rows.deleted),
		Int64GetDatum(record->rows.unchanged),
		DirectFunctionCall2(timestamp_mi, TimestampTzGetDatum(record->finished_at),
							TimestampTzGetDatum(record->started_at)),
	};

	InitMaterializedSRF(fcinfo, 0);
	return_row(fcinfo, values, NULL);
}

ROUTINE(incmodel_run)
{
	RunRequest request = {
		.full_refresh = optional_bool(fcinfo, 1, false),
		.event_time_start = optional_value(fcinfo, 2),
		.event_time_end = optional_value(fcinfo, 3),
		.vars = optional_jsonb(fcinfo, 4),
		.invocation = this_invocation(),
		.wait = optional_bool(fcinfo, 5, true),
	};

	return_run(fcinfo, run_model(model_name(fcinfo), &request));
	return (Datum) 0;
}

static bool
may_commit(FunctionCallInfo fcinfo)
{
	return fcinfo->context != NULL && IsA(fcinfo->context, CallContext) &&
		   !castNode(CallContext, fcinfo->context)->atomic && !IsSubTransaction();
}

ROUTINE(incmodel_full_refresh)
{
	RunRequest request = {
		.full_refresh = true,
		.discards_history = optional_bool(fcinfo, 3, false),
		.concurrently = optional_bool(fcinfo, 1, false),
		.vars = optional_jsonb(fcinfo, 2),
		.invocation = this_invocation(),
		.wait = true,
	};

	if (may_commit(fcinfo))
		build_full_refresh(model_name(fcinfo), &request);
	else
		(void) run_model(model_name(fcinfo), &request);
	PG_RETURN_VOID();
}

static void
begin_build(FunctionCallInfo fcinfo, const char *procedure)
{
	if (!may_commit(fcinfo))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_TRANSACTION_TERMINATION),
			errmsg("%s cannot commit here", procedure),
			errhint("Send the CALL on its own, outside a transaction block; or use incmodel_run."));
	PreventCommandIfReadOnly("a build");

	/* After a restore, a build may be the only call that ever comes. */
	sql_connect();
	schedule_take_over_jobs();
	SPI_finish();
}

ROUTINE(incmodel_build)
{
	int workers = PG_ARGISNULL(5) ? 1 : PG_GETARG_INT32(5);
	RunRequest request = {
		.full_refresh = optional_bool(fcinfo, 1, false),
		.full_refresh_if_allowed = true,
		.event_time_start = optional_value(fcinfo, 2),
		.event_time_end = optional_value(fcinfo, 3),
		.vars = optional_jsonb(fcinfo, 4),
		.invocation = this_invocation(),
		.wait = true,
	};

	if (workers < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("workers must be at least 1"),
				errhint("With 1, this session does the work."));
	(void) json_to_dict(request.vars, "vars");
	begin_build(fcinfo, "incmodel_build");
	build_models(PG_ARGISNULL(0) ? "*" : required_text(fcinfo, 0, "selector"),
				 optional_text(fcinfo, 6), &request, workers);
	PG_RETURN_VOID();
}

ROUTINE(incmodel_build_due)
{
	RunRequest request = {.gives_way = true, .invocation = this_invocation()};

	begin_build(fcinfo, "incmodel_build_due");
	build_models(NULL, NULL, &request, 1);
	PG_RETURN_VOID();
}

ROUTINE(incmodel_build_due_as)
{
	if (!superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied: only a superuser may build as another role"),
				errhint("Call incmodel_build_due() instead."));
	begin_build(fcinfo, "incmodel.build_due_as");
	scheduled_build(required_text(fcinfo, 0, "role"));
	PG_RETURN_VOID();
}

static Datum
text_or_null(const char *text, bool *isnull)
{
	*isnull = text == NULL;
	return text != NULL ? CStringGetTextDatum(text) : (Datum) 0;
}

ROUTINE(incmodel_deploy)
{
	DeployRequest request = {
		.files = required_text(fcinfo, 0, "files"),
		.schema = required_text(fcinfo, 1, "schema"),
		.target = optional_text(fcinfo, 2),
		.vars = optional_text(fcinfo, 3),
		.defer_to = optional_text(fcinfo, 4),
		.adopts = optional_bool(fcinfo, 5, false),
		.is_dry_run = optional_bool(fcinfo, 6, false),
		.prunes = optional_bool(fcinfo, 7, false),
	};

	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(const Finding, finding, deploy_project(&request))
	{
		bool nulls[] = {false, finding->place.line == 0, false, false, false};
		Datum values[] = {
			text_or_null(finding->place.file, &nulls[0]), Int32GetDatum(finding->place.line),
			text_or_null(finding->node, &nulls[2]), CStringGetTextDatum(finding->severity),
			CStringGetTextDatum(finding->message)};

		return_row(fcinfo, values, nulls);
	}
	return (Datum) 0;
}

ROUTINE(incmodel_set_defaults)
{
	project_set_defaults(optional_jsonb(fcinfo, 0), optional_text(fcinfo, 1));
	PG_RETURN_VOID();
}

ROUTINE(incmodel_register_source)
{
	TypedValue relation = optional_value(fcinfo, 2);

	project_set_source(
		required_text(fcinfo, 0, "source_name"), required_text(fcinfo, 1, "table_name"),
		OidIsValid(relation.type) ? sql_value_text(relation.type, relation.value) : NULL,
		optional_text(fcinfo, 3), optional_jsonb(fcinfo, 4));
	PG_RETURN_VOID();
}

ROUTINE(incmodel_register_macros)
{
	project_add_macros(required_text(fcinfo, 0, "source"));
	PG_RETURN_VOID();
}

ROUTINE(incmodel_drop)
{
	define_drop(model_name(fcinfo), optional_bool(fcinfo, 1, false),
				optional_bool(fcinfo, 2, false));
	PG_RETURN_VOID();
}

static RunRequest
inspected_request(FunctionCallInfo fcinfo)
{
	return (RunRequest){.full_refresh = optional_bool(fcinfo, 1, false),
						.vars = optional_jsonb(fcinfo, 2),
						.invocation = this_invocation()};
}

ROUTINE(incmodel_compile)
{
	RunRequest request = inspected_request(fcinfo);

	/* The text of a full refresh is the same whether or not it would be refused. */
	request.discards_history = request.full_refresh;
	PG_RETURN_TEXT_P(cstring_to_text(inspect_compile(model_name(fcinfo), &request)));
}

ROUTINE(incmodel_explain)
{
	RunRequest request = inspected_request(fcinfo);
	const char *line = inspect_explain(model_name(fcinfo), &request);

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	for (const char *end; (end = strchr(line, '\n')) != NULL; line = end + 1)
	{
		Datum value = PointerGetDatum(cstring_to_text_with_len(line, (int) (end - line)));

		return_row(fcinfo, &value, NULL);
	}
	return (Datum) 0;
}

ROUTINE(incmodel_test)
{
	List *results = inspect_test(model_name(fcinfo));

	InitMaterializedSRF(fcinfo, 0);
	foreach_ptr(const TestResult, result, results)
	{
		Datum values[] = {CStringGetTextDatum(result->name), CStringGetTextDatum(result->status),
						  Int64GetDatum(result->failures)};

		return_row(fcinfo, values, NULL);
	}
	return (Datum) 0;
}

ROUTINE(incmodel_verify)
{
	Verification result = inspect_verify(model_name(fcinfo));
	Datum values[] = {Int64GetDatum(result.missing_rows), Int64GetDatum(result.extra_rows),
					  result.sample != NULL ? CStringGetTextDatum(result.sample) : (Datum) 0};
	bool nulls[] = {false, false, result.sample == NULL};

	InitMaterializedSRF(fcinfo, 0);
	return_row(fcinfo, values, nulls);
	return (Datum) 0;
}

ROUTINE(incmodel_keep_rows)
{
	define_keep_rows(model_name(fcinfo));
	PG_RETURN_VOID();
}

ROUTINE(incmodel_set_watermark)
{
	define_watermark(model_name(fcinfo), argument_type(fcinfo, 1), fcinfo->args[1]);
	PG_RETURN_VOID();
}
