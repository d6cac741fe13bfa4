/*
 * trigger.h
 *	  What a source's triggers do in the writer's transaction.
 */
#ifndef INCMODEL_CAPTURE_TRIGGER_H
#define INCMODEL_CAPTURE_TRIGGER_H

#include "commands/trigger.h"

#include "catalog/changelog.h"

/*
 * What a row trigger logs.  Its arguments are the capture's id, "all" or "only", and the columns.
 */
typedef struct Logged
{
	bool all;
	List *columns; /* char *, in order of name */
} Logged;

/* Their names end in the capture's id.  A TRUNCATE trigger has that as its only argument. */
extern char *trigger_name(int32 capture_id, bool for_truncate);
extern char *trigger_arguments(int32 capture_id, Logged logged);

/* NULL if the table does not have it. */
extern const Trigger *trigger_find(Relation table, int32 capture_id, bool for_truncate);
extern Logged trigger_logged(const Trigger *row_trigger);

extern void trigger_fire(const TriggerData *event);

/* These log what is not a row's change. */
extern void trigger_log_gap(int32 capture_id, const char *reason);
extern void trigger_log_whole(int32 capture_id);

#endif
