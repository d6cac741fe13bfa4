/*
 * ephemeral.c
 *	  Inlining ephemeral models into the SQL that refers to them.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/ruleutils.h"

#include "base/list.h"
#include "base/role.h"
#include "base/sql.h"
#include "base/text.h"
#include "model/access.h"
#include "model/settings.h"
#include "query/select.h"
#include "render/ephemeral.h"
#include "render/relations.h"

const char *
ephemeral_name(const Referent *model, bool is_filtered)
{
	char *name =
		psprintf(EPHEMERAL_PREFIX "%s%s%s", is_filtered ? "batch__" : "",
				 model->has_namesake ? psprintf("%d__", model->model_id) : "", model->name.name);

	/* The parser would cut it too, but with a NOTICE at every run. */
	name[pg_mbcliplen(name, (int) strlen(name), NAMEDATALEN - 1)] = '\0';
	return name;
}

static bool
is_named_in(const char *sql, const Referent *model, bool is_filtered)
{
	return strstr(sql, sql_always_quoted(ephemeral_name(model, is_filtered))) != NULL;
}

static void
check_may_inline(const Renderer *reader, const Model *model)
{
	/* The reader's owner gets to see the SQL, and executes it with its own privileges. */
	if (!access_is_owner(model) || !role_is_trusted(model->owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("ephemeral model \"%s\" belongs to another role", model->name),
				errhint("Its owner can make it a view, and grant SELECT on that."));
	for (; reader != NULL; reader = reader->inlined_into)
		if (reader->model->id == model->id)
			ereport(ERROR, errcode(ERRCODE_INVALID_RECURSION),
					errmsg("ephemeral model \"%s\" reads itself", model->name),
					errhint("Break the cycle; incmodel.dependencies lists its edges."));
}

static void
name_the_model(void *model)
{
	errcontext("ephemeral model \"%s\"", ((Model *) model)->name);
}

static const char *
render_body(Renderer *reader, int32 id)
{
	Model *model = catalog_load_model(id);
	ErrorContextCallback callback = {error_context_stack, name_the_model, model};
	Renderer *renderer;
	RoleSwitch caller;
	const char *sql;

	check_stack_depth();
	if (model == NULL)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("an ephemeral model was dropped while it was being read"));
	model->owner = access_owner(model);
	check_may_inline(reader, model);

	error_context_stack = &callback;
	caller = settings_enter(model);
	renderer = render_begin(model, reader->request);
	renderer->inlined_into = reader;
	if (reader->messages == NULL)
		renderer->messages = NULL;
	if (!render_options(renderer)->enabled)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("it refers to model \"%s\", which is disabled", model->name),
				errhint("Enable that model, or disable this one too."));
	sql = select_check_syntax(render_select(renderer, false, "NULL"));
	reader->inlined_definitions =
		lappend(reader->inlined_definitions, pstrdup(render_definition(renderer)));
	reader->uses_invocation |= renderer->uses_invocation;
	reader->uses_full_refresh |= renderer->uses_full_refresh;
	reader->asks_database |= renderer->asks_database;
	reader->answers = list_concat(reader->answers, renderer->answers);

	/* Its names and literals must mean under the reader's settings what they do under its own. */
	if (compareJsonbContainers(&model->settings->root, &reader->model->settings->root) != 0)
	{
		Query *query = select_analyze(sql, NULL)->analyzed;

		role_set("search_path", "pg_catalog", ERROR);
		sql = pg_get_querydef(query, false);
	}
	settings_leave(caller);
	error_context_stack = callback.previous;
	return sql;
}

char *
ephemeral_inline(Renderer *renderer, const char *sql)
{
	List *clauses = NIL;

	/* Whoever only parses follows the ref() itself, and the model's sources need not exist yet. */
	foreach_ptr(const Referent, referent,
				renderer->request.only_parses ? NIL : renderer->ephemerals)
	{
		/*
		 * Like a view, one that is not materialized gets the filters of each place that reads it.
		 */
		for (int is_filtered = false; is_filtered <= true; is_filtered++)
			if (is_named_in(sql, referent, is_filtered))
				clauses = lappend(clauses,
								  psprintf("%s AS NOT MATERIALIZED (\n%s\n)",
										   sql_always_quoted(ephemeral_name(referent, is_filtered)),
										   render_body(renderer, referent->model_id)));
	}
	if (clauses == NIL)
		return unconstify(char *, sql);

	/*
	 * In a subquery, the SELECT may have a WITH clause of its own, which hides nothing from ours.
	 */
	return psprintf("WITH %s\nSELECT * FROM (\n%s\n) AS incmodel_reader", text_join(clauses, ",\n"),
					select_check_syntax(sql));
}

void
ephemeral_refuse(const char *model_name, const char *place)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("%s cannot use model \"%s\", which is ephemeral", place, model_name),
			errhint("Register that model with materialized='view'."));
}

void
ephemeral_refuse_in(const Renderer *renderer, const char *text, const char *place)
{
	foreach_ptr(Referent, referent, renderer->ephemerals)
		if (is_named_in(text, referent, false))
			ephemeral_refuse(referent->name.name, place);
}
