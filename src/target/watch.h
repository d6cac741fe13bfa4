/*
 * watch.h
 *	  Noticing that something other than its run has written to a tracked target.
 */
#ifndef INCMODEL_TARGET_WATCH_H
#define INCMODEL_TARGET_WATCH_H

#include "utils/relcache.h"

/* A statement trigger on the target and each of its partitions, which no writer needs to fire. */
#define WATCH_TRIGGER "incmodel_watch"

extern void watch_begin(Oid target);
extern void watch_end(Oid target);
extern void watch_end_all(void); /* before DROP EXTENSION */

/*
 * A text that changes when a partition comes or goes, or when writes may have gone unnoticed.  For
 * a target with rows on other servers, this reads them all.
 */
extern char *watch_describe(Oid target);

/* The trigger's work. */
extern void watch_fire(Relation table);

#endif
