/*
 * increment.h
 *	  The part of a plan that a watermark and dbt's idiom have in common.  Private to this folder.
 */
#ifndef INCMODEL_FEED_INCREMENT_H
#define INCMODEL_FEED_INCREMENT_H

#include "feed/feed.h"
#include "progress/advance.h"
#include "query/idiom.h"

/* Rows that share one mark: all of a query's, or those of one branch of a UNION. */
typedef struct MarkedSource
{
	List *stamps;
	Mark mark;
	NullableDatum bound; /* the lowest value that is read */
} MarkedSource;

typedef struct Increment
{
	Feed feed;
	WatermarkColumn column; /* its name is NULL if the model has neither */
	const Idiom *idiom;
	const Idiom *unmarked_idiom; /* one that keeps its max(), since no mark can take its place */

	/* The analysis of feed.unfiltered, which has no result if that is too complex */
	const Select *flat;
	List *occurrences;
	List *stamps; /* of the column */

	List *sources;		 /* MarkedSource */
	NullableDatum bound; /* the lowest of theirs */
	const char *why_rewound;
	bool skips_ties; /* the bound itself is not read; see ties.h */

	/*
	 * Whole groups are read, of those that the filtered query or the stamped tables show as
	 * touched.
	 */
	bool queries_groups;
	bool scans_groups;
	bool translates_groups; /* the filter may give a row another key than it has without */
	List *group_columns;	/* NIL for the strategy's own groups */
	/* See old_rows.h. */
	bool has_old_rows_at_risk;
	bool spares_old_rows;

	/* Stored rows are looked for by these columns, and go if the query no longer has them. */
	List *row_key;
	bool scans_row_keys;
	bool scans_all_row_keys;
} Increment;

#endif
