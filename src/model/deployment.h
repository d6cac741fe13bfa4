/*
 * deployment.h
 *	  The dbt project that a deployed model is part of, as that model sees it.
 */
#ifndef INCMODEL_MODEL_DEPLOYMENT_H
#define INCMODEL_MODEL_DEPLOYMENT_H

#include "catalog/models.h"
#include "template/value.h"

/* The keys of a node that hold its options, and are not for templates to read. */
#define NODE_INHERITED "incmodel_inherited"
#define NODE_OWN "incmodel_own"

typedef struct Deployment
{
	const char *schema;

	/*
	 * Its "name", "target" and "defer_to"; "env"; for each package its "vars"; for each namespace
	 * its "dispatch" order; the "names" of the models that a ref() does not spell; "on-run-start"
	 * and "on-run-end".
	 */
	const TemplateValue *project;
	TemplateValue *node; /* as dbt's "model" has it */
	const char *package;
} Deployment;

/* NULL if the model was registered by itself. */
extern Deployment *deployment_of(const Model *model);

/* The name of the model that a ref() means.  The package and the version may be NULL. */
extern const char *deployment_model_name(const Deployment *deployment, const char *package,
										 const char *name, const char *version);

/* The key of such a ref() among the project's "names". */
extern char *deployment_ref_key(const char *package, const char *name, const char *version);

/* A source's table, as dbt's "graph" has it; or NULL. */
extern TemplateValue *deployment_source(const Deployment *deployment, const char *source_name,
										const char *table_name);

/* dbt's "graph". */
extern TemplateValue *deployment_graph(const Deployment *deployment);

#endif
