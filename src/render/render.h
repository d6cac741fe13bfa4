/*
 * render.h
 *	  A model's template, with the names that dbt gives it.
 */
#ifndef INCMODEL_RENDER_RENDER_H
#define INCMODEL_RENDER_RENDER_H

#include "base/calendar.h"
#include "base/invocation.h"
#include "catalog/models.h"
#include "model/defaults.h"
#include "model/deployment.h"
#include "template/template.h"

typedef struct DeclaredInput
{
	Oid relation;
	const char *event_time;
	const char *with_query; /* for an ephemeral model, which has no relation */
} DeclaredInput;

/* What a source() has named. */
typedef struct ReferencedSource
{
	const char *name;	   /* source.table */
	const char *unique_id; /* in a deployment */
	const char *relation;  /* as SQL */
} ReferencedSource;

typedef struct RenderRequest
{
	Jsonb *vars;
	bool full_refresh;
	Invocation invocation; /* if zero, this statement */
	const Window *batch;   /* for model.batch; NULL stands for all time */

	/* Only the options and the inputs are wanted: no query is run, and a missing var is none. */
	bool only_parses;
} RenderRequest;

typedef struct Renderer
{
	const Model *model;
	RenderRequest request;
	const Deployment *deployment; /* or NULL */
	TemplateValue *more_names;	  /* a dict of what the caller gives the templates, or NULL */
	const TemplateValue *docs;	  /* a dict of the texts for doc(), or NULL */
	Defaults *defaults;
	const ModelOptions *options; /* once render_options() has found them */
	Template *parsed;
	TemplateUse use;
	TemplateValue *vars;

	/* A microbatch filters the inputs that declare an event time; those met so far are listed. */
	bool is_microbatch;
	List *declared_inputs;
	bool asks_for_all_rows; /* of some input, with .render() */

	List *streamed_sources;	  /* the OIDs of those that stream() has met so far */
	List *referenced_models;  /* the ids of those that ref() has met so far */
	List *referenced_names;	  /* in a deployment, their names, whether or not they are registered */
	List *referenced_sources; /* ReferencedSource */
	const char *missing_source; /* for "only_parses": one that the deployment does not have */
	bool uses_invocation;		/* it has asked for the run's time or id */
	bool uses_full_refresh;
	bool asks_database; /* for a query's result, or about relations */
	List *answers;		/* the texts of the values that its queries have returned */
	bool has_guessed;	/* for "only_parses": a real run might render something else */

	/* The rest is private to this folder. */
	bool is_first_build; /* these two are kept here, since a rebuild forgets the progress */
	List *earlier_inputs;
	const TemplateValue *own_config; /* what its config() calls give */
	List *inlined_definitions;		 /* of the ephemeral models */
	List *ephemerals;				 /* the Referent of those that ref() has met so far */
	const struct Renderer *inlined_into;
	const TemplateValue *branching_config; /* set if is_incremental() had a say in it */
	struct Library *library;
	List *configuring_names; /* the global names through which config() can be called */
	TemplateValue *queries;	 /* a dict of those run so far, and each one's place in the next */
	List *query_results;
	TemplateValue *messages; /* a dict of those logged so far, and in which pass */
	int pass_count;
} Renderer;

extern Renderer *render_begin(const Model *model, RenderRequest request);

/* For the templates of a deployment's package that belong to no model. */
extern Renderer *render_begin_in_package(const char *schema, const char *package,
										 RenderRequest request);

/* A dict of what the template's config() calls give. */
extern TemplateValue *render_config_calls(Renderer *renderer);

/* Does the name mean a built-in macro, with nothing in its place? */
extern bool render_macro_is_built_in(Renderer *renderer, const char *name);

/* Renders the SELECT of a test, for which config.get() has its "where". */
extern char *render_query(Renderer *renderer, const char *source, const char *where);

/* Raises for an unknown name in any branch. */
extern void render_check_names(Renderer *renderer);

/* The options given at registration, over the template's config() calls, over the defaults. */
extern ModelOptions *render_options(Renderer *renderer);

/* The options are settled before the kind of run is, so this raises if they depend on it. */
extern void render_check_config_is_fixed(Renderer *renderer);

/* "watermark" is the SQL literal that watermark() prints. */
extern char *render_select(Renderer *renderer, bool is_incremental, const char *watermark);

/*
 * A copy that renders the same in every run, as far as the model's definition and the database are
 * the same: its start time and id are fixed, and it has none of the call's vars unless it is to
 * keep them.
 */
extern Renderer *render_apart_from_run(const Renderer *renderer, bool keeps_vars);

/* All the text that it has rendered from: templates, macros and stored vars. */
extern const char *render_definition(const Renderer *renderer);

/* The texts of the stored macros that its templates so far can call, in any branch. */
extern List *render_macro_texts(const Renderer *renderer);

/* Was any of them stored anew since then?  A deployment's macros have no such time. */
extern bool render_macros_changed_since(const Renderer *renderer, TimestampTz since);

/* Renders a template from one of the model's options. */
extern char *render_text(Renderer *renderer, const char *source);

/* Only the second, which is for a hook that is about to run, does the writes of its template. */
extern char *render_hook(Renderer *renderer, const char *source, bool is_incremental);
extern char *render_running_hook(Renderer *renderer, const char *source, bool is_incremental);

/*
 * Adds the models that any branch names in ref() or source(), for a template that could not be
 * followed.
 */
extern void render_note_literal_refs(Renderer *renderer);

/* The relation that an option names: by "ref('x')", by "source('s', 't')" or by its name. */
extern const char *render_relation_name(Renderer *renderer, const char *spelling);
extern Oid render_relation(Renderer *renderer, const char *spelling);
extern bool render_relation_is_ephemeral(Renderer *renderer, const char *spelling);

/* A SELECT of all its rows, which an ephemeral model has too. */
extern char *render_relation_rows(Renderer *renderer, const char *spelling);

/* The id of the model that it refers to, or 0. */
extern int32 render_relation_model(Renderer *renderer, const char *spelling);

#endif
