/*
 * slice_keys.h
 *	  The values that name slices: how they compare, and sets of them.
 *
 * Keys are equal by their type's default B-tree operator class, and NULL is a key like any other.
 */
#ifndef INCMODEL_QUERY_SLICE_KEYS_H
#define INCMODEL_QUERY_SLICE_KEYS_H

#include "catalog/pg_attribute.h"
#include "nodes/primnodes.h"

/* The one type that stands for all that compare alike, or InvalidOid if it cannot be a key. */
extern Oid keys_type(Oid type, Oid collation);
extern Oid keys_type_of(const Expr *expression);

/* Is this that equality? */
extern bool keys_are_compared_by(Oid key_type, Oid operator_id);

/* Are equal keys the same in every respect?  1.0 and 1.00 are not. */
extern bool keys_are_exact(Oid key_type);

extern bool keys_are_hashable(Oid key_type);

typedef struct KeySet KeySet;

extern KeySet *keys_create(Oid key_type);

/*
 * Makes it keep all values in the order of their coming too, for keys_in_order().  So many sets
 * share the memory.
 */
extern void keys_keep_order(KeySet *keys, int siblings);

/* SQL for an array of them, in which NULL has no place. */
extern char *keys_in_order(const KeySet *keys);

extern bool keys_have_null(const KeySet *keys);

/* Copies the value, which is of "type".  Returns false once the set has outgrown work_mem. */
extern bool keys_add(KeySet *keys, Oid type, Datum value, bool isnull);

extern int keys_count(KeySet *keys);

/* Those that are not NULL. */
extern const Datum *keys_values(KeySet *keys, int *count);

/* "This is one of them", for a query tree and in SQL. */
extern Expr *keys_filter(KeySet *keys, Expr *expression);
extern char *keys_condition(KeySet *keys, Form_pg_attribute column, const char *expression);

#endif
