/*
 * purge.h
 *	  Noticing that a source has lost rows which the target was computed from.
 *
 * A repair reads more than the model asked for, and replaces stored rows by what it finds.  From a
 * source that is purged or emptied, that would destroy history.
 */
#ifndef INCMODEL_FEED_PURGE_H
#define INCMODEL_FEED_PURGE_H

#include "feed/increment.h"

/*
 * Does the target have an earlier row than any of the sources?  The progress keeps its lowest
 * stamp, since it has no index to find that by.
 */
extern bool purge_took_earliest(const RunPlan *plan, const Increment *increment,
								Progress *progress);

/*
 * Have the idiom's sources been emptied since the rows with this value in its column were loaded?
 */
extern bool purge_took_latest(const RunPlan *plan, const Idiom *idiom, const char *highest);

#endif
