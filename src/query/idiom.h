/*
 * idiom.h
 *	  Recognising dbt's filter "c > (select max(c) from {{ this }})", and replacing its bound.
 */
#ifndef INCMODEL_QUERY_IDIOM_H
#define INCMODEL_QUERY_IDIOM_H

#include "query/select.h"
#include "query/stamps.h"

typedef struct Idiom
{
	const char *column; /* of the target, and of the query's output */
	bool is_strict;		/* it is written with ">" and no margin, and so reads no stored row again */
	bool is_loose;		/* only idiom_find_loosely() finds it */
	List *locations;	/* of the comparison in the SQL; a UNION may repeat it */

	/*
	 * The query without the comparison, flattened, and what that comparison has on its other side
	 */
	Select *lifted;
	List *occurrences;
	List *stamps;
} Idiom;

/*
 * NULL unless the query compares the source of an output column with max() of that column in the
 * target, as one condition of a WHERE, and reads the target for nothing else.
 */
extern Idiom *idiom_find(const Select *select, Oid target);

/*
 * The same, but each side may be any expression of its column, and the comparison may have "OR ...
 * IS NULL".  No mark can stand for such a max().
 */
extern Idiom *idiom_find_loosely(const Select *select, Oid target);

/* Do all the filtered rows go into an aggregate? */
extern bool idiom_is_aggregated(const Idiom *idiom);

/* The query with ">=" in place of ">". */
extern Select *idiom_with_ties(const Idiom *idiom, const Select *select);

#endif
