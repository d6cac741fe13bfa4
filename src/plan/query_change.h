/*
 * query_change.h
 *	  Noticing that the stored rows were computed by other logic than the query now has.
 */
#ifndef INCMODEL_PLAN_QUERY_CHANGE_H
#define INCMODEL_PLAN_QUERY_CHANGE_H

#include "feed/feed.h"

/*
 * Compares the query with the logic in the plan's progress, and puts the present logic there.
 * Returns true if option on_query_change calls for a rebuild; it may also note a refusal in the
 * feed.
 */
extern bool query_change_plan(RunPlan *plan, Feed *feed);

/* Makes the present logic count as that of the stored rows.  The plan must have its SELECT. */
extern void query_change_accept(const RunPlan *plan, Progress *progress);

/* Do stored rows have values in this column that an earlier query computed? */
extern bool query_change_has_kept(const Progress *progress, const char *column);

#endif
