/*
 * recreate.h
 *	  What users hang on a target, carried over when it must be dropped and created again.
 */
#ifndef INCMODEL_TARGET_RECREATE_H
#define INCMODEL_TARGET_RECREATE_H

#include "nodes/pg_list.h"

/* Grants, comments, defaults, options, constraints and indexes.  Raises if it has more to lose. */
extern List *recreate_save(Oid relation);

/* For a new relation of the same name.  Takes back what default privileges granted on it. */
extern void recreate_restore(Oid relation, const List *saved);

#endif
