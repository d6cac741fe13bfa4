/*
 * lookups.h
 *	  Following a stage's routes from the changed rows to the values that name its slices.
 */
#ifndef INCMODEL_STAGE_LOOKUPS_H
#define INCMODEL_STAGE_LOOKUPS_H

#include "query/slice_keys.h"
#include "stage/deltas.h"

/* The slices that match in the columns of an anchor, or in its first if that finds few rows. */
typedef struct SliceSet
{
	const Anchor *anchor;
	List *columns;
	List *keys; /* a KeySet for each */
} SliceSet;

/*
 * Sets *sets to a list of SliceSet, none of them empty. Returns why all rows are touched instead,
 * or NULL.
 */
extern const char *lookups_find_slices(const Refresh *refresh, const Stage *stage, List **sets);

#endif
