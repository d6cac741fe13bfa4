/*
 * patience.h
 *	  Waiting for locks on tables that an application is using, without harm to it.
 */
#ifndef INCMODEL_BASE_PATIENCE_H
#define INCMODEL_BASE_PATIENCE_H

#include "base/attempt.h"

/*
 * Runs a step that takes such locks, and keeps them.  Each wait is short, and when one is in vain,
 * the step is undone and tried again.  So nobody waits long behind it, and a deadlock is found here
 * first.  The user's lock_timeout limits all tries together.
 */
extern void patience_run(AttemptStep step, void *state);

#endif
