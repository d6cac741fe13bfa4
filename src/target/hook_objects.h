/*
 * hook_objects.h
 *	  The indexes, constraints, policies and triggers that a model's hooks have made on its target.
 *
 * In dbt each rebuild makes a new table, so a hook can add them every time.  Here the table stays,
 * and the model remembers them, as a list of tags.
 */
#ifndef INCMODEL_TARGET_HOOK_OBJECTS_H
#define INCMODEL_TARGET_HOOK_OBJECTS_H

#include "nodes/pg_list.h"

/* All that the table has, for hook_objects_note(). */
extern List *hook_objects_survey(Oid target);

/*
 * Returns "tags" with what is new since the survey, less any copy of an older one, which it drops.
 */
extern List *hook_objects_note(Oid target, const List *survey, const List *tags);

/* The statements that drop them, but for those that a view or a foreign key needs. */
extern List *hook_objects_drops(Oid target, const List *tags);

#endif
