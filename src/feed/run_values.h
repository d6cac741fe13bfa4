/*
 * run_values.h
 *	  What a rendered SELECT owes to the run that rendered it: to its start time, its id and its
 *	  vars.
 */
#ifndef INCMODEL_FEED_RUN_VALUES_H
#define INCMODEL_FEED_RUN_VALUES_H

#include "feed/feed.h"

/*
 * Fills in the feed's "printed_columns", "is_narrowed_by_vars" and "timeless", once it has
 * rendered.
 */
extern void run_values_find(const RunPlan *plan, Feed *feed);

/*
 * A branch of the template without them, or NULL if that fails.  It is plan->rendered if the SQL is
 * the same.
 */
extern const Select *run_values_leave_out(const RunPlan *plan, Renderer *apart, bool is_incremental,
										  const char *watermark);

/*
 * Is the expression exactly the run's id or start time?  Anything derived from them, such as a
 * date, may say what time the rows are true of, and must then be the same in all rows.
 */
extern bool run_values_is_stamp(const RunPlan *plan, Expr *expression);

#endif
