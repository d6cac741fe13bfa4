/*
 * hooks.c
 *	  The statements that a model runs before and after its own.
 *
 * They run as the owner, in the run's transaction: those that dbt would run outside it come first
 * and last.  late_hooks.c takes the few that cannot.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "parser/parser.h"
#include "utils/formatting.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "base/attempt.h"
#include "base/citus.h"
#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "model/access.h"
#include "model/settings.h"
#include "run/hooks.h"
#include "run/late_hooks.h"
#include "target/hook_objects.h"

#define TRANSACTION_HINT                                                                           \
	"Hooks are part of the run's transaction. A build runs VACUUM and the like after its commit, each as a post_hook of its own with transaction: false."

static void
name_hook(void *option)
{
	errcontext("%s", (const char *) option);
	if (geterrcode() == ERRCODE_ACTIVE_SQL_TRANSACTION)
		errhint(TRANSACTION_HINT);
}

/* The hooks of one side of a run. */
typedef struct Execution
{
	const RunPlan *plan;
	Model *model;
	bool are_before;
	bool is_incremental;
	List *statements; /* those that have been rendered */
} Execution;

static char *
option_of(const Execution *execution)
{
	return execution->are_before ? "pre_hook" : "post_hook";
}

/* The order must be known before any is rendered, since one may ask for what another has done. */
static List *
ordered_hooks(const Execution *execution)
{
	const ModelOptions *options = execution->plan->options;
	List *inner = NIL;
	List *outer = NIL;

	foreach_ptr(Hook, hook, execution->are_before ? options->pre_hooks : options->post_hooks)
		if (hook->is_outermost || text_has_word(hook->sql, "before_begin") ||
			text_has_word(hook->sql, "after_commit"))
			outer = lappend(outer, hook);
		else
			inner = lappend(inner, hook);
	if (execution->are_before && options->sql_header != NULL)
	{
		inner = lappend(inner, palloc(sizeof(Hook)));
		*(Hook *) llast(inner) = (Hook){options->sql_header};
	}
	return execution->are_before ? list_concat(outer, inner) : list_concat(inner, outer);
}

static void
execute_statement(const char *sql, const char *option)
{
	int result = SPI_execute_extended(sql, &(SPIExecuteOptions){.dest = None_Receiver});

	if (result == SPI_ERROR_TRANSACTION)
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_TERMINATION),
				errmsg("a %s cannot begin or end a transaction", option),
				errhint(TRANSACTION_HINT));
	if (result < 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a %s cannot copy from or to the client", option),
				errhint("Use a file, or another statement."));
}

/* Renders each in turn, and runs it unless there is no model to run it for. */
static void
go_through(Execution *execution)
{
	char *option = option_of(execution);
	ErrorContextCallback callback = {error_context_stack, name_hook, option};

	execution->statements = NIL;
	error_context_stack = &callback;
	foreach_ptr(const Hook, source, ordered_hooks(execution))
	{
		Hook hook = *source;
		char *sql;

		hook.sql = (execution->model != NULL ? render_running_hook : render_hook)(
			execution->plan->renderer, hook.sql, execution->is_incremental);
		hook = extras_unwrap_hook(hook, option);
		sql = text_trim(hook.sql);
		if (sql[0] == '\0')
			continue;
		execution->statements = lappend(execution->statements, sql);
		if (execution->model != NULL && (execution->are_before || !hook.is_outermost ||
										 !late_hooks_defer(execution->model, sql)))
			execute_statement(sql, option);
	}
	error_context_stack = callback.previous;
}

List *
hooks_before(const RunPlan *plan)
{
	Execution execution = {plan, NULL, true, plan->mode == RUN_INCREMENTAL};

	go_through(&execution);
	return execution.statements;
}

List *
hooks_after(const RunPlan *plan, bool is_incremental)
{
	Execution execution = {plan, NULL, false, is_incremental};

	go_through(&execution);
	return execution.statements;
}

/* dbt lets a project drop a seed that it has just loaded.  The next run then loads it anew. */
static void
check_target(const Execution *execution)
{
	Model *model = execution->model;

	/* A hook may have had Citus convert the table. */
	if (citus_is_installed() && OidIsValid(catalog_find_model_by_id(model->id)->target))
		model->target = catalog_find_model_by_id(model->id)->target;
	if (!OidIsValid(model->target) || get_rel_name(model->target) != NULL)
		return;
	if (execution->are_before || !model->is_deployed || !execution->plan->options->is_seed)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("a %s dropped the model's target", option_of(execution)),
			errhint(
				"Remove that statement. A table model, or a full refresh, replaces all rows by itself."));
	model->target = InvalidOid;
}

static void
execute_and_note(void *state)
{
	Execution *execution = state;
	Model *model = execution->model;
	bool has_table = OidIsValid(model->target) && get_rel_relkind(model->target) != RELKIND_VIEW;
	List *survey = has_table ? hook_objects_survey(model->target) : NIL;
	char *client_level = pstrdup(GetConfigOption("client_min_messages", false, false));

	/* A notice's context would show the hook's text. */
	if (!access_caller_is_owner(model))
		role_set("client_min_messages", "error", ERROR);
	go_through(execution);
	role_set("client_min_messages", client_level, ERROR);
	check_target(execution);
	if (has_table && OidIsValid(model->target))
		model->progress.hook_objects =
			hook_objects_note(model->target, survey, model->progress.hook_objects);
}

/*
 * After a rebuild in place, what the hooks made last time is still there.  Dropping it blocks the
 * target's readers, so that is done only for hooks that turn out to need it gone.
 */
static void
run_hooks(Execution *execution)
{
	Model *model = execution->model;
	ErrorData *error;

	if (ordered_hooks(execution) == NIL)
		return;
	if (!execution->is_incremental && model->progress.hook_objects != NIL &&
		OidIsValid(model->target))
	{
		error = attempt_unless_interrupted(execute_and_note, execution);
		if (error == NULL)
			return;
		if (error->sqlerrcode != ERRCODE_DUPLICATE_TABLE &&
			error->sqlerrcode != ERRCODE_DUPLICATE_OBJECT &&
			error->sqlerrcode != ERRCODE_INVALID_TABLE_DEFINITION)
			ReThrowError(error);
		sql_execute_all(hook_objects_drops(model->target, model->progress.hook_objects));
	}
	execute_and_note(execution);
}

static const char *
find_settings(const List *hooks)
{
	List *settings = NIL;

	foreach_ptr(const char, sql, hooks)
	{
		if (strstr(asc_tolower(sql, strlen(sql)), "set_config") != NULL)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("a pre_hook's set_config() would not last through a build's batches"),
					errhint("Write SET instead, which is repeated for each batch."));
		foreach_ptr(const RawStmt, statement, raw_parser(sql, RAW_PARSE_DEFAULT))
		{
			const char *text = sql + statement->stmt_location;

			if (IsA(statement->stmt, VariableSetStmt))
				settings = lappend(settings, pnstrdup(text, statement->stmt_len > 0
																? (Size) statement->stmt_len
																: strlen(text)));
		}
	}
	return settings != NIL ? text_join(settings, "\n;") : NULL;
}

void
hooks_repeat_settings(Model *model, const char *statements)
{
	ErrorContextCallback callback = {error_context_stack, name_hook, "pre_hook"};
	char *client_level = pstrdup(GetConfigOption("client_min_messages", false, false));

	if (statements == NULL)
		return;
	if (!access_caller_is_owner(model))
		role_set("client_min_messages", "error", ERROR);
	error_context_stack = &callback;
	execute_statement(statements, "pre_hook");
	error_context_stack = callback.previous;
	role_set("client_min_messages", client_level, ERROR);
}

const char *
hooks_run_before(const RunPlan *plan, Model *model, bool spans_commits)
{
	Execution execution = {plan, model, true, plan->mode == RUN_INCREMENTAL};
	List *pinned = ordered_hooks(&execution) != NIL ? settings_sample() : NIL;
	const char *changed;

	run_hooks(&execution);

	/* Stored marks and windows depend on these settings, so a pre-hook must not change them. */
	changed = settings_find_changed(pinned);
	if (changed != NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a pre_hook cannot change setting \"%s\"", changed),
				errhint("A model's results must not depend on a hook's settings. Options "
						"search_path and timezone set those two."));
	return spans_commits ? find_settings(execution.statements) : NULL;
}

void
hooks_run_after(const RunPlan *plan, Model *model, bool is_incremental)
{
	run_hooks(&(Execution){plan, model, false, is_incremental});
}
