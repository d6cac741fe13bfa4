/*
 * branches.h
 *	  What the filter of a template's is_incremental() branch does to the rows of its full query.
 */
#ifndef INCMODEL_QUERY_BRANCHES_H
#define INCMODEL_QUERY_BRANCHES_H

#include "utils/snapshot.h"

#include "base/calendar.h"
#include "query/select.h"

typedef struct Grouping
{
	const List *columns;	  /* of the output; NIL if the rows are appended */
	const Calendar *calendar; /* if set, there is one column, and a group is one of its windows */
	bool has_one_row;
} Grouping;

/* From the least to the most. */
typedef enum FilterEffect
{
	FILTER_KEEPS_GROUPS,  /* each comes whole or not at all */
	FILTER_SPLITS_GROUPS, /* a group may lack some of its own source rows, or nothing is known */

	/*
	 * A row may lack what other rows give to it, as to a running total, and so be wrong even if
	 * new.
	 */
	FILTER_CHANGES_ROWS,
	/* Inside NOT EXISTS, say, it also lets through rows that the full query keeps out. */
	FILTER_ADDS_ROWS,
} FilterEffect;

/* A subquery that gives a bound runs under the snapshot. */
extern FilterEffect branches_effect(const Select *filtered, const Select *full,
									const Grouping *grouping, Snapshot snapshot);

/*
 * If a row's own output columns say whether the filter lets it through, then equal rows are read
 * together.  Returns one of those columns that can be sorted, or else -1.
 */
extern int branches_filtered_column(const Select *filtered, const Select *full);

#endif
