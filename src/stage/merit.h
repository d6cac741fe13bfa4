/*
 * merit.h
 *	  How well an expression over a table or a stage serves to find its rows.
 *
 * This looks at indexes and not at statistics, since another choice means a whole recomputation.
 */
#ifndef INCMODEL_STAGE_MERIT_H
#define INCMODEL_STAGE_MERIT_H

#include "stage/stage.h"

typedef enum Merit
{
	MERIT_CONSTANT,
	MERIT_BULKY, /* its values may be long */
	MERIT_PLAIN,
	MERIT_RELATING, /* the query joins or groups by it */
	MERIT_INDEXED,
	MERIT_UNIQUE,
} Merit;

extern Merit merit_of(const StagePlan *plan, const Occurrence *occurrence, const SliceKey *key);

/*
 * Does an index give the table's rows in the order of the key, with NULL as the lowest or highest?
 */
extern bool merit_has_order(Oid relation, const Expr *key, bool has_low_nulls);

/* The occurrence's unique keys, each a list of attribute numbers in the order of its index. */
extern List *merit_unique_keys(const StagePlan *plan, const Occurrence *occurrence);

/* The attribute numbers of a table that its indexes can find rows by. */
extern List *merit_indexed_columns(Oid relation);

/* The column that a key is, apart from a relabeling; or NULL. */
extern const Var *merit_plain_column(const Expr *key);

#endif
