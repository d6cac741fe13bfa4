/*
 * itertools.h
 *	  The parts of Python's itertools that combine lists.  Each gives a list.
 */
#ifndef INCMODEL_RENDER_ITERTOOLS_H
#define INCMODEL_RENDER_ITERTOOLS_H

#include "render/builtin.h"

extern TemplateValue *itertools_module(void);

#endif
