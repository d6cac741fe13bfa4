/*
 * pass.h
 *	  One evaluation of a template.  Private to this folder.
 */
#ifndef INCMODEL_RENDER_PASS_H
#define INCMODEL_RENDER_PASS_H

#include "render/render.h"

typedef struct RenderPass
{
	Renderer *renderer;
	int number; /* among the renderer's passes */

	/* dbt's "execute": false while only the options and the inputs are wanted. */
	bool executes;

	/* A hook runs between changes to the data, so it must not be given earlier answers. */
	bool is_hook;

	/* A hook's queries may write.  One that is only shown or parsed passes over those. */
	enum
	{
		WRITES_REFUSED,
		WRITES_SKIPPED,
		WRITES_DONE
	} writes;

	bool is_incremental;
	bool has_asked_if_incremental;
	bool filters_inputs;
	const char *watermark;
	TemplateValue *config; /* where config() calls go; NULL once the options are known */
	/* What stands in for the model's options while a test is rendered, or NULL. */
	TemplateValue *test_config;
	TemplateValue *statements; /* a dict of what load_result() gives */
	TemplateValue *inputs;	   /* a dict of what ref() has given */
	TemplateValue *vars;	   /* its own copy, once one is asked for */
	int var_depth;			   /* of vars whose values are templates */
} RenderPass;

/* The value of a global name, or NULL. */
extern TemplateValue *pass_look_up(RenderPass *pass, const char *name);

/* Renders another template than the model's. */
extern char *pass_render(RenderPass *pass, const char *source);

static inline Invocation
pass_invocation(const RenderPass *pass)
{
	pass->renderer->uses_invocation |= !pass->is_hook;
	return pass->renderer->request.invocation;
}

/* As in dbt, unless a batch might take the database's name for the mark of a filtered input. */
static inline bool
pass_prints_database(const RenderPass *pass)
{
	const Renderer *renderer = pass->renderer;

	return renderer->deployment != NULL && !renderer->is_microbatch &&
		   renderer->inlined_into == NULL;
}

/* A real run might have got another answer here. */
static inline void
pass_note_guess(const RenderPass *pass)
{
	pass->renderer->has_guessed |= pass->renderer->request.only_parses;
}

/* May the database be asked?  If not, the caller makes an answer up. */
static inline bool
pass_executes(const RenderPass *pass)
{
	pass_note_guess(pass);
	pass->renderer->asks_database |= pass->executes && !pass->is_hook;
	return pass->executes;
}

/* What a run does depends on whether these functions can be called, which is read off the text. */
static inline void
pass_check_foreseen(const RenderPass *pass, bool is_foreseen, const char *function)
{
	if (!is_foreseen && !pass->is_hook)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("%s() is called by a macro that the template does not name", function),
				errhint("Call that macro by its name, or give adapter.dispatch() a literal."));
}

#endif
