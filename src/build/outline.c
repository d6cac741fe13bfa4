/*
 * outline.c
 *	  What can be told about a model without running it.
 *
 * Nothing of this is stored, since defaults, macros and vars all bear on it.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/varlena.h"

#include "base/attempt.h"
#include "base/list.h"
#include "base/text.h"
#include "build/outline.h"
#include "feed/consumers.h"
#include "model/access.h"
#include "model/json.h"
#include "model/json_text.h"
#include "model/settings.h"
#include "query/mentions.h"
#include "render/render.h"

typedef struct Outlining
{
	Model *model;
	Jsonb *vars;
	bool wants_inputs;
	Renderer *renderer;
	Outline outline;
} Outlining;

typedef struct Fragment
{
	Renderer *renderer;
	const char *source;
} Fragment;

static void
render_hook_fragment(void *fragment)
{
	(void) render_hook(((Fragment *) fragment)->renderer, ((Fragment *) fragment)->source, true);
}

static void
render_relation_fragment(void *fragment)
{
	(void) render_relation_name(((Fragment *) fragment)->renderer, ((Fragment *) fragment)->source);
}

static void
try_fragment(AttemptStep render, Renderer *renderer, const char *source)
{
	if (source != NULL)
		(void) attempt_to_learn(render, &(Fragment){renderer, source});
}

static void
find_side_refs(Outlining *outlining)
{
	Renderer *renderer = outlining->renderer;
	const ModelOptions *options = renderer->options;
	ListCell *cell;

	renderer->referenced_models = NIL;
	foreach(cell, list_concat_copy(options->pre_hooks, options->post_hooks))
		try_fragment(render_hook_fragment, renderer, ((Hook *) lfirst(cell))->sql);
	foreach(cell, options->declared.tests)
		try_fragment(render_relation_fragment, renderer, ((DataTest *) lfirst(cell))->to);
	foreach(cell, options->declared.constraints)
		try_fragment(render_relation_fragment, renderer, ((DeclaredConstraint *) lfirst(cell))->to);
	outlining->outline.side_refs = renderer->referenced_models;
	renderer->referenced_models = renderer->referenced_sources = NIL;
}

static void
note_branch(Outlining *outlining, bool is_incremental)
{
	const char *sql = outlining->renderer->options->is_seed
						  ? "SELECT"
						  : render_select(outlining->renderer, is_incremental, "NULL");

	outlining->outline.relations =
		list_concat(outlining->outline.relations, mentions_relations(sql));
}

static void
follow_template(void *state)
{
	Outlining *outlining = state;
	RoleSwitch caller = settings_enter(outlining->model);
	Renderer *renderer = outlining->renderer = render_begin(
		outlining->model, (RenderRequest){.vars = outlining->vars, .only_parses = true});

	/* Any role can get here, and the parser's notices quote the SQL. */
	role_set("client_min_messages", "error", ERROR);
	(void) render_options(renderer);
	if (outlining->wants_inputs)
	{
		(void) SplitIdentifierString(pstrdup(namespace_search_path), ',',
									 &outlining->outline.search_path);
		find_side_refs(outlining);
		note_branch(outlining, false);
		if (renderer->use.is_incremental &&
			renderer->options->materialized == MATERIALIZED_INCREMENTAL)
			note_branch(outlining, true);
	}
	settings_leave(caller);
}

static void
note_literal_refs(void *state)
{
	Outlining *outlining = state;
	RoleSwitch caller = settings_enter(outlining->model);

	render_note_literal_refs(outlining->renderer);
	settings_leave(caller);
}

static const TemplateValue *
option(const TemplateValue *config, const char *name)
{
	const TemplateValue *value = dict_get(config, name);

	return value != NULL && value->kind != TEMPLATE_NONE ? value : NULL;
}

static void
read_config(Outline *outline, const TemplateValue *config)
{
	ListCell *cell;

	outline->config = config;
	outline->is_enabled = option(config, "enabled") == NULL || option(config, "enabled")->boolean;
	if (option(config, "refresh_interval") != NULL)
		outline->refresh_interval = option(config, "refresh_interval")->string;
	foreach(cell, option(config, "tags") != NULL ? option(config, "tags")->items : NIL)
		outline->tags = lappend(outline->tags, pstrdup(template_value_text(lfirst(cell))));
}

static Outline
outline(const Model *found, Jsonb *vars, bool wants_inputs)
{
	Outlining outlining = {catalog_load_model(found->id), vars, wants_inputs};
	Model *model = outlining.model;
	const Renderer *renderer;
	ErrorData *error = NULL;

	if (model == NULL)
		return (Outline){.config = template_dict(), .node = template_dict()};
	outlining.outline.node =
		model->node != NULL ? json_text_read_valid(model->node) : template_dict();
	outlining.outline.is_test =
		text_equal(dict_text(outlining.outline.node, "resource_type"), "test");
	outlining.outline.is_new = model->progress.built_as == NULL;
	foreach_ptr(const Consumer, consumer, wants_inputs ? consumers_stored(model) : NIL)
		outlining.outline.streamed =
			lappend_oid(outlining.outline.streamed, consumer->capture.source);
	model->owner = access_owner(model);
	if (GetUserNameFromId(model->owner, true) != NULL)
		error = attempt_to_learn(follow_template, &outlining);

	renderer = outlining.renderer;
	outlining.outline.is_edited =
		model->is_edited ||
		(renderer != NULL && render_macros_changed_since(renderer, model->succeeded_at));
	if (wants_inputs && renderer != NULL)
	{
		outlining.outline.refs = list_copy(renderer->referenced_models);
		foreach_ptr(const ReferencedSource, source, renderer->referenced_sources)
			outlining.outline.source_names =
				lappend(outlining.outline.source_names, pstrdup(source->name));
		if (error != NULL || renderer->has_guessed)
		{
			(void) attempt_to_learn(note_literal_refs, &outlining);
			outlining.outline.guesses =
				list_union_int(renderer->referenced_models, model->progress.inputs);
		}
	}
	read_config(&outlining.outline, renderer != NULL && renderer->options != NULL
										? renderer->options->config
										: json_to_dict(model->config, "config"));
	if (renderer != NULL && renderer->options != NULL)
	{
		outlining.outline.is_view = renderer->options->materialized == MATERIALIZED_VIEW;
		outlining.outline.has_tests = renderer->options->declared.tests != NIL;
	}
	outlining.outline.refreshed_at =
		OidIsValid(model->target) ? model->progress.refreshed_at : DT_NOBEGIN;
	return outlining.outline;
}

Outline
outline_options(const Model *found)
{
	return outline(found, NULL, false);
}

Outline
outline_inputs(const Model *found, Jsonb *vars)
{
	return outline(found, vars, true);
}
