/*
 * long_values.h
 *	  Indexing a column whose values are too long for a B-tree.
 *
 * A hash index takes any value, but cannot be unique.  Once a column has one, the model puts it in
 * no B-tree, and the SQL writer keeps the key unique.
 */
#ifndef INCMODEL_TARGET_LONG_VALUES_H
#define INCMODEL_TARGET_LONG_VALUES_H

#include "target/indexes.h"

/* Did an index refuse a value for its length? */
extern bool long_values_overflowed(const ErrorData *error);

/* Fills in wanted->long_columns.  After an overflow it has to suspect all that could be long. */
extern void long_values_plan(Oid target, TupleDesc columns, bool has_overflowed,
							 WantedIndexes *wanted);

/*
 * After an overflow, and once the rows are written, gives the suspects that are long their index.
 */
extern void long_values_index(Oid target, const WantedIndexes *wanted);

#endif
