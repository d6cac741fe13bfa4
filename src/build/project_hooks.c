/*
 * project_hooks.c
 *	  A deployment's on-run-start and on-run-end.
 */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/text.h"
#include "build/project_hooks.h"
#include "model/access.h"
#include "model/json.h"
#include "model/json_text.h"
#include "model/names.h"
#include "model/settings.h"

typedef struct Occasion
{
	const char *which;
	const List *models;
	const List *statuses;
	RenderRequest request;
	Model *model; /* any of the deployment's */
} Occasion;

/* dbt's "schemas", "database_schemas" and "results". */
static TemplateValue *
describe_build(const Occasion *occasion, const char *schema)
{
	TemplateValue *names = template_dict();
	TemplateValue *schemas = template_dict();
	List *results = NIL;
	List *pairs = NIL;

	foreach_ptr(const char, status, occasion->statuses)
	{
		const Model *model = list_nth(occasion->models, foreach_current_index(status));
		TemplateValue *result = template_dict();

		if (!model->is_deployed || !text_equal(model->schema, schema) ||
			(model = catalog_load_model(model->id)) == NULL)
			continue;
		if (!model->is_ephemeral)
			dict_set(schemas, names_of_target(model).schema, template_none());
		dict_set(result, "node", json_text_read_valid(model->node));
		dict_set(result, "status", template_string(status));
		results = lappend(results, result);
	}
	foreach_ptr(TemplateValue, name, schemas->keys)
		pairs = lappend(pairs, template_list(list_make2(
								   template_string(get_database_name(MyDatabaseId)), name)));
	dict_set(names, "database_schemas", template_list(pairs));
	dict_set(names, "schemas", template_list(schemas->keys));
	dict_set(names, "results", template_list(results));
	return names;
}

/* Whoever deployed the hooks owned all the models, so they run as any of those would. */
static void
run_hooks(void *state)
{
	const Occasion *occasion = state;
	Model *model = occasion->model;
	List *hooks = dict_items(deployment_of(model)->project, occasion->which);
	TemplateValue *names;
	RoleSwitch caller;

	if (hooks == NIL)
		return;
	names = describe_build(occasion, model->schema);
	model->owner = access_owner(model);
	caller = settings_enter(model);
	foreach_ptr(const TemplateValue, hook, hooks)
	{
		Renderer *renderer =
			render_begin_in_package(model->schema, dict_text(hook, "package"), occasion->request);
		const char *sql;

		renderer->more_names = names;
		sql = text_trim(render_running_hook(renderer, dict_text(hook, "sql"), false));
		if (sql[0] != '\0' &&
			SPI_execute_extended(sql, &(SPIExecuteOptions){.dest = None_Receiver}) < 0)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("a hook cannot end a transaction, or copy from or to the client"),
					errhint("Remove that statement. Each build commits its hooks."));
	}
	settings_leave(caller);
}

void
project_hooks_run(const char *which, const List *models, const List *statuses,
				  RenderRequest request)
{
	List *done = NIL;

	foreach_ptr(const Model, found, models)
	{
		Model *model;
		ErrorData *error;

		if (!found->is_deployed || text_list_contains(done, found->schema))
			continue;
		done = lappend(done, pstrdup(found->schema));
		PushActiveSnapshot(GetTransactionSnapshot());
		model = catalog_load_model(found->id);
		error = model != NULL
					? attempt(run_hooks, &(Occasion){which, models, statuses, request, model})
					: NULL;
		if (error != NULL)
		{
			error->message = psprintf("%s of \"%s\": %s", which, found->schema, error->message);
			ReThrowError(error);
		}
		PopActiveSnapshot();
		SPI_commit();
	}
}
