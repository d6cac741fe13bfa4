/*
 * narrowing.h
 *	  Filtering a query's tables, so that it computes some groups of its rows and little else.
 *
 * The filters are only for speed.  The rows of those groups stay the same, and the caller must
 * still pick them from the result.
 */
#ifndef INCMODEL_FEED_NARROWING_H
#define INCMODEL_FEED_NARROWING_H

#include "base/spool.h"
#include "base/window_set.h"
#include "query/select.h"

/*
 * "column" is the output column by its name.  Adds the OIDs of the filtered tables to any
 * "filtered".
 */
extern const Select *narrowing_to_windows(const Select *select, Form_pg_attribute column,
										  const WindowSet *windows, List **filtered);

/*
 * The spool has the values of these columns of "desc", which are found in the output by their
 * names.
 */
extern const Select *narrowing_to_keys(const Select *select, TupleDesc desc, const List *columns,
									   Spool *keys);

#endif
