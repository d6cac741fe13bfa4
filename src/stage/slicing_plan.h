/*
 * slicing_plan.h
 *	  The queries that compute the changed slices of a stage or of the target.
 */
#ifndef INCMODEL_STAGE_SLICING_PLAN_H
#define INCMODEL_STAGE_SLICING_PLAN_H

#include "stage/lookups.h"

typedef struct SlicingPlan
{
	const char *why_whole; /* if set, the rest is empty */
	bool is_costly;		   /* the whole query then is */
	List *sets;			   /* SliceSet */
	List *conditions; /* for each, SQL on DEST_ALIAS for its rows, less those of the earlier ones */
	List *selects;	  /* and the query for those */
} SlicingPlan;

extern SlicingPlan *slicing_plan_make(const Refresh *refresh, const Stage *stage);

#endif
