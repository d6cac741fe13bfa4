/*
 * resolve.h
 *	  What a stored definition comes to, under its owner's present defaults and macros.
 */
#ifndef INCMODEL_PLAN_RESOLVE_H
#define INCMODEL_PLAN_RESOLVE_H

#include "render/render.h"

/*
 * Works out, in memory, the model's config and settings, and where its target is to be if it has
 * none.  No run's vars have a part in that.  Returns the renderer that found the options.
 */
extern Renderer *resolve_definition(Model *model);

/* Are these the options that the model's config has? */
extern bool resolve_is_current(const Model *model, const ModelOptions *options);

/* A renderer that has found the model's options, and only parses.  It changes nothing. */
extern Renderer *resolve_options(const Model *model);

#endif
