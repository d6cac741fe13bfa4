/*
 * colocation.h
 *	  Whether each of Citus's workers can compute its own shards of a query's result.
 */
#ifndef INCMODEL_QUERY_COLOCATION_H
#define INCMODEL_QUERY_COLOCATION_H

#include "query/select.h"

/*
 * Returns a distributed table that the result is co-located with, if that is distributed by this
 * column.  Otherwise InvalidOid, and "obstacle" completes "because ...".  What the query takes from
 * the model's own target, such as a max(), does not count.
 */
extern Oid colocation_find(const Select *select, const char *column, Oid target,
						   const char **obstacle);

#endif
