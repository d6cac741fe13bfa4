/*
 * helpers.h
 *	  dbt's functions for messages, JSON and hooks.
 */
#ifndef INCMODEL_RENDER_HELPERS_H
#define INCMODEL_RENDER_HELPERS_H

#include "render/builtin.h"

extern const Builtin helper_functions[];

/* dbt's "exceptions". */
extern TemplateValue *helpers_exceptions(RenderPass *pass);

#endif
