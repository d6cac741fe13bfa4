/*
 * marks.h
 *	  Where a run starts reading, and how it moves that on.
 */
#ifndef INCMODEL_FEED_MARKS_H
#define INCMODEL_FEED_MARKS_H

#include "feed/increment.h"
#include "write/cast.h"

/*
 * Fills in the sources and their bounds, and puts the marks into the progress.  A mark goes back
 * wherever rows may have come or gone behind it.
 */
extern void marks_plan(const RunPlan *plan, Increment *increment, Progress *progress);

/*
 * A condition on SLICE_KEY_VARNO: the stamp is at least its source's bound, or NULL.  NULL for no
 * bound.
 */
extern Expr *marks_condition(const Increment *increment, const Stamp *stamp);

typedef struct Marking Marking;

/* Begins to watch the rows of a reading, which must all go through the sink. */
extern Marking *marks_begin(Reading *reading, const Increment *increment);
extern RowSink marks_watch(Marking *marking, RowSink next);

/* In place of that, for one source: watches the few rows of a work table that can move its mark. */
extern void marks_watch_table(Marking *marking, const WorkTable *work);

/* Moves the marks of the outcome's progress. */
extern void marks_finish(Marking *marking);

#endif
