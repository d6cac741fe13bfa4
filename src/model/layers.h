/*
 * layers.h
 *	  Laying one set of options over another, where some add up and the rest override.
 */
#ifndef INCMODEL_MODEL_LAYERS_H
#define INCMODEL_MODEL_LAYERS_H

#include "model/json.h"

/*
 * Returns the entries of "later", to which the hooks, tags, tests and grants of "earlier" are added
 * as in dbt.  A null in "later" stays null.  Both are dicts that options_overlay() has built.
 */
extern TemplateValue *layers_add_up(const TemplateValue *earlier, const TemplateValue *later);

#endif
