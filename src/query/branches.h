/*
 * branches.h
 *	  Whether the filter of a template's is_incremental() branch lets whole groups through.
 */
#ifndef INCMODEL_QUERY_BRANCHES_H
#define INCMODEL_QUERY_BRANCHES_H

#include "utils/snapshot.h"

#include "base/calendar.h"
#include "query/select.h"

typedef struct Grouping
{
	const List *columns;	  /* of the output */
	const Calendar *calendar; /* if set, there is one column, and a group is one of its windows */
	bool has_one_row;
} Grouping;

/*
 * True if the two queries choose their rows alike, or differ only in their conditions and each that
 * only "filtered" has holds for all that goes into a group or for none of it.  A subquery that
 * gives a bound runs under the snapshot.
 */
extern bool branches_keep_groups_whole(const Select *filtered, const Select *full,
									   const Grouping *grouping, Snapshot snapshot);

#endif
