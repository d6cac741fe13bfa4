/*
 * schedule.h
 *	  The pg_cron jobs that build what is due: one for each role with a model that needs it.
 */
#ifndef INCMODEL_COMMAND_SCHEDULE_H
#define INCMODEL_COMMAND_SCHEDULE_H

#include "catalog/models.h"
#include "model/options.h"

/* For a model that has just been stored. */
extern void schedule_after_registration(const Model *model, const ModelOptions *options,
										bool had_interval);

/* Adds or removes the role's job.  With "advises", says how to add it where that cannot be done. */
extern void schedule_keep_in_step(Oid owner, bool advises);

/* Gives a job to whoever now owns the role's models, and removes its own if that has no use. */
extern void schedule_follow_owners(const char *role, bool advises);

/* Raises unless pg_cron would run a job of the role's own. */
extern void schedule_check_role(Oid role);

/*
 * A dump of 0.1.0 brings its jobs along after the update script has run, so this does that part
 * again.
 */
extern void schedule_take_over_jobs(void);

/* Removes the jobs of every role. */
extern void schedule_remove_all(void);

#endif
