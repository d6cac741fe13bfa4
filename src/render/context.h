/*
 * context.h
 *	  The names that dbt gives a template, which no macro can take.
 */
#ifndef INCMODEL_RENDER_CONTEXT_H
#define INCMODEL_RENDER_CONTEXT_H

#include "render/pass.h"

/* NULL if it is none of them. */
extern TemplateValue *context_look_up(RenderPass *pass, const char *name);

extern bool context_has(const char *name);
extern List *context_names(void);

#endif
