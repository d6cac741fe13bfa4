/*
 * registration.c
 *	  Making the models in a deployment's schema those of its project.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "catalog/deployments.h"
#include "catalog/locks.h"
#include "catalog/namespace.h"
#include "command/define.h"
#include "deploy/findings.h"
#include "deploy/nodes.h"
#include "deploy/registration.h"
#include "feed/feed.h"
#include "model/access.h"
#include "model/json.h"
#include "model/json_text.h"
#include "model/settings.h"
#include "plan/planner.h"

static List *
deployed_models(const char *schema)
{
	List *models = NIL;

	foreach_ptr(Model, model, catalog_list_models())
		if (model->is_deployed && strcmp(model->schema, schema) == 0)
			models = lappend(models, model);
	return models;
}

/* Its macros run as the owner of each of its models, so nobody may change them who is not that. */
void
registration_begin(const Deploy *deploy)
{
	const char *schema = deploy->request->schema;

	if (schema[0] == '\0' || strlen(schema) >= NAMEDATALEN)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("invalid schema name \"%s\"", schema),
				errhint("Give a name of 1 to %d bytes.", NAMEDATALEN - 1));
	define_check_may_create_in(schema);
	catalog_lock_name(psprintf("deployment %s", schema));
	foreach_ptr(const Model, model, deployed_models(schema))
		if (!access_is_owner(model))
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("the deployment in schema \"%s\" belongs to another role", schema),
					errhint("Deploy as its owner, or to another schema."));
	if (!OidIsValid(get_namespace_oid(schema, true)))
		sql_execute(psprintf("CREATE SCHEMA %s", quote_identifier(schema)));
}

static const char *
spelled(const Model *model)
{
	return quote_qualified_identifier(model->schema, model->name);
}

/* As in dbt, its table stays.  So does its progress, in case it comes back. */
static void
retire(Deploy *deploy, const Model *model)
{
	TemplateValue *node = json_text_read_valid(model->node);
	TemplateValue *arguments = json_to_dict(model->arguments, "config");
	const TemplateValue *config = json_to_dict(model->config, "config");
	bool is_history = model->progress.holds != NULL && strcmp(model->progress.holds, "state") != 0;
	bool is_dropped = !OidIsValid(model->target) ||
					  text_equal(dict_text(node, "resource_type"), "test") ||
					  deploy->request->prunes;
	TemplateValue *stub = template_dict();

	if (is_dropped)
		define_drop_deployed(spelled(model), !is_history);
	if (is_dropped || dict_flag(config, "enabled", true))
		findings_add(deploy, (Place){NULL}, model->name, SEVERITY_INFO,
					 !is_dropped ? "gone; its table stays until a deploy prunes it"
					 : is_history && OidIsValid(model->target)
						 ? "gone; its table holds a history, and stays"
						 : "gone, and dropped");
	if (is_dropped || !dict_flag(config, "enabled", true))
		return;
	dict_set(stub, "package_name", dict_get(deploy->project, "name"));
	dict_set(stub, "resource_type", dict_get(node, "resource_type"));
	node = template_dict();
	dict_set(node, "enabled", template_bool(false));
	foreach_ptr(const char, option, list_make2("schema", "alias"))
		dict_set(node, option, dict_get(arguments, option));
	(void) define_deployed((ModelName){model->schema, model->name}, "select", node,
						   json_text_of(stub));
}

typedef struct Retiring
{
	Deploy *deploy;
	int32 id;
} Retiring;

static void
retire_step(void *state)
{
	const Retiring *retiring = state;
	const Model *model = catalog_load_model(retiring->id);

	if (model != NULL)
		retire(retiring->deploy, model);
}

/*
 * A view must go before what it reads, so those that fail are tried again for as long as others
 * succeed.
 */
static void
retire_all(Deploy *deploy, List *models)
{
	for (int count = -1; count != list_length(models);)
	{
		ListCell *cell;

		count = list_length(models);
		foreach(cell, models)
			if (attempt_to_learn(retire_step, &(Retiring){deploy, ((Model *) lfirst(cell))->id}) ==
				NULL)
				models = foreach_delete_current(models, cell);
	}
	foreach_ptr(const Model, model, models)
		(void) findings_try(deploy, (Place){NULL}, model->name, retire_step,
							&(Retiring){deploy, model->id});
}

static bool
are_same(const Jsonb *left, const Jsonb *right)
{
	return compareJsonbContainers(unconstify(JsonbContainer *, &left->root),
								  unconstify(JsonbContainer *, &right->root)) == 0;
}

static Model *
load(const Deploy *deploy, const ProjectNode *node)
{
	const Model *found = names_find_exactly((ModelName){deploy->request->schema, node->model_name});

	return found != NULL ? catalog_load_model(found->id) : NULL;
}

static void
register_node(Deploy *deploy, ProjectNode *node)
{
	const Model *before = load(deploy, node);
	const ModelOptions *options =
		define_deployed((ModelName){deploy->request->schema, node->model_name}, node->text,
						node->arguments, json_text_of(node->description));
	const Model *after = load(deploy, node);
	bool has_changed = before == NULL || strcmp(before->query, after->query) != 0 ||
					   !text_equal(before->node, after->node) ||
					   !are_same(before->config, after->config);

	foreach_ptr(const char, why, has_changed ? options->passed_over : NIL)
		findings_add(deploy, node->place, node->name, SEVERITY_NOTICE,
					 psprintf("passed over: %s.", why));
	if (has_changed)
		findings_add(deploy, (Place){node->place.file}, node->model_name, SEVERITY_INFO,
					 before == NULL ? "new" : "changed");
}

typedef struct Forecast
{
	Model *model;
	const char *refusal;
} Forecast;

static void
plan_next_run(void *state)
{
	static const RunRequest request = {false};
	Forecast *forecast = state;
	RoleSwitch caller;
	const RunPlan *plan = plan_enter(forecast->model, &request, &caller);

	if (plan->mode == RUN_INCREMENTAL && !plan->feed_routine->recomputes)
		forecast->refusal = plan_complete(plan, false)->feed->refusal.message;
	settings_leave(caller);
}

/* Any other error may be for an input that the next build is yet to change. */
static void
foresee_refusal(Deploy *deploy, const ProjectNode *node)
{
	Forecast forecast = {load(deploy, node)};
	ErrorData *error;

	if (forecast.model == NULL || !OidIsValid(forecast.model->target) ||
		text_list_contains(list_make3("ephemeral", "seed", "view"),
						   dict_text(node->config, "materialized")))
		return;
	forecast.model->owner = access_owner(forecast.model);
	error = attempt_to_learn(plan_next_run, &forecast);
	if (error != NULL && error->hint != NULL &&
		strstr(error->hint, "incmodel_full_refresh") != NULL)
		forecast.refusal = error->message;
	if (forecast.refusal != NULL)
		findings_add(
			deploy, (Place){node->place.file}, node->model_name, SEVERITY_WARNING,
			psprintf("needs a full refresh, or its next run is refused: %s.", forecast.refusal));
}

void
registration_apply(Deploy *deploy)
{
	/* A project with errors may only seem to have lost a model. */
	List *gone = NIL;

	foreach_ptr(Model, model,
				deploy->error_count == 0 ? deployed_models(deploy->request->schema) : NIL)
		if (nodes_lookup(deploy, model->name) == NULL)
			gone = lappend(gone, model);
	retire_all(deploy, gone);
	foreach_ptr(ProjectNode, node, deploy->nodes)
		findings_try_on(deploy, node, node->place, register_node);
	foreach_ptr(const ProjectNode, node, deploy->error_count == 0 ? deploy->nodes : NIL)
		foresee_refusal(deploy, node);
}
