/*
 * sweep.h
 *	  Deleting the entries of the change log that every consumer has passed.
 */
#ifndef INCMODEL_PROGRESS_SWEEP_H
#define INCMODEL_PROGRESS_SWEEP_H

#include "catalog/changelog.h"

/* Is the entry one of those that the consumer reads? */
extern bool sweep_is_read_by(const Change *change, const Consumer *consumer);

/* For a consumer whose new position is not stored yet.  Advances its swept_to. */
extern void sweep_behind(Consumer *own);

/* Once a consumer has left, for whoever holds the lock on the set of consumers. */
extern void sweep_all(int32 capture_id);

#endif
