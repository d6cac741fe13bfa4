/*
 * install.h
 *	  Putting the triggers on a source, keeping them there, and taking them off.
 */
#ifndef INCMODEL_CAPTURE_INSTALL_H
#define INCMODEL_CAPTURE_INSTALL_H

#include "capture/trigger.h"

/* Why a locked relation's changes cannot be captured, or NULL.  It completes "because ...". */
extern const char *install_obstacle(Oid source);

/* Raises unless the current user may have them captured; or with "only_asks", says why not. */
extern const char *install_check_privileges(Oid source, bool only_asks);

/* Why a locked source's triggers may have missed a change, or NULL. */
extern const char *install_find_damage(Capture capture);

/* Between the two steps of DETACH CONCURRENTLY.  The second will see to the triggers. */
extern bool install_is_detaching(Capture capture);

/*
 * These two store a consumer or delete it, and make the capture log what is then read.  They lock
 * the source only to install, widen, mend or remove that; so call them under patience_run().
 */
extern void install_join(Consumer *consumer);
extern void install_leave(const Consumer *consumer);

/* For DDL that has added or removed partitions, or has enabled or disabled triggers. */
extern void install_follow_partitions(Capture capture);
extern void install_follow_enabling(Capture capture);

/* Removes the capture, with its changes and whatever is left of its triggers. */
extern void install_forget(Capture capture);

#endif
