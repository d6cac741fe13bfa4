/*
 * trigger.h
 *	  What a source's triggers do in the writer's transaction.
 */
#ifndef INCMODEL_CAPTURE_TRIGGER_H
#define INCMODEL_CAPTURE_TRIGGER_H

#include "commands/trigger.h"

#include "catalog/changelog.h"

/* Their names end in the capture's id, which is also their argument. */
extern char *trigger_name(int32 capture_id, bool for_truncate);

extern void trigger_fire(const TriggerData *event);

/*
 * Does what the table's row triggers would, for a change that this command has made without SQL.
 * A row is NULL, or else as the table holds it; the new one of an update need only have its values.
 */
extern void trigger_log_written(Relation table, TupleTableSlot *old_row, TupleTableSlot *new_row,
								CommandId command);

/* Is a statement under way whose rows of the source can be seen, but are yet to be logged? */
extern bool trigger_has_rows_to_log(Oid source);

/* These log what is not a row's change. */
extern void trigger_log_gap(int32 capture_id, const char *reason);
extern void trigger_log_whole(int32 capture_id);

#endif
