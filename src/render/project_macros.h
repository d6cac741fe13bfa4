/*
 * project_macros.h
 *	  The macros that dbt calls for a project: its four generic tests, and those that name a table.
 */
#ifndef INCMODEL_RENDER_PROJECT_MACROS_H
#define INCMODEL_RENDER_PROJECT_MACROS_H

#include "render/builtin.h"

extern const Builtin project_macros[];

#endif
