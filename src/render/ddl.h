/*
 * ddl.h
 *	  The methods of dbt's adapter that change the database, which only a hook can call.
 */
#ifndef INCMODEL_RENDER_DDL_H
#define INCMODEL_RENDER_DDL_H

#include "render/builtin.h"

extern const Builtin ddl_functions[];

#endif
