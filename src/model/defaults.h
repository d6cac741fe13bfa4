/*
 * defaults.h
 *	  Laying a model's own options and vars over its owner's defaults.
 *
 * "configured" is a dict of what the template's config() calls set.
 */
#ifndef INCMODEL_MODEL_DEFAULTS_H
#define INCMODEL_MODEL_DEFAULTS_H

#include "catalog/models.h"
#include "model/deployment.h"
#include "model/options.h"

typedef struct Defaults Defaults;

extern Defaults *defaults_load(const Model *model, const Deployment *deployment);

/*
 * "configured" is NULL while it is not known yet.  Those "given" to the call override all others.
 */
extern TemplateValue *defaults_vars(const Defaults *defaults, const TemplateValue *configured,
									Jsonb *given);

extern ModelOptions *defaults_resolve(const Defaults *defaults, const TemplateValue *configured,
									  TemplateUse use);

#endif
