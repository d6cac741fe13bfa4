/*
 * resolve.c
 *	  What a stored definition comes to, under its owner's present defaults and macros.
 */
#include "postgres.h"

#include "model/json.h"
#include "model/names.h"
#include "model/settings.h"
#include "plan/resolve.h"

Renderer *
resolve_options(const Model *model)
{
	RoleSwitch caller = model->settings != NULL ? settings_enter(model) : role_enter(model->owner);
	Renderer *renderer = render_begin(model, (RenderRequest){.only_parses = true});

	(void) render_options(renderer);
	settings_leave(caller);
	return renderer;
}

Renderer *
resolve_definition(Model *model)
{
	Renderer *renderer = resolve_options(model);
	ModelName wanted = names_wanted(model, renderer->options);

	if (!OidIsValid(model->target) && !names_equal(wanted, names_of_target(model)))
	{
		model->target_schema = wanted.schema;
		model->target_name = wanted.name;

		/* An option may be computed from "this". */
		renderer = resolve_options(model);
	}
	settings_record(model, renderer->options);
	model->config = json_from_dict(renderer->options->config);
	model->is_ephemeral = renderer->options->is_ephemeral;
	model->is_resolved_anew = true;
	return renderer;
}

bool
resolve_is_current(const Model *model, const ModelOptions *options)
{
	return compareJsonbContainers(&json_from_dict(options->config)->root, &model->config->root) ==
		   0;
}
