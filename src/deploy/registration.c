/*
 * registration.c
 *	  Making the models in a deployment's schema those of its project.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/list.h"
#include "base/sql.h"
#include "base/text.h"
#include "catalog/locks.h"
#include "command/define.h"
#include "command/problems.h"
#include "deploy/findings.h"
#include "deploy/nodes.h"
#include "deploy/registration.h"
#include "model/access.h"
#include "model/json.h"
#include "model/json_text.h"

static List *
deployed_models(const char *schema)
{
	List *models = NIL;

	foreach_ptr(Model, model, catalog_list_models())
		if (model->is_deployed && strcmp(model->schema, schema) == 0)
			models = lappend(models, model);
	return models;
}

/*
 * Its macros run as the owner of each of its models, so nobody may change them who is not that. New
 * models get that owner too, or a superuser's deploy would lock it out.
 */
void
registration_begin(Deploy *deploy)
{
	const char *schema = deploy->request->schema;

	if (schema[0] == '\0' || strlen(schema) >= NAMEDATALEN)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("invalid schema name \"%s\"", schema),
				errhint("Give a name of 1 to %d bytes.", NAMEDATALEN - 1));
	define_check_may_create_in(schema);
	catalog_lock_name(psprintf("deployment %s", schema));
	deploy->owner = GetUserId();
	foreach_ptr(const Model, model, deployed_models(schema))
		if (access_is_owner(model))
			deploy->owner = access_owner(model);
		else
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

static Model *
load(const Deploy *deploy, const ProjectNode *node)
{
	const Model *found = names_find_exactly((ModelName){deploy->request->schema, node->model_name});

	return found != NULL ? catalog_load_model(found->id) : NULL;
}

/* The new node that is to have this model's table, as after a rename that keeps the alias. */
static ProjectNode *
find_heir(const Deploy *deploy, const Model *model)
{
	foreach_ptr(ProjectNode, node, deploy->nodes)
		if (names_equal(names_of_target(model),
						(ModelName){dict_text(node->description, "schema"),
									dict_text(node->description, "alias")}) &&
			load(deploy, node) == NULL)
			return node;
	return NULL;
}

/* As in dbt, its table stays.  So does its progress, in case it comes back. */
static void
disable(const Deploy *deploy, const Model *model)
{
	const TemplateValue *before = json_to_dict(model->arguments, "config");
	TemplateValue *arguments = template_dict();
	TemplateValue *node = template_dict();

	dict_set(node, "package_name", dict_get(deploy->project, "name"));
	dict_set(node, "resource_type", dict_get(json_text_read_valid(model->node), "resource_type"));
	dict_set(arguments, "enabled", template_bool(false));
	foreach_ptr(const char, option, list_make2("schema", "alias"))
		dict_set(arguments, option, dict_get(before, option));
	(void) define_deployed((ModelName){model->schema, model->name}, model->owner, "select",
						   arguments, json_text_of(node));
}

/* Returns what has become of it, or NULL if an earlier deploy has said so. */
static const char *
retire(const Deploy *deploy, const Model *model)
{
	const char *holds = model->progress.holds != NULL ? model->progress.holds : "state";
	bool is_test =
		text_equal(dict_text(json_text_read_valid(model->node), "resource_type"), "test");
	bool has_table = OidIsValid(model->target) && !is_test;
	bool is_history = has_table && (model->progress.adopted || strcmp(holds, "state") != 0);
	ProjectNode *heir = has_table ? find_heir(deploy, model) : NULL;

	/* Only a snapshot goes on with a history.  A stream's pending changes would be lost. */
	if (heir != NULL &&
		(!is_history || (heir->role == ROLE_SNAPSHOT && strcmp(holds, "history") != 0)))
	{
		define_drop_deployed(spelled(model), false);
		dict_set(heir->arguments, "adopt", template_bool(true));
		return psprintf("gone; \"%s\" takes over its table", heir->model_name);
	}
	if (!has_table || deploy->request->prunes)
	{
		define_drop_deployed(spelled(model), !is_history);
		return is_history ? "gone; its table may hold a history, and stays" : "gone, and dropped";
	}
	if (!dict_flag(json_to_dict(model->config, "config"), "enabled", true))
		return NULL;
	disable(deploy, model);
	return "gone; its table stays until a deploy prunes it";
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
	const char *fate = model != NULL ? retire(retiring->deploy, model) : NULL;

	if (fate != NULL)
		findings_add(retiring->deploy, (Place){NULL}, model->name, SEVERITY_INFO, fate);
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

/* Option adopt has done all that it does once the model is registered. */
static char *
lasting_options(const Model *model)
{
	TemplateValue *config = json_to_dict(model->config, "config");

	(void) dict_take(config, "adopt");
	return json_text_of(config);
}

static void
register_node(Deploy *deploy, ProjectNode *node)
{
	const Model *before = load(deploy, node);
	const ModelOptions *options =
		define_deployed((ModelName){deploy->request->schema, node->model_name}, deploy->owner,
						node->text, node->arguments, json_text_of(node->description));
	const Model *after = load(deploy, node);
	bool has_changed = before == NULL || strcmp(before->query, after->query) != 0 ||
					   !text_equal(before->node, after->node) ||
					   strcmp(lasting_options(before), lasting_options(after)) != 0;

	foreach_ptr(const char, why, has_changed ? options->passed_over : NIL)
		findings_add(deploy, node->place, node->name, SEVERITY_NOTICE,
					 psprintf("passed over: %s.", why));
	if (has_changed)
		findings_add(deploy, (Place){node->role != ROLE_TEST ? node->place.file : NULL},
					 node->model_name, SEVERITY_INFO, before == NULL ? "new" : "changed");
}

static void
foresee_refusal(Deploy *deploy, const ProjectNode *node)
{
	const Model *model = load(deploy, node);
	const ErrorData *refusal;

	if (model == NULL || !OidIsValid(model->target) ||
		text_list_contains(list_make3("ephemeral", "seed", "view"),
						   dict_text(node->config, "materialized")))
		return;
	refusal = problems_foresee(model);
	if (refusal != NULL)
		findings_add(
			deploy, (Place){node->place.file}, node->model_name, SEVERITY_WARNING,
			psprintf("needs a full refresh, or its next run is refused: %s.", refusal->message));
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
