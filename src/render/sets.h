/*
 * sets.h
 *	  dbt's set(), whose members keep their order so that the SQL is the same in every run.
 */
#ifndef INCMODEL_RENDER_SETS_H
#define INCMODEL_RENDER_SETS_H

#include "render/builtin.h"

extern const Builtin set_functions[];

#endif
