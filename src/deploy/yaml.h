/*
 * yaml.h
 *	  The documents of a project's YAML files, which arrive as JSON.
 */
#ifndef INCMODEL_DEPLOY_YAML_H
#define INCMODEL_DEPLOY_YAML_H

#include "deploy/state.h"

/* Takes the keys out with which a client gives each mapping's line, and remembers those. */
extern void yaml_take_lines(TemplateValue *value);

/* Of a mapping that has been through that; else the place that is given. */
extern Place yaml_place(const TemplateValue *mapping, Place around);

/*
 * A copy whose texts are rendered, except for those that dbt renders later: hooks, tests and vars.
 */
extern TemplateValue *yaml_render(const Package *package, const TemplateValue *value);

/* The mappings in the list under a key.  Raises if there is anything else, or one has no name. */
extern List *yaml_named_entries(const TemplateValue *mapping, const char *key);

#endif
