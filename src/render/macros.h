/*
 * macros.h
 *	  Storing macros, and handing them to a template.
 */
#ifndef INCMODEL_RENDER_MACROS_H
#define INCMODEL_RENDER_MACROS_H

#include "render/builtin.h"

/* Stores a file's macros for the current role: all of them, or after an error, none. */
extern void macros_register(const char *source);

/* The macro or package that a global name means, or NULL. */
extern TemplateValue *macros_look_up(RenderPass *pass, const char *name);

/* What adapter.dispatch(name) gives. */
extern TemplateValue *macros_dispatch(RenderPass *pass, const char *name, const char *namespace);

/* Calls dbt.name() from another built-in macro.  A stored macro may have taken its place. */
extern TemplateValue *macros_call_builtin(const BoundCall *from, const char *name, List *arguments);

/* The macro that a deployment has in the place of ref() or source(), or NULL. */
extern TemplateValue *macros_override(RenderPass *pass, const char *name);

/* dbt's "context" and "builtins". */
extern TemplateValue *macros_context(RenderPass *pass);
extern TemplateValue *macros_builtins(RenderPass *pass);

#endif
