/*
 * call.c
 *	  The frame around every call on a model.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"

#include "base/attempt.h"
#include "base/sql.h"
#include "base/text.h"
#include "model/names.h"
#include "plan/resolve.h"
#include "run/call.h"

/* How a message starts that already names its model. */
#define MODEL_PREFIX "model \""

/* A trigger on a target can make a call inside a call. */
static Call *innermost_call = NULL;

typedef struct BoundStep
{
	Call *call;
	CallStep step;
	void *state;
} BoundStep;

static void
invoke(void *state)
{
	BoundStep *bound = state;

	sql_connect();
	bound->step(bound->call, bound->state);
	SPI_finish();
}

/* Errors that share their SQLSTATE with others, by words of the untranslated message. */
static const struct
{
	const char *words;
	const char *hint;
} special_hints[] = {
	{"security-restricted",
	 "Only a run that the model's owner starts may do that. Use SET ROLE first."},
	{"no partition of relation",
	 "Add a partition for that row. If one is being detached, finish that with ALTER TABLE ... "
	 "DETACH PARTITION ... FINALIZE."},
	{"multiple primary keys",
	 "A key that a view or a foreign key depends on stays through a rebuild. Declare it in option constraints, and not in a hook."},
	{"part of the partition key",
	 "Keep that column and its type in the query: only a new table can have another."},
};

/* For errors of the server's, which knows nothing of models. */
static const char *
general_hint(const ErrorData *error)
{
	for (size_t i = 0; error->message_id != NULL && i < lengthof(special_hints); i++)
		if (strstr(error->message_id, special_hints[i].words) != NULL)
			return special_hints[i].hint;

	if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_CONNECTION_EXCEPTION)
		return "Nothing was changed. Try again when the other server can be reached.";

	switch (error->sqlerrcode)
	{
		case ERRCODE_UNDEFINED_TABLE:
			return "Create the source, or run the model that builds it, first. A bare name is looked "
				   "up in the model's own search_path, which incmodel.models shows.";
		case ERRCODE_READ_ONLY_SQL_TRANSACTION:
			return "A model runs in a transaction that may write, and its SELECT may call no "
				   "function that writes.";
		case ERRCODE_INSUFFICIENT_PRIVILEGE:
			return "A model runs as its owner. Grant that role the privilege.";
		case ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST:
		case ERRCODE_FEATURE_NOT_SUPPORTED:
			return "Nothing was changed. If an object on the target is in the way, drop it, run the "
				   "model, and create it again.";
		case ERRCODE_DISK_FULL:
			return "Nothing was changed. Free some disk space, and try again.";
		case ERRCODE_OUT_OF_MEMORY:
			return "Nothing was changed. If it is shared memory, raise max_locks_per_transaction: a run locks each partition and index that it uses.";
		case ERRCODE_CONFIGURATION_LIMIT_EXCEEDED:
			return "Nothing was changed. Raise temp_file_limit or work_mem, and try again.";
		case ERRCODE_QUERY_CANCELED:
		case ERRCODE_LOCK_NOT_AVAILABLE:
		case ERRCODE_T_R_SERIALIZATION_FAILURE:
		case ERRCODE_T_R_DEADLOCK_DETECTED:
			return "Nothing was changed. Try again.";
		default:
			return "Nothing was changed. Correct the model or its data, and try again.";
	}
}

char *
call_quote_name(const char *name)
{
	if (strchr(name, '"') != NULL)
		return pstrdup(name);
	return psprintf("\"%s\"", name);
}

char *
call_name_model(const char *name, char *message)
{
	char *naming = psprintf("model %s", call_quote_name(name));

	if (strncmp(message, MODEL_PREFIX, strlen(MODEL_PREFIX)) == 0 ||
		strncmp(message, naming, strlen(naming)) == 0)
		return message;
	return psprintf("%s: %s", naming, message);
}

/* The server has no SQLSTATE for it. */
bool
call_lost_catalog_race(const ErrorData *error)
{
	return text_equal(error->message_id, "tuple concurrently updated");
}

ErrorData *
call_attempt(Call *call, const char *name, CallStep step, void *state)
{
	BoundStep bound = {call, step, state};
	ErrorData *volatile error = NULL;

	*call = (Call){.name = name, .results = CurrentMemoryContext, .outer = innermost_call};
	innermost_call = call;
	PG_TRY();
	{
		error = attempt(invoke, &bound);
	}
	PG_FINALLY();
	{
		innermost_call = call->outer;
	}
	PG_END_TRY();

	if (error == NULL)
		return NULL;
	if (call_lost_catalog_race(error))
		error->sqlerrcode = ERRCODE_T_R_SERIALIZATION_FAILURE;
	error->message = call_name_model(name, error->message);
	if (error->hint == NULL || strstr(error->hint, "DROP ... CASCADE") != NULL)
		error->hint = pstrdup(general_hint(error));

	return error;
}

/* In the other classes, the server's messages quote values, or a function chose the words. */
static bool
names_only_objects(int sqlerrcode)
{
	switch (ERRCODE_TO_CATEGORY(sqlerrcode))
	{
		case ERRCODE_DEPENDENT_PRIVILEGE_DESCRIPTORS_STILL_EXIST:
		case ERRCODE_FEATURE_NOT_SUPPORTED:
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION:
		case ERRCODE_INVALID_SCHEMA_NAME:
		case ERRCODE_INVALID_TRANSACTION_STATE:
		case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
		case ERRCODE_OPERATOR_INTERVENTION:
		case ERRCODE_PROGRAM_LIMIT_EXCEEDED:
		case ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION:
		case ERRCODE_TRANSACTION_ROLLBACK:
			return true;
		default:
			return false;
	}
}

/* A name that is not in the SQL's text was computed, as by a cast of a value to regclass. */
static bool
may_name_a_value(const ErrorData *error)
{
	switch (error->sqlerrcode)
	{
		case ERRCODE_INVALID_NAME:
		case ERRCODE_INVALID_SCHEMA_NAME:
		case ERRCODE_SYNTAX_ERROR:
		case ERRCODE_UNDEFINED_FUNCTION:
		case ERRCODE_UNDEFINED_OBJECT:
		case ERRCODE_UNDEFINED_TABLE:
			return error->internalpos == 0;
		default:
			return false;
	}
}

void
call_conceal_values(ErrorData *error)
{
	/* A procedural language has a domain of its own, and its RAISE can choose any SQLSTATE. */
	bool is_raised = error->domain != NULL && !text_equal(error->domain, PG_TEXTDOMAIN("postgres"));

	if (names_only_objects(error->sqlerrcode) && !is_raised && !may_name_a_value(error))
		return;
	error->message =
		pstrdup("the error's text may quote data, so only the model's owner is shown it");
	error->detail = NULL;
	error->hint = pstrdup("The owner finds it in incmodel.runs or incmodel.batches.");
}

ErrorData *
call_censor(const Call *call, ErrorData *error)
{
	/* Being allowed to run a model is not being allowed to read it, or its rows. */
	if (call->model_id != 0 && !call->caller_is_owner)
	{
		call_conceal_values(error);
		error->message = call_name_model(call->name, error->message);
		error->internalquery = NULL;
		error->internalpos = 0;
		error->context = NULL;
		if (!call->caller_may_read_rows)
			error->detail = NULL;
	}
	return error;
}

void
call_run(const char *name, CallStep step, void *state)
{
	Call call;
	ErrorData *error = call_attempt(&call, name, step, state);

	if (error != NULL)
		ReThrowError(call_censor(&call, error));
}

static void
report_missing(const Call *call)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("model %s does not exist", call_quote_name(call->name)),
			errhint("incmodel.models lists the models. Create one with incmodel_register."));
}

Model *
call_find_model(Call *call, ModelAccess access, bool missing_ok)
{
	Model *found = names_find_spelled(call->name);

	if (found == NULL && !missing_ok)
		report_missing(call);
	if (found != NULL)
		access_check(found, access);
	return found;
}

Model *
call_find_model_again(Call *call, int32 id, ModelAccess access)
{
	Model *found = catalog_find_model_by_id(id);

	if (found == NULL)
		report_missing(call);
	access_check(found, access);
	return found;
}

Model *
call_open_model(Call *call, const Model *found, ModelAccess access, ModelLocking locking,
				bool missing_ok)
{
	Model *model;
	bool dropped;

	/* The model's lock does not keep out the session that holds it. */
	for (const Call *outer = call->outer; outer != NULL; outer = outer->outer)
		if (outer->model_id == found->id && access != ACCESS_INSPECT)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("model \"%s\" is in use by a call that led to this one", found->name),
				errhint(
					"Do not run or change a model from its own hook, or a trigger on its target."));

	call->model_id = found->id;
	call->caller_is_owner = access_is_owner(found);
	call->caller_may_read_rows = access_may_read_rows(found);
	model = access_open(found, access, locking, &dropped);
	if (dropped && !missing_ok)
		report_missing(call);
	return model;
}

Model *
call_open_for_use(Call *call, const Model *found, ModelAccess access, ModelLocking locking)
{
	Model *model = call_open_model(call, found, access, locking, false);

	if (model == NULL)
		return NULL;
	if (GetUserNameFromId(model->owner, true) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("the model's owner was dropped"),
				errhint("A superuser can drop the model, or register it again to own it."));

	/* The defaults may have changed where the target is to be, or whether to adopt it. */
	if (!OidIsValid(model->target))
		(void) resolve_definition(model);
	access_claim_target(model);
	return model;
}
