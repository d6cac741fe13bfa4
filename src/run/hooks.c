/*
 * hooks.c
 *	  The statements that a model runs before and after its own.
 *
 * They run as the owner, in the run's transaction: those that dbt would run outside it come first
 * and last.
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
#include "target/hook_objects.h"

#define TRANSACTION_HINT                                                                           \
	"Hooks are part of the run's transaction. Schedule that statement apart from the model."

static void
name_hook(void *option)
{
	errcontext("%s", (const char *) option);
	if (geterrcode() == ERRCODE_ACTIVE_SQL_TRANSACTION)
		errhint(TRANSACTION_HINT);
}

static List *
render_hooks(const RunPlan *plan, const List *hooks, bool are_before, bool is_incremental)
{
	char *option = are_before ? "pre_hook" : "post_hook";
	ErrorContextCallback callback = {error_context_stack, name_hook, option};
	List *inner = NIL;
	List *outer = NIL;
	ListCell *cell;

	error_context_stack = &callback;
	foreach(cell, hooks)
	{
		Hook hook = *(Hook *) lfirst(cell);

		hook.sql = render_hook(plan->renderer, hook.sql, is_incremental);
		hook = extras_unwrap_hook(hook, option);
		if (text_trim(hook.sql)[0] == '\0')
			continue;
		if (hook.is_outermost)
			outer = lappend(outer, text_trim(hook.sql));
		else
			inner = lappend(inner, text_trim(hook.sql));
	}
	error_context_stack = callback.previous;
	return are_before ? list_concat(outer, inner) : list_concat(inner, outer);
}

List *
hooks_before(const RunPlan *plan)
{
	List *hooks = list_copy(plan->options->pre_hooks);
	Hook header = {plan->options->sql_header};

	if (header.sql != NULL)
		hooks = lappend(hooks, &header);
	return render_hooks(plan, hooks, true, plan->mode == RUN_INCREMENTAL);
}

List *
hooks_after(const RunPlan *plan, bool is_incremental)
{
	return render_hooks(plan, plan->options->post_hooks, false, is_incremental);
}

static void
execute(Model *model, const List *statements, const char *option)
{
	ErrorContextCallback callback = {error_context_stack, name_hook, unconstify(char *, option)};
	char *client_level = pstrdup(GetConfigOption("client_min_messages", false, false));
	ListCell *cell;

	if (statements == NIL)
		return;

	/* A notice's context would show the hook's text. */
	if (!access_caller_is_owner(model))
		role_set("client_min_messages", "error", ERROR);
	error_context_stack = &callback;
	foreach(cell, statements)
	{
		SPIExecuteOptions options = {.dest = None_Receiver};
		int result = SPI_execute_extended(lfirst(cell), &options);

		if (result == SPI_ERROR_TRANSACTION)
			ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_TERMINATION),
					errmsg("a %s cannot begin or end a transaction", option),
					errhint(TRANSACTION_HINT));
		if (result < 0)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("a %s cannot copy from or to the client", option),
					errhint("Use a file, or another statement."));
	}
	error_context_stack = callback.previous;
	role_set("client_min_messages", client_level, ERROR);

	/* A hook may have had Citus convert the table. */
	if (citus_is_installed() && OidIsValid(catalog_find_model_by_id(model->id)->target))
		model->target = catalog_find_model_by_id(model->id)->target;
	if (OidIsValid(model->target) && get_rel_name(model->target) == NULL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("a %s dropped the model's target", option),
			errhint(
				"Remove that statement. A table model, or a full refresh, replaces all rows by itself."));
}

typedef struct Execution
{
	Model *model;
	const List *statements;
	const char *option;
} Execution;

static void
execute_and_note(void *state)
{
	const Execution *execution = state;
	Model *model = execution->model;
	bool has_table = OidIsValid(model->target) && get_rel_relkind(model->target) != RELKIND_VIEW;
	List *survey = has_table ? hook_objects_survey(model->target) : NIL;

	execute(model, execution->statements, execution->option);
	if (has_table)
		model->progress.hook_objects =
			hook_objects_note(model->target, survey, model->progress.hook_objects);
}

/*
 * After a rebuild in place, what the hooks made last time is still there.  Dropping it blocks the
 * target's readers, so that is done only for hooks that turn out to need it gone.
 */
static void
run_hooks(Model *model, const List *statements, const char *option, bool is_incremental)
{
	Execution execution = {model, statements, option};
	ErrorData *error;

	if (statements == NIL)
		return;
	if (!is_incremental && model->progress.hook_objects != NIL && OidIsValid(model->target))
	{
		error = attempt_unless_interrupted(execute_and_note, &execution);
		if (error == NULL)
			return;
		if (error->sqlerrcode != ERRCODE_DUPLICATE_TABLE &&
			error->sqlerrcode != ERRCODE_DUPLICATE_OBJECT &&
			error->sqlerrcode != ERRCODE_INVALID_TABLE_DEFINITION)
			ReThrowError(error);
		sql_execute_all(hook_objects_drops(model->target, model->progress.hook_objects));
	}
	execute_and_note(&execution);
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
	if (statements != NULL)
		execute(model, list_make1(pstrdup(statements)), "pre_hook");
}

const char *
hooks_run_before(const RunPlan *plan, Model *model, bool spans_commits)
{
	const List *statements = hooks_before(plan);
	List *pinned = statements != NIL ? settings_sample() : NIL;
	const char *changed;

	run_hooks(model, statements, "pre_hook", plan->mode == RUN_INCREMENTAL);

	/* Stored marks and windows depend on these settings, so a pre-hook must not change them. */
	changed = settings_find_changed(pinned);
	if (changed != NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a pre_hook cannot change setting \"%s\"", changed),
				errhint("A model's results must not depend on a hook's settings. Options "
						"search_path and timezone set those two."));
	return spans_commits ? find_settings(statements) : NULL;
}

void
hooks_run_after(const RunPlan *plan, Model *model, bool is_incremental)
{
	run_hooks(model, hooks_after(plan, is_incremental), "post_hook", is_incremental);
}
