/*
 * triggers.h
 *	  The extension's own triggers on users' tables.
 */
#ifndef INCMODEL_TARGET_TRIGGERS_H
#define INCMODEL_TARGET_TRIGGERS_H

#include "utils/reltrigger.h"

/*
 * Creates or replaces one that always fires.  The two texts go before and after the table's name.
 */
extern void triggers_put(Oid table, const char *name, const char *events, const char *action);
/* DROP EXTENSION then takes it along, with no need for CASCADE. */
extern void triggers_depend_on_extension(Oid table, const char *name);
/* From this table alone, if it has it; a copy on a partition is to be dropped likewise. */
extern void triggers_drop(Oid table, const char *name);

/* Is it one of those that log a source's changes? */
extern bool triggers_is_for_capture(const Trigger *trigger);

/* On the table and those of its partitions that have it. */
extern void triggers_enable_always(Oid table, const char *name);

/* When it fires, as in pg_trigger.tgenabled. */
#define TRIGGER_IS_MISSING '-'
extern char triggers_firing(Oid table, const char *name);

#endif
