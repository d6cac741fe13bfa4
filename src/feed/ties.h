/*
 * ties.h
 *	  Keeping the rows that dbt's idiom would not have read again from doing harm.
 *
 * A run reads the rows that tie with max(), and those behind it that a held mark leaves open.  A
 * model that was written for dbt does not expect them.
 */
#ifndef INCMODEL_FEED_TIES_H
#define INCMODEL_FEED_TIES_H

#include "feed/increment.h"

/*
 * The highest value that the idiom's column has in the target, if the groups that have it are to
 * be left alone; otherwise NO_MARK.  That is so once the source has lost the rows that they were
 * computed from, as a staging table does that is emptied for each load.  "progress" is NULL if the
 * idiom has no mark.
 */
extern NullableDatum ties_to_skip(const RunPlan *plan, const Increment *increment,
								  const Idiom *idiom, Progress *progress);

/* Lets a key's version that an earlier run has read yield to a later one, and be no duplicate. */
extern void ties_plan_versions(const RunPlan *plan, const Increment *increment, WriteJob *job);

#endif
