/*
 * deployment.c
 *	  The dbt project that a deployed model is part of, as that model sees it.
 */
#include "postgres.h"

#include "base/list.h"
#include "base/text.h"
#include "catalog/deployments.h"
#include "model/deployment.h"
#include "model/json.h"
#include "model/json_text.h"

Deployment *
deployment_of(const Model *model)
{
	List *projects =
		model->node != NULL ? catalog_load_deployed(model->schema, DEPLOYED_PROJECT, NULL) : NIL;
	Deployment *deployment;

	if (model->node == NULL)
		return NULL;
	if (projects == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("the deployment in schema \"%s\" is gone", model->schema),
				errhint("Deploy its project again."));
	deployment = palloc(sizeof(Deployment));
	*deployment =
		(Deployment){model->schema, json_text_read_valid(((Deployed *) linitial(projects))->body),
					 json_text_read_valid(model->node)};
	deployment->package = dict_text(deployment->node, "package_name");
	return deployment;
}

char *
deployment_ref_key(const char *package, const char *name, const char *version)
{
	return psprintf("%s/%s/%s", package != NULL ? package : "", name,
					version != NULL ? version : "");
}

const char *
deployment_model_name(const Deployment *deployment, const char *package, const char *name,
					  const char *version)
{
	const TemplateValue *names = dict_part(deployment->project, "names");
	const char *found = dict_text(
		names, deployment_ref_key(package != NULL ? package : deployment->package, name, version));

	if (found == NULL)
		found = dict_text(names, deployment_ref_key(NULL, name, version));
	return found != NULL ? found : version != NULL ? psprintf("%s_v%s", name, version) : name;
}

/* Where several packages have it, the model's own comes first. */
TemplateValue *
deployment_source(const Deployment *deployment, const char *source_name, const char *table_name)
{
	const Deployed *found = NULL;

	foreach_ptr(const Deployed, source,
				catalog_load_deployed(deployment->schema, DEPLOYED_SOURCE,
									  psprintf("%s.%s", source_name, table_name)))
		if (found == NULL || text_equal(source->package, deployment->package))
			found = source;
	return found != NULL ? json_text_read_valid(found->body) : NULL;
}

static TemplateValue *
by_unique_id(const List *entries)
{
	TemplateValue *all = template_dict();

	foreach_ptr(const Deployed, entry, entries)
	{
		TemplateValue *node = json_text_read_valid(entry->body);

		if (dict_text(node, "unique_id") != NULL)
			dict_set(all, dict_text(node, "unique_id"), node);
	}
	return all;
}

TemplateValue *
deployment_graph(const Deployment *deployment)
{
	static const char *const absent[] = {"exposures", "groups", "metrics", "saved_queries",
										 "semantic_models"};
	TemplateValue *graph = template_dict();

	dict_set(graph, "nodes", by_unique_id(catalog_load_nodes(deployment->schema)));
	dict_set(graph, "sources",
			 by_unique_id(catalog_load_deployed(deployment->schema, DEPLOYED_SOURCE, NULL)));
	for (size_t i = 0; i < lengthof(absent); i++)
		dict_set(graph, absent[i], template_dict());
	return graph;
}
