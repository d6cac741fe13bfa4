/*
 * patterns.h
 *	  Python's module re, on the server's engine.
 */
#ifndef INCMODEL_RENDER_PATTERNS_H
#define INCMODEL_RENDER_PATTERNS_H

#include "render/builtin.h"

extern TemplateValue *patterns_module(void);

#endif
