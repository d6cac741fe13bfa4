/*
 * vars.h
 *	  var() and env_var().
 */
#ifndef INCMODEL_RENDER_VARS_H
#define INCMODEL_RENDER_VARS_H

#include "render/builtin.h"

extern TemplateValue *vars_var(RenderPass *pass);
extern TemplateValue *vars_env_var(const BoundCall *call);

#endif
