/*
 * defaults.c
 *	  Laying a model's own options and vars over its owner's defaults.
 */
#include "postgres.h"

#include "base/list.h"
#include "base/text.h"
#include "catalog/defaults.h"
#include "model/defaults.h"
#include "model/json.h"
#include "model/layers.h"
#include "model/option_values.h"

struct Defaults
{
	const char *schema; /* the one in the model's name */
	TemplateValue *arguments;
	List *stored;				  /* StoredDefaults */
	const Deployment *deployment; /* whose options and vars then stand in for the owner's */
};

Defaults *
defaults_load(const Model *model, const Deployment *deployment)
{
	Defaults *defaults = palloc(sizeof(Defaults));

	*defaults =
		(Defaults){model->schema, json_to_dict(model->arguments, "config"),
				   deployment == NULL ? catalog_load_defaults(model->owner) : NIL, deployment};
	return defaults;
}

static List *
add_layer(List *layers, const Defaults *defaults, const char *schema)
{
	foreach_ptr(StoredDefaults, stored, defaults->stored)
		if (text_equal(stored->schema, schema))
			return lappend(layers, json_to_dict(stored->config, "config"));
	return layers;
}

static List *
own_layers(const Defaults *defaults, const TemplateValue *configured)
{
	return list_make2(configured != NULL ? unconstify(TemplateValue *, configured)
										 : template_dict(),
					  defaults->arguments);
}

static TemplateValue *
flatten(const List *layers)
{
	TemplateValue *config = template_dict();
	ListCell *cell;

	foreach(cell, layers)
		dict_update(config, lfirst(cell));
	return config;
}

/* The weakest first: for all schemas, for the name's, and for any other that the target is in. */
static List *
default_layers(const Defaults *defaults, const List *own)
{
	List *layers = add_layer(add_layer(NIL, defaults, ALL_SCHEMAS), defaults, defaults->schema);
	const TemplateValue *schema = dict_get(flatten(list_concat_copy(layers, own)), "schema");

	if (schema != NULL && schema->kind == TEMPLATE_STRING &&
		!text_equal(option_read_name(schema, "schema"), defaults->schema))
		layers = add_layer(layers, defaults, option_read_name(schema, "schema"));
	return layers;
}

TemplateValue *
defaults_vars(const Defaults *defaults, const TemplateValue *configured, Jsonb *given)
{
	List *own = own_layers(defaults, configured);
	TemplateValue *vars = template_dict();
	ListCell *cell;

	if (defaults->deployment != NULL)
		dict_update(vars, dict_part(dict_part(defaults->deployment->project, "vars"),
									defaults->deployment->package));
	foreach(cell, list_concat(default_layers(defaults, own), own))
	{
		const TemplateValue *layer = dict_get(lfirst(cell), "vars");

		if (layer != NULL && layer->kind != TEMPLATE_NONE)
			dict_update(vars, option_read_dict(layer, "vars"));
	}
	dict_update(vars, json_to_dict(given, "vars"));
	return vars;
}

ModelOptions *
defaults_resolve(const Defaults *defaults, const TemplateValue *configured, TemplateUse use)
{
	List *own = own_layers(defaults, configured);
	TemplateValue *inherited = template_dict();
	ListCell *cell;

	if (defaults->deployment != NULL)
	{
		TemplateValue *sum = template_copy(dict_part(defaults->deployment->node, NODE_OWN));

		foreach(cell, own)
			dict_update(sum, layers_add_up(sum, lfirst(cell)));
		own = list_make1(sum);
		inherited = template_copy(dict_part(defaults->deployment->node, NODE_INHERITED));
	}
	foreach(cell, default_layers(defaults, own))
		dict_update(inherited, layers_add_up(inherited, lfirst(cell)));
	return options_resolve(layers_add_up(inherited, flatten(own)), inherited, use);
}
