/*
 * stream_needs.h
 *	  Which columns of its source a stream needs from the log.
 */
#ifndef INCMODEL_FEED_STREAM_NEEDS_H
#define INCMODEL_FEED_STREAM_NEEDS_H

#include "capture/values.h"
#include "plan/plan.h"

/* The names of those to log for it, or NIL for all that the source has or gets. */
extern List *stream_needs_logged(const RunPlan *plan, Oid source);

/*
 * Those that this run decodes.  "reloads_mirror" says that the target keeps no row which the source
 * has lost, and that the source's present rows follow the changes.
 */
extern DecodedColumns stream_needs_decoded(const RunPlan *plan, Oid source, bool reloads_mirror);

#endif
