/*
 * late_hooks.h
 *	  The post-hooks that PostgreSQL does not run in a transaction, such as VACUUM.
 */
#ifndef INCMODEL_RUN_LATE_HOOKS_H
#define INCMODEL_RUN_LATE_HOOKS_H

#include "catalog/models.h"

/* Until this transaction ends, such hooks are added to the list, in the current memory context. */
extern void late_hooks_collect(List **hooks);

/* Returns false if it is no such statement, or nobody collects. */
extern bool late_hooks_defer(const Model *model, const char *sql);

/* After the commit.  The run cannot fail any more, so a hook that does gives a WARNING. */
extern void late_hooks_run(const List *hooks);

#endif
